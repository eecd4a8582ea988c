"""``recognizer enroll``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from recognizer.cli.options import note

if TYPE_CHECKING:
    from recognizer.model import EnrolledWord

app = typer.Typer()


@app.command()
def enroll(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="MANIFEST | AUDIO...", help="Audio only with --word.")
    ] = None,
    word: Annotated[str | None, typer.Option(help="The word or phrase that each recording holds.")] = None,
    model: Annotated[
        str | None,
        typer.Option(help="The model to start from. Default: the output if it exists, else compact."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The model file to write.")] = None,
    speaker: Annotated[str | None, typer.Option(help="Use only this speaker's part of the manifest.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Forget these words' earlier takes.")] = False,
    remove: Annotated[list[str] | None, typer.Option(help="Remove this word. Repeatable.")] = None,
    words_from: Annotated[
        Path | None, typer.Option(help="Enroll all the takes stored in this model.")
    ] = None,
    list_words: Annotated[bool, typer.Option("--list", help="List the model's enrolled words.")] = False,
    output_format: Annotated[Literal["text", "json"], typer.Option("--format")] = "text",
) -> None:
    """Teach a model words or phrases from recordings, in any language; list them; remove them."""
    changing = bool(files or remove or words_from)
    if word is not None and not files:
        raise typer.BadParameter("give one or more recordings of the word", param_hint="--word")
    if speaker is not None and (word is not None or not files):
        raise typer.BadParameter("it applies only to a manifest", param_hint="--speaker")
    if not changing and not list_words:
        raise typer.BadParameter("give a manifest, --word with recordings, --remove, --words-from or --list")

    from recognizer.model import load_model

    if not changing:
        _show(list(load_model(model or output or "compact").enrolled), output_format)
        return
    if output is None:
        raise typer.BadParameter(
            "name the model file to write; it may be the same as --model", param_hint="-o"
        )

    from recognizer.training import enrolment
    from recognizer.training.enrolment_files import holds_data, keep_if_lost, only_writer

    takes = enrolment.stored_takes(words_from) if words_from else []
    for file in files or ():
        takes += enrolment.manifest_takes(file, speaker) if word is None else [enrolment.Take(word, file)]
    with only_writer(output):
        base = load_model(model or (output if holds_data(output) else "compact"))
        changed, words, warnings = enrolment.Enrolment(enrolment.remove_words(base, remove or ()), [], [])
        if files or words_from:
            changed, words, warnings = enrolment.enroll(changed, takes, replace=replace)
        if backup := keep_if_lost(output, base, changed):
            note(f"note: {output} held another model, which is kept as {backup}")
        changed.save(output)
    for warning in warnings:
        note(f"warning: {warning}")
    _show(list(changed.enrolled) if list_words else words, output_format)
    note(f"wrote {output}; enrolled words: {len(changed.enrolled)}")


def _show(words: "list[EnrolledWord]", output_format: str) -> None:
    for word in words:
        count = len(word.takes)
        if output_format == "json":
            typer.echo(json.dumps({"word": word.text, "takes": count}, ensure_ascii=False))
        else:
            typer.echo(f"{word.text}\t{count} take{'s' * (count != 1)}")
