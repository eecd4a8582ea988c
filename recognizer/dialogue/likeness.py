"""How alike two phrases sound to a model: the DTW distance between their templates."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice, product
from typing import Any, cast

import numpy as np

from recognizer.compiler.vocabulary import Vocabulary
from recognizer.dtw import distance
from recognizer.grammar.rivals import Wording
from recognizer.model import Model
from recognizer.support.errors import InputError
from recognizer.support.text import fold

Phones = tuple[Hashable, ...]
Words = tuple[Hashable, ...]

_PRONUNCIATIONS = 4
_ALL_PAIRS_UP_TO = 30


class Likeness:
    """Distances are in units of the median distance between two of the model's phones."""

    def __init__(self, model: Model, vocabulary: Vocabulary) -> None:
        self.model = model
        self.vocabulary = vocabulary
        self.sounds = cache(self._sounds)
        self.unit_frames = cache(self._unit_frames)
        alone = [self.frames((phone,)) for phone in range(1, len(vocabulary.inventory.phones))]
        self.unit = float(np.median([self._dtw(*pair) for pair in combinations(alone, 2)] or 1))

    def distance(self, first: Sequence[Hashable], second: Sequence[Hashable]) -> float:
        """Between the nearest pronunciations; infinite if a word has none."""
        pairs = product(self.renderings(first), self.renderings(second))
        return min((self._dtw(ours, theirs) for ours, theirs in pairs), default=np.inf) / self.unit

    def candidates(self, phrases: list[Wording]) -> Iterator[tuple[Words, Words]]:
        """Pairs of different meaning that are worth measuring, without the words that they share.

        In a long list these are the pairs that become equal when each loses at most one phone.
        """
        groups: dict[int, list[Wording]] = defaultdict(list)
        for phrase in dict.fromkeys(phrases):
            if len(phrases) <= _ALL_PAIRS_UP_TO:
                groups[0].append(phrase)
                continue
            for key in {
                hash(phones[:lost] + phones[lost + 1 :])
                for phones in self.pronunciations(phrase.words)
                for lost in range(len(phones) + 1)
            }:
                groups[key].append(phrase)
        for group in groups.values():
            for first, second in combinations(group[: 2 * _ALL_PAIRS_UP_TO], 2):
                ours, theirs = _differing(first.words, second.words)
                if (
                    first.meaning != second.meaning
                    and ours
                    and all(isinstance(w, str) for w in ours + theirs)
                ):
                    yield ours, theirs

    def pronunciations(self, words: Sequence[Hashable]) -> list[Phones]:
        return [sum(parts, ()) for parts in islice(product(*map(self.sounds, words)), _PRONUNCIATIONS)]

    def renderings(self, words: Sequence[Hashable]) -> list[np.ndarray]:
        taught = self.model.enrolled_units.get(tuple(fold(str(word)) for word in words), [])
        takes = [np.concatenate([self.unit_frames(unit) for unit in units]) for units in taught]
        return takes or [self.frames(phones) for phones in self.pronunciations(words) if phones]

    def frames(self, phones: Phones) -> np.ndarray:
        return np.concatenate([self.unit_frames(unit) for unit in self.vocabulary.units(cast(Any, phones))])

    def _unit_frames(self, unit: int) -> np.ndarray:
        """The unit's most central template."""
        options = [template.frames for template in self.model.templates.unit(unit)]
        return min(options, key=lambda frames: sum(self._dtw(frames, other) for other in options))

    def _sounds(self, word: Hashable) -> list[Phones]:
        if not isinstance(word, str):
            return [(word,)]
        try:
            return list(self.vocabulary.plain_phones(word))
        except InputError:  # reported as a fault of its own
            return []

    def _dtw(self, first: np.ndarray, second: np.ndarray) -> float:
        return distance(first, second, metric="squared")


def _differing(first: Words, second: Words) -> tuple[Words, Words]:
    """The phrases without their common start and end, but with a word each; nothing if they are the same."""
    ours, theirs = ([fold(w) if isinstance(w, str) else w for w in words] for words in (first, second))
    if ours == theirs or not ours or not theirs:
        return (), ()
    for end in (0, -1):
        while min(len(ours), len(theirs)) > 1 and ours[end] == theirs[end]:
            del ours[end], theirs[end]
    return tuple(ours), tuple(theirs)
