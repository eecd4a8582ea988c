"""What the recognizer made of one recording, and how that stands against its labels."""

from dataclasses import dataclass, field
from typing import NamedTuple

from recognizer.corpus import Recording, normalized_words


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


def should_reject(recording: Recording) -> bool:
    return recording.text is not None and not recording.text.strip() and not has_meaning(recording)


def has_meaning(recording: Recording) -> bool:
    return bool(recording.intent or recording.slots)


def is_labelled(recording: Recording) -> bool:
    return recording.text is not None or has_meaning(recording)


def reference_text(recording: Recording) -> str | None:
    """An empty text beside an intent or slots was left out, not meant."""
    return recording.text if (recording.text or "").strip() or not has_meaning(recording) else None


class MeaningCheck(NamedTuple):
    intent_right: bool
    wrong_slots: list[str]
    extra_slots: list[str]

    @property
    def right(self) -> bool:
        """The rule of Picovoice's benchmark: the intent and every labelled slot; extra slots are ignored."""
        return self.intent_right and not self.wrong_slots


def check_meaning(
    recording: Recording, intent: str | None, slots: dict[str, str], normalize: bool
) -> MeaningCheck:
    def same(wanted: str, given: str | None) -> bool:
        if given is None or not normalize:
            return wanted == given
        return _slot_form(wanted) == _slot_form(given)

    labelled = recording.slots or {}
    return MeaningCheck(
        recording.intent is None or same(recording.intent, intent),
        [name for name, value in labelled.items() if not same(value, slots.get(name))],
        [name for name in slots if name not in labelled] if recording.slots is not None else [],
    )


def _slot_form(value: str) -> tuple[bool, list[str] | str]:
    # Punctuation can be the whole of a value, or its sign.
    return value.startswith("-"), normalized_words(value) or value
