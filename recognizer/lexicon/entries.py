"""The lexicon: words, and runs of words, with their pronunciations."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from recognizer.support.text import fold

# In nats. Where a grammar has both "gonna" and "going to", this lets the spelling that was said win.
REDUCTION_COST = 1.0
MAX_VARIANTS = 8


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    cost: float = 0.0


def distinct(pronunciations: Iterable[Pronunciation]) -> list[Pronunciation]:
    """Each phone string once, at its lowest cost, in the order first seen."""
    costs: dict[tuple[str, ...], float] = {}
    for phones, cost in pronunciations:
        costs[phones] = min(cost, costs.get(phones, cost))
    return [Pronunciation(*entry) for entry in costs.items()]


def cheapest(sounds: Iterable[Pronunciation], most: int = MAX_VARIANTS) -> list[Pronunciation]:
    return sorted(distinct(sounds), key=lambda sound: sound.cost)[:most]


def joined(
    parts: Iterable[list[Pronunciation]], cost: float = 0.0, most: int = MAX_VARIANTS
) -> list[Pronunciation]:
    """The cheapest ways to say the parts in turn."""
    sounds = [Pronunciation((), cost)]
    for part in parts:
        sounds = cheapest(
            (Pronunciation(a.phones + b.phones, a.cost + b.cost) for a in sounds for b in part), most
        )
    return sounds


class WordTable:
    """One file's words, folded."""

    def __init__(self, words: Mapping[str, list[Pronunciation]]) -> None:
        self._words = words

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def get(self, word: str) -> list[Pronunciation]:
        return self._words.get(word, [])

    def phones(self) -> set[str]:
        return {phone for word in self for entry in self.get(word) for phone in entry.phones}


class Lexicon:
    """Immutable. A word has the pronunciations of every table that lists it."""

    def __init__(
        self,
        tables: Sequence[WordTable] = (),
        phrases: Mapping[tuple[str, ...], list[Pronunciation]] | None = None,
        short_forms: Mapping[tuple[str, ...], set[str]] | None = None,
    ) -> None:
        self._tables = tuple(tables)
        self._phrases = dict(phrases or {})
        self.short_forms = dict(short_forms or {})

    def get(self, word: str) -> list[Pronunciation]:
        """The listed pronunciations of a word in any letter case; none if it is unknown."""
        key = fold(word)
        found = [entry for table in self._tables for entry in table.get(key)]
        return distinct(found) if len(found) > 1 else found

    def __contains__(self, word: str) -> bool:
        return bool(self.get(word))

    def words(self) -> list[str]:
        return list(dict.fromkeys(word for table in self._tables for word in table))

    @cached_property
    def reductions(self) -> dict[tuple[str, ...], list[Pronunciation]]:
        """The sounds that stand for a run of words: ("going", "to") sounds like "gonna"."""
        reductions = {}
        for words in self._phrases | self.short_forms:
            sounds = [entry for short in sorted(self.short_forms.get(words, ())) for entry in self.get(short)]
            if sounds := distinct(self._phrases.get(words, []) + sounds):
                reductions[words] = [Pronunciation(phones, cost + REDUCTION_COST) for phones, cost in sounds]
        return reductions

    def merged(self, other: "Lexicon") -> "Lexicon":
        """The entries of both."""
        phrases, short_forms = dict(self._phrases), dict(self.short_forms)
        for words, sounds in other._phrases.items():
            phrases[words] = distinct(phrases.get(words, []) + sounds)
        for words, shorts in other.short_forms.items():
            short_forms[words] = short_forms.get(words, set()) | shorts
        return Lexicon(self._tables + other._tables, phrases, short_forms)

    def phones(self) -> set[str]:
        in_phrases = {
            phone for sounds in self._phrases.values() for entry in sounds for phone in entry.phones
        }
        return in_phrases.union(*(table.phones() for table in self._tables))

    def to_text(self) -> str:
        """Kaldi's ``lexiconp`` lines and our short forms, which `parse_lexicon` reads back."""
        entries = [(word, self.get(word)) for word in self.words()]
        entries += [(" ".join(words), sounds) for words, sounds in self._phrases.items()]
        lines = [
            f"{word}\t{math.exp(-cost)!r}\t{' '.join(phones)}\n"
            for word, sounds in entries
            for phones, cost in sounds
        ]
        for words, shorts in self.short_forms.items():
            lines += [f"{short} = {' '.join(words)}\n" for short in sorted(shorts)]
        return "".join(lines)
