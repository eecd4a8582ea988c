"""Residual blocks over time, as both networks have them: a depthwise convolution, then two dense layers."""

from collections.abc import Mapping

import numpy as np

from recognizer.frontend.dense import Dense, product, standardize, unpack_dense
from recognizer.support.jit import kernel

TAPS = 5


class ResidualBlocks:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._layers = (
            arrays["taps"],
            arrays["ahead"],
            unpack_dense("expand", arrays),
            unpack_dense("contract", arrays),
        )
        self._depth, _, self.width = arrays["taps"].shape
        self._ahead = arrays["ahead"]

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        """The state of one pass through them, which calls change in place."""
        return np.zeros((self._depth, TAPS - 1, self.width), np.float32), TAPS - 1 - self._ahead

    def __call__(self, rows: np.ndarray, state: tuple[np.ndarray, np.ndarray], last: bool) -> np.ndarray:
        return _pass_blocks(rows, *self._layers, *state, last)


@kernel
def _pass_blocks(
    rows: np.ndarray,
    taps: np.ndarray,
    ahead: np.ndarray,
    expand: Dense,
    contract: Dense,
    past: np.ndarray,
    held: np.ndarray,
    last: bool,
) -> np.ndarray:
    """Pass rows through the residual blocks; block b answers `ahead[b]` rows late.

    The first `held[b]` rows of `past[b]` are the inputs that block b still needs, at first zeros.
    """
    width = rows.shape[1]
    for b in range(len(taps)):
        known = held[b] + len(rows)
        inputs = np.zeros((known + (ahead[b] if last else 0), width), np.float32)
        for t in range(known):
            source = past[b, t] if t < held[b] else rows[t - held[b]]
            for i in range(width):
                inputs[t, i] = source[i]
        count = max(0, len(inputs) - TAPS + 1)
        held[b] = len(inputs) - count
        for t in range(held[b]):
            for i in range(width):
                past[b, t, i] = inputs[count + t, i]
        mixed = np.zeros((count, width), np.float32)
        for t in range(count):
            for tap in range(TAPS):
                for i in range(width):
                    mixed[t, i] += taps[b, tap, i] * inputs[t + tap, i]
        standardize(mixed)
        rows = product(
            product(mixed, expand[0][b], expand[1][b], 0.0), contract[0][b], contract[1][b], -np.inf
        )
        for t in range(count):
            source = inputs[t + TAPS - 1 - ahead[b]]
            for i in range(width):
                rows[t, i] += source[i]
    standardize(rows)
    return rows
