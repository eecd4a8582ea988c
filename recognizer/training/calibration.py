"""Fitting the weights that turn a path's evidence into a match score and confidences."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from recognizer.confidence.evidence import AGAINST, EVIDENCE, inputs
from recognizer.confidence.judge import OUTPUTS, SPOILS, WRONG, Weights, rivals_harm
from recognizer.training.trials import Trial

# Fits from other random starts differ on unusual speech, so a few are averaged.
_NETWORKS, _HIDDEN_UNITS = 3, 12
# What a trial of each kind counts for in the match score. They set the odds at which it reaches the
# threshold, and were chosen on dev data.
STAKES = {
    "word": 22.0,
    "sentence": 115.0,
    "near sentence": 4.0,
    "hesitant": 6.0,
    "cut": 80.0,
    "after a tail": 50.0,
    "loop": 4.0,
    "garbage": 20.0,
    "free words": 10.0,
    "dictation": 5.0,
    "enrolled": 8.0,
    "not enrolled": 50.0,
    "noise": 160.0,
    "other speech in a loop": 4.0,
    "other word": 5.0,
    "part of a word": 9.0,
    "miscounted": 70.0,
}
# In use most speech is in the grammar, so the words of other trials count this little for confidences.
_OUTSIDE_WEIGHT = 0.1
_INSIDE = (
    "word",
    "sentence",
    "loop",
    "garbage",
    "dictation",
    "poor dictation",
    "spotted",
    "enrolled",
    "aligned",
    "free words",
    "cut",
)


def fit_calibration(
    trials: Sequence[Trial],
    start: dict[str, Any] | None = None,
    pull: float = 25.0,
    steps: int = 300,
    stakes: Mapping[str, float] = STAKES,
) -> dict[str, Any]:
    """From nothing, or from the weights `start`. `pull` holds the weights near those, or near 0."""
    table = np.concatenate([inputs(trial.evidence) for trial in trials])
    firsts = [Weights.from_json(start)] if start else list(_random_starts(table))
    loss = Loss(trials, firsts[0].scaled(table), stakes)
    centre = _packed(firsts[0]) * bool(start)

    def fitted(first: Weights) -> Weights:
        def penalized(vector: np.ndarray) -> tuple[float, np.ndarray]:
            (value, gradient), away = loss(_unpacked(vector, first)), vector - centre
            return value + pull * float(away @ away) / 2, gradient + pull * away

        least, most = map(_packed, _limits(first))
        vector = np.where(least == 0, np.abs(_packed(first)), _packed(first)).clip(least, most)
        options = {"maxiter": steps, "maxcor": 30}
        found = minimize(
            penalized, vector, jac=True, method="L-BFGS-B", bounds=Bounds(least, most), options=options
        )
        return _unpacked(found.x, first)

    return _averaged([fitted(first) for first in firsts]).to_json()


def _random_starts(table: np.ndarray) -> Iterator[Weights]:
    count = table.shape[1]
    lowest, highest = np.quantile(table, [1e-4, 1 - 1e-4], axis=0).astype("f")
    output = np.zeros((count + _HIDDEN_UNITS + 1, len(OUTPUTS)))
    output[count:-1], output[-1] = 0.1, -4
    for hidden in np.random.default_rng(0).normal(0, 0.15, (_NETWORKS, count + 1, _HIDDEN_UNITS)):
        yield Weights(lowest, highest, table.mean(0), np.maximum(table.std(0), 0.2), hidden, output)


def _averaged(networks: Sequence[Weights]) -> Weights:
    """One network with the hidden units of all, whose logits are the mean of theirs."""
    count, outputs = len(networks[0].mean), np.array([each.output for each in networks]) / len(networks)
    return networks[0]._replace(
        hidden=np.hstack([each.hidden for each in networks]),
        output=np.vstack([outputs[:, :count].sum(0), *outputs[:, count:-1], outputs[:, -1].sum(0)]),
    )


def _limits(like: Weights) -> Iterator[Weights]:
    """The least weights and the greatest, so that evidence against a word never speaks for it."""
    against = np.flatnonzero(np.isin(EVIDENCE.names or (), list(AGAINST)))
    word_rival = (EVIDENCE.names or ()).index("word_rival")
    for limit in (-np.inf, np.inf):
        hidden, output = np.full(like.hidden.shape, limit), np.full(like.output.shape, limit)
        if limit < 0:
            hidden[against] = output[against] = output[len(like.hidden) - 1 : -1] = 0
        # Another word with the same meaning makes a word wrong, but spoils nothing.
        hidden[word_rival] = output[word_rival, SPOILS] = 0
        yield like._replace(hidden=hidden, output=output)


def _packed(weights: Weights) -> np.ndarray:
    return np.concatenate([weights.hidden.ravel(), weights.output.ravel()], dtype=float)


def _unpacked(vector: np.ndarray, like: Weights) -> Weights:
    hidden, output = np.split(vector.astype(np.float32), [like.hidden.size])
    return like._replace(hidden=hidden.reshape(like.hidden.shape), output=output.reshape(like.output.shape))


class Loss:
    """The negative log-likelihood of the trials, and its gradient.

    In a trial that should fail, at least one of the places at or beside its errors must spoil it, and
    no other. That is what lets a result say which slot is in doubt.
    """

    def __init__(self, trials: Sequence[Trial], scaled: np.ndarray, stakes: Mapping[str, float]) -> None:
        sizes = [len(trial.evidence) for trial in trials]
        self._scaled, self._trial = scaled, np.repeat(np.arange(len(trials)), sizes)
        self._wrong = np.concatenate([trial.wrong for trial in trials])
        self._rivals_harm = np.concatenate([rivals_harm(trial.evidence) for trial in trials])
        self._fails = np.array([trial.is_match is False for trial in trials])
        near = [np.convolve(trial.wrong, np.ones(5))[2:-2] > 0 for trial in trials]
        self._suspect = np.concatenate(near) & self._fails[self._trial]
        self._stakes = np.array([stakes.get(t.kind, 1.0) * (t.is_match is not None) for t in trials])
        self._word_weights = np.repeat(
            [1 if trial.kind in _INSIDE else _OUTSIDE_WEIGHT for trial in trials], sizes
        )

    def __call__(self, weights: Weights) -> tuple[float, np.ndarray]:
        hidden, logits = weights.layers(self._scaled)
        harm = np.log1p(np.exp(logits.clip(-40, 40)))
        chances = -np.expm1(-harm)
        harm[:, SPOILS] += self._rivals_harm
        blame = np.bincount(self._trial, harm[:, SPOILS] * self._suspect, len(self._fails)).clip(1e-12, 500)
        stakes = self._stakes[self._trial]
        value = (stakes * ~self._suspect) @ harm[:, SPOILS] - (self._stakes * self._fails) @ np.log(
            -np.expm1(-blame)
        )
        value += self._word_weights @ (harm[:, WRONG] - self._wrong * logits[:, WRONG])

        slopes = np.zeros(logits.shape, np.float32)
        slopes[:, SPOILS] = (
            stakes * chances[:, SPOILS] * np.where(self._suspect, -1 / np.expm1(blame)[self._trial], 1)
        )
        slopes[:, WRONG] = self._word_weights * (chances[:, WRONG] - self._wrong)
        squares = hidden * hidden
        inner = (slopes @ weights.output[self._scaled.shape[1] : -1].T) * (squares / (squares + 0.25))
        parts = (
            self._scaled.T @ inner,
            inner.sum(0),
            self._scaled.T @ slopes,
            hidden.T @ slopes,
            slopes.sum(0),
        )
        return float(value), np.concatenate([part.ravel() for part in parts], dtype=float)
