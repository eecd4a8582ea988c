"""Drop-DTW (Dvornik et al., NeurIPS 2021): alignment that may leave frames out, at a price."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recognizer.dtw import drop_kernels
from recognizer.dtw.costs import LocalCosts, as_numbers
from recognizer.dtw.drop_kernels import DROP_A, DROP_B, MATCH
from recognizer.dtw.warping import Alignment
from recognizer.dtw.window import Window, band_window
from recognizer.support.errors import InputError

MAX_DROP_CELLS = 50_000_000  # 20 bytes each
MAX_SOFT_CELLS = 10_000_000  # 100 bytes each

# The state of a node: its two frames are matched, the one of `b` is dropped, the one of `a`, or both.
_M, _X, _Z, _B = range(4)
_DIAGONAL, _ACROSS, _DOWN = (1, 1), (0, 1), (1, 0)


def _table(*lines: tuple[int, int, tuple[int, int], tuple[int, ...]]) -> np.ndarray:
    """Each line is a term of the recurrences: the state, its price, the move, and the states before it."""
    return np.array(
        [(state, *move, before, paid) for state, paid, move, befores in lines for before in befores]
    )


_ONE_SIDED = _table(
    (_M, MATCH, _DIAGONAL, (_M, _X)), (_M, MATCH, _ACROSS, (_M, _X)), (_X, DROP_B, _ACROSS, (_M, _X))
)
_CONTIGUOUS = _table(
    (_M, MATCH, _DIAGONAL, (_M, _X)), (_M, MATCH, _ACROSS, (_M,)), (_X, DROP_B, _ACROSS, (_M, _X))
)
_TWO_SIDED = _table(
    (_M, MATCH, _DIAGONAL, (_M, _X, _Z, _B)),
    (_M, MATCH, _ACROSS, (_M, _X)),
    (_M, MATCH, _DOWN, (_M, _Z)),
    (_X, DROP_B, _ACROSS, (_M, _X)),
    (_Z, DROP_A, _DOWN, (_M, _Z)),
    (_B, DROP_B, _ACROSS, (_Z, _B)),
    (_B, DROP_A, _DOWN, (_X, _B)),
)


@dataclass(frozen=True, eq=False)
class SoftAlignment:
    """A soft distance and its gradients.

    The gradient for a cost is also the probability that it is paid: that the pair is matched, or that the
    frame is dropped. `costs_gradient` has the shape of the cost matrix.
    """

    distance: float
    costs_gradient: np.ndarray
    drop_a_gradient: np.ndarray
    drop_b_gradient: np.ndarray


def _drop_costs(values: ArrayLike, frames: int, name: str) -> np.ndarray:
    """One for each node, of which the first has no frame."""
    costs = as_numbers(values, name)
    if costs.shape not in ((), (frames,)):
        raise InputError(f"{name} must be one number, or one for each of {frames} frames")
    if not costs.min() > -np.inf:
        raise InputError(f"{name} holds NaN or minus infinity")
    return np.concatenate([[np.inf], np.broadcast_to(costs, frames)])


class _Problem:
    """A window of match costs, laid out on the nodes that the kernels walk."""

    def __init__(
        self,
        local: LocalCosts,
        drop_a: ArrayLike | None,
        drop_b: ArrayLike,
        contiguous: bool,
        window: Window,
        limit: int,
    ) -> None:
        if contiguous and drop_a is not None:
            raise InputError("the contiguous form drops frames of the second series only")
        if window.cells > limit:
            raise InputError(
                f"Drop-DTW over {window.cells:,} cells is over the limit of {limit:,}; use a band"
            )
        self.shape = rows, columns = local.shape
        self.transitions = _TWO_SIDED if drop_a is not None else _CONTIGUOUS if contiguous else _ONE_SIDED
        self.states = int(self.transitions[:, 0].max()) + 1
        # A row of nodes reaches as far as the next row's matches, so that any drops between them fit in.
        self.nodes = Window(np.append(0, window.starts), np.append(window.stops, columns) + 1)
        firsts = self.nodes.offsets[1:-1] + 1
        edges = np.stack([firsts, firsts + window.stops - window.starts], axis=1)
        runs = np.diff(edges.ravel(), prepend=0, append=self.nodes.cells)
        self.matchable = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
        costs = np.full(self.nodes.cells, np.inf)
        costs[self.matchable] = local.inside(window)
        self.arrays = (
            costs,
            _drop_costs(np.inf if drop_a is None else drop_a, rows, "the first series' drop cost"),
            _drop_costs(drop_b, columns, "the second series' drop cost"),
            self.nodes.starts,
            self.nodes.offsets,
            self.transitions,
        )

    def check(self, totals: np.ndarray) -> None:
        if totals.min() < np.inf:
            return
        rows, columns = self.shape
        if self.transitions is not _TWO_SIDED and rows > columns:
            raise InputError(
                f"one-sided Drop-DTW gives each of the first series' {rows} frames a frame of the second, "
                f"which has only {columns}; swap them, or let both drop frames"
            )
        raise InputError("the band and the infinite costs admit no path")


def drop_dtw(
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    drop_b: ArrayLike,
    drop_a: ArrayLike | None = None,
    contiguous: bool = False,
    metric: str = "euclidean",
    costs: ArrayLike | None = None,
    band: int | None = None,
    band_shape: str = "diagonal",
) -> Alignment:
    """The cheapest alignment when a frame of `b` may be dropped for `drop_b`: a number, or one per frame.

    One-sided, every frame of `a` gets one or more frames of `b` to itself; with `contiguous`, unbroken ones.
    With `drop_a` it is two-sided: plain DTW between the frames that are kept, plus the price of the others.
    Only pairs inside the `band` can be matched.
    """
    local = LocalCosts.of(a, b, metric, costs)
    window = band_window(*local.shape, band, band_shape)
    problem = _Problem(local, drop_a, drop_b, contiguous, window, MAX_DROP_CELLS)
    totals, choices = drop_kernels.best_choices(*problem.arrays, problem.states)
    problem.check(totals)
    events = drop_kernels.trace(choices, *problem.arrays[3:], local.shape[1], int(totals.argmin()))[::-1]
    total, paid = float(totals.min()), events[:, 2]
    path, dropped_a, dropped_b = (
        events[paid == MATCH, :2],
        events[paid == DROP_A, 0],
        events[paid == DROP_B, 1],
    )
    return Alignment(total, total / len(events), path, window, dropped_a, dropped_b)


def soft_drop_dtw(
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    *,
    drop_b: ArrayLike,
    drop_a: ArrayLike | None = None,
    contiguous: bool = False,
    gamma: float = 1.0,
    metric: str = "euclidean",
    costs: ArrayLike | None = None,
) -> SoftAlignment:
    """`drop_dtw` with every minimum softened to ``-gamma * log(sum(exp(-x / gamma)))``, and its gradients."""
    if not 0 < gamma < np.inf:
        raise InputError(f"gamma must be a positive number, not {gamma}")
    local = LocalCosts.of(a, b, metric, costs)
    problem = _Problem(local, drop_a, drop_b, contiguous, band_window(*local.shape, None), MAX_SOFT_CELLS)
    totals = drop_kernels.soft_totals(*problem.arrays, problem.states, float(gamma))
    problem.check(totals[-1])
    least = totals[-1].min()
    weights = np.exp((least - totals[-1]) / gamma)
    shares = np.zeros_like(totals)
    shares[-1] = weights / weights.sum()
    of_costs, of_a, of_b = drop_kernels.soft_gradients(*problem.arrays, float(gamma), totals, shares)
    total = float(least - gamma * np.log(weights.sum()))
    return SoftAlignment(total, of_costs[problem.matchable].reshape(local.shape), of_a[1:], of_b[1:])
