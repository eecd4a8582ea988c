"""Tying contexts into units with a decision tree for each phone, so that unseen contexts get units too."""

import heapq
import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage

from recognizer.model import FIRST_SPEECH_UNIT
from recognizer.training.recipe import Recipe
from recognizer.training.segments import PAUSE, Segments
from recognizer.training.statistics import class_sums

_POINTS = 3
_BLOCK = 50_000


class _Leaf(NamedTuple):
    phone: int
    neighbours: np.ndarray
    """(2, phones): which phones it covers on the left and on the right."""
    members: np.ndarray
    """Indices of the contexts seen in it."""


def tie_contexts(segments: Segments, fallbacks: Mapping[int, int], recipe: Recipe) -> np.ndarray:
    """``table[left, phone, right]``: a unit, or 0 for a phone that was never heard.

    An allophone that is too rare shares the units of its entry in `fallbacks`.
    """
    count = segments.phone_count
    speech = np.flatnonzero(segments.contexts != PAUSE)
    contexts, context_of = np.unique(segments.contexts[speech], return_inverse=True)
    sizes = np.bincount(context_of)
    sums = np.zeros((len(contexts), _POINTS * segments.frames.shape[1]))
    for start in range(0, len(speech), _BLOCK):
        block = slice(start, start + _BLOCK)
        points = segments.stretched(speech[block], _POINTS).reshape(-1, sums.shape[1])
        sums += class_sums(points, context_of[block], len(contexts))[1]
    lefts, phones, rights = np.unravel_index(contexts, (count,) * 3)

    heard = np.bincount(phones, sizes, count)
    questions = _questions(class_sums(sums, phones, count)[1], heard)
    rare = {phone: other for phone, other in fallbacks.items() if heard[phone] < recipe.segments_per_unit}
    for phone, other in rare.items():
        phones[phones == phone] = other
    answers = np.concatenate([questions[:, lefts], questions[:, rights]])

    leaves: list[_Leaf] = []
    splits: list[tuple[float, int, int, _Leaf]] = []
    order = itertools.count()

    def add(leaf: _Leaf) -> None:
        yes = answers[:, leaf.members].astype(np.float64)
        yes_size, yes_sum = yes @ sizes[leaf.members], yes @ sums[leaf.members]
        size, total = sizes[leaf.members].sum(), sums[leaf.members].sum(axis=0)
        allowed = np.minimum(yes_size, size - yes_size) >= recipe.segments_per_unit
        if not allowed.any():
            leaves.append(leaf)
            return
        # How much each question lessens the squared distances of the segments from their means.
        gains = np.square(yes_sum - np.outer(yes_size, total / size)).sum(axis=1)
        gains *= allowed * size / np.maximum(yes_size * (size - yes_size), 1)
        best = int(np.where(allowed, gains, -1).argmax())
        heapq.heappush(splits, (-gains[best], next(order), best, leaf))

    for phone in np.unique(phones):
        add(_Leaf(phone, np.ones((2, count), bool), np.flatnonzero(phones == phone)))
    while splits and len(leaves) + len(splits) < recipe.most_units:
        _, _, question, leaf = heapq.heappop(splits)
        side, asked = divmod(question, len(questions))
        for answer in (True, False):
            neighbours = leaf.neighbours.copy()
            neighbours[side] &= questions[asked] == answer
            add(_Leaf(leaf.phone, neighbours, leaf.members[answers[question, leaf.members] == answer]))

    table = np.zeros((count,) * 3, np.int32)
    finished = sorted(leaves + [split[-1] for split in splits], key=lambda leaf: leaf.phone)
    for unit, leaf in enumerate(finished, FIRST_SPEECH_UNIT):
        table[:, leaf.phone][np.ix_(*leaf.neighbours)] = unit
    for phone, other in rare.items():
        table[:, phone] = table[:, other]
    return table


def _questions(sums: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """(questions, phones): each phone alone, and each group of phones that begin or end alike.

    They come from the data, so any language's phones will do.
    """
    singles = np.eye(len(heard), dtype=bool)
    present = np.flatnonzero(heard)
    groups = []
    if len(present) > 1:
        means = (sums[present] / heard[present, None]).reshape(len(present), _POINTS, -1)
        for part in (0, -1):
            clusters = list(singles[present])
            for first, second, *_ in linkage(means[:, part], "ward"):
                clusters.append(clusters[int(first)] | clusters[int(second)])
            groups += clusters[len(present) :]
    return np.unique(np.vstack([singles, *groups]), axis=0)
