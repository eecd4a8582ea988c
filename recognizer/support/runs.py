"""Frame numbers, grouped into stretches."""

import numpy as np


def runs(frames: np.ndarray, gap: int) -> list[tuple[int, int]]:
    """The first and last frame of each stretch in which frames are at most `gap` apart."""
    pieces = np.split(frames, np.flatnonzero(np.diff(frames) > gap) + 1)
    return [(int(piece[0]), int(piece[-1])) for piece in pieces if len(piece)]
