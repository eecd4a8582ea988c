"""Evidence into probabilities, by three logistic regressions whose weights the model carries."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from recognizer.search.evidence import Evidence

MATCH, WORD, SENTENCE = "match", "word", "sentence"
_LIMIT = 30.0
_ENOUGH_PHONES = 25
_PHONE_FRAMES = 5
_UNSAID = 0.8

Calibration = Mapping[str, Sequence[float]]


class Judgement(NamedTuple):
    match_score: float
    """The chance that the speech is in the grammar at all."""
    confidence: float
    """The chance that every word is right."""
    word_confidences: np.ndarray


def counted_phones(evidence: Evidence) -> float:
    return min(float(evidence.utterance[-1]), _ENOUGH_PHONES)


def match_inputs(evidence: Evidence) -> np.ndarray:
    excess, gain, worst_stretch, unexplained, _, phones = evidence.utterance.tolist()
    # A mean says more as the utterance grows, and one bad stretch says less.
    root, support = phones**0.5, counted_phones(evidence) ** 0.5
    left_out = np.log1p(unexplained / (_PHONE_FRAMES * phones))
    return np.array([excess * support, gain, worst_stretch / root, left_out / root, support])


def word_inputs(evidence: Evidence, calibration: Calibration) -> np.ndarray:
    return np.column_stack([evidence.words, np.full(len(evidence.words), _log_match(evidence, calibration))])


def sentence_inputs(evidence: Evidence, calibration: Calibration) -> np.ndarray:
    word_logs = _log_probability(word_inputs(evidence, calibration), calibration[WORD])
    all_right = min(max(float(word_logs.sum()), -_LIMIT), -1e-9)
    return np.array([all_right - np.log(-np.expm1(all_right)), _log_match(evidence, calibration)])


def judge(evidence: Evidence, calibration: Calibration) -> Judgement:
    if not calibration:  # only while a model is being trained
        return Judgement(1.0, 1.0, np.ones(len(evidence.words)))
    words = np.exp(_log_probability(word_inputs(evidence, calibration), calibration[WORD]))
    sentence = np.exp(_log_probability(sentence_inputs(evidence, calibration), calibration[SENTENCE]))
    match = float(np.exp(_log_match(evidence, calibration)))
    if _broken_off(evidence):
        match = min(match, float(words[-1]))
    return Judgement(match, float(min(sentence, words.min())), words)


def _broken_off(evidence: Evidence) -> bool:
    """Whether the last word lies on silence: the search has finished a sentence that the speaker did not."""
    _, gain, _, _, last_gain, _ = evidence.utterance.tolist()
    return bool(last_gain < -_UNSAID * max(gain, 0))


def _log_match(evidence: Evidence, calibration: Calibration) -> float:
    return max(float(_log_probability(match_inputs(evidence), calibration[MATCH])), -_LIMIT)


def _log_probability(inputs: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    """The last weight is the intercept."""
    return -np.logaddexp(0, -(inputs @ weights[:-1] + weights[-1]))
