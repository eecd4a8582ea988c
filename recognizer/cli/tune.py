"""``recognizer tune``"""

import json
from pathlib import Path
from typing import Annotated

import typer

from recognizer.cli import options
from recognizer.cli.evaluate import NoiseFile, Snrs, TestSet, exit_on_failures, noise_levels
from recognizer.cli.options import Format, OutputFormat
from recognizer.cli.outputs import Outputs
from recognizer.cli.progress import track
from recognizer.cli.score import NoNormalize

app = typer.Typer()


@app.command()
def tune(
    context: typer.Context,
    manifest: TestSet,
    grammar: options.Grammar = None,
    lm: options.Lm = None,
    graph: options.Graph = None,
    lexicons: options.Lexicons = None,
    slots: options.Slots = None,
    rules: options.Rules = None,
    model: options.Model = None,
    language: options.Language = None,
    settings: options.SettingsFile = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the settings for --settings.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw error against CPU time: .png, .svg or .pdf.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(min=0, max=1, help="The error rate that narrower beams may add, as a fraction.")
    ] = 0.001,
    false_accepts: Annotated[
        float, typer.Option(min=0, max=1, help="The share of false accepts that the threshold may allow.")
    ] = 0.01,
    noise: NoiseFile = None,
    snrs: Snrs = None,
    no_normalize: NoNormalize = False,
    jobs: options.Jobs = 1,
    output_format: OutputFormat = Format.text,
) -> None:
    """Choose the weights, band, beams and rejection threshold on a dev set."""
    outputs = Outputs(context, "output", "plot")
    if plot:
        from recognizer.plots.figures import FORMATS, save_figure
        from recognizer.plots.tuning import tuning_figure

        if plot.suffix.lower()[1:] not in FORMATS:
            raise typer.BadParameter(f"the name must end in .{', .'.join(FORMATS)}", param_hint="--plot")
    noises = noise_levels(noise, snrs)
    from recognizer.corpus import corpus_files, read_corpus
    from recognizer.evaluation import terminal, tuning
    from recognizer.model import write_settings

    recognizer = options.open_recognizer(
        grammar, lm, graph, lexicons, slots, rules, model, settings, language=language
    )
    recordings = read_corpus(manifest)
    outputs.spare_imports(recognizer.graph.grammar)
    outputs.spare(corpus_files([manifest], recordings))
    tuned = tuning.tune(
        recognizer,
        recordings,
        noises=noises,
        tolerance=tolerance,
        false_accepts=false_accepts,
        normalize=not no_normalize,
        jobs=jobs,
        progress=track,
    )
    print(json.dumps(tuned.to_json()) if output_format == Format.json else terminal.tuning_text(tuned))
    if output:
        write_settings(output, tuned.chosen())
    else:
        options.note("note: nothing was saved; -o FILE saves these settings for `decode --settings FILE`")
    if plot:
        save_figure(tuning_figure(tuned), plot)
    exit_on_failures(tuned.failed)
