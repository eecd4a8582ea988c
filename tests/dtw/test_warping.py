import tracemalloc

import dtw as dtw_python
import librosa
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from recognizer.dtw import (
    STEP_PATTERNS,
    Step,
    StepPattern,
    TemplateClassifier,
    cost_matrix,
    distance,
    dtw,
    fast_dtw,
    find_matches,
    linear_stretch,
)
from recognizer.support.errors import InputError

SCIPY_NAMES = {
    "euclidean": "euclidean",
    "squared": "sqeuclidean",
    "absolute": "cityblock",
    "cosine": "cosine",
}


def pairs(count, dimensions=(1, 2, 5, 40), lengths=(12, 20)):
    random = np.random.default_rng(count)
    for _ in range(count):
        width = random.choice(dimensions)
        yield tuple(random.normal(size=(random.integers(*lengths), width)) for _ in range(2))


def assert_same_as_dtw_python(ours, theirs):
    assert ours.distance == pytest.approx(theirs.distance)
    assert ours.path.tolist() == np.stack([theirs.index1, theirs.index2], axis=1).tolist()


@pytest.mark.parametrize("metric", SCIPY_NAMES)
def test_distance_and_path_equal_librosas(metric):
    for a, b in pairs(20, dimensions=(2, 5, 40), lengths=(2, 30)):
        totals, path = librosa.sequence.dtw(a.T, b.T, metric=SCIPY_NAMES[metric])
        ours = dtw(a, b, metric=metric)
        assert ours.distance == pytest.approx(totals[-1, -1])
        assert ours.path.tolist() == path[::-1].tolist()
        assert distance(a, b, metric=metric) == ours.distance
        np.testing.assert_allclose(cost_matrix(a, b, metric), cdist(a, b, SCIPY_NAMES[metric]), atol=1e-12)


def test_ties_fall_as_in_librosa_and_dtw_python():
    random = np.random.default_rng(0)
    for _ in range(50):
        a, b = (random.integers(0, 3, random.integers(2, 12)).astype(float) for _ in range(2))
        assert dtw(a, b).path.tolist() == librosa.sequence.dtw(a, b)[1][::-1].tolist()
        assert_same_as_dtw_python(dtw(a, b, steps="symmetric2"), dtw_python.dtw(a, b))


@pytest.mark.parametrize("steps", STEP_PATTERNS)
def test_ties_go_to_the_diagonal(steps):
    assert dtw(np.zeros(7), np.zeros(7), steps=steps).path.tolist() == [[i, i] for i in range(7)]


@pytest.mark.parametrize("steps", STEP_PATTERNS)
@pytest.mark.parametrize(("shape", "window"), [("diagonal", "sakoechiba"), ("slanted", "slantedband")])
@pytest.mark.parametrize("band", [0, 1, 3, 100])
def test_steps_and_bands_equal_dtw_pythons(steps, shape, window, band):
    for a, b in pairs(12, lengths=(10, 15)):
        try:
            theirs = dtw_python.dtw(
                a, b, step_pattern=steps, window_type=window, window_args={"window_size": band}
            )
        except ValueError:
            with pytest.raises(InputError, match="admits? no path"):
                dtw(a, b, steps=steps, band=band, band_shape=shape)
            continue
        ours = dtw(a, b, steps=steps, band=band, band_shape=shape)
        assert_same_as_dtw_python(ours, theirs)
        assert distance(a, b, steps=steps, band=band, band_shape=shape) == ours.distance
        if steps != "symmetric1":
            assert ours.normalized == pytest.approx(theirs.normalizedDistance)


def test_widened_band_equals_librosas():
    for a, b in pairs(20):
        fraction = 3 / min(len(a), len(b))
        totals, path = librosa.sequence.dtw(a.T, b.T, global_constraints=True, band_rad=fraction)
        ours = dtw(a, b, band=2, band_shape="widened")
        assert ours.distance == pytest.approx(totals[-1, -1])
        assert ours.path.tolist() == path[::-1].tolist()


def test_own_steps_and_cost_matrix_equal_librosas():
    pattern = StepPattern((Step(1, 1), Step(1, 2, ((0, 0, 1.5),)), Step(2, 1, ((0, 0, 3.0),))))
    for a, b in pairs(10):
        costs = cdist(a, b)
        totals, path = librosa.sequence.dtw(
            C=costs, step_sizes_sigma=np.array([[1, 1], [1, 2], [2, 1]]), weights_mul=np.array([1, 1.5, 3])
        )
        ours = dtw(costs=costs, steps=pattern)
        assert ours.distance == pytest.approx(totals[-1, -1])
        assert ours.path.tolist() == path[::-1].tolist()


def test_cost_matrix_may_forbid_cells_and_be_negative():
    assert dtw(costs=[[0, -1, 5], [5, np.inf, 1]]).path.tolist() == [[0, 0], [0, 1], [1, 2]]


def test_subsequence_equals_both_peers():
    for a, b in pairs(15):
        a = a[:6]
        totals, path = librosa.sequence.dtw(a.T, b.T, subseq=True)
        ours = dtw(a, b, subsequence=True)
        assert ours.distance == pytest.approx(totals[-1].min()) == distance(a, b, subsequence=True)
        assert ours.path.tolist() == path[::-1].tolist()
        theirs = dtw_python.dtw(a, b, step_pattern="asymmetric", open_begin=True, open_end=True)
        assert_same_as_dtw_python(dtw(a, b, steps="asymmetric", subsequence=True), theirs)


def test_every_planted_occurrence_is_found_once():
    random = np.random.default_rng(1)
    query, series = random.normal(size=(10, 4)), random.normal(size=(300, 4))
    series[20:30], series[30:40], series[200:220] = query, query + 0.01, np.repeat(query, 2, axis=0) + 0.02
    matches = find_matches(query, series, max_distance=2)
    assert [match.span for match in matches[:2]] == [(20, 30), (30, 40)]
    assert len(matches) == 3
    assert matches[2].span == pytest.approx((200, 220), abs=1)
    assert len(find_matches(query, series, count=5)) == 5


def test_linear_stretch_repeats_frames_evenly():
    stretched = linear_stretch([1, 2, 3], [1, 1, 1, 2, 3, 5])
    assert stretched.path.tolist() == [[0, 0], [0, 1], [1, 2], [1, 3], [2, 4], [2, 5]]
    assert stretched.distance == 3
    for a, b in pairs(10, lengths=(1, 20)):
        stretched = linear_stretch(a, b)
        assert len(stretched.path) == max(len(a), len(b))
        assert stretched.distance == pytest.approx(cdist(a, b)[tuple(stretched.path.T)].sum())
        assert stretched.distance >= distance(a, b)


def test_single_frames():
    assert dtw([2], [5]).distance == 3
    assert dtw([2], [5, 1]).path.tolist() == [[0, 0], [0, 1]]
    assert dtw([5, 1], [2]).path.tolist() == [[0, 0], [1, 0]]


def test_memory_follows_the_band():
    a = np.random.default_rng(0).normal(size=100_000)
    dtw(a[:5], a[:5], band=1)
    tracemalloc.start()
    alignment = dtw(a, a[::-1], band=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(alignment.path[:, 0] - alignment.path[:, 1]).max() == 10
    assert peak < 30e6


@pytest.mark.parametrize("steps", STEP_PATTERNS)
def test_coarse_to_fine_finds_the_exact_path_of_a_smooth_warp(steps):
    walk = np.random.default_rng(2).normal(size=(1501, 3)).cumsum(0)
    time = np.linspace(0, 1, 1333)
    warped = walk[np.round(1500 * (time + 0.02 * np.sin(2 * np.pi * time))).astype(int)]
    rough = fast_dtw(walk, warped, steps=steps, radius=8, exact_cells=2000)
    assert rough.distance == pytest.approx(distance(walk, warped, steps=steps))
    assert rough.window.cells < 1501 * 1333 / 10


def test_coarse_to_fine_gives_a_real_path_on_noise():
    for a, b in pairs(10, lengths=(40, 200)):
        rough = fast_dtw(a, b, radius=1, exact_cells=10)
        assert rough.distance == pytest.approx(cdist(a, b)[tuple(rough.path.T)].sum())
        assert rough.distance >= distance(a, b)
        assert {tuple(step) for step in np.diff(rough.path, axis=0)} <= {(1, 1), (0, 1), (1, 0)}


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@pytest.mark.parametrize(("steps", "normalize"), [("symmetric1", False), ("symmetric2", True)])
@pytest.mark.parametrize("band", [None, 3])
def test_classifier_agrees_with_comparing_everything(metric, steps, normalize, band):
    random = np.random.default_rng(3)
    walks = [random.normal(size=(random.integers(25, 30), 2)).cumsum(0) for _ in range(50)]
    templates = walks[:40] + walks[:40]
    classifier = TemplateClassifier(templates, metric=metric, steps=steps, band=band, normalize=normalize)
    skipped = abandoned = 0
    for query in walks[38:]:
        distances = [
            distance(query, template, metric=metric, steps=steps, band=band, band_shape="widened")
            / (len(query) + len(template) if normalize else 1)
            for template in templates
        ]
        nearest = classifier.classify(query)
        assert (nearest.index, nearest.distance) == (np.argmin(distances), min(distances))
        skipped, abandoned = skipped + nearest.skipped, abandoned + nearest.abandoned
    assert skipped > 0 and abandoned > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": [], "b": [1]}, "first series is empty"),
        ({"a": [1], "b": [1, np.nan]}, "second series holds NaN at frame 1"),
        ({"a": np.ma.masked_equal([1, 9], 9), "b": [1]}, "NaN at frame 1"),
        ({"a": [np.inf], "b": [1]}, "too large"),
        ({"a": [1j], "b": [1]}, "complex"),
        ({"a": [[1, 2], [3]], "b": [1]}, "not a rectangular array"),
        ({"a": np.ones((3, 2)), "b": np.ones((3, 4))}, "unequal dimensions: 2 and 4"),
        ({"a": np.ones(3), "b": np.ones(9), "band": 2}, "admits no path.*at least 6"),
        ({"a": np.ones(3), "b": np.ones(9), "steps": "symmetricP1"}, "admit no path"),
        ({"a": [1], "b": [1], "band": 0.1}, "whole number"),
        ({"a": [1], "b": [1], "band": 1, "subsequence": True}, "no diagonal"),
        ({"a": [[0, 0]], "b": [[1, 1]], "metric": "cosine"}, "all zeros"),
        ({"a": [1], "b": [1], "metric": "chebyshev"}, "unknown metric"),
        ({"costs": [[np.nan]]}, "NaN"),
        ({"a": [1], "b": [1], "costs": [[1]]}, "either"),
        ({"a": np.ones(30_000), "b": np.ones(30_000)}, "over the limit"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        dtw(**arguments)


@pytest.mark.parametrize("bad", [np.array([1, np.nan]), np.array([np.inf, 1]), np.empty(0), np.ones((2, 2))])
def test_the_short_way_to_a_distance_refuses_the_same_input(bad):
    with pytest.raises(InputError, match="NaN|too large|empty|unequal"):
        distance(np.ones(2), bad)
