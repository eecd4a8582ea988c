"""Step patterns, as data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from recognizer.support.errors import InputError
from recognizer.support.text import fold


@dataclass(frozen=True)
class Step:
    """A move of `rows` down and `columns` across.

    It pays ``weight * cost`` at each of its `cells`, given in path order as
    ``(rows back, columns back, weight)`` from the cell where it lands.
    """

    rows: int
    columns: int
    cells: tuple[tuple[int, int, float], ...] = ((0, 0, 1.0),)

    def __post_init__(self) -> None:
        if min(self.rows, self.columns) < 0 or self.rows + self.columns == 0:
            raise InputError("a step must move forwards in at least one series")
        if not self.cells or tuple(self.cells[-1][:2]) != (0, 0):
            raise InputError("a step's last cell must be (0, 0, weight), the one where it lands")
        for up, left, weight in self.cells:
            if not (0 <= up <= self.rows and 0 <= left <= self.columns and 0 < weight < np.inf):
                raise InputError("a step's cells must lie within the step and have positive weights")


@dataclass(frozen=True)
class StepPattern:
    """The moves that a path may make. A tie goes to the one listed first.

    `scale` is what the weights along a whole path add up to: the lengths of both series, the length of
    `a`, or, where that depends on the path, its number of cells.
    """

    steps: tuple[Step, ...]
    scale: Literal["both", "a", "path"] = "path"

    def __post_init__(self) -> None:
        if not 0 < len(self.steps) < 255:
            raise InputError("a step pattern needs between 1 and 254 steps")

    @cached_property
    def tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the kernels: (rows, columns, first cell, end cell) of each step, cell offsets, cell weights."""
        ends = np.cumsum([len(step.cells) for step in self.steps])
        moves = [
            (s.rows, s.columns, end - len(s.cells), end) for s, end in zip(self.steps, ends, strict=True)
        ]
        cells = np.array([cell for step in self.steps for cell in step.cells], np.float64)
        return np.array(moves, np.int64), cells[:, :2].astype(np.int64), cells[:, 2].copy()

    @cached_property
    def diagonal_weight(self) -> float:
        """The diagonal's weight in the classic three-step pattern, which has a faster loop; else 0."""
        weight = float(self.steps[0].cells[0][2])
        return weight if self.steps == (Step(1, 1, ((0, 0, weight),)), Step(0, 1), Step(1, 0)) else 0.0


_DOUBLE_DIAGONAL = Step(1, 1, ((0, 0, 2.0),))

# The names are those of Sakoe and Chiba (1978), as dtw-python spells them.
STEP_PATTERNS = {
    "symmetric1": StepPattern((Step(1, 1), Step(0, 1), Step(1, 0))),
    "symmetric2": StepPattern((_DOUBLE_DIAGONAL, Step(0, 1), Step(1, 0)), "both"),
    "asymmetric": StepPattern((Step(1, 1), Step(1, 0), Step(1, 2)), "a"),
    "symmetricP1": StepPattern(
        (_DOUBLE_DIAGONAL, Step(1, 2, ((0, 1, 2), (0, 0, 1))), Step(2, 1, ((1, 0, 2), (0, 0, 1)))), "both"
    ),
    "symmetricP2": StepPattern(
        (
            _DOUBLE_DIAGONAL,
            Step(2, 3, ((1, 2, 2), (0, 1, 2), (0, 0, 1))),
            Step(3, 2, ((2, 1, 2), (1, 0, 2), (0, 0, 1))),
        ),
        "both",
    ),
}


def step_pattern(steps: str | StepPattern) -> StepPattern:
    if isinstance(steps, StepPattern):
        return steps
    for name, pattern in STEP_PATTERNS.items():
        if fold(name) == fold(str(steps)):
            return pattern
    raise InputError(f"unknown step pattern {steps!r}; choose from {', '.join(STEP_PATTERNS)}")
