"""``recognizer dtw``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from recognizer.cli.options import FrontEnd, note
from recognizer.cli.outputs import Outputs
from recognizer.support.errors import InputError

if TYPE_CHECKING:
    from recognizer.dtw import Alignment
    from recognizer.dtw.reading import Columns

app = typer.Typer()

Metric = Literal["euclidean", "squared", "absolute", "cosine"]
Steps = Literal["symmetric1", "symmetric2", "asymmetric", "symmetricP1", "symmetricP2", "linear"]
Shape = Literal["diagonal", "widened", "slanted"]
MOST_PAIRS_SHOWN = 40


@app.command()
def dtw(
    context: typer.Context,
    a: Annotated[Path, typer.Argument(help="Audio, .npy, or a table (.csv, .tsv, .txt) with a frame a row.")],
    b: Annotated[
        list[Path] | None, typer.Argument(help="The same. Several are listed nearest first.")
    ] = None,
    costs: Annotated[bool, typer.Option("--costs", help="A is a cost matrix, and there is no B.")] = False,
    column: Annotated[list[str] | None, typer.Option(help="A column's name or number. Repeatable.")] = None,
    front_end: Annotated[FrontEnd, typer.Option(help="For audio.")] = FrontEnd["compact"],
    metric: Annotated[Metric, typer.Option(help="The cost between two frames.")] = "euclidean",
    steps: Annotated[Steps, typer.Option(help="Step pattern; linear only stretches.")] = "symmetric1",
    band: Annotated[int | None, typer.Option(min=0, help="Sakoe-Chiba radius, in frames.")] = None,
    band_shape: Annotated[Shape, typer.Option(help="How the band meets unequal lengths.")] = "diagonal",
    subsequence: Annotated[bool, typer.Option("--subsequence", help="Find A inside B.")] = False,
    fast: Annotated[bool, typer.Option("--fast", help="Approximate, from coarse to fine.")] = False,
    radius: Annotated[int | None, typer.Option(min=1, help="Of --fast; wider is more exact.")] = None,
    drop_b: Annotated[float | None, typer.Option(help="Drop-DTW: the cost of dropping a frame of B.")] = None,
    drop_a: Annotated[float | None, typer.Option(help="The same for A: the two-sided form.")] = None,
    contiguous: Annotated[bool, typer.Option("--contiguous", help="No drops within a frame of A.")] = False,
    output_format: Annotated[Literal["text", "json", "csv"], typer.Option("--format")] = "text",
    plot: Annotated[Path | None, typer.Option(help="Draw the nearest to a .png, .svg or .pdf file.")] = None,
) -> None:
    """Distance and warping path between two recordings or numeric series."""
    if costs == bool(b):
        raise typer.BadParameter("give two series, or one cost matrix with --costs")
    Outputs(context, "plot")

    from recognizer.dtw.method import Method
    from recognizer.dtw.reading import read_columns

    try:
        method = Method(
            metric,
            steps,
            band,
            band_shape,
            subsequence,
            fast,
            radius or Method.radius,
            drop_b,
            drop_a,
            contiguous,
        )
    except InputError as error:
        raise typer.BadParameter(error.cause) from error

    compared: list[tuple[Alignment, dict[str, Any], dict[str, Any]]] = []
    if costs:
        matrix = read_columns(a, column or ()).values
        facts: dict[str, Any] = {
            "a": "rows",
            "b": "columns",
            "frames": matrix.shape,
            "method": method.kind(0, 0),
        }
        compared.append((method.align_costs(matrix), facts, {"costs": matrix}))
    else:
        table, first_seconds = _load(a, column, front_end)
        first = table.series
        for path in b or ():
            other, seconds = _load(path, column, front_end)
            second = other.ordered_like(table.names).series
            kind = method.kind(len(first), len(second))
            if kind == "fast" and not fast:
                note("note: these series are too long for an exact path, so this is the --fast approximation")
            facts = {"a": str(a), "b": str(path), "frames": (len(first), len(second)), "method": kind}
            if seconds or first_seconds:
                facts["frame_seconds"] = seconds or first_seconds
            try:
                compared.append(
                    (method.align(first, second), facts, {"a": first, "b": second, "metric": metric})
                )
            except InputError as error:
                raise InputError(error.cause, f"{a} and {path}") from error

    compared.sort(key=lambda entry: entry[0].distance)
    nearest, facts, inputs = compared[0]
    if output_format == "json":
        for alignment, about, _ in compared:
            typer.echo(json.dumps(about | _as_json(alignment)))
    elif output_format == "csv":
        typer.echo("\n".join(["a,b", *(f"{i},{j}" for i, j in nearest.path.tolist())]))
    elif len(compared) > 1:
        for alignment, about, _ in compared:
            typer.echo(f"{alignment.distance:.10g}\t{about['b']}")
    else:
        typer.echo(_as_text(nearest, facts, subsequence))
    if plot:
        from recognizer.plots.warping import plot_alignment

        plot_alignment(nearest, plot, **inputs, names=(Path(facts["a"]).name, Path(facts["b"]).name))


def _load(path: Path, columns: list[str] | None, front_end_name: str) -> "tuple[Columns, float | None]":
    """The series, and for audio the seconds in a frame."""
    from recognizer.dtw.reading import SUFFIXES, Columns, read_columns

    if path.suffix.lower() in SUFFIXES:
        table = read_columns(path, columns or ())
        if table.ignored:
            note(f"note: {path}: left out column {', '.join(table.ignored)}; choose columns with --column")
        return table, None

    from recognizer.alignment.recordings import recording_frames
    from recognizer.frontend.registry import named_front_end

    front_end = named_front_end(front_end_name)
    return Columns(recording_frames(path, front_end)), front_end.frame_seconds


def _as_json(alignment: "Alignment") -> dict[str, Any]:
    arrays = {name: getattr(alignment, name).tolist() for name in ("dropped_a", "dropped_b", "path")}
    return {"distance": alignment.distance, "normalized": alignment.normalized, **arrays}


def _as_text(alignment: "Alignment", facts: dict[str, Any], subsequence: bool) -> str:
    def listed(items: list[str]) -> str:
        if len(items) > MOST_PAIRS_SHOWN:
            return f"{' '.join(items[:4])} ... {' '.join(items[-4:])} ({len(items)}; --format json has all)"
        return " ".join(items)

    lines = {
        "distance": f"{alignment.distance:.10g}",
        "normalized": f"{alignment.normalized:.6g}",
        "frames": "{} and {}".format(*facts["frames"]),
        "path": listed([f"{i},{j}" for i, j in alignment.path.tolist()]),
        "dropped a": listed(list(map(str, alignment.dropped_a))),
        "dropped b": listed(list(map(str, alignment.dropped_b))),
    }
    if subsequence:
        start, stop = alignment.span
        seconds = facts.get("frame_seconds")
        lines["found"] = (
            f"{start * seconds:.2f} to {stop * seconds:.2f} s" if seconds else f"{start} to {stop - 1}"
        )
    return "\n".join(f"{name:<11}{value}" for name, value in lines.items() if value)
