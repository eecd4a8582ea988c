"""Checked series, and the local cost between their frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recognizer.dtw import kernels
from recognizer.dtw.kernels import LARGEST_VALUE
from recognizer.dtw.window import Window, band_window
from recognizer.support.errors import InputError

# Cosine distance is the squared distance between frames scaled to a length of sqrt(1/2).
METRICS = {
    "euclidean": kernels.EUCLIDEAN,
    "squared": kernels.SQUARED,
    "absolute": kernels.ABSOLUTE,
    "cosine": kernels.SQUARED,
}
MAX_MATRIX_CELLS = 100_000_000


def as_numbers(values: ArrayLike, name: str) -> np.ndarray:
    """A float64 array that the kernels accept. Masked entries become NaN, which every caller refuses."""
    try:
        if np.iscomplexobj(values):
            raise InputError(f"{name} holds complex numbers; use their magnitudes")
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        return np.require(values, np.float64, ["C", "W", "A", "E"])
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a rectangular array of numbers") from error


def as_series(values: ArrayLike, name: str) -> np.ndarray:
    """Shape ``(frames, dimensions)``, not empty, all finite."""
    series = as_numbers(values, name)
    if series.ndim not in (1, 2):
        raise InputError(f"{name} has shape {series.shape}; expected (frames,) or (frames, dimensions)")
    if series.size == 0:
        raise InputError(f"{name} is empty")
    series = series.reshape(len(series), -1)
    if not (series.min() >= -LARGEST_VALUE and series.max() <= LARGEST_VALUE):
        frame, dimension = np.argwhere(~(np.abs(series) <= LARGEST_VALUE))[0]
        value = series[frame, dimension]
        fault = "NaN" if np.isnan(value) else f"a value too large to compare ({value})"
        raise InputError(f"{name} holds {fault} at frame {frame}")
    return series


def prepared(values: ArrayLike, name: str, metric: str) -> np.ndarray:
    """A checked series in the form in which the kernels measure `metric`."""
    if metric not in METRICS:
        raise InputError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}")
    series = as_series(values, name)
    if metric != "cosine":
        return series
    lengths = np.sqrt(2 * np.einsum("ij,ij->i", series, series))
    if not lengths.all():
        raise InputError(f"frame {lengths.argmin()} of {name} is all zeros, so it has no cosine distance")
    return series / lengths[:, None]


def metric_code(metric: str, dimensions: int) -> int:
    return kernels.ABSOLUTE if metric == "euclidean" and dimensions == 1 else METRICS[metric]


@dataclass(frozen=True)
class LocalCosts:
    """A cost matrix whose cells are worked out when they are needed.

    `rows` is `a`, or the user's whole matrix. `columns` is `b` transposed, with no dimensions in that case.
    """

    rows: np.ndarray
    columns: np.ndarray
    metric: int

    @classmethod
    def between(cls, a: np.ndarray, b: np.ndarray, metric: str) -> "LocalCosts":
        """Of two `prepared` series."""
        if a.shape[1] != b.shape[1]:
            raise InputError(
                f"the series have unequal dimensions: {a.shape[1]} and {b.shape[1]} values in a frame"
            )
        return cls(a, np.ascontiguousarray(b.T), metric_code(metric, a.shape[1]))

    @classmethod
    def of(
        cls, a: ArrayLike | None, b: ArrayLike | None, metric: str, costs: ArrayLike | None
    ) -> "LocalCosts":
        """From the arguments that all our functions share: two series, or a cost matrix."""
        if costs is None and a is not None and b is not None:
            first, second = prepared(a, "the first series", metric), prepared(b, "the second series", metric)
            return cls.between(first, second, metric)
        if costs is None or a is not None or b is not None:
            raise InputError("give either two series or a cost matrix")
        matrix = as_numbers(costs, "the cost matrix")
        if matrix.ndim != 2 or matrix.size == 0:
            raise InputError(f"the cost matrix is empty or not two-dimensional: its shape is {matrix.shape}")
        if not matrix.min() > -np.inf:
            row, column = np.argwhere(~(matrix > -np.inf))[0]
            raise InputError(f"the cost matrix holds NaN or minus infinity at row {row}, column {column}")
        return cls(matrix, np.empty((0, matrix.shape[1])), kernels.GIVEN)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.columns.shape[1]

    def inside(self, window: Window) -> np.ndarray:
        return kernels.window_costs(self.rows, self.columns, self.metric, window.starts, window.offsets)


def cost_matrix(a: ArrayLike, b: ArrayLike, metric: str = "euclidean") -> np.ndarray:
    """The cost between each frame of `a` (rows) and each frame of `b` (columns)."""
    local = LocalCosts.of(a, b, metric, None)
    window = band_window(*local.shape, None)
    if window.cells > MAX_MATRIX_CELLS:
        raise InputError(f"a cost matrix of {window.cells:,} cells is over the limit of {MAX_MATRIX_CELLS:,}")
    return local.inside(window).reshape(local.shape)
