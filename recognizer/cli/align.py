"""``recognizer align`` and ``recognizer spot``."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from recognizer.cli import options
from recognizer.cli.options import note
from recognizer.cli.outputs import Outputs
from recognizer.support.errors import InputError

if TYPE_CHECKING:
    from recognizer.alignment import Finder, Span

app = typer.Typer()

Recording = Annotated[Path, typer.Argument(metavar="AUDIO", help="A recording of any length.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write here, not to stdout.")]
Format = Annotated[
    Literal["text", "json", "ctm", "textgrid"] | None,
    typer.Option("--format", case_sensitive=False, help="Default: the extension of --output, or text."),
]
_NAMED = 10


@app.command()
def align(
    context: typer.Context,
    audio: Recording,
    text: Annotated[str | None, typer.Argument(help="The transcript, or a file that holds it.")] = None,
    steps: Annotated[Path | None, typer.Option(help="Phrases, one a line, to find in order instead.")] = None,
    phones: Annotated[bool, typer.Option("--phones", help="In text and ctm, a line for each phone.")] = False,
    output_format: Format = None,
    output: Output = None,
    model: options.Model = None,
    language: options.Language = None,
    lexicons: options.Lexicons = None,
    threshold: options.Threshold = None,
) -> None:
    """Word and phone times for a transcript, or the places of ordered steps among other talk."""
    if (text is None) == (steps is None):
        raise typer.BadParameter("give either a transcript or --steps")
    if threshold is not None and steps is None:
        raise typer.BadParameter("it applies only with --steps", param_hint="--threshold")
    Outputs(context, "output")

    from recognizer.alignment import Finder
    from recognizer.alignment.spotting import STEP_THRESHOLD, read_phrase_list

    transcript, phrases = _transcript(text or ""), read_phrase_list(steps) if steps else []
    finder = Finder(audio, model=model, lexicons=lexicons or (), language=language)
    if steps:
        spans = finder.steps(phrases, STEP_THRESHOLD if threshold is None else threshold)
    else:
        spans = finder.align(transcript)
    missing = [span.text for span in spans if not span.found]
    if len(missing) == len(spans) and not steps:
        raise InputError("none of the transcript's words was found in the recording", audio)
    if missing:
        note(f"warning: {len(missing)} of {len(spans)} not found: {_named(missing)}")
    _write(finder, audio, "steps" if steps else "words", spans, phones, output_format, output)


@app.command()
def spot(
    context: typer.Context,
    audio: Recording,
    phrases: Annotated[list[str] | None, typer.Argument(help="Typed or enrolled; quote each.")] = None,
    phrase_file: Annotated[Path | None, typer.Option("--phrases", help="More phrases, one a line.")] = None,
    output_format: Format = None,
    output: Output = None,
    model: options.Model = None,
    language: options.Language = None,
    lexicons: options.Lexicons = None,
    threshold: options.Threshold = None,
) -> None:
    """Every occurrence of some phrases in a recording."""
    if not phrases and not phrase_file:
        raise typer.BadParameter("give a phrase to look for, or --phrases")
    Outputs(context, "output")

    from recognizer.alignment import Finder
    from recognizer.alignment.spotting import SPOT_THRESHOLD, read_phrase_list

    wanted = [*(phrases or ()), *(read_phrase_list(phrase_file) if phrase_file else ())]
    finder = Finder(audio, model=model, lexicons=lexicons or (), language=language)
    spans = finder.spot(wanted, SPOT_THRESHOLD if threshold is None else threshold)
    if not spans:
        note("no occurrence found")
    _write(finder, audio, "occurrences", spans, False, output_format, output)


def _transcript(text: str) -> str:
    from recognizer.support.files import MEGABYTE, read_text

    # A mistyped file name must not be aligned as if someone had said it.
    named_like_a_file = re.fullmatch(r"\S*\.(txt|lab|text|textgrid|srt|vtt)", text, re.IGNORECASE)
    is_file = os.path.exists(text) and not os.path.isdir(text)  # noqa: PTH110, PTH112 (Path raises on a long text)
    return read_text(text, 16 * MEGABYTE) if named_like_a_file or is_file else text


def _named(words: list[str]) -> str:
    return ", ".join(words[:_NAMED]) + (f" and {len(words) - _NAMED:,} more" if len(words) > _NAMED else "")


def _write(
    finder: "Finder",
    audio: Path,
    name: str,
    spans: "list[Span]",
    phones: bool,
    kind: str | None,
    output: Path | None,
) -> None:
    from recognizer.alignment.formats import render
    from recognizer.support.files import write_text

    for message in finder.model.language_notes:
        note(f"note: {message}")
    if finder.guessed:
        note(f"note: guessed the pronunciation of {_named(finder.guessed)}; --lexicon overrides")
    kind = kind or (output.suffix[1:] if output else "text")
    content = render(kind.lower(), audio, finder.seconds, name, spans, phones)
    if output:
        write_text(output, content)
    else:
        typer.echo(content, nl=False)
