"""Compiling for clients in other processes, since pynini holds the interpreter's lock while it works."""

import asyncio
import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import lru_cache
from typing import Any

from cachetools import LRUCache

from recognizer.compiler import cache
from recognizer.compiler.graph import Graph
from recognizer.decoding.recognizer import Recognizer
from recognizer.grammar.readers.phrases import vosk_grammar
from recognizer.service.limits import Refusal

_PROCESSES = 2  # so that one long list does not hold up the next client's
_NICENESS = 5


class Compilers:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._lifeline, self._our_end = multiprocessing.Pipe(duplex=False)

    async def graph(
        self, recognizer: Recognizer, slots: dict[str, Any], rules: list[str], phrases: list[str]
    ) -> Graph:
        pickled = await asyncio.to_thread(_pickled, recognizer)
        context = multiprocessing.get_context("spawn")
        pool = self._pool = self._pool or ProcessPoolExecutor(
            _PROCESSES, context, _start_worker, (self._lifeline,)
        )
        try:
            return await asyncio.wrap_future(pool.submit(_compiled, pickled, slots, rules, phrases))
        except BrokenProcessPool:
            self._pool = None if self._pool is pool else self._pool
            raise Refusal("failed", "the compiler stopped; try again") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._our_end.close()


_pickled, _unpickled = lru_cache(16)(pickle.dumps), lru_cache(16)(pickle.loads)
# For each choice of slots and rules. New values for all of those slots then leave only them to compile.
_latest: LRUCache[tuple, Recognizer] = LRUCache(16)


def _start_worker(lifeline: Any) -> None:
    def end_with_the_service() -> None:
        with suppress(EOFError):
            lifeline.recv()
        os._exit(0)

    threading.Thread(target=end_with_the_service, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):  # open turns may still need it
        signal.signal(number, signal.SIG_IGN)
    with suppress(AttributeError):  # Windows
        os.nice(_NICENESS)
    cache.keeps_graphs = False  # clients' lists stay off the disk


def _compiled(pickled: bytes, slots: dict[str, Any], rules: list[str], phrases: list[str]) -> Graph:
    recognizer: Recognizer = _unpickled(pickled)
    if phrases:
        return recognizer.with_grammar(vosk_grammar(phrases, recognizer.language)).graph
    key = recognizer, frozenset(slots), tuple(rules)
    _latest[key] = changed = _latest.get(key, recognizer).with_slots(slots, rules or None)
    return changed.graph
