"""``recognizer evaluate``"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recognizer.cli import options
from recognizer.cli.options import Format, OutputFormat
from recognizer.cli.outputs import Outputs
from recognizer.cli.progress import track
from recognizer.cli.score import NoNormalize, Show

if TYPE_CHECKING:
    from recognizer.evaluation import Noise

app = typer.Typer()

TestSet = Annotated[
    Path,
    typer.Argument(
        help="A manifest, a CSV or TSV table, Sphinx fileids, a Kaldi folder or a LibriSpeech tree."
    ),
]
NoiseFile = Annotated[Path | None, typer.Option("--noise", help="Mix in this noise at each --snr.")]
Snrs = Annotated[list[float] | None, typer.Option("--snr", metavar="DB", help="Repeat it for a curve.")]


def noise_levels(noise: Path | None, snrs: list[float] | None) -> list["Noise"]:
    if (noise is None) != (not snrs):
        raise typer.BadParameter("--noise and --snr go together")
    if noise is None or not snrs:
        return []
    from recognizer.evaluation.noise import Noise, read_noise

    samples = read_noise(noise)
    return [Noise(samples, snr) for snr in dict.fromkeys(snrs)]


def exit_on_failures(failed: list[tuple[str, str]]) -> None:
    from recognizer.evaluation.terminal import printable

    for name, error in dict.fromkeys(failed):
        options.note(printable(f"error: {name}: {error}"))
    if failed:
        raise typer.Exit(1)


@app.command()
def evaluate(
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
    nbest: options.Nbest = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
    threshold: options.Threshold = None,
    no_reject: options.NoReject = False,
    noise: NoiseFile = None,
    snrs: Snrs = None,
    near_misses: Annotated[
        bool,
        typer.Option(
            "--near-misses",
            help="Also try recordings cut short, joined, and with a word missing.",
        ),
    ] = False,
    no_normalize: NoNormalize = False,
    page: Annotated[Path | None, typer.Option("--report", help="Write a self-contained HTML report.")] = None,
    results: Annotated[
        Path | None, typer.Option(help="Keep each recording's result in this file, and reuse those in it.")
    ] = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    show: Show = 5,
    output_format: OutputFormat = Format.text,
) -> None:
    """Decode a test set and report the errors. An interrupted run resumes when it is started again."""
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the name must end in .html", param_hint="--report")
    outputs = Outputs(context, "page", "results")
    noises = noise_levels(noise, snrs)
    from recognizer.corpus import corpus_files, read_corpus
    from recognizer.evaluation import runner, summary, terminal
    from recognizer.evaluation.near_misses import near_misses as try_near_misses
    from recognizer.support.files import write_text

    search: dict[str, Any] = {"nbest": nbest, "beam": beam, "max_active": max_active, "threshold": threshold}
    recognizer = options.open_recognizer(
        grammar, lm, graph, lexicons, slots, rules, model, settings, no_reject, language=language, **search
    )
    recordings = read_corpus(manifest)
    outputs.spare(corpus_files([manifest], recordings))
    runner.require_labels(recordings, manifest)
    if near_misses and recognizer.graph.grammar is None:
        raise typer.BadParameter("it needs a grammar", param_hint="--near-misses")
    runs = []
    with runner.resumable(recognizer, results, run=(manifest.absolute(), noise, snrs)) as journal:
        for level in noises or (None,):
            report = runner.evaluate(
                recognizer,
                recordings,
                noise=level,
                normalize=not no_normalize,
                jobs=jobs,
                scheduler=scheduler,
                journal=journal,
                progress=track,
            )
            if near_misses:
                report.near_misses = try_near_misses(recognizer, recordings, level, track)
            runs.append((report, level))
            if report.resumed:
                options.note(f"note: reused {summary.counted(report.resumed, 'result')} of an earlier run")
            if output_format == Format.json:
                print(json.dumps(report.to_json()), flush=True)
        reports = [report for report, _ in runs]
        if output_format == Format.text:
            several = len(reports) > 1
            print(
                terminal.table(summary.curve_table(reports), range(9))
                if several
                else terminal.report_text(report, show)
            )
        if page:
            from recognizer.evaluation.page import render_page

            described = ", ".join(f"{name} {value:g}" for name, value in vars(recognizer.settings).items())
            facts = {
                "test set": manifest,
                "grammar or n-gram": ", ".join(map(str, filter(None, [*(grammar or ()), lm, graph]))),
                "language": recognizer.language,
                "model": recognizer.model.name,
                "noise": noise,
            }
            given = {name: str(value) for name, value in facts.items() if value} | {"settings": described}
            write_text(page, render_page(manifest.absolute().name, given, runs))
    exit_on_failures([failure for report in reports for failure in report.failed])
