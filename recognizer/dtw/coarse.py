"""Coarse-to-fine DTW for long series (FastDTW: Salvador and Chan, 2007)."""

import numpy as np
from numpy.typing import ArrayLike

from recognizer.dtw.costs import LocalCosts, prepared
from recognizer.dtw.steps import StepPattern, step_pattern
from recognizer.dtw.warping import Alignment, Trellis
from recognizer.dtw.window import Window, band_window, grown, path_window
from recognizer.support.errors import InputError

# Averaging blurs a series, and a wrong turn at a coarse level is never undone. So halving stops as soon
# as an exact search is cheap, not when the series are a few frames long.
EXACT_CELLS = 16_000_000
DEFAULT_RADIUS = 30


def fast_dtw(
    a: ArrayLike,
    b: ArrayLike,
    *,
    metric: str = "euclidean",
    steps: str | StepPattern = "symmetric1",
    radius: int = DEFAULT_RADIUS,
    exact_cells: int = EXACT_CELLS,
) -> Alignment:
    """An approximation of `dtw` in time and memory proportional to the series' lengths.

    The series are halved until their matrix has at most `exact_cells`, and aligned there. Each finer level
    searches within `radius` coarse frames of the path found. The distance is never below the exact one.
    """
    if radius < 1 or radius != int(radius):
        raise InputError(f"the radius must be a whole number of frames, 1 or more, not {radius}")
    first, second = prepared(a, "the first series", metric), prepared(b, "the second series", metric)
    pattern = step_pattern(steps)

    def align(a: np.ndarray, b: np.ndarray) -> Alignment:
        if len(a) * len(b) <= exact_cells or min(len(a), len(b)) <= 2 * radius:
            window = band_window(len(a), len(b), None)
        else:
            coarse = align(_halved(a), _halved(b))
            near = grown(path_window(coarse.path, (len(a) + 1) // 2), int(radius), (len(b) + 1) // 2)
            halves = np.arange(len(a)) // 2
            window = Window(2 * near.starts[halves], np.minimum(2 * near.stops[halves], len(b)))
        return Trellis(LocalCosts.between(a, b, metric), window, pattern, False).alignment()

    return align(first, second)


def _halved(series: np.ndarray) -> np.ndarray:
    halved = series[::2].copy()
    halved[: len(series) // 2] += series[1::2]
    halved[: len(series) // 2] /= 2
    return halved
