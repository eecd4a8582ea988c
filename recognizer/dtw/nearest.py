"""Nearest-template classification that finishes few of its comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recognizer.dtw import kernels
from recognizer.dtw.costs import LocalCosts, prepared
from recognizer.dtw.steps import step_pattern
from recognizer.dtw.warping import last_row
from recognizer.dtw.window import Window, band_window
from recognizer.support.errors import InputError

_ROUNDING = 1 + 1e-9  # bounds and distances add up in different orders


@dataclass(frozen=True)
class Nearest:
    """The winner; and how many templates a lower bound `skipped`, and how many were `abandoned` part way."""

    label: Any
    index: int
    distance: float
    skipped: int
    abandoned: int


class TemplateClassifier:
    """Gives the same answer as computing every `distance`; of equally near templates, the first.

    The band is widened by the difference in length, so that every template has a path.
    With `normalize`, distances are divided by the summed lengths; else short templates have an advantage.
    """

    def __init__(
        self,
        templates: Sequence[ArrayLike],
        labels: Sequence[Any] | None = None,
        *,
        metric: str = "euclidean",
        steps: str = "symmetric1",
        band: int | None = None,
        normalize: bool = False,
    ) -> None:
        self._labels = list(range(len(templates)) if labels is None else labels)
        if len(templates) == 0 or len(self._labels) != len(templates):
            raise InputError("give at least one template, and as many labels as templates")
        self._pattern = step_pattern(steps)
        if any(step.rows > 1 or step.cells[0][2] < 1 for step in self._pattern.steps):
            raise InputError("the lower bounds hold only for symmetric1, symmetric2 and asymmetric steps")
        self._columns = [prepared(t, f"template {i}", metric).T.copy() for i, t in enumerate(templates)]
        if len({len(columns) for columns in self._columns}) > 1:
            raise InputError("the templates have unequal dimensions")
        self._metric, self._band, self._normalize = metric, band, normalize
        self._envelopes: tuple[list[Window], np.ndarray, np.ndarray] | None = None

    def classify(self, series: ArrayLike) -> Nearest:
        query = prepared(series, "the series", self._metric)
        metric = LocalCosts.between(query, self._columns[0].T, self._metric).metric
        windows, lowest, highest = self._envelopes_for(len(query))
        # Every path pays for each frame of the query at least its distance to the envelope (LB_Keogh).
        gaps = np.maximum(np.maximum(lowest - query, query - highest), 0)
        floors = gaps.sum(2) if metric == kernels.ABSOLUTE else np.einsum("tid,tid->ti", gaps, gaps)
        if metric == kernels.EUCLIDEAN:
            floors = np.sqrt(floors)
        scales = np.array([len(query) + c.shape[1] if self._normalize else 1 for c in self._columns])
        bounds = floors.sum(1) / scales

        best, winner, tried, abandoned = np.inf, -1, 0, 0
        for index in np.argsort(bounds, kind="stable").tolist():
            if bounds[index] > best * _ROUNDING:
                break
            to_come = np.append(np.cumsum(floors[index, :0:-1])[::-1], 0)
            limits = best * scales[index] * _ROUNDING - to_come
            local = LocalCosts(query, self._columns[index], metric)
            total = last_row(local, windows[index], self._pattern, limits=limits)[-1] / scales[index]
            tried += 1
            abandoned += total == np.inf
            if (total, index) < (best, winner):
                best, winner = float(total), index
        if winner < 0:
            raise InputError("the step pattern admits no path between the series and any template")
        return Nearest(self._labels[winner], winner, best, len(bounds) - tried, int(abandoned))

    def _envelopes_for(self, length: int) -> tuple[list[Window], np.ndarray, np.ndarray]:
        """Each template's band, and its range in each row of it. Kept until the query's length changes."""
        envelopes = self._envelopes
        if envelopes is None or envelopes[1].shape[1] != length:
            windows = [band_window(length, c.shape[1], self._band, "widened") for c in self._columns]
            pairs = list(zip(self._columns, windows, strict=True))
            lowest = -np.stack([kernels.window_maxima(-c, w.starts, w.stops) for c, w in pairs])
            highest = np.stack([kernels.window_maxima(c, w.starts, w.stops) for c, w in pairs])
            self._envelopes = envelopes = windows, lowest, highest
        return envelopes
