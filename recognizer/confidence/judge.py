"""Evidence into probabilities, by a small network whose weights the model carries.

For each word and gap it gives the chance that it spoils the meaning, and the chance that it is wrong at all.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from recognizer.confidence.evidence import EVIDENCE, TIE, inputs
from recognizer.model import Model

OUTPUTS = SPOILS, WRONG = range(2)


class Weights(NamedTuple):
    lowest: np.ndarray
    highest: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    """Of each input, as it was seen in fitting. Inputs are held within that range, and standardized."""
    hidden: np.ndarray
    """(inputs + 1, hidden units); the last row is the bias."""
    output: np.ndarray
    """(inputs + hidden units + 1, 2): the logits of `SPOILS` and `WRONG`."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Weights":
        """They are stored under the evidence's names, so that it can gain fields."""
        hidden, output = stored["hidden_bias"], stored["hidden_output"]
        unused = {"seen": [0, 0, 0, 1], "hidden": [0] * len(hidden), "output": [0] * len(OUTPUTS)}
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
        sums, count = scaled @ self.hidden[:-1] + self.hidden[-1], scaled.shape[1]
        # A smooth ReLU. Units that saturate would let an odd circumstance outweigh any evidence.
        hidden = (sums + np.sqrt(sums * sums + 1)) / 2
        return hidden, scaled @ self.output[:count] + hidden @ self.output[count:-1] + self.output[-1]


class Judgement(NamedTuple):
    """For each gap and word in turn."""

    evidence: np.ndarray
    harmless: np.ndarray
    """The chance that it does not spoil the meaning."""
    right: np.ndarray
    """The chance that a word is the one that was said, or that nothing was said in a gap."""

    @property
    def match_score(self) -> float:
        return float(self.harmless.prod())

    @property
    def confidence(self) -> float:
        return min(float(self.right.prod()), self.match_score)


@lru_cache(maxsize=16)
def _weights(model: Model) -> Weights:
    return Weights.from_json(model.calibration)


def rivals_harm(evidence: np.ndarray) -> np.ndarray:
    """Minus the log of the path's posterior against its rival. The fit adds to it, so a tie never passes."""
    harm: np.ndarray = np.log1p(np.square(evidence["rival"] / TIE))
    return harm


def judge(model: Model, evidence: np.ndarray) -> Judgement:
    if not model.calibration:  # only while it is being trained
        return Judgement(evidence, np.ones(len(evidence)), np.ones(len(evidence)))
    weights = _weights(model)
    harm = np.logaddexp(0, weights.layers(weights.scaled(inputs(evidence)))[1].astype(float))
    return Judgement(evidence, np.exp(-harm[:, SPOILS] - rivals_harm(evidence)), np.exp(-harm[:, WRONG]))
