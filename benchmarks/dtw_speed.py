"""Banded DTW distance beside dtaidistance's C code and librosa, and nearest-template search."""

from collections.abc import Callable, Iterator
from functools import partial

import librosa
import numpy as np
from dtaidistance import dtw as dtai
from dtaidistance import dtw_ndim as dtai_ndim

from benchmarks.common import print_table, timed
from recognizer.dtw import TemplateClassifier, distance

CASES = [(40, 100, 10), (40, 1000, 100), (40, 3000, 100), (1, 100, 10), (1, 1000, 100), (1, 3000, 100)]


def fastest(work: Callable[[], object], rounds: int = 5) -> float:
    """Seconds for one call: the best of several rounds of about 30 ms."""
    work()
    calls = max(1, round(0.03 / max(timed(work)[1], 1e-5)))
    return min(timed(lambda: [work() for _ in range(calls)])[1] for _ in range(rounds)) / calls


def with_librosa(a: np.ndarray, b: np.ndarray, radius: int) -> float:
    band = {"global_constraints": True, "band_rad": (radius + 1) / len(a)}
    return librosa.sequence.dtw(a.T, b.T, metric="sqeuclidean", backtrack=False, **band)[-1, -1]


def banded_rows() -> Iterator[list[object]]:
    for dimensions, frames, radius in CASES:
        shape = (2, frames, dimensions) if dimensions > 1 else (2, frames)
        a, b = np.random.default_rng(0).normal(size=shape).cumsum(1)
        in_c = partial((dtai_ndim if dimensions > 1 else dtai).distance_fast, a, b, window=radius + 1)
        ours = partial(distance, a, b, metric="squared", band=radius)
        theirs = partial(with_librosa, a, b, radius)
        np.testing.assert_allclose([in_c(use_pruning=False) ** 2, theirs()], ours())
        own, numba = fastest(ours), fastest(theirs, rounds=2)
        c = min(fastest(partial(in_c, use_pruning=pruning)) for pruning in (False, True))
        times = [f"{1000 * seconds:.3f}" for seconds in (own, c, numba)]
        yield [dimensions, frames, radius, *times, f"{min(c, numba) / own:.1f}"]


def nearest_row() -> list[object]:
    walks = np.random.default_rng(0).normal(size=(1050, 256)).cumsum(1)
    templates, queries = list(walks[:1000]), walks[1000:]
    classifier = TemplateClassifier(templates, metric="squared", band=25)
    classifier.classify(queries[0])
    found, pruned = timed(lambda: [classifier.classify(query) for query in queries])
    distances, plain = timed(
        lambda: [[distance(query, t, metric="squared", band=25) for t in templates] for query in queries]
    )
    assert [nearest.index for nearest in found] == np.argmin(distances, axis=1).tolist()
    skipped, abandoned = np.mean([(n.skipped, n.abandoned) for n in found], axis=0) / len(templates)
    return [
        f"{skipped:.1%}",
        f"{abandoned:.1%}",
        *(f"{1000 * s / len(queries):.1f}" for s in (pruned, plain)),
    ]


def main() -> None:
    peers = ["ours, ms", "dtaidistance, ms", "librosa, ms", "times the faster peer"]
    print_table(["dimensions", "frames", "radius", *peers], banded_rows())
    print()
    print_table(["skipped", "abandoned", "ms a query", "ms, comparing all 1,000"], [nearest_row()])


if __name__ == "__main__":
    main()
