"""Running the ECMAScript in tags, in an engine with no files, no network, and limits on time and memory."""

import json
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from recognizer.grammar.tree import Action, Rule
from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE

SECONDS, BYTES = 1.0, 64 * MEGABYTE  # for all the tags of one sentence
_STACK_BYTES = MEGABYTE // 4
_MOST_RESULT = MEGABYTE


class Outcome(NamedTuple):
    value: Any
    """The rule's variable, as JSON has it."""
    handle: int
    """By which a later step can pass the variable itself."""
    read: list[int]
    """The numbers of the referenced rules whose values the tags asked for."""


@cache
def _runtime() -> str:
    return Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def _context() -> Any:
    import quickjs

    context = quickjs.Context()
    context.set_memory_limit(BYTES)
    context.set_max_stack_size(_STACK_BYTES)
    return context


class Engine:
    """One sentence's engine, so that nothing passes from one to the next. Words reach it only as JSON."""

    def __init__(self) -> None:
        self._context = _context()
        self._run = self._context.eval(_runtime())
        self._spent = 0.0

    def run(
        self, rule: Rule, header: Sequence[Action], bare_names: bool, steps: list[dict[str, Any]]
    ) -> Outcome:
        """`steps` are the rule's tags and the values of the rules that it referred to, in order."""
        import quickjs

        tags = [{"code": tag.value, "line": tag.line} for tag in header]
        request = json.dumps({"grammar": rule.path, "header": tags, "bare": bare_names, "steps": steps})
        self._context.set_time_limit(max(SECONDS - self._spent, 1e-3))
        started = time.thread_time()
        answer: dict[str, Any]
        try:
            reply = self._run(request)
            answer = json.loads(reply) if len(reply) < _MOST_RESULT else {"error": "its result is over 1 MB"}
        except (quickjs.JSException, RecursionError) as error:
            answer = {"error": str(error).partition("\n")[0]}
        self._spent += time.thread_time() - started
        if "error" not in answer:
            return Outcome(answer.get("value"), answer["handle"], answer["read"])
        self._context.set_memory_limit(-1)
        cause = {
            "InternalError: interrupted": f"it ran past the limit of {SECONDS:g} s",
            "InternalError: out of memory": f"it used more than the limit of {BYTES // MEGABYTE} MB",
            "null": f"it used more than the limit of {BYTES // MEGABYTE} MB",
        }.get(answer["error"], answer["error"][:200])
        raise InputError(
            f"a tag in rule <{rule.name}> failed: {cause}",
            rule.path,
            int(self._context.get("__line")) or rule.line,
        )


def syntax_errors(codes: Sequence[str]) -> list[str | None]:
    """What is wrong with each script, found without running it."""
    check = _context().eval("(code) => { try { Function(code); } catch (error) { return String(error); } }")
    return [check(code) for code in codes]
