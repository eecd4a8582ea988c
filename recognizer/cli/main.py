"""The ``recognizer`` command."""

import atexit
import gc
import io
import logging
import os
import sys

import typer

from recognizer.cli import (
    align,
    decode,
    dtw,
    enroll,
    evaluate,
    grammar,
    live,
    lm,
    pronounce,
    score,
    serve,
    train,
    tune,
    workbench,
)
from recognizer.support.errors import InputError

app = typer.Typer(
    help="Offline recognizer for speech that follows a grammar.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (decode, workbench, live, serve, evaluate, score, tune, train, enroll, align, pronounce, dtw):
    app.add_typer(module.app)
app.add_typer(
    grammar.app,
    name="grammar",
    help="List, check, parse, test, sample and draw grammars.",
    no_args_is_help=True,
)
app.add_typer(lm.app, name="lm", help="Train and measure n-gram language models.", no_args_is_help=True)


def main() -> None:
    # Our matrix products are small: more threads only spin. --jobs is the way to use more cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes so many objects that collecting them, then and at exit, slows a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    notes = logging.getLogger("recognizer")
    notes.setLevel(logging.INFO)
    notes.addHandler(logging.StreamHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="recognizer")
        finally:
            if sys.stdout:
                sys.stdout.flush()  # here, so that a full disk is reported like any other fault
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try that output again as it exits
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"error: {error}")
    except SystemError as error:
        if not _interrupted(error):
            raise
        sys.exit(130)


def _interrupted(error: BaseException | None) -> bool:
    """A numba kernel that returns after Ctrl-C wraps the interrupt in a SystemError."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _interrupted(error.__context__))
