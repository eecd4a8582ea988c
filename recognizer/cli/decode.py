"""``decode`` and ``compile``."""

import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recognizer.cli import options
from recognizer.cli.progress import track

if TYPE_CHECKING:
    from recognizer.batch import Decoded

app = typer.Typer()


class Format(StrEnum):
    text = "text"
    json = "json"
    trn = "trn"
    ctm = "ctm"


@app.command()
def decode(
    audio: Annotated[list[str], typer.Argument(help="Recordings, one utterance each.", show_default=False)],
    grammar: options.Grammar = None,
    lm: options.Lm = None,
    graph: options.Graph = None,
    lexicon: options.Lexicons = None,
    slot: options.Slots = None,
    rule: options.Rules = None,
    model: options.Model = "compact",
    settings: options.SettingsFile = None,
    nbest: options.Nbest = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
    threshold: options.Threshold = None,
    no_reject: options.NoReject = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    format: Annotated[Format, typer.Option("--format")] = Format.text,
    segment: Annotated[
        bool, typer.Option("--segment", help="Find the utterances in long recordings.")
    ] = False,
    lattices: Annotated[Path | None, typer.Option(help="A folder for lattices, as OpenFst text.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw one recording's words and paths to this file.")
    ] = None,
) -> None:
    """Recognise recordings."""
    if plot and (len(audio) > 1 or segment):
        raise typer.BadParameter("it draws one utterance", param_hint="--plot")
    if lattices and segment:
        raise typer.BadParameter("it cannot be used with --segment", param_hint="--lattices")
    search = {"nbest": nbest, "beam": beam, "max_active": max_active, "threshold": threshold}
    recognizer = options.open_recognizer(
        grammar, lm, graph, lexicon, slot, rule, model, settings, no_reject, **search
    )

    from recognizer.batch import decode_files
    from recognizer.files import write_text

    detailed = bool(lattices or plot)
    batch = decode_files(
        recognizer, audio, segment=segment, detailed=detailed, jobs=jobs, scheduler=scheduler
    )
    failed = False
    for decoded in track(batch, "Decoding", len(audio)) if len(audio) > 1 and not segment else batch:
        if decoded.error:
            failed = True
            options.note(f"error: {decoded.error}")
        for line in _lines(decoded, format, named=len(audio) > 1):
            print(line, flush=True)
        if lattices and decoded.result and decoded.result.lattice:
            write_text(lattices / f"{decoded.id}.txt", decoded.result.lattice.to_openfst())
        if plot and decoded.result:
            from recognizer.audio import read_audio
            from recognizer.plots.decoding import plot_decoding

            plot_decoding(recognizer, read_audio(decoded.audio), decoded.result, plot)
    if failed:
        raise typer.Exit(1)


def _lines(decoded: "Decoded", format: Format, named: bool) -> Iterator[str]:
    result, span = decoded.result, decoded.span
    if format is Format.json:
        yield json.dumps(decoded.to_json(), ensure_ascii=False)
    elif format is not Format.text:
        from recognizer.evaluation.formats import ctm_lines, trn_line

        if format is Format.trn:
            yield trn_line(f"{decoded.id}-{span[0]:.2f}" if span else decoded.id, result)
        elif result:
            yield from ctm_lines(decoded.id, result)
    elif result:
        heading = [decoded.audio] * named + ([f"{span[0]:.2f}", f"{span[1]:.2f}"] if span else [])
        yield "\t".join([*heading, result.text if result.status == "match" else "(no match)"])
        if len(result.nbest) > 1:
            yield from (
                f"  {rank}. {each.text}  ({each.cost:.1f})" for rank, each in enumerate(result.nbest, 1)
            )


@app.command()
def compile(
    output: Annotated[Path, typer.Option("--output", "-o", help="The graph file to write.")],
    grammar: options.Grammar = None,
    lm: options.Lm = None,
    graph: options.Graph = None,
    lexicon: options.Lexicons = None,
    slot: options.Slots = None,
    rule: options.Rules = None,
    model: options.Model = "compact",
) -> None:
    """Compile a graph, so that decoding starts at once and needs no pynini."""
    options.refuse_overwriting(
        output, [grammar, lm, Path(model), *(lexicon or ()), *options.slot_files(slot).values()]
    )
    recognizer = options.open_recognizer(grammar, lm, graph, lexicon, slot, rule, model)
    recognizer.save_graph(output)
    rows = [
        (f"<{part}> {stage.name}" if part else stage.name, *stage[1:3]) for part, stage in recognizer.stages
    ]
    for name, states, arcs in [*rows, ("graph", len(recognizer.space.states), len(recognizer.space.arcs))]:
        print(f"{name:<20} {states:>10,} states {arcs:>11,} arcs")
