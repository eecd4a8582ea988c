"""Options that several commands share, and the recognizer that they describe."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recognizer.frontend.registry import FRONT_ENDS

if TYPE_CHECKING:
    from recognizer import Model as AcousticModel
    from recognizer import Recognizer, Result
    from recognizer.grammar import Grammar as RuleTree
    from recognizer.live.wake import WakePhrases

FrontEnd = StrEnum("FrontEnd", list(FRONT_ENDS))  # type: ignore[misc]


class Format(StrEnum):
    text = "text"
    json = "json"


OutputFormat = Annotated[Format, typer.Option("--format")]
Grammar = Annotated[
    list[Path] | None,
    typer.Option(
        "--grammar",
        help="JSGF, SRGS, a .txt file of phrases, or a name from `grammar list`. A keypad's may follow.",
    ),
]
Lm = Annotated[Path | None, typer.Option("--lm", help="An ARPA n-gram model.")]
Graph = Annotated[Path | None, typer.Option("--graph", help="A graph saved by `compile`.")]
Lexicons = Annotated[list[Path] | None, typer.Option("--lexicon", help="More pronunciations. Repeatable.")]
Slots = Annotated[
    list[str] | None,
    typer.Option(
        "--slot",
        metavar="RULE=FILE",
        help="Values for a rule or class; FILE:spoken=COLUMN,value=COLUMN picks columns. Repeatable.",
    ),
]
Rules = Annotated[list[str] | None, typer.Option("--rule", help="Activate only this rule. Repeatable.")]
Model = Annotated[
    str | None, typer.Option("--model", help="accurate (the default), compact, or a model file.")
]
Language = Annotated[
    str | None,
    typer.Option(
        "--language", metavar="CODE", help="Such as de or pt-BR. Default: the grammar's own, or en."
    ),
]
SettingsFile = Annotated[Path | None, typer.Option("--settings", help="Settings saved by `tune`.")]
Nbest = Annotated[int | None, typer.Option("--nbest", min=1, max=1000, help="Word strings to list.")]
Beam = Annotated[float | None, typer.Option("--beam", min=0, help="Score beam. Default: the model's.")]
MaxActive = Annotated[int | None, typer.Option("--max-active", min=1, help="Count beam, in arcs.")]
Threshold = Annotated[
    float | None, typer.Option("--threshold", min=0, max=1, help="Rejection threshold: higher rejects more.")
]
NoReject = Annotated[bool, typer.Option("--no-reject", help="Always give the best complete path.")]
Wake = Annotated[
    list[str] | None,
    typer.Option("--wake", metavar="PHRASE", help="A wake phrase, typed or enrolled. Repeatable."),
]
Jobs = Annotated[int, typer.Option("--jobs", min=1, help="Processes to use.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
]


def slot_files(slots: list[str] | None) -> dict[str, Path]:
    files = {}
    for slot in slots or []:
        rule, _, file = slot.partition("=")
        if not rule or not file:
            raise typer.BadParameter(f"expected RULE=FILE, got {slot!r}", param_hint="--slot")
        if rule in files:
            raise typer.BadParameter(f"{rule} is given twice", param_hint="--slot")
        files[rule] = Path(file)
    return files


def note(message: str) -> None:
    typer.echo(message, err=True)


def note_heard(result: "Result") -> None:
    """Text output has only the grammar's words, so this says what else was said."""
    if result.heard:
        note(f"heard: {result.heard}")
    elif result.garbage:
        note(
            "other speech at " + ", ".join(f"{each.start:.2f} to {each.end:.2f} s" for each in result.garbage)
        )


def wake_phrases(
    phrases: list[str] | None, model: "AcousticModel", lexicon: str
) -> "WakePhrases | tuple[()]":
    if not phrases:
        return ()
    from recognizer.live.wake import WakePhrases

    wake = WakePhrases(phrases, model, lexicon)
    for warning in wake.warnings:
        note(f"warning: {warning}")
    return wake


def open_recognizer(
    grammar: "Sequence[Path | RuleTree] | None",
    lm: Path | None,
    graph: Path | None,
    lexicons: list[Path] | None,
    slots: list[str] | None,
    rules: list[str] | None,
    model: str | None,
    settings_file: Path | None = None,
    no_reject: bool = False,
    default_slots: Mapping[str, Any] | None = None,
    language: str | None = None,
    **settings: Any,
) -> "Recognizer":
    """`settings` are fields of `Settings`; those that are None keep the model's or the file's value."""
    if not (grammar or lm or graph) or (lm and graph):
        raise typer.BadParameter("give exactly one of --grammar, --lm and --graph")
    values = {**(default_slots or {}), **slot_files(slots)}

    from recognizer import Recognizer
    from recognizer.model import read_settings

    chosen = read_settings(settings_file) if settings_file else {}
    chosen |= {name: value for name, value in settings.items() if value is not None}
    if no_reject:
        chosen["reject"] = False
    recognizer = Recognizer(
        grammar,
        lm=lm,
        graph=graph,
        model=model,
        lexicons=lexicons or (),
        slots=values,
        rules=rules,
        language=language,
        **chosen,
    )
    for message in recognizer.notices:
        note(f"note: {message}")
    return recognizer
