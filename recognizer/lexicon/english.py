"""The bundled English dictionary, baseforms and rules."""

import bisect
from collections.abc import Iterator
from functools import cache

from recognizer.lexicon.entries import Lexicon, Pronunciation, WordTable
from recognizer.lexicon.labels import CONSONANTS, VOWELS
from recognizer.lexicon.reader import read_lexicon
from recognizer.support.files import bundled, read_text

WEAK_WORDS = frozenset({"a", "an", "the", "of", "and", "i"})


@cache
def _cmudict_lines() -> list[str]:
    text = bundled("lexicon", "cmudict.dict").read_text(encoding="utf-8")
    return text[text.index(";;;\n\n") + 5 :].splitlines()


class Cmudict(WordTable):
    """The file is sorted and its labels are ours, so a look-up is a binary search and nothing is parsed."""

    def __init__(self) -> None:
        super().__init__({})

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(line.partition(" ")[0] for line in _cmudict_lines()))

    def get(self, word: str) -> list[Pronunciation]:
        if " " in word:
            return []
        lines = _cmudict_lines()
        first = bisect.bisect_left(lines, word + " ")
        last = bisect.bisect_left(lines, word + "!", first)
        return [Pronunciation(tuple(line.split(" ")[1:])) for line in lines[first:last]]

    def phones(self) -> set[str]:
        return {*VOWELS, *CONSONANTS, "ax"}


@cache
def english_lexicon() -> Lexicon:
    """All of CMUdict, with our baseforms, contractions and reductions."""
    return Lexicon([Cmudict()]).merged(read_lexicon(bundled("lexicon", "english.baseforms")))


def english_rules_text() -> str:
    return read_text(bundled("lexicon", "english.rules"))
