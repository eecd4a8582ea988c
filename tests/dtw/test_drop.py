from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from recognizer.dtw import distance, drop_dtw, soft_drop_dtw
from recognizer.support.errors import InputError

FORMS = ["one-sided", "contiguous", "two-sided"]


def problems(form, count):
    random = np.random.default_rng(len(form))
    for _ in range(count):
        rows = random.integers(1, 4)
        columns = random.integers(1 if form == "two-sided" else rows, 6)
        yield {
            "costs": random.uniform(0, 2, (rows, columns)),
            "drop_b": random.uniform(0, 1.5, columns),
            "drop_a": random.uniform(0, 1.5, rows) if form == "two-sided" else None,
            "contiguous": form == "contiguous",
        }


def one_sided_totals(costs, drop_b, contiguous, **_):
    """The cost of every way to give each column a row, or none (-1)."""
    for rows in product(range(-1, len(costs)), repeat=len(drop_b)):
        kept = [row for row in rows if row >= 0]
        if kept != sorted(kept) or len(set(kept)) < len(costs):
            continue
        if contiguous and any(set(rows[rows.index(r) :][: rows.count(r)]) != {r} for r in kept):
            continue
        yield sum(drop_b[j] if row < 0 else costs[row, j] for j, row in enumerate(rows))


def plain_dtw(costs):
    if costs.size == 0:
        return 0 if costs.shape == (0, 0) else np.inf
    return costs[-1, -1] + min(plain_dtw(costs[:-1, :-1]), plain_dtw(costs[:-1]), plain_dtw(costs[:, :-1]))


def brute_force(problem):
    if problem["drop_a"] is None:
        return min(one_sided_totals(**problem))
    costs = problem["costs"]
    masks = [[np.array(mask) for mask in product([True, False], repeat=length)] for length in costs.shape]
    return min(
        plain_dtw(costs[rows][:, columns])
        + problem["drop_a"][~rows].sum()
        + problem["drop_b"][~columns].sum()
        for rows, columns in product(*masks)
    )


@pytest.mark.parametrize("form", FORMS)
def test_equals_brute_force_and_the_path_adds_up(form):
    for problem in problems(form, 60):
        found = drop_dtw(**problem)
        assert found.distance == pytest.approx(brute_force(problem))
        paid = problem["costs"][tuple(found.path.T)].sum() + problem["drop_b"][found.dropped_b].sum()
        if form == "two-sided":
            paid += problem["drop_a"][found.dropped_a].sum()
        assert paid == pytest.approx(found.distance)
        for axis, dropped in enumerate([found.dropped_a, found.dropped_b]):
            assert sorted([*set(found.path[:, axis]), *dropped]) == list(range(problem["costs"].shape[axis]))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("band", [0, 1, 3])
def test_a_band_is_the_same_as_forbidding_the_pairs_outside_it(form, band):
    random = np.random.default_rng(band)
    options = {
        "drop_b": 0.3,
        "drop_a": 0.3 if form == "two-sided" else None,
        "contiguous": form == "contiguous",
    }
    for _ in range(20):
        costs = random.uniform(0, 2, (10, 10 + random.integers(band + 1)))
        i, j = np.indices(costs.shape)
        masked = drop_dtw(costs=np.where(abs(i - j) <= band, costs, np.inf), **options)
        assert drop_dtw(costs=costs, band=band, **options).distance == pytest.approx(masked.distance)


def test_an_outlier_is_dropped():
    found = drop_dtw([1, 2, 3], [1, 2, 99, 2, 3], drop_b=5)
    assert (found.distance, found.dropped_b.tolist()) == (5, [2])


def test_without_drops_it_is_plain_dtw():
    a, b = np.random.default_rng(0).normal(size=(2, 30, 3))
    assert drop_dtw(a, b, drop_a=np.inf, drop_b=np.inf).distance == pytest.approx(distance(a, b))


@pytest.mark.parametrize("form", FORMS[:2])
def test_soft_distance_sums_over_all_alignments(form):
    for problem in problems(form, 20):
        expected = -0.7 * logsumexp(-np.array(list(one_sided_totals(**problem))) / 0.7)
        assert soft_drop_dtw(**problem, gamma=0.7).distance == pytest.approx(expected)


@pytest.mark.parametrize("form", FORMS)
def test_soft_distance_tends_to_the_hard_one(form):
    for problem in problems(form, 20):
        assert soft_drop_dtw(**problem, gamma=1e-6).distance == pytest.approx(brute_force(problem), abs=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_gradients_equal_finite_differences(form):
    for problem in problems(form, 10):
        soft = soft_drop_dtw(**problem, gamma=0.5)
        for name in ["costs", "drop_b", "drop_a"][: 3 if form == "two-sided" else 2]:
            for index in np.ndindex(problem[name].shape):
                nudge = np.zeros_like(problem[name])
                nudge[index] = 1e-6
                above, below = (
                    soft_drop_dtw(**problem | {name: problem[name] + sign * nudge}, gamma=0.5).distance
                    for sign in (1, -1)
                )
                assert getattr(soft, f"{name}_gradient")[index] == pytest.approx(
                    (above - below) / 2e-6, abs=1e-6
                )


def test_infinite_costs_give_no_nan():
    soft = soft_drop_dtw(costs=[[1, np.inf, 2], [np.inf, 1, 1]], drop_b=[np.inf, 1, 1])
    assert soft.costs_gradient[0, :2].tolist() == pytest.approx([1, 0])
    assert np.isfinite(soft.drop_b_gradient).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop_b": [1, 2, 3]}, "one for each of 2 frames"),
        ({"drop_b": np.nan}, "NaN"),
        ({"drop_b": 1}, "has only 2"),
        ({"drop_b": 1, "drop_a": 1, "contiguous": True}, "second series only"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        drop_dtw([1, 2, 3], [1, 2], **options)
