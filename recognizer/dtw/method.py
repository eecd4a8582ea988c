"""One record that chooses among the kinds of alignment, for callers that take them as options."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recognizer.dtw.coarse import DEFAULT_RADIUS, fast_dtw
from recognizer.dtw.drop import drop_dtw
from recognizer.dtw.warping import MAX_PATH_CELLS, Alignment, dtw, linear_stretch
from recognizer.support.errors import InputError

# The options that each kind of alignment heeds, beside the metric.
_OPTIONS = {
    "linear": {"steps"},
    "drop": {"drop_b", "drop_a", "contiguous", "band", "band_shape"},
    "fast": {"fast", "radius", "steps"},
    "exact": {"steps", "band", "band_shape", "subsequence"},
}


@dataclass(frozen=True)
class Method:
    metric: str = "euclidean"
    steps: str = "symmetric1"
    """A step pattern, or "linear" for no warping."""
    band: int | None = None
    band_shape: str = "diagonal"
    subsequence: bool = False
    fast: bool = False
    radius: int = DEFAULT_RADIUS
    drop_b: float | None = None
    drop_a: float | None = None
    contiguous: bool = False

    def __post_init__(self) -> None:
        for name in sorted(self._chosen() - _OPTIONS[self._kind()]):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {self._kind()} alignment")

    def kind(self, rows: int, columns: int) -> str:
        """Series too long for an exact path get the fast one, unless some option rules that out."""
        too_long = rows * columns > MAX_PATH_CELLS and self._chosen() <= {"steps"}
        return "fast" if too_long and self._kind() == "exact" else self._kind()

    def align(self, a: np.ndarray, b: np.ndarray) -> Alignment:
        if self.kind(len(a), len(b)) == "fast":
            return fast_dtw(a, b, metric=self.metric, steps=self.steps, radius=self.radius)
        return self._align(a=a, b=b, metric=self.metric)

    def align_costs(self, costs: np.ndarray) -> Alignment:
        if self._kind() == "fast":
            raise InputError("the coarse-to-fine approximation needs two series, not a cost matrix")
        return self._align(costs=costs)

    def _align(self, **given: Any) -> Alignment:
        if self._kind() == "linear":
            return linear_stretch(**given)
        options = {name: getattr(self, name) for name in _OPTIONS[self._kind()]}
        if self._kind() == "drop":
            options["drop_b"] = np.inf if self.drop_b is None else self.drop_b
            return drop_dtw(**given, **options)
        return dtw(**given, **options)

    def _chosen(self) -> set[str]:
        return {name for name, value in vars(self).items() if value != getattr(Method, name)} - {"metric"}

    def _kind(self) -> str:
        if self.steps == "linear":
            return "linear"
        if self.drop_a is not None or self.drop_b is not None:
            return "drop"
        return "fast" if self.fast else "exact"
