"""``train``."""

from pathlib import Path
from typing import Annotated

import typer

from recognizer.cli import options
from recognizer.cli.outputs import Outputs

app = typer.Typer()


@app.command()
def train(
    context: typer.Context,
    manifests: Annotated[list[Path], typer.Argument(help="Transcribed recordings.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    lexicon: Annotated[
        list[Path] | None,
        typer.Option(help="The model's words. Default: any of the language. Repeatable."),
    ] = None,
    front_end: Annotated[options.FrontEnd, typer.Option()] = options.FrontEnd["mfcc"],
    english: Annotated[
        bool, typer.Option("--english", help="Keep the English dictionary and guesses behind --lexicon.")
    ] = False,
    language: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="Pronounce the words that --lexicon lacks as this language."),
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(help="Phonological rules. Default: English for English phones.")
    ] = None,
    no_rules: Annotated[
        bool, typer.Option("--no-rules", help="Say every word as the lexicon lists it.")
    ] = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Make templates from recordings and their transcripts."""
    outputs = Outputs(context, "output")

    from rich.console import Console
    from rich.progress import Progress, TaskID

    from recognizer.corpus import corpus_files, read_corpus
    from recognizer.training.train import train as train_model

    recordings = [recording for manifest in manifests for recording in read_corpus(manifest)]
    outputs.spare(corpus_files(manifests, recordings))
    console, bars = Console(stderr=True), dict[str, TaskID]()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as display:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                bars[stage] = display.add_task(stage, total=total)
            display.update(bars[stage], completed=done)

        model, skipped = train_model(
            recordings,
            lexicon or (),
            front_end.value,
            rules=rules,
            english=english or None,
            language=language,
            jobs=jobs,
            scheduler=scheduler,
            progress=show,
            optional_rules=not no_rules,
        )
    for recording in skipped:
        options.note(f"skipped {recording.id}: {recording.reason}")
    model.save(output)
    phones = len(model.phones[1:] + model.ipa.phones[1:])
    print(
        f"{output}: {phones} phones, {model.templates.unit_count} units and"
        f" {len(model.templates.radii)} templates from {len(recordings) - len(skipped)} recordings;"
        f" {len(skipped)} skipped"
    )
