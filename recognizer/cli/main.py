"""The ``recognizer`` command."""

import atexit
import gc
import io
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
    train,
    tune,
)
from recognizer.errors import InputError

app = typer.Typer(
    help="Offline recognizer for speech that follows a grammar.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (decode, live, evaluate, score, tune, train, enroll, align, pronounce, dtw):
    app.add_typer(module.app)
app.add_typer(
    grammar.app, name="grammar", help="Check, parse, sample and draw grammars.", no_args_is_help=True
)
app.add_typer(lm.app, name="lm", help="Train and measure n-gram language models.", no_args_is_help=True)


def main() -> None:
    # Our matrix products are small: more threads only spin. --jobs is the way to use more cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes so many objects that collecting them, then and at exit, slows a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="recognizer")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
