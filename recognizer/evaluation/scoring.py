"""Word, sentence and character error rates, pooled over utterances."""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from recognizer.corpus import Pair, normalized_words
from recognizer.corpus.text import normalized_form, without_noise_marks
from recognizer.evaluation import edits
from recognizer.evaluation.edits import Column, Counts
from recognizer.evaluation.statistics import bootstrap_interval, permutation_p_value
from recognizer.support.errors import InputError

Item = TypeVar("Item")
WORST_KEPT = 20
CONFUSIONS_LISTED = 20


def scored_words(text: str, normalize: bool) -> list[str]:
    text = without_noise_marks(text)
    return normalized_words(text) if normalize else text.split()


class Shortlist(Generic[Item]):
    """The few items with the highest badness; among equals, the earliest."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int, Item]] = []
        self.offered = 0

    def offer(self, badness: int, item: Item) -> None:
        self.offered += 1
        if len(self._heap) < WORST_KEPT:
            heapq.heappush(self._heap, (badness, -self.offered, item))
        elif badness > self._heap[0][0]:
            heapq.heapreplace(self._heap, (badness, -self.offered, item))

    def items(self) -> list[Item]:
        return [item for _, _, item in sorted(self._heap, reverse=True)]


class Score:
    """Running totals. Beyond the vocabulary, memory grows by eight bytes an utterance."""

    def __init__(self, *, normalize: bool = True, sclite: bool = False) -> None:
        self.normalize, self.sclite = normalize, sclite
        self.words, self.characters = Counts(), Counts()
        self.speakers: defaultdict[str, Counts] = defaultdict(Counts)
        self.confusions: Counter[Column] = Counter()
        self.missing: list[str] = []
        self.worst: Shortlist[Pair] = Shortlist()
        self.errors, self.lengths = array("i"), array("i")

    def split(self, text: str) -> list[str]:
        return scored_words(text, self.normalize)

    def add(self, pair: Pair) -> int:
        """Count one utterance, and return its word errors."""
        name, reference, hypothesis, speaker = pair
        if hypothesis is None:
            self.missing.append(name)
        if self.sclite:
            columns = self.alignment(pair)
            wanted, given = (
                [word for word in side if word] for side in zip((None, None), *columns, strict=True)
            )
            wrong = [column for column in columns if column[0] != column[1]]
        else:
            wanted = self.split(reference)
            given = wanted if hypothesis == reference else self.split(hypothesis or "")
            wrong = [] if wanted == given else edits.wrong_columns(wanted, given)
        letters, deletions, insertions = " ".join(wanted), 0, 0
        if wrong:
            for column in wrong:
                self.confusions[column] += 1
                deletions += column[1] is None
            insertions = deletions + len(given) - len(wanted)
            self.characters.add(0, *edits.character_edits(letters, " ".join(given)))
            self.worst.offer(len(wrong), pair)
        self.characters.length += len(letters)
        counts = (len(wanted), len(wrong) - deletions - insertions, deletions, insertions)
        self.words.add(*counts)
        if speaker is not None:
            self.speakers[speaker].add(*counts)
        self.errors.append(len(wrong))
        self.lengths.append(len(wanted))
        return len(wrong)

    def alignment(self, pair: Pair) -> list[Column]:
        texts = (pair.reference, pair.hypothesis or "")
        if not self.sclite:
            return edits.align(*map(self.split, texts))
        from recognizer.evaluation import sclite  # numba takes longer to load than most files to score

        try:
            return sclite.align(*(map(normalized_form, texts) if self.normalize else texts))
        except InputError as error:
            raise InputError(f"utterance {pair.id!r}: {error.cause}") from error

    @property
    def utterances(self) -> int:
        return len(self.errors)

    @property
    def wrong_utterances(self) -> int:
        return self.worst.offered

    @property
    def wer(self) -> float:
        return self.words.rate

    @property
    def ser(self) -> float:
        return self.wrong_utterances / max(1, self.utterances)

    @property
    def cer(self) -> float:
        return self.characters.rate

    def interval(self) -> tuple[float, float] | None:
        """The word error rate's 95% interval; one utterance gives none."""
        if self.utterances < 2:
            return None
        return bootstrap_interval(Counter(zip(self.errors, self.lengths, strict=True)))

    def to_json(self) -> dict[str, Any]:
        return {
            **_counts_json(self.words, "words", "wer"),
            "wer_interval": self.interval(),
            "utterances": self.utterances,
            "wrong_utterances": self.wrong_utterances,
            "ser": self.ser,
            "cer": self.cer,
            "character_errors": _counts_json(self.characters, "characters", "cer"),
            "speakers": {name: _counts_json(c, "words", "wer") for name, c in sorted(self.speakers.items())},
            "confusions": [
                {"reference": above, "hypothesis": below, "count": count}
                for (above, below), count in self.confusions.most_common(CONFUSIONS_LISTED)
            ],
            "missing": self.missing,
        }


def _counts_json(counts: Counts, length: str, rate: str) -> dict[str, Any]:
    return {
        length: counts.length,
        "substitutions": counts.substitutions,
        "deletions": counts.deletions,
        "insertions": counts.insertions,
        rate: counts.rate,
    }


def score(pairs: Iterable[Pair | tuple[str, str]], *, normalize: bool = True, sclite: bool = False) -> Score:
    """Score `Pair`s, or plain (reference, hypothesis) texts."""
    totals = Score(normalize=normalize, sclite=sclite)
    for number, pair in enumerate(pairs, 1):
        totals.add(pair if isinstance(pair, Pair) else Pair(str(number), *pair))
    return totals


@dataclass(frozen=True)
class Comparison:
    """A second system against a first. A negative difference means that the second makes fewer errors."""

    wer_difference: float
    interval: tuple[float, float]
    p_value: float
    significant: bool
    better_utterances: int
    worse_utterances: int


def compare(first: Score, second: Score) -> Comparison:
    """A paired test. Both scores must hold the same references in the same order."""
    if first.utterances != second.utterances or not first.utterances:
        raise InputError("two systems can be compared only on the same utterances")
    differences = [theirs - ours for ours, theirs in zip(first.errors, second.errors, strict=True)]
    p_value = permutation_p_value(Counter(differences))
    return Comparison(
        wer_difference=sum(differences) / max(1, first.words.length),
        interval=bootstrap_interval(Counter(zip(differences, first.lengths, strict=True))),
        p_value=p_value,
        significant=p_value < 0.05,
        better_utterances=sum(difference < 0 for difference in differences),
        worse_utterances=sum(difference > 0 for difference in differences),
    )
