"""A cost matrix as a heat map, with the band, the path and the dropped frames."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from recognizer.dtw import Alignment, cost_matrix
from recognizer.dtw.costs import as_series
from recognizer.plots.figures import save_figure
from recognizer.support.files import PathLike
from recognizer.support.runs import runs

MOST_PIXELS = 800  # longer series are sampled
MOST_NUMBERED = 20
PATH_COLOUR, DROP_COLOUR = "#e8262d", "#ff9f1c"


def plot_alignment(
    alignment: Alignment,
    path: PathLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    costs: ArrayLike | None = None,
    names: tuple[str, str] = ("a", "b"),
) -> None:
    """Draw an alignment of `a` and `b`, or of `costs`, to a PNG, SVG or PDF file."""
    figure = Figure(figsize=(9, 7), layout="constrained")
    if costs is None:
        assert a is not None and b is not None, "give the series or the costs that were aligned"
        first, second = as_series(a, "the first series"), as_series(b, "the second series")
        shape = len(first), len(second)
        shown = cost_matrix(first[_sampled(shape[0])], second[_sampled(shape[1])], metric)
        grid = figure.add_gridspec(2, 2, width_ratios=(1, 6), height_ratios=(6, 1))
        main = figure.add_subplot(grid[0, 1])
        left, below = figure.add_subplot(grid[0, 0], sharey=main), figure.add_subplot(grid[1, 1], sharex=main)
        _draw_series(left, first, upright=True)
        _draw_series(below, second, upright=False)
        main.tick_params(labelleft=False, labelbottom=False)
    else:
        matrix = np.asarray(costs, float)
        shape = len(matrix), matrix.shape[1]
        shown = matrix[np.ix_(_sampled(shape[0]), _sampled(shape[1]))]
        main = left = below = figure.add_subplot()
    left.set_ylabel(f"{names[0]} (frames)", parse_math=False)
    below.set_xlabel(f"{names[1]} (frames)", parse_math=False)

    extent = (-0.5, shape[1] - 0.5, -0.5, shape[0] - 0.5)
    image = main.imshow(shown, origin="lower", aspect="auto", extent=extent, cmap="YlGnBu")
    figure.colorbar(image, ax=main, label="local cost")
    if max(shape) <= MOST_NUMBERED:
        for (row, column), cost in np.ndenumerate(shown):
            colour = "white" if np.asarray(image.norm(cost)) > 0.55 else "black"
            main.text(column - 0.42, row + 0.4, f"{cost:.3g}", va="top", fontsize=8, color=colour)
    _draw_band(main, alignment, shape)
    _draw_path(main, alignment, shape)
    main.set(xlim=extent[:2], ylim=extent[2:], title=f"distance {alignment.distance:.6g}")
    for axis in (main.xaxis, main.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    save_figure(figure, path)


def _sampled(length: int) -> np.ndarray:
    count = min(length, MOST_PIXELS)
    return (2 * np.arange(count) + 1) * length // (2 * count)


def _draw_series(axes: Axes, series: np.ndarray, upright: bool) -> None:
    frames = _sampled(len(series))
    if series.shape[1] <= 3:
        points = (series[frames], frames) if upright else (frames, series[frames])
        axes.plot(*points, linewidth=1, marker="." if len(series) <= MOST_NUMBERED else "")
        return
    span = (-0.5, len(series) - 0.5)
    values, extent = (series[frames], (0, 1, *span)) if upright else (series[frames].T, (*span, 0, 1))
    axes.imshow(values, origin="lower", aspect="auto", extent=extent, cmap="Greys")
    (axes.set_xticks if upright else axes.set_yticks)([])


def _draw_band(axes: Axes, alignment: Alignment, shape: tuple[int, int]) -> None:
    window = alignment.window
    if window.cells == shape[0] * shape[1]:
        return
    rows = _sampled(shape[0])
    edges = np.linspace(-0.5, shape[0] - 0.5, len(rows) + 1)
    style = {"step": "post", "facecolor": (0.85, 0.85, 0.85, 0.65), "edgecolor": "0.2", "linewidth": 0.8}
    starts, stops = (
        np.append(limits[rows], limits[rows[-1]]) - 0.5 for limits in (window.starts, window.stops)
    )
    axes.fill_betweenx(edges, -0.5, starts, label="outside the band", **style)  # type: ignore[arg-type]
    axes.fill_betweenx(edges, stops, shape[1] - 0.5, **style)  # type: ignore[arg-type]


def _draw_path(axes: Axes, alignment: Alignment, shape: tuple[int, int]) -> None:
    label = "dropped"
    for dropped, shade in ((alignment.dropped_a, axes.axhspan), (alignment.dropped_b, axes.axvspan)):
        for start, stop in runs(dropped, gap=max(shape) // MOST_PIXELS + 1):
            shade(start - 0.5, stop + 0.5, color=DROP_COLOUR, alpha=0.45, linewidth=0, label=label)
            label = "_nolegend_"
    path = alignment.path.astype(float)
    after_drops = np.isin(path[:, 0] - 1, alignment.dropped_a) | np.isin(path[:, 1] - 1, alignment.dropped_b)
    jumps = np.flatnonzero((np.diff(path, axis=0) > 1).any(axis=1) & after_drops[1:]) + 1
    path = np.insert(path, jumps, np.nan, axis=0)
    size = 8 if max(shape) <= MOST_NUMBERED else 2 if len(jumps) else 0
    axes.plot(path[:, 1], path[:, 0], ".-", color=PATH_COLOUR, markersize=size, linewidth=1.6, label="path")
