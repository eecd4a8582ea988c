"""Windows: the cells of a cost matrix that a path may visit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recognizer.support.errors import InputError

BAND_SHAPES = ("diagonal", "widened", "slanted")


@dataclass(frozen=True)
class Window:
    """Row ``i`` holds the columns from ``starts[i]`` up to ``stops[i]``. Neither array ever decreases."""

    starts: np.ndarray
    stops: np.ndarray

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each row begins when the window's cells are laid end to end; then their count."""
        return np.concatenate([[0], np.cumsum(self.stops - self.starts)])

    @property
    def cells(self) -> int:
        return int(self.offsets[-1])


def band_window(rows: int, columns: int, radius: float | None, shape: str = "diagonal") -> Window:
    """A Sakoe-Chiba band, or the whole matrix when there is no radius."""
    if shape not in BAND_SHAPES:
        raise InputError(f"unknown band shape {shape!r}; choose from {', '.join(BAND_SHAPES)}")
    if radius is None or radius >= rows + columns:
        return Window(np.zeros(rows, np.int64), np.full(rows, columns, np.int64))
    if not radius >= 0 or radius != int(radius):
        raise InputError(f"the band's radius must be a whole number of frames, 0 or more, not {radius}")
    radius, row, surplus = int(radius), np.arange(rows, dtype=np.int64), columns - rows
    if shape == "slanted":
        run = max(rows - 1, 1)
        first, last = -(-row * (columns - 1) // run), row * (columns - 1) // run
    elif shape == "widened":
        first, last = row + min(surplus, 0), row + max(surplus, 0)
    elif abs(surplus) > radius:
        raise InputError(
            f"a band of radius {radius} admits no path between series of {rows} and {columns} frames; "
            f"use a radius of at least {abs(surplus)}, or the widened or slanted band shape"
        )
    else:
        first = last = row
    return Window(np.maximum(first - radius, 0), np.minimum(last + radius + 1, columns))


def path_window(path: np.ndarray, rows: int) -> Window:
    """The cells of a path that visits every row."""
    row = np.arange(rows)
    first, last = np.searchsorted(path[:, 0], row), np.searchsorted(path[:, 0], row, "right") - 1
    return Window(path[first, 1], path[last, 1] + 1)


def grown(window: Window, radius: int, columns: int) -> Window:
    """Every cell within `radius` rows and columns of the window."""
    row = np.arange(len(window.starts))
    return Window(
        np.maximum(window.starts[np.maximum(row - radius, 0)] - radius, 0),
        np.minimum(window.stops[np.minimum(row + radius, row[-1])] + radius, columns),
    )
