"""``recognizer enroll``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from recognizer.cli.options import note
from recognizer.support.errors import InputError

if TYPE_CHECKING:
    from recognizer.model import EnrolledWord, Model

app = typer.Typer()


@app.command()
def enroll(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="MANIFEST | AUDIO...", help="Audio only with --word.")
    ] = None,
    word: Annotated[str | None, typer.Option(help="The word or phrase that each recording holds.")] = None,
    model: Annotated[
        str | None,
        typer.Option(help="The model to start from. Default: the output if it exists, else accurate."),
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

    from recognizer.support.files import bundled, keep_copy, only_writer
    from recognizer.training import enrolment

    if output.resolve().parent == bundled("data", "models").resolve():
        raise InputError("this is a bundled model's place; write your words to a file of your own", output)
    takes = enrolment.stored_takes(words_from) if words_from else []
    for file in files or ():
        takes += enrolment.manifest_takes(file, speaker) if word is None else [enrolment.Take(word, file)]
    with only_writer(output, wait=True):
        present = _present_model(output)
        base = load_model(model or present)
        changed, words, warnings = enrolment.Enrolment(enrolment.remove_words(base, remove or ()), [], [])
        if files or words_from:
            changed, words, warnings = enrolment.enroll(changed, takes, replace=replace)
        # Templates that the user trained are worth a copy too.
        other_templates = (
            present and present.phone_templates.frames.tobytes() != base.phone_templates.frames.tobytes()
        )
        backup = keep_copy(output) if other_templates else None
        if backup := changed.save(output, replacing=present if backup else base) or backup:
            note(f"note: {output} held another model, which is kept as {backup}")
    for warning in warnings:
        note(f"warning: {warning}")
    _show(list(changed.enrolled) if list_words else words, output_format)
    note(f"wrote {output}; enrolled words: {len(changed.enrolled)}")


def _present_model(output: Path) -> "Model | None":
    """Nothing but a model is ever replaced, so no input of another kind can be."""
    from recognizer.model import load_model

    if not output.is_file() or not output.stat().st_size:
        return None
    try:
        return load_model(output)
    except InputError as error:
        raise InputError(f"will not overwrite it: {error.cause}", output) from error


def _show(words: "list[EnrolledWord]", output_format: str) -> None:
    for word in words:
        count = len(word.takes)
        if output_format == "json":
            typer.echo(json.dumps({"word": word.text, "takes": count}, ensure_ascii=False))
        else:
            typer.echo(f"{word.text}\t{count} take{'s' * (count != 1)}")
