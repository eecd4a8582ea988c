"""The process in which tags run. It is started by its path, so that it imports nothing but the engine.

It answers each line of JSON on stdin with one on stdout. A line of `null` ends a sentence, unanswered.
"""

import faulthandler
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import quickjs

_STACK_BYTES = 1 << 18
_MOST_RESULT = 1 << 20
_RUNTIME = Path(__file__).with_name("scripts.js").read_text(encoding="utf-8")
_SYNTAX_CHECK = "(code) => { try { Function(code); } catch (error) { return String(error); } }"


class _Sentence:
    """One sentence's engine, so that nothing passes from one to the next. Words reach it only as JSON."""

    def __init__(self, most_bytes: int) -> None:
        self._context = quickjs.Context()
        self._context.set_memory_limit(most_bytes)
        self._context.set_max_stack_size(_STACK_BYTES)
        self._run = self._context.eval(_RUNTIME)
        self.spent = 0.0

    def answer(self, request: dict[str, Any]) -> str:
        if "check" in request:
            return json.dumps({"faults": list(map(self._context.eval(_SYNTAX_CHECK), request["check"]))})
        self._context.set_time_limit(max(request["seconds"] - self.spent, 1e-3))
        started = time.process_time()
        try:
            reply: str = self._run(json.dumps(request))
        except (quickjs.JSException, RecursionError) as error:
            return self._failure(str(error).partition("\n")[0])
        finally:
            self.spent += time.process_time() - started
        if len(reply) >= _MOST_RESULT:
            return self._failure("its result is over 1 MB")
        return self._failure(json.loads(reply)["error"]) if reply.startswith('{"error"') else reply

    def _failure(self, cause: str) -> str:
        self._context.set_memory_limit(-1)
        return json.dumps({"error": cause, "line": int(self._context.get("__line"))})


def main() -> None:
    most_bytes, nowhere = int(sys.argv[1]), os.open(os.devnull, os.O_WRONLY)
    sentence = _Sentence(most_bytes)
    print(flush=True)  # ready
    for line in sys.stdin.buffer:
        if (request := json.loads(line)) is None:
            sentence = _Sentence(most_bytes)
            continue
        # QuickJS does not look at the clock within its own functions. This ends the process whatever it does.
        faulthandler.dump_traceback_later(
            max(request["patience"] - sentence.spent, 0.1), exit=True, file=nowhere
        )
        reply = sentence.answer(request)
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(reply.encode(errors="surrogatepass") + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
