"""The figures of one evaluation, gathered as answers arrive."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from recognizer.corpus import Pair, Recording
from recognizer.evaluation.answer import (
    Answer,
    MeaningCheck,
    check_meaning,
    has_meaning,
    is_labelled,
    reference_text,
    should_reject,
    slot_value,
)
from recognizer.evaluation.edits import Column
from recognizer.evaluation.scoring import CONFUSIONS_LISTED, Score, Shortlist

THRESHOLDS = (0.0, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(slots=True)
class Share:
    count: int = 0
    total: int = 0

    def add(self, hit: bool) -> None:
        self.count += hit
        self.total += 1

    @property
    def rate(self) -> float | None:
        return self.count / self.total if self.total else None


class Mistake(NamedTuple):
    recording: Recording
    answer: Answer
    pair: Pair | None
    meaning: MeaningCheck | None


class OperatingPoint(NamedTuple):
    threshold: float
    false_accept_rate: float
    false_reject_rate: float


def trade_off(speech_scores: Any, other_scores: Any) -> list[OperatingPoint]:
    """Both rates at every threshold that changes one, from the match scores of the two kinds of audio."""
    speech, other = np.sort(speech_scores), np.sort(other_scores)
    if not (len(speech) and len(other)):
        return []
    scores = np.unique(np.concatenate([speech, other, [0.0, 1.0]]))
    thresholds = np.concatenate([[0.0], (scores[:-1] + scores[1:]) / 2, [1.0]])
    accepts = (len(other) - np.searchsorted(other, thresholds)) / len(other)
    rejects = np.searchsorted(speech, thresholds) / len(speech)
    return [OperatingPoint(*point) for point in np.column_stack([thresholds, accepts, rejects]).tolist()]


def best_point(points: list[OperatingPoint], false_accepts: float) -> OperatingPoint:
    """The fewest false rejects within a limit on false accepts, and for those the fewest false accepts."""
    allowed = [point for point in points if point.false_accept_rate <= false_accepts] or points[-1:]
    return min(allowed, key=lambda point: (point.false_reject_rate, point.false_accept_rate))


class Report:
    """A rate is None where no recording has the label that it needs."""

    def __init__(self, *, normalize: bool = True, snr_db: float | None = None) -> None:
        self.snr_db = snr_db
        self.score = Score(normalize=normalize)
        self.recordings = self.unlabelled = 0
        self.failed: list[tuple[str, str]] = []
        self.worst: Shortlist[Mistake] = Shortlist()
        self.nbest_errors = self.lattice_errors = self.longest_nbest = 0
        self.intents, self.slots = Share(), Share()
        self.right, self.exact = Share(), Share()
        self.slot_confusions: Counter[tuple[str, str | None, str | None]] = Counter()
        self.false_accepts, self.false_rejects = Share(), Share()
        self.speech_scores, self.other_scores = array("d"), array("d")
        self.right_matches, self.wrong_matches, self.refusals = Share(), Share(), Share()
        self.right_scores, self.wrong_scores = array("d"), array("d")
        self.said_outside: Counter[str] = Counter()
        self.unknown_words: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.doubtful: Counter[str] = Counter()
        self.unsayable: list[tuple[str, str, str]] = []
        """The references that the grammar cannot say: id, text, and where it leaves the grammar."""
        self.near_misses: dict[str, Share] = {}
        self.audio_seconds = self.cpu_seconds = 0.0
        self.resumed = 0

    def add(self, recording: Recording, answer: Answer) -> None:
        self.recordings += 1
        self.audio_seconds += answer.audio_seconds
        self.cpu_seconds += answer.cpu_seconds
        if answer.error is not None:
            self.failed.append((recording.id, answer.error))
        self.said_outside.update([answer.outside] * bool(answer.outside))
        self.unknown_words.update(answer.unknown_words)
        self.reasons.update([answer.reason] if answer.reason else [])
        self.doubtful.update(answer.doubtful)
        if answer.unsayable:
            self.unsayable.append((recording.id, recording.text or "", answer.unsayable))
        if not is_labelled(recording):
            self.unlabelled += 1
            return
        badness = int(self._add_rejection(recording, answer))
        pair = meaning = None
        if (text := reference_text(recording)) is not None:
            pair = Pair(recording.id, text, answer.text, recording.speaker)
            badness += self._add_words(pair, answer)
        if has_meaning(recording):
            meaning = self._add_meaning(recording, answer)
            badness += (not meaning.intent_right) + len(meaning.wrong_slots)
        if badness and answer.error is None:
            self.worst.offer(badness, Mistake(recording, answer, pair, meaning))

    def _add_rejection(self, recording: Recording, answer: Answer) -> bool:
        """Whether the status was wrong. A failure is never a right rejection."""
        reject = should_reject(recording)
        wrong = answer.status != ("no_match" if reject else "match")
        (self.false_accepts if reject else self.false_rejects).add(wrong)
        if answer.error is None:
            (self.other_scores if reject else self.speech_scores).append(answer.match_score)
            (self.right_scores if answer.best_is_right else self.wrong_scores).append(answer.match_score)
        self.right_matches.add(answer.status == "match" and answer.best_is_right)
        self.wrong_matches.add(answer.status == "match" and not answer.best_is_right)
        self.refusals.add(answer.status != "match")
        return wrong

    def _add_words(self, pair: Pair, answer: Answer) -> int:
        errors = fewest = self.score.add(pair)
        if errors:
            wanted = self.score.split(pair.reference)
            others = (Levenshtein.distance(wanted, self.score.split(text)) for text, _ in answer.nbest)
            fewest = min([errors, *others])
        self.nbest_errors += fewest
        self.lattice_errors += fewest if answer.lattice_errors is None else min(fewest, answer.lattice_errors)
        self.longest_nbest = max(self.longest_nbest, len(answer.nbest))
        return errors

    def _add_meaning(self, recording: Recording, answer: Answer) -> MeaningCheck:
        meaning = check_meaning(recording, answer.intent, answer.slots, self.score.normalize)
        matched = answer.status == "match"
        if recording.intent is not None:
            meaning = meaning._replace(intent_right=matched and meaning.intent_right)
            self.intents.add(meaning.intent_right)
        labelled = recording.slots or {}
        for name in labelled:
            self.slots.add(name not in meaning.wrong_slots)
        if matched:
            for name in meaning.wrong_slots + meaning.extra_slots:
                self.slot_confusions[name, labelled.get(name), slot_value(answer.slots, name)] += 1
        self.right.add(meaning.right)
        self.exact.add(meaning.right and not meaning.extra_slots)
        return meaning

    def alignment(self, mistake: Mistake) -> list[Column]:
        return self.score.alignment(mistake.pair) if mistake.pair else []

    def _per_word(self, errors: int) -> float | None:
        return errors / max(1, self.score.words.length) if self.score.utterances else None

    @property
    def wer(self) -> float | None:
        return self._per_word(self.score.words.errors)

    @property
    def orders_right(self) -> float | None:
        """The share of recordings with the intent and every labelled slot right."""
        return self.right.rate

    @property
    def orders_exact(self) -> float | None:
        """The same, with no extra slot either."""
        return self.exact.rate

    @property
    def false_accept_rate(self) -> float | None:
        return self.false_accepts.rate

    @property
    def false_reject_rate(self) -> float | None:
        return self.false_rejects.rate

    @property
    def real_time_factor(self) -> float | None:
        """CPU seconds, from file to result, for each second of audio."""
        return self.cpu_seconds / self.audio_seconds if self.audio_seconds else None

    def trade_off(self) -> list[OperatingPoint]:
        return trade_off(self.speech_scores, self.other_scores)

    def match_curve(self, at: Sequence[float] = ()) -> list[tuple[float, float, float]]:
        """(threshold, wrong matches, right matches), as shares of all labelled recordings.

        By default there is a point for each score.
        """
        right, wrong = np.sort(self.right_scores), np.sort(self.wrong_scores)
        thresholds = np.array(at) if at else np.unique(np.concatenate([right, wrong, [0.0, 1.0]]))
        shares = [
            (len(scores) - np.searchsorted(scores, thresholds)) / max(self.refusals.total, 1)
            for scores in (wrong, right)
        ]
        return list(zip(thresholds.tolist(), *(share.tolist() for share in shares), strict=True))

    def to_json(self) -> dict[str, Any]:
        figures = self.score.to_json()
        del figures["missing"]
        if not self.score.utterances:
            figures |= {"wer": None, "ser": None, "cer": None, "character_errors": None}
        return figures | {
            "recordings": self.recordings,
            "unlabelled": self.unlabelled,
            "snr_db": self.snr_db,
            "nbest_oracle_wer": self._per_word(self.nbest_errors),
            "lattice_oracle_wer": self._per_word(self.lattice_errors),
            "intent_accuracy": self.intents.rate,
            "slot_accuracy": self.slots.rate,
            "orders": self.right.total,
            "orders_right": self.orders_right,
            "orders_exact": self.orders_exact,
            "slot_confusions": [
                {"slot": slot, "reference": wanted, "hypothesis": given, "count": count}
                for (slot, wanted, given), count in self.slot_confusions.most_common(CONFUSIONS_LISTED)
            ],
            "said_outside": [
                {"heard": text, "count": count}
                for text, count in self.said_outside.most_common(CONFUSIONS_LISTED)
            ],
            "unknown_words": [
                {"word": word, "count": count}
                for word, count in self.unknown_words.most_common(CONFUSIONS_LISTED)
            ],
            "right_matches": self.right_matches.count,
            "wrong_matches": self.wrong_matches.count,
            "refusals": self.refusals.count,
            "reasons": dict(self.reasons.most_common()),
            "doubtful": dict(self.doubtful.most_common()),
            "unsayable": [{"id": name, "text": text, "why": why} for name, text, why in self.unsayable],
            "thresholds": [
                {"threshold": threshold, "right_matches": right, "wrong_matches": wrong}
                for threshold, wrong, right in self.match_curve(THRESHOLDS)
            ],
            "near_misses": {
                kind: {"trials": s.total, "accepted": s.count} for kind, s in self.near_misses.items()
            },
            "should_reject": self.false_accepts.total,
            "false_accepts": self.false_accepts.count,
            "false_accept_rate": self.false_accept_rate,
            "should_accept": self.false_rejects.total,
            "false_rejects": self.false_rejects.count,
            "false_reject_rate": self.false_reject_rate,
            "audio_seconds": self.audio_seconds,
            "cpu_seconds": self.cpu_seconds,
            "real_time_factor": self.real_time_factor,
            "resumed": self.resumed,
            "failed": [{"id": name, "error": error} for name, error in self.failed],
        }
