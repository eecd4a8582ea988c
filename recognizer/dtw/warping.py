"""Exact DTW: whole series, subsequences, and linear stretching as the baseline."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from recognizer.dtw import kernels
from recognizer.dtw.costs import LocalCosts, metric_code
from recognizer.dtw.steps import STEP_PATTERNS, StepPattern, step_pattern
from recognizer.dtw.window import Window, band_window, path_window
from recognizer.support.errors import InputError

MAX_PATH_CELLS = 500_000_000  # one byte each

_DIRECT_METRICS = ("euclidean", "squared", "absolute")
_NO_LIMITS = np.empty(0)
_NO_CHOICES = np.empty(0, np.uint8)


@dataclass(frozen=True, eq=False)
class Alignment:
    """`path` has shape ``(pairs, 2)``: a frame of `a` and a frame of `b`, first pair first.

    `normalized` is the distance per frame, for comparing series of different lengths.
    `window` is the part of the cost matrix that was searched. Only Drop-DTW drops frames.
    """

    distance: float
    normalized: float
    path: np.ndarray
    window: Window = field(repr=False)
    dropped_a: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    dropped_b: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def span(self) -> tuple[int, int]:
        """The first matched frame of `b`, and the one after the last."""
        return (int(self.path[0, 1]), int(self.path[-1, 1]) + 1) if len(self.path) else (0, 0)


def last_row(
    local: LocalCosts,
    window: Window,
    pattern: StepPattern,
    subsequence: bool = False,
    limits: np.ndarray = _NO_LIMITS,
    choices: np.ndarray = _NO_CHOICES,
) -> np.ndarray:
    """The cost of the best path to each cell of the last row."""
    return kernels.accumulate(
        local.rows,
        local.columns,
        local.metric,
        window.starts,
        window.stops,
        *pattern.tables,
        pattern.diagonal_weight,
        bool(subsequence),
        limits,
        choices,
    )


def _best_end(totals: np.ndarray, local: LocalCosts, subsequence: bool) -> int:
    end = int(totals.argmin()) if subsequence else len(totals) - 1
    if totals[end] == np.inf:
        rows, columns = local.shape
        forbidden = ", the infinite costs" if local.metric == kernels.GIVEN else ""
        raise InputError(
            f"the step pattern{forbidden} and the band, if any, admit no path "
            f"between series of {rows} and {columns} frames"
        )
    return end


def _window(local: LocalCosts, band: int | None, band_shape: str, subsequence: bool) -> Window:
    if subsequence and band is not None:
        raise InputError("a subsequence has no diagonal for a band to follow; limit its slope with the steps")
    return band_window(*local.shape, band, band_shape)


class Trellis:
    """The best step into every cell of a window, from which paths are read back."""

    def __init__(self, local: LocalCosts, window: Window, pattern: StepPattern, subsequence: bool) -> None:
        if window.cells > MAX_PATH_CELLS:
            raise InputError(
                f"a path through {window.cells:,} cells is over the limit of {MAX_PATH_CELLS:,}; "
                "use a narrower band or the coarse-to-fine approximation"
            )
        self._window, self._pattern = window, pattern
        self._choices = np.empty(window.cells, np.uint8)
        self._path = np.empty((sum(local.shape) * max(len(s.cells) for s in pattern.steps), 2), np.int64)
        self.totals = last_row(local, window, pattern, subsequence, choices=self._choices)
        self.best_end = _best_end(self.totals, local, subsequence)

    def alignment(self, end: int | None = None) -> Alignment:
        """The best path to column `end` of the last row; by default, the best of all."""
        end = self.best_end if end is None else end
        window, (steps, cells, _) = self._window, self._pattern.tables
        first = kernels.trace(self._choices, window.starts, window.offsets, steps, cells, end, self._path)
        path = self._path[first:].copy()
        rows, columns = len(window.starts), end + 1 - int(path[0, 1])
        scale = {"both": rows + columns, "a": rows, "path": len(path)}[self._pattern.scale]
        total = float(self.totals[end])
        return Alignment(total, total / scale, path, window)


def dtw(
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    costs: ArrayLike | None = None,
    steps: str | StepPattern = "symmetric1",
    band: int | None = None,
    band_shape: str = "diagonal",
    subsequence: bool = False,
) -> Alignment:
    """The cheapest warping of two series, or of a matrix of `costs`. Ties go to the diagonal.

    `band` is a Sakoe-Chiba radius in frames; time and memory are then proportional to the band.
    With `subsequence`, all of `a` is matched to the stretch of `b` that fits it best.
    """
    local = LocalCosts.of(a, b, metric, costs)
    window = _window(local, band, band_shape, subsequence)
    return Trellis(local, window, step_pattern(steps), subsequence).alignment()


def _classic_distance(a: object, b: object, metric: str, pattern: StepPattern, band: int | None) -> float:
    """The distance by the short way, or NaN if the arguments need converting or refusing."""
    if not (type(a) is np.ndarray and type(b) is np.ndarray and a.dtype == b.dtype == np.float64):
        return math.nan
    if not (a.size and b.size and 0 < a.ndim == b.ndim < 3 and a.shape[1:] == b.shape[1:]):
        return math.nan
    radius = len(a) + len(b) if band is None else band
    if type(radius) is not int or not abs(len(a) - len(b)) <= radius <= len(a) + len(b):
        return math.nan
    if not (a.flags.carray and b.flags.carray and pattern.diagonal_weight and metric in _DIRECT_METRICS):
        return math.nan
    code = metric_code(metric, a.size // len(a))
    frames = a.reshape(len(a), -1), b.reshape(len(b), -1)
    return kernels.classic_distance(*frames, code, radius, pattern.diagonal_weight)


def distance(
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    costs: ArrayLike | None = None,
    steps: str | StepPattern = "symmetric1",
    band: int | None = None,
    band_shape: str = "diagonal",
    subsequence: bool = False,
) -> float:
    """``dtw(...).distance``, in memory proportional to the series alone."""
    if costs is None and not subsequence and band_shape == "diagonal":
        total = _classic_distance(a, b, metric, step_pattern(steps), band)
        if not math.isnan(total):
            return total
    local = LocalCosts.of(a, b, metric, costs)
    totals = last_row(local, _window(local, band, band_shape, subsequence), step_pattern(steps), subsequence)
    return float(totals[_best_end(totals, local, subsequence)])


def find_matches(
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    costs: ArrayLike | None = None,
    steps: str | StepPattern = "asymmetric",
    count: int | None = None,
    max_distance: float = np.inf,
) -> list[Alignment]:
    """Up to `count` occurrences of `a` in `b` that do not overlap, best first.

    The default steps pay once for each frame of `a`, so that a short match has no advantage.
    """
    local = LocalCosts.of(a, b, metric, costs)
    trellis = Trellis(local, band_window(*local.shape, None), step_pattern(steps), subsequence=True)
    padded = np.pad(trellis.totals, 1, constant_values=np.inf)
    ends = np.flatnonzero((padded[1:-1] < padded[:-2]) & (padded[1:-1] <= padded[2:]))
    taken = np.zeros(local.shape[1], bool)
    matches: list[Alignment] = []
    for end in ends[np.argsort(trellis.totals[ends], kind="stable")].tolist():
        if trellis.totals[end] > max_distance or (count is not None and len(matches) >= count):
            break
        if not taken[end]:
            match = trellis.alignment(end)
            if not taken[slice(*match.span)].any():
                taken[slice(*match.span)] = True
                matches.append(match)
    return matches


def linear_stretch(
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    costs: ArrayLike | None = None,
) -> Alignment:
    """No warping: the shorter series' frames are repeated evenly until it is as long as the other."""
    local = LocalCosts.of(a, b, metric, costs)
    length = max(local.shape)
    line = np.outer(2 * np.arange(length) + 1, local.shape) // (2 * length)
    return Trellis(local, path_window(line, local.shape[0]), STEP_PATTERNS["symmetric1"], False).alignment()
