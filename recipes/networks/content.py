"""The directions of the encoder's states that noise, channel, speed and position disturb least.

They need no labels, so they keep detail that English phones ignore. Both networks learn to predict them.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.linalg import eigh

from recipes.networks.clips import NO_ROW
from recipes.networks.copies import COPIES
from recipes.networks.labels import TRAINING
from recipes.networks.store import all_rows, recipe_parser

DIRECTIONS = 128


def map_blocks(function: Callable[[np.ndarray], np.ndarray], states: np.ndarray) -> np.ndarray:
    blocks = (torch.tensor(states[at : at + 4096]).float().numpy() for at in range(0, len(states), 4096))
    return np.concatenate([function(block).astype(np.float16) for block in blocks])


def main() -> None:
    work = recipe_parser(__doc__).parse_args().work
    clean, rows = all_rows(work, TRAINING, "states"), all_rows(work, COPIES[:1], "rows")
    pairs = np.flatnonzero(rows != NO_ROW)[::4]
    before = clean[rows[pairs]].astype(np.float32)
    after = all_rows(work, COPIES[:1], "states")[pairs].astype(np.float32)
    mean = before.mean(axis=0)
    before, after = before - mean, after - after.mean(axis=0)
    shared, total = before.T @ after / len(pairs), (before.T @ before + after.T @ after) / len(pairs)
    total += 1e-3 * np.trace(total) / len(total) * np.eye(len(total), dtype=np.float32)
    correlations, vectors = (part[..., ::-1][..., :DIRECTIONS] for part in eigh(shared + shared.T, total))
    vectors = vectors / (before @ vectors).std(axis=0)
    print("correlation of clean and distorted:", correlations[::16].round(2))
    np.save(work / "content.npy", map_blocks(lambda states: (states - mean) @ vectors, clean))


if __name__ == "__main__":
    main()
