"""Class means, k-means and LDA on frames."""

from collections.abc import Iterable

import numpy as np
import scipy.linalg
import scipy.sparse

_KMEANS_ROUNDS = 8
_BLOCK = 8192


def class_sums(points: np.ndarray, classes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each class's size and sum. Points of a negative class are left out."""
    kept = classes >= 0
    ones = np.ones(np.count_nonzero(kept), np.float32)
    members = scipy.sparse.csr_array((ones, (classes[kept], np.flatnonzero(kept))), (count, len(points)))
    return np.bincount(classes[kept], minlength=count), members @ points


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    halved_norms = np.square(centres).sum(axis=1) / 2
    blocks = (points[start : start + _BLOCK] for start in range(0, len(points), _BLOCK))
    return np.concatenate([(block @ centres.T - halved_norms).argmax(axis=1) for block in blocks])


def kmeans(points: np.ndarray, count: int, least: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` centres, and each point's. Clusters of fewer than `least` points dissolve. Seeded."""
    count = min(count, max(len(points) // least, 1))  # with more, nearly all would dissolve
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for round_number in range(_KMEANS_ROUNDS if len(centres) > 1 else 1):
        sizes, sums = class_sums(points, nearest(points, centres), len(centres))
        # A small cluster gets time to grow first.
        kept = sizes >= (min(least, sizes.max()) if round_number >= _KMEANS_ROUNDS // 2 else 1)
        centres = (sums[kept] / sizes[kept, None]).astype(np.float32)
    return centres, nearest(points, centres)


def linear_discriminants(
    blocks: Iterable[tuple[np.ndarray, np.ndarray]], count: int, dimension: int
) -> np.ndarray:
    """The projection that best separates classes and gives them unit variance, from (points, classes)."""
    sizes, sums, scatter = np.zeros(count), np.zeros((count, 1)), np.zeros((1, 1))
    for points, classes in blocks:
        block_sizes, block_sums = class_sums(points, classes, count)
        kept = points[classes >= 0]
        sizes, sums, scatter = sizes + block_sizes, sums + block_sums, scatter + kept.T @ kept
    explained = sums.T @ (sums / np.maximum(sizes, 1)[:, None]) / sizes.sum()
    mean = sums.sum(axis=0) / sizes.sum()
    within = scatter / sizes.sum() - explained
    within += (1e-4 * np.trace(within) / len(within) + 1e-8) * np.eye(len(within))
    _, directions = scipy.linalg.eigh(explained - np.outer(mean, mean), within)
    return np.ascontiguousarray(directions[:, ::-1][:, :dimension], np.float32)
