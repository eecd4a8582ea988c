"""Back-off n-grams over numbered words, as sorted arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LOG_ZERO = -99.0
MISSING = -1


class Level(NamedTuple):
    """The n-grams of one order. A key is ``history's index in the level below * vocabulary size + word``.

    Keys are sorted. Probabilities and back-off weights are base-10 logarithms.
    """

    keys: np.ndarray
    log_probabilities: np.ndarray
    backoffs: np.ndarray


class Entries(NamedTuple):
    """The n-grams of one order as a file lists them: `grams` has a row of word numbers for each."""

    grams: np.ndarray
    log_probabilities: np.ndarray
    backoffs: np.ndarray


@dataclass(frozen=True)
class Trie:
    """Level 0 holds every word, in order, and each n-gram's history is an n-gram too."""

    levels: list[Level]

    @property
    def vocabulary_size(self) -> int:
        return len(self.levels[0].keys)

    def grams(self, order: int) -> np.ndarray:
        """The word numbers of the n-grams of one order, shape (count, order)."""
        index = np.arange(len(self.levels[order - 1].keys))
        grams = np.empty((len(index), order), np.int32)
        for position in reversed(range(order)):
            index, grams[:, position] = np.divmod(self.levels[position].keys[index], self.vocabulary_size)
        return grams

    def find(self, grams: np.ndarray) -> np.ndarray:
        """The index of each row in its level, or `MISSING`. A row may hold `MISSING` words."""
        index = grams[:, 0].astype(np.int64)
        for position in range(1, grams.shape[1]):
            keys, words = self.levels[position].keys, grams[:, position]
            if not len(keys):
                return np.full(len(grams), MISSING)
            wanted = index * self.vocabulary_size + words
            found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            index = np.where(
                (index != MISSING) & (words != MISSING) & (keys[found] == wanted), found, MISSING
            )
        return index

    def log_probabilities(self, grams: np.ndarray) -> np.ndarray:
        """log10 P(last word | the words before it) for each row. `MISSING` pads a short history."""
        scores = np.zeros(len(grams))
        rows = np.arange(len(grams))
        for order in range(min(grams.shape[1], len(self.levels)), 0, -1):
            index = self.find(grams[rows, -order:])
            listed = index != MISSING
            scores[rows[listed]] += self.levels[order - 1].log_probabilities[index[listed]]
            rows = rows[~listed]
            if order > 1:
                history = self.find(grams[rows, -order:-1])
                listed = history != MISSING
                scores[rows[listed]] += self.levels[order - 2].backoffs[history[listed]]
        scores[rows] = LOG_ZERO
        return scores


def build_trie(entries: Sequence[Entries], vocabulary_size: int) -> Trie:
    """Sort a file's entries. A history that it leaves out is added, with its backed-off probability."""
    levels: list[Level] = []
    paths = [np.zeros(len(listed.grams), np.int64) for listed in entries]
    for position, own in enumerate(entries):
        wanted = [
            path * vocabulary_size + listed.grams[:, position]
            for path, listed in zip(paths[position:], entries[position:], strict=True)
        ]
        keys = _sorted_distinct(np.concatenate(wanted)) if position else np.arange(vocabulary_size)
        paths[position:] = [np.searchsorted(keys, some) for some in wanted]
        level = Level(keys, np.full(len(keys), np.nan), np.zeros(len(keys)))
        level.log_probabilities[paths[position]] = own.log_probabilities
        level.backoffs[paths[position]] = own.backoffs
        added = np.isnan(level.log_probabilities)
        if not position:
            level.log_probabilities[added] = LOG_ZERO
        elif added.any():
            grams = Trie([*levels, level]).grams(position + 1)[added]
            weights = levels[-1].backoffs[keys[added] // vocabulary_size]
            level.log_probabilities[added] = weights + Trie(levels).log_probabilities(grams)
        levels.append(level)
    return Trie(levels)


def _sorted_distinct(keys: np.ndarray) -> np.ndarray:
    keys.sort()  # several times faster than np.unique, which hashes first
    return keys[np.diff(keys, prepend=-1) != 0]
