"""Units, each a few template segments, in flat arrays."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NO_UNIT = 0
SILENCE = 1
FILLER = 2
FIRST_SPEECH_UNIT = 3


class Template(NamedTuple):
    frames: np.ndarray
    """(length, dimension)"""
    radius: float
    """How many frames a path may run ahead of or behind the template; infinity for no band."""
    bias: float | np.ndarray = 0.0
    """Added to the cost of matching each frame."""


@dataclass(frozen=True)
class Templates:
    """Unit ``u`` owns templates ``unit_starts[u]:unit_starts[u + 1]``, and template ``t`` owns rows
    ``template_starts[t]:template_starts[t + 1]`` of `frames`.

    `SILENCE` and `FILLER` are pools: their frames match in any order, for any time.
    The cost of matching x to row i is ``scale * |x - frames[i]|² + biases[i]``.
    """

    frames: np.ndarray
    biases: np.ndarray
    template_starts: np.ndarray
    radii: np.ndarray
    unit_starts: np.ndarray
    background: np.ndarray
    """(count, dimension): frames that stand for any sound, against which a path is judged."""
    scale: float = 1.0
    stay_penalty: float = 0.0
    skip_penalty: float = 0.0

    @classmethod
    def build(
        cls, units: Iterable[Sequence[Template]], background: np.ndarray, **costs: float
    ) -> "Templates":
        """`units` starts with `SILENCE`."""
        empty = cls(
            np.zeros((0, background.shape[1]), np.float32),
            np.zeros(0, np.float32),
            np.zeros(1, np.int32),
            np.zeros(0, np.float32),
            np.zeros(2, np.int32),
            np.ascontiguousarray(background, np.float32),
        )
        return dataclasses.replace(empty, **costs).extended(units)  # type: ignore[arg-type]

    @property
    def unit_count(self) -> int:
        return len(self.unit_starts) - 1

    def extended(self, units: Iterable[Sequence[Template]]) -> "Templates":
        """A copy with more units, numbered from `unit_count` on."""
        units = list(units)
        added = [template for unit in units for template in unit]
        biases = [np.broadcast_to(template.bias, len(template.frames)) for template in added]
        return dataclasses.replace(
            self,
            frames=np.concatenate([self.frames, *(template.frames for template in added)], dtype=np.float32),
            biases=np.concatenate([self.biases, *biases], dtype=np.float32),
            template_starts=_continued(self.template_starts, [len(template.frames) for template in added]),
            radii=np.append(self.radii, [template.radius for template in added]).astype(np.float32),
            unit_starts=_continued(self.unit_starts, [len(unit) for unit in units]),
        )

    def unit(self, unit: int) -> list[Template]:
        found = []
        for index in range(self.unit_starts[unit], self.unit_starts[unit + 1]):
            rows = slice(self.template_starts[index], self.template_starts[index + 1])
            found.append(Template(self.frames[rows], float(self.radii[index]), self.biases[rows]))
        return found


def _continued(starts: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    return np.append(starts, starts[-1] + np.cumsum(sizes, dtype=np.int64)).astype(np.int32)
