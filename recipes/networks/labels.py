"""Frame labels: thirds of phones, the outer thirds told apart by the neighbour inside the word."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from recipes.corpora import TRANSCRIBED, UNLABELLED
from recognizer.support.files import read_text

# A word is its phones, each with the 20 ms frames at which it starts and ends.
Word = list[tuple[str, int, int]]
Third = tuple[str, int, str]  # phone, third, neighbour
TRAINING = (*TRANSCRIBED, *UNLABELLED)
SILENCE, UNKNOWN = 0, -1
_MINIMUM_COUNT = 100


@cache
def read_words(work: Path, name: str) -> dict[str, list[Word]]:
    if name not in TRANSCRIBED:
        return {}
    words: dict[str, list[Word]] = json.loads(read_text(work / f"{name}.phones.json"))
    return words


def thirds(phones: Sequence[str]) -> Iterator[Third]:
    for left, phone, right in zip(["#", *phones], phones, [*phones[1:], "#"], strict=False):
        yield from ((phone, 0, left), (phone, 1, ""), (phone, 2, right))


class Classes:
    """Class 0 is silence. A third with a rare neighbour shares the class that has none."""

    def __init__(self, work: Path) -> None:
        words = (word for name in TRAINING for words in read_words(work, name).values() for word in words)
        counts = Counter(third for word in words for third in thirds([phone for phone, _, _ in word]))
        frequent = {third for third, count in counts.items() if count >= _MINIMUM_COUNT}
        self.names = [("sil", 1, ""), *sorted(frequent | {(phone, third, "") for phone, third, _ in counts})]
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self.phones = np.unique([name[0] for name in self.names], return_inverse=True)[1]
        self.phone_thirds = np.unique([f"{name[:2]}" for name in self.names], return_inverse=True)[1]

    def __len__(self) -> int:
        return len(self.names)

    def of_phones(self, phones: Sequence[str]) -> list[int]:
        return [self._numbers.get(third, self._numbers[(*third[:2], "")]) for third in thirds(phones)]

    def of_frames(self, words: list[Word] | None, count: int) -> np.ndarray:
        """One label for each 20 ms frame."""
        labels = np.full(count, UNKNOWN if words is None else SILENCE, np.int16)
        for word in words or []:
            numbers = self.of_phones([phone for phone, _, _ in word])
            for index, (_, start, end) in enumerate(word):
                for t in range(start, end):
                    labels[t] = numbers[3 * index + int(3 * (t + 0.5 - start) / (end - start))]
        return labels
