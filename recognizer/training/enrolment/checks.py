"""Warnings for a take that disagrees with the others, and for words that sound alike."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from recognizer.dtw import distance
from recognizer.model import EnrolledWord, Model
from recognizer.model.costs import cost_scale

# On the scale of `difference`. Chosen on dev data.
DISAGREEING = 0.4
ALIKE = 0.12
_CLIPPED_SHARE = 0.01


class FramedTake(NamedTuple):
    name: str
    take: np.ndarray
    frames: np.ndarray
    frames_in_sentence: np.ndarray


def difference(model: Model, a: np.ndarray, b: np.ndarray) -> float:
    """The cost of warping `a` to `b`: about 0 for the same sounds, and 1 for unrelated ones."""
    templates, (near, contrast) = model.phone_templates, cost_scale(model)
    total = distance(np.asarray(a, float), np.asarray(b, float), metric="squared", steps="symmetric2")
    return (templates.scale * total / (len(a) + len(b)) - near) / contrast


def pairwise_differences(model: Model, takes: Sequence[np.ndarray]) -> np.ndarray:
    differences = np.zeros((len(takes), len(takes)))
    for a, b in combinations(range(len(takes)), 2):
        differences[a, b] = differences[b, a] = max(0.0, difference(model, takes[a], takes[b]))
    return differences


def odd_takes(text: str, heard: Sequence[FramedTake], differences: np.ndarray) -> list[str]:
    warnings = [
        f"{one.name} is clipped; record it again at a lower level"
        for one in heard
        if (np.abs(one.take.astype(int)) >= 32700).mean() > _CLIPPED_SHARE
    ]
    odd = [
        one.name
        for index, one in enumerate(heard)
        if min(np.delete(differences[index], index), default=0) > DISAGREEING
    ]
    if len(odd) == len(heard):
        return [*warnings, f"the takes of {text!r} disagree with each other: {', '.join(odd)}"]
    return warnings + [f"{name} disagrees with the other takes of {text!r}" for name in odd]


def sound_alikes(model: Model, new: Sequence[EnrolledWord], old: Sequence[EnrolledWord]) -> list[str]:
    """For each new word, the nearest word before it, if that is too near."""
    words = [*old, *new]
    typical = [np.concatenate([piece.frames for piece in word.variants[0]], dtype=float) for word in words]
    warnings = []
    for index in range(max(len(old), 1), len(words)):
        differences = [difference(model, typical[index], other) for other in typical[:index]]
        if min(differences) < ALIKE:
            warnings.append(f"{words[index].text!r} sounds like {words[int(np.argmin(differences))].text!r}")
    return warnings
