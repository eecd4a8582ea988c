"""The audio that Home Assistant drops between a wake phrase and its command.

We report a phrase half a second or more after its end. Core sends speech to text only what follows the
report, over a new connection. So what the first connection heard is kept, and put before the second's audio.
"""

import asyncio
import time
from contextlib import suppress

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.live.history import History
from recognizer.live.wake import Woke

# In seconds: the context before the phrase, the most that is kept after it, and how long that waits.
_BEFORE, _LONGEST, _FRESH = 0.2, 20.0, 3.0
_PROBE = SAMPLE_RATE // 100  # samples by which audio that both connections got is recognised


class Handover:
    def __init__(self, heard: History, woke: Woke) -> None:
        origin = max(woke.start - _BEFORE, 0.0)
        self._pieces, self._phrase = [heard.between(origin)], woke.end - origin
        self._length, self._ended = len(self._pieces[0]), asyncio.Event()
        self.made = time.monotonic()

    def add(self, samples: np.ndarray) -> None:
        if self._length < _LONGEST * SAMPLE_RATE:
            self._pieces.append(samples)
            self._length += len(samples)

    def end(self, samples: np.ndarray) -> None:
        """The client has stopped sending audio for the wake phrase."""
        self.add(samples)
        self._ended.set()

    async def joined(self, later: np.ndarray) -> tuple[np.ndarray, float]:
        """The whole audio, and when the phrase ends in it. A client that keeps a buffer sends some twice."""
        earlier = np.concatenate(self._pieces)
        if (offset := _offset(later, earlier)) is not None:
            return np.concatenate([earlier[:offset], later]), self._phrase
        if (offset := _offset(earlier, later)) is not None:
            return later[offset:], self._phrase
        with suppress(TimeoutError):  # the first connection may have a backlog
            await asyncio.wait_for(self._ended.wait(), _FRESH)
        return np.concatenate([*self._pieces[: None if self._ended.is_set() else 1], later]), self._phrase


def _offset(inner: np.ndarray, outer: np.ndarray) -> int | None:
    """Where in `outer` the samples of `inner` begin, if they do."""
    changes = np.flatnonzero(np.diff(inner))  # digital silence is everywhere
    if not len(changes) or len(probe := inner[changes[0] :][:_PROBE]) < _PROBE:
        return None
    found = outer.tobytes().find(probe.tobytes(), changes[0] * inner.itemsize)
    return None if found < 0 else found // inner.itemsize - int(changes[0])


class Handovers:
    """Each goes to the next utterance from the same address, if that comes at once."""

    def __init__(self) -> None:
        self._waiting: list[tuple[str, Handover]] = []

    def keep(self, address: str, handover: Handover) -> None:
        self._waiting = [*self._fresh(), (address, handover)]

    def claim(self, address: str) -> Handover | None:
        self._waiting = self._fresh()
        own = next((each for each in self._waiting if each[0] == address), None)
        if own:
            self._waiting.remove(own)
        return own[1] if own else None

    def _fresh(self) -> list[tuple[str, Handover]]:
        return [each for each in self._waiting if time.monotonic() - each[1].made < _FRESH]
