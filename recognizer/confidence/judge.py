"""Evidence into probabilities, by a small network whose weights the model carries.

For each word and gap it gives the chance that it spoils the meaning, and the chance that it is wrong at all.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from recognizer.confidence.evidence import EVIDENCE, inputs
from recognizer.model import Model

# Dictation bears wrong words that would spoil a sentence of a grammar, so it has an output of its own.
SPOILS, WRONG, SPOILS_DICTATION = range(3)
# Speech stands out from its surroundings, by its gain over silence or by its level. The fitted weights cannot
# learn that, since their trials have only kinds of noise that the front ends know. Chosen on dev data.
_GAIN_OF_A_BEL, _FAINTEST_SPEECH, _FAINTNESS_SCALE = 3.0, 6.0, 0.3


class Weights(NamedTuple):
    lowest: np.ndarray
    highest: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    """Of each input, as it was seen in fitting. Inputs are held within that range, and standardized."""
    hidden: np.ndarray
    """(inputs + 1, hidden units); the last row is the bias."""
    output: np.ndarray
    """(inputs + hidden units + 1, 3): the logits of `SPOILS`, `WRONG` and `SPOILS_DICTATION`."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Weights":
        """They are stored under the evidence's names, so that it can gain fields."""
        hidden, output = stored["hidden_bias"], stored["hidden_output"]
        unused = {"seen": [0, 0, 0, 1], "hidden": [0] * len(hidden), "output": [0, 0, 0]}
        named = [stored["inputs"].get(name, unused) for name in EVIDENCE.names or ()]
        lowest, highest, mean, spread = np.array([each["seen"] for each in named], np.float32).T
        return cls(
            lowest,
            highest,
            mean,
            spread,
            np.array([*(each["hidden"] for each in named), hidden], np.float32),
            np.array([*(each["output"] for each in named), *output, stored["output_bias"]], np.float32),
        )

    def to_json(self) -> dict[str, Any]:
        *seen, hidden, output = (array.astype(float).round(4).tolist() for array in self)
        named = {
            name: {"seen": [each[n] for each in seen], "hidden": hidden[n], "output": output[n]}
            for n, name in enumerate(EVIDENCE.names or ())
        }
        return {
            "inputs": named,
            "hidden_bias": hidden[-1],
            "hidden_output": output[len(named) : -1],
            "output_bias": output[-1],
        }

    def scaled(self, table: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = (
            np.minimum(np.maximum(table, self.lowest), self.highest) - self.mean
        ) / self.spread
        return scaled

    def layers(self, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The hidden units' values, and the logits."""
        hidden, count = np.tanh(scaled @ self.hidden[:-1] + self.hidden[-1]), scaled.shape[1]
        return hidden, scaled @ self.output[:count] + hidden @ self.output[count:-1] + self.output[-1]


class Judgement(NamedTuple):
    """For each gap and word in turn."""

    harmless: np.ndarray
    """The chance that it does not spoil the meaning."""
    right: np.ndarray
    """The chance that a word is the one that was said, or that nothing was said in a gap."""
    spoken: float = 1.0
    """The chance that the words lie on speech at all, which those chances take for granted."""

    @property
    def match_score(self) -> float:
        return self.spoken * float(self.harmless.prod())

    @property
    def confidence(self) -> float:
        return min(float(self.right.prod()), self.match_score)


@lru_cache(maxsize=8)
def _weights(model: Model) -> Weights:
    return Weights.from_json(model.calibration)


def _chances(logits_against: np.ndarray) -> np.ndarray:
    chances: np.ndarray = np.exp(-np.logaddexp(0, logits_against.astype(float)))
    return chances


def judge(model: Model, evidence: np.ndarray) -> Judgement:
    if not model.calibration:  # only while it is being trained
        return Judgement(np.ones(len(evidence)), np.ones(len(evidence)))
    weights = _weights(model)
    chances = _chances(weights.layers(weights.scaled(inputs(evidence)))[1])
    spoils = SPOILS_DICTATION if evidence["is_dictation"][0] else SPOILS
    prominence = float(evidence["all_gain"][0] + _GAIN_OF_A_BEL * evidence["all_clarity"][0])
    spoken = float(_chances(np.array((_FAINTEST_SPEECH - prominence) / _FAINTNESS_SCALE)))
    return Judgement(chances[:, spoils] / (1 + evidence["rival_odds"]), chances[:, WRONG], spoken)
