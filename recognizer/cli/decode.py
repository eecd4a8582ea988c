"""``decode`` and ``compile``."""

import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from recognizer.cli import options
from recognizer.cli.outputs import Outputs
from recognizer.cli.progress import track

if TYPE_CHECKING:
    from recognizer import Result
    from recognizer.cli.batch import Decoded
    from recognizer.graph.lattice import Lattice

app = typer.Typer()

_HARMLESS_GAP = 0.995


class Format(StrEnum):
    text = "text"
    json = "json"
    trn = "trn"
    ctm = "ctm"


@app.command()
def decode(
    context: typer.Context,
    audio: Annotated[list[str], typer.Argument(help="Recordings, one utterance each.", show_default=False)],
    grammar: options.Grammar = None,
    lm: options.Lm = None,
    graph: options.Graph = None,
    lexicon: options.Lexicons = None,
    slot: options.Slots = None,
    rule: options.Rules = None,
    model: options.Model = None,
    language: options.Language = None,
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
    wake: options.Wake = None,
    lattices: Annotated[Path | None, typer.Option(help="A folder for the lattices.")] = None,
    lattice_format: Annotated[
        Literal["openfst", "slf", "svg", "png", "pdf", "dot"],
        typer.Option(help="OpenFst text, HTK's SLF, or a picture."),
    ] = "openfst",
    plot: Annotated[
        Path | None, typer.Option(help="Draw one recording's words and paths to this file.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the evidence on each word and gap.")
    ] = False,
) -> None:
    """Recognise recordings."""
    if explain and format not in (Format.text, Format.json):
        raise typer.BadParameter("it needs the format text or json", param_hint="--explain")
    if plot and (len(audio) > 1 or segment):
        raise typer.BadParameter("it draws one utterance", param_hint="--plot")
    if wake and not segment:
        raise typer.BadParameter("it needs --segment", param_hint="--wake")
    if lattices and segment:
        raise typer.BadParameter("it cannot be used with --segment", param_hint="--lattices")
    outputs = Outputs(context, "plot")
    search: dict[str, Any] = {"nbest": nbest, "beam": beam, "max_active": max_active, "threshold": threshold}
    recognizer = options.open_recognizer(
        grammar, lm, graph, lexicon, slot, rule, model, settings, no_reject, language=language, **search
    )

    from recognizer.cli.batch import decode_files, file_ids

    extension = "txt" if lattice_format == "openfst" else lattice_format
    if lattices:
        outputs.add(lattices / f"{name}.{extension}" for name in file_ids(audio))
    outputs.spare_imports(recognizer.graph.grammar)
    if format is Format.ctm:  # sclite wants the lines in order of id and time
        from recognizer.evaluation.formats import id_field

        audio = sorted(audio, key=lambda file: id_field(Path(file).stem))
    phrases = options.wake_phrases(wake, recognizer.model, recognizer.graph.lexicon)
    detailed = bool(lattices or plot or explain)
    batch = decode_files(
        recognizer, audio, segment=segment, wake=phrases, detailed=detailed, jobs=jobs, scheduler=scheduler
    )
    failed = False
    for decoded in track(batch, "Decoding", len(audio)) if len(audio) > 1 and not segment else batch:
        if decoded.error:
            failed = True
            options.note(f"error: {decoded.error}")
        for line in _lines(decoded, format, named=len(audio) > 1, explain=explain):
            print(line, flush=True)
        if format is Format.text and decoded.result:
            options.note_heard(decoded.result)
        if lattices and decoded.result and decoded.result.lattice:
            _write_lattice(
                decoded.result.lattice,
                recognizer.model.front_end.frame_seconds,
                lattices / f"{decoded.id}.{extension}",
            )
        if plot and decoded.result:
            from recognizer.audio import read_audio
            from recognizer.plots.decoding import plot_decoding

            plot_decoding(recognizer, read_audio(decoded.audio), decoded.result, plot)
    if failed:
        raise typer.Exit(1)


def _write_lattice(lattice: "Lattice", frame_seconds: float, path: Path) -> None:
    from recognizer.graph.word_lattice import slf_text, word_links
    from recognizer.model import FIRST_SPEECH_UNIT
    from recognizer.support.files import write_text

    if path.suffix == ".txt":
        write_text(path, lattice.to_openfst())
    elif path.suffix == ".slf":
        write_text(path, slf_text(lattice, word_links(lattice, FIRST_SPEECH_UNIT), frame_seconds, path.stem))
    else:
        from recognizer.plots.lattice import draw_lattice

        draw_lattice(lattice, frame_seconds, path, path.stem)


def _lines(decoded: "Decoded", format: Format, named: bool, explain: bool) -> Iterator[str]:
    result, span = decoded.result, decoded.span
    if format is Format.json:
        yield json.dumps(
            decoded.to_json() | ({"evidence": result.explain()} if explain and result else {}),
            ensure_ascii=False,
        )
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
        if explain:
            yield from _explanation(result)


def _explanation(result: "Result") -> Iterator[str]:
    """A row for each word, and for each gap that is in any doubt."""
    from recognizer.evaluation.terminal import table

    yield f"  match score {result.match_score:.3f}" + (f", {result.reason}" if result.reason else "")
    places = [place for place in result.explain() if place["word"] or place["harmless"] < _HARMLESS_GAP]
    if places:
        names = [name for name in places[0] if name != "word" and any(place[name] for place in places)]
        rows = [
            [f"  {place['word'] or '(gap)'}", *(f"{place[name]:.2f}" for name in names)] for place in places
        ]
        yield table([["", *names], *rows], range(1, len(names) + 1))


@app.command()
def compile(
    context: typer.Context,
    output: Annotated[Path, typer.Option("--output", "-o", help="The graph file to write.")],
    grammar: options.Grammar = None,
    lm: options.Lm = None,
    graph: options.Graph = None,
    lexicon: options.Lexicons = None,
    slot: options.Slots = None,
    rule: options.Rules = None,
    model: options.Model = None,
    language: options.Language = None,
) -> None:
    """Compile a graph, so that decoding starts at once and needs no pynini."""
    outputs = Outputs(context, "output")
    recognizer = options.open_recognizer(grammar, lm, graph, lexicon, slot, rule, model, language=language)
    outputs.spare_imports(recognizer.graph.grammar)
    recognizer.save_graph(output)
    rows = [
        (f"<{part}> {stage.name}" if part else stage.name, *stage[1:3]) for part, stage in recognizer.stages
    ]
    for name, states, arcs in [
        *rows,
        ("graph", len(recognizer.decoder.space.states), len(recognizer.decoder.space.arcs)),
    ]:
        print(f"{name:<20} {states:>10,} states {arcs:>11,} arcs")
