"""The bundled English dictionaries and baseforms."""

import bisect
from collections.abc import Iterator
from functools import cache

from recognizer.lexicon.entries import Lexicon, Pronunciation, WordTable
from recognizer.lexicon.labels import CONSONANTS, VOWELS
from recognizer.lexicon.reader import read_lexicon
from recognizer.support.files import bundled

_BRITISH_COST = 1.0  # in nats


@cache
def _lines(name: str) -> list[str]:
    text = bundled("lexicon", name).read_text(encoding="utf-8")
    return text[text.index(";;;\n\n") + 5 :].splitlines()


class SortedDictionary(WordTable):
    """A bundled file. It is sorted and its labels are ours, so a look-up is a binary search."""

    def __init__(self, name: str, cost: float = 0.0) -> None:
        super().__init__({})
        self._name, self._cost = name, cost

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(line.partition(" ")[0] for line in _lines(self._name)))

    def get(self, word: str) -> list[Pronunciation]:
        if " " in word:
            return []
        lines = _lines(self._name)
        first = bisect.bisect_left(lines, word + " ")
        last = bisect.bisect_left(lines, word + "!", first)
        return [Pronunciation(tuple(line.split(" ")[1:]), self._cost) for line in lines[first:last]]

    def phones(self) -> set[str]:
        return {*VOWELS, *CONSONANTS, "ax"}


CMUDICT = SortedDictionary("cmudict.dict")


@cache
def english_lexicon() -> Lexicon:
    """All of CMUdict, British forms, and our baseforms, contractions and reductions."""
    british = SortedDictionary("british.dict", _BRITISH_COST)
    return Lexicon([CMUDICT, british]).merged(read_lexicon(bundled("lexicon", "english.baseforms")))
