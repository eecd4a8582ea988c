"""Frame labels: thirds of phones, the outer thirds told apart by the neighbour inside the word."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.corpora import FOREIGN, TRANSCRIBED
from recognizer.lexicon.ipa import ENGLISH_IN_IPA
from recognizer.support.files import read_text

# A word is its phones, each with the 20 ms frames at which it starts and ends.
Word = list[tuple[str, int, int]]
SILENCE, UNKNOWN = 0, -1
_MINIMUM_COUNT = 100


class Third(NamedTuple):
    is_ipa: bool
    phone: str
    part: int
    neighbour: str


@cache
def read_words(work: Path, name: str) -> dict[str, list[Word]]:
    if name not in TRANSCRIBED:
        return {}
    words: dict[str, list[Word]] = json.loads(read_text(work / f"{name}.phones.json"))
    return words


def thirds(word: Word, is_ipa: bool) -> Iterator[Third]:
    phones = [phone for phone, _, _ in word]
    for left, phone, right in zip(["#", *phones], phones, [*phones[1:], "#"], strict=False):
        yield from (Third(is_ipa, phone, part, neighbour) for part, neighbour in enumerate((left, "", right)))


def _numbered(names: Sequence[str]) -> np.ndarray:
    return np.unique(names, return_inverse=True)[1]


class Classes:
    """Silence, the English classes, and from `first_ipa` on those of other languages.

    A third with a rare neighbour shares the class that has none.
    """

    def __init__(self, work: Path) -> None:
        counts = Counter(
            third
            for name in TRANSCRIBED
            for words in read_words(work, name).values()
            for word in words
            for third in thirds(word, name == FOREIGN)
        )
        frequent = {third for third, count in counts.items() if count >= _MINIMUM_COUNT}
        plain = {third._replace(neighbour="") for third in counts}
        self.names = [Third(False, "sil", 1, ""), *sorted(frequent | plain)]
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self.first_ipa = sum(not name.is_ipa for name in self.names)
        sounds = [
            name.phone if name.is_ipa else ENGLISH_IN_IPA.get(name.phone, name.phone) for name in self.names
        ]
        self.groups = [
            _numbered(sounds),
            _numbered([f"{name[:2]}" for name in self.names]),
            _numbered([f"{name[:3]}" for name in self.names]),
            np.arange(len(self.names)),
        ]
        """From coarse to fine, a number for each class: its sound in any language, phone, third, self."""

    def __len__(self) -> int:
        return len(self.names)

    def of_frames(self, words: list[Word] | None, count: int, is_ipa: bool) -> np.ndarray:
        """One label for each 20 ms frame."""
        labels = np.full(count, UNKNOWN if words is None else SILENCE, np.int16)
        for word in words or []:
            numbers = [
                self._numbers.get(third) or self._numbers[third._replace(neighbour="")]
                for third in thirds(word, is_ipa)
            ]
            for index, (_, start, end) in enumerate(word):
                for t in range(start, min(end, count)):
                    labels[t] = numbers[3 * index + int(3 * (t + 0.5 - start) / (end - start))]
        return labels
