"""What the recognizer made of one recording, and how that stands against its labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from recognizer.corpus import Recording, normalized_words
from recognizer.corpus.sentences import Sentence
from recognizer.corpus.text import normalized_form, without_noise_marks
from recognizer.decoding.decoder import Decoder
from recognizer.decoding.result import Alternative
from recognizer.evaluation.scoring import scored_words
from recognizer.support.text import fold


@dataclass(frozen=True, slots=True)
class Answer:
    """Plain data, so that it can cross processes and be stored as JSON."""

    status: str
    text: str = ""
    intent: str | None = None
    slots: dict[str, str] = field(default_factory=dict)
    match_score: float = 0.0
    nbest: list[tuple[str, float]] = field(default_factory=list)
    lattice_errors: int | None = None
    audio_seconds: float = 0.0
    cpu_seconds: float = 0.0
    error: str | None = None
    best_is_right: bool = False
    """Whether the best hypothesis means what was said, accepted or not."""
    heard: str | None = None
    outside: str = ""
    """`heard`, if it was refused and is no sentence of the grammar."""
    unknown_words: list[str] = field(default_factory=list)
    """Those of `outside` that the grammar or n-gram lacks."""
    reason: str | None = None
    doubtful: list[str] = field(default_factory=list)
    words: list[tuple[str, float]] = field(default_factory=list)
    """The best hypothesis's, with their confidences."""
    unsayable: str | None = None
    """Where the reference leaves the grammar, if it does."""


def should_reject(recording: Recording) -> bool:
    return (
        recording.text is not None
        and not without_noise_marks(recording.text).strip()
        and not has_meaning(recording)
    )


def has_meaning(recording: Recording) -> bool:
    return bool(recording.intent or recording.slots)


def is_labelled(recording: Recording) -> bool:
    return recording.text is not None or has_meaning(recording)


def reference_text(recording: Recording) -> str | None:
    """An empty text beside an intent or slots was left out, not meant."""
    return recording.text if (recording.text or "").strip() or not has_meaning(recording) else None


def nearest_reference(recording: Recording, heard: str) -> Recording:
    """With the text, among its alternatives, that sclite would align `heard` with."""
    if recording.alternatives is None:
        return recording
    from recognizer.evaluation import sclite

    columns = sclite.align(normalized_form(recording.alternatives), " ".join(normalized_words(heard)))
    return replace(recording, text=" ".join(word for word, _ in columns if word), alternatives=None)


class MeaningCheck(NamedTuple):
    intent_right: bool
    wrong_slots: list[str]
    extra_slots: list[str]

    @property
    def right(self) -> bool:
        """The rule of Picovoice's benchmark: the intent and every labelled slot; extra slots are ignored."""
        return self.intent_right and not self.wrong_slots


def check_meaning(
    recording: Recording | Sentence, intent: str | None, slots: Mapping[str, str], normalize: bool
) -> MeaningCheck:
    def same(wanted: str, given: str | None) -> bool:
        if given is None or not normalize:
            return wanted == given
        return _slot_form(wanted) == _slot_form(given)

    labelled = recording.slots or {}
    known = {fold(name) for name in labelled}
    return MeaningCheck(
        recording.intent is None or same(recording.intent, intent),
        [name for name, value in labelled.items() if not same(value, slot_value(slots, name))],
        [name for name in slots if fold(name) not in known] if recording.slots is not None else [],
    )


def slot_value(slots: Mapping[str, str], name: str) -> str | None:
    """A column's heading may have another letter case than the grammar's slot."""
    return slots.get(name, next((value for other, value in slots.items() if fold(other) == fold(name)), None))


def is_right(decoder: Decoder, recording: Recording, found: Alternative, normalize: bool = True) -> bool:
    """By the labelled meaning, with no extra slot; or else by what the grammar makes of the transcript."""
    if has_meaning(recording):
        check = check_meaning(recording, found.intent, found.slots, normalize)
        return check.right and not check.extra_slots
    said = scored_words(nearest_reference(recording, found.text).text or "", normalize)
    if said == scored_words(found.text, normalize) or not said:
        return bool(said)
    meant, heard = decoder.interpret(said), decoder.interpret([word.word for word in found.words])
    return meant.intent is not None and decoder.gist(meant) == decoder.gist(heard)


def _slot_form(value: str) -> tuple[bool, list[str] | str]:
    # Punctuation can be the whole of a value, or its sign.
    return value.startswith("-"), normalized_words(value) or value
