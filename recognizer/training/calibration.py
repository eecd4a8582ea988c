"""Fitting the weights that turn a path's evidence into a match score and confidences."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from recognizer.audio import SAMPLE_RATE
from recognizer.errors import InputError
from recognizer.model import Model
from recognizer.search.confidence import (
    MATCH,
    SENTENCE,
    WORD,
    counted_phones,
    match_inputs,
    sentence_inputs,
    word_inputs,
)
from recognizer.training.trials import (
    Degrade,
    Piece,
    Transcribed,
    Trial,
    cut_pieces,
    dictation_trials,
    phrase_trials,
)

_NEWTON_STEPS = 25
_RIDGE = 1.0
_WORD_PHONES = 4
# In use, most speech is in the grammar: confidences are fitted as if this share of it were not.
_OUTSIDE_SHARE = 0.15


def calibration_trials(
    model: Model,
    speech: Sequence[Transcribed],
    texts: Sequence[Sequence[str]],
    noises: Sequence[np.ndarray] = (),
    degrade: Degrade = lambda samples, _: samples,
    size: int = 500,
) -> list[Trial]:
    """`speech` should be new to the model's templates and to `texts`. It gives about `size` phrases."""
    generator = np.random.default_rng(0)
    pieces = cut_pieces(model, speech, size, generator, degrade)
    sounds = [*noises, *(samples[::-1].copy() for samples, _ in speech[: size // 50])]
    for seconds in np.linspace(0.3, 3, size // 50):
        hiss = generator.standard_normal(int(seconds * SAMPLE_RATE), np.float32) / 100
        sounds += [hiss, np.zeros_like(hiss)]
    pieces += [Piece((), model.front_end.frames(sound)) for sound in sounds]
    return [*phrase_trials(model, pieces, size // 4, generator), *dictation_trials(model, pieces, texts)]


def fit_calibration(trials: Sequence[Trial]) -> dict[str, list[float]]:
    decided = [trial for trial in trials if trial.in_grammar is not None]
    inside = np.array([trial.in_grammar for trial in decided], bool)
    if inside.all() or not inside.any():
        raise InputError("too little speech to learn when to say no match; give more recordings")
    balance = 0.5 / np.where(inside, inside.mean(), 1 - inside.mean())
    # A false reject costs more the more the speaker has to say again.
    lengths = np.array([counted_phones(trial.evidence) for trial in decided]) / _WORD_PHONES
    stakes = balance * np.where(inside, lengths, 1)
    calibration = {MATCH: _logistic([match_inputs(trial.evidence) for trial in decided], inside, stakes)}

    outside = np.array([trial.in_grammar is False for trial in trials])
    weights = np.where(outside, _OUTSIDE_SHARE / outside.mean(), (1 - _OUTSIDE_SHARE) / (1 - outside.mean()))
    calibration[WORD] = _logistic(
        [word_inputs(trial.evidence, calibration) for trial in trials],
        np.concatenate([trial.words_right for trial in trials]),
        np.repeat(weights, [len(trial.words_right) for trial in trials]),
    )
    inputs = [sentence_inputs(trial.evidence, calibration) for trial in trials]
    calibration[SENTENCE] = _logistic(inputs, np.array([trial.all_right for trial in trials]), weights)
    return calibration


def _logistic(rows: Sequence[np.ndarray], outcomes: np.ndarray, weights: np.ndarray) -> list[float]:
    """Ridge logistic regression by Newton's method; the intercept comes last."""
    inputs = np.vstack(rows)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-9
    design = np.column_stack([(inputs - mean) / spread, np.ones(len(inputs))])
    slopes = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = expit(design @ slopes)
        curvature = design.T @ (design * (weights * chances * (1 - chances))[:, None]) + _RIDGE * np.eye(
            len(slopes)
        )
        slopes += np.linalg.solve(curvature, design.T @ (weights * (outcomes - chances)) - _RIDGE * slopes)
    return [*(slopes[:-1] / spread).tolist(), float(slopes[-1] - slopes[:-1] @ (mean / spread))]
