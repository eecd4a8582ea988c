"""Running the ECMAScript in tags, in other processes with no files or network, and little time and memory."""

import atexit
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from recognizer.grammar.tree import Action, Rule
from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE

SECONDS, BYTES = 1.0, 64 * MEGABYTE  # for all the tags of one sentence
_PATIENCE = 2.0  # seconds on the clock, after which the process is ended
_SYNTAX_PATIENCE = 60.0
_CODE_QUOTED = 60


class TagError(InputError):
    """A fault of the grammar that shows only when one of its sentences is said."""


class Runaway(TagError):
    """A script that used up its time."""


class Outcome(NamedTuple):
    value: Any
    """The rule's variable, as JSON has it."""
    handle: int
    """By which a later step can pass the variable itself."""
    read: list[int]
    """The numbers of the referenced rules whose values the tags asked for."""


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("script_worker.py")), str(BYTES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for us; the worker ends with its stdin
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        if not self._replies.readline():
            self.stop()
            raise RuntimeError("the process that runs tags did not start; is quickjs-ng installed?")

    def tell(self, request: object) -> None:
        with suppress(OSError):  # it has died, which shows when its reply is read
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()

    def reply(self) -> dict[str, Any] | None:
        line = self._replies.readline()
        return json.loads(line.decode(errors="replace")) if line.endswith(b"\n") else None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.communicate()


_idle: dict[int, list[_Worker]] = defaultdict(list)  # by the process that started them, in case it forks


@atexit.register
def _stop_workers() -> None:
    for worker in _idle.pop(os.getpid(), ()):
        worker.stop()


def _free_worker() -> _Worker:
    with suppress(IndexError):
        while not (worker := _idle[os.getpid()].pop()).is_alive:
            worker.stop()
        return worker
    return _Worker()


class Engine:
    """For one sentence. It takes a worker when it first needs one, and `close` gives that back."""

    def __init__(self) -> None:
        self._worker: _Worker | None = None

    def ask(self, request: dict[str, Any], patience: float = _PATIENCE) -> dict[str, Any] | None:
        """None if the worker was ended."""
        worker, self._worker = self._worker or _free_worker(), None
        reply = None
        try:
            worker.tell(request | {"patience": patience})
            reply = worker.reply()
        finally:
            if reply is None:
                worker.stop()
            else:
                self._worker = worker
        return reply

    def close(self) -> None:
        if self._worker:
            self._worker.tell(None)
            _idle[os.getpid()].append(self._worker)
            self._worker = None

    def run(
        self, rule: Rule, header: Sequence[Action], bare_names: bool, steps: list[dict[str, Any]]
    ) -> Outcome:
        """`steps` are the rule's tags and the values of the rules that it referred to, in order."""
        above = [{"code": tag.value, "line": tag.line} for tag in header]
        request = {"grammar": rule.path, "header": above, "bare": bare_names, "steps": steps}
        answer = self.ask(request | {"seconds": SECONDS}) or {"error": "InternalError: interrupted"}
        if "error" not in answer:
            return Outcome(answer.get("value"), answer["handle"], answer["read"])
        ran_away = answer["error"] == "InternalError: interrupted"
        if ran_away:
            cause = f"it ran past the limit of {SECONDS:g} s"
        elif answer["error"] in ("InternalError: out of memory", "null"):
            cause = f"it used more than the limit of {BYTES // MEGABYTE} MB"
        else:
            cause = answer["error"][:200]
        # A worker that was ended cannot say which of the tags it was in.
        tags = [step for step in [*above, *steps] if "code" in step]
        suspects = [tag for tag in tags if tag["line"] == answer.get("line")] or tags
        codes = dict.fromkeys(f"{{{' '.join(tag['code'].split())[:_CODE_QUOTED]}}}" for tag in suspects)
        lines = {tag["line"] for tag in suspects}
        raise (Runaway if ran_away else TagError)(
            f"a tag in rule <{rule.name}> failed: {cause}, in {' or '.join(list(codes)[:3])}",
            rule.path,
            (lines.pop() if len(lines) == 1 else None) or rule.line,
        )


def syntax_errors(codes: Sequence[str]) -> list[str | None]:
    """What is wrong with each script, found without running it."""
    with closing(Engine()) as engine:
        answer = engine.ask({"check": codes}, _SYNTAX_PATIENCE)
    return answer["faults"] if answer else ["it could not be read in time"] * len(codes)
