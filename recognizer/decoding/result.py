"""What decoding gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

    from recognizer.graph.lattice import Lattice
    from recognizer.support.errors import InputError

Reason = Literal["no_input", "outside_grammar", "incomplete", "unsure", "tag_failed"]


@dataclass(frozen=True)
class Word:
    """Times are in seconds. Only the best hypothesis's words have a confidence."""

    word: str
    start: float
    end: float
    confidence: float | None = None

    def to_json(self) -> dict[str, Any]:
        times = {"word": self.word, "start": round(self.start, 3), "end": round(self.end, 3)}
        return times if self.confidence is None else times | {"confidence": round(self.confidence, 4)}


@dataclass(frozen=True)
class Alternative:
    """`cost` is `acoustic_cost`, plus `graph_cost` times the language weight, plus the word penalties."""

    text: str
    cost: float
    intent: str | None = None
    slots: dict[str, str] = field(default_factory=dict)
    words: list[Word] = field(default_factory=list)
    acoustic_cost: float = 0.0
    graph_cost: float = 0.0
    tags: tuple[str, ...] = ()
    confidence: float = 0.0
    """The chance that these words are all right."""
    value: Any = None

    def to_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "confidence": round(self.confidence, 4),
            "cost": round(self.cost, 2),
            "acoustic_cost": round(self.acoustic_cost, 2),
            "graph_cost": round(self.graph_cost, 2),
            "intent": self.intent,
            "slots": self.slots,
            "value": self.value,
            "words": [word.to_json() for word in self.words],
        }


class LazyText:
    """Text that is made when it is first read, compared or pickled."""

    def __init__(self, make: Callable[[], str]) -> None:
        self._source: Callable[[], str] | str = make

    def __str__(self) -> str:
        source = self._source
        self._source = text = source if isinstance(source, str) else source()
        return text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str | LazyText) and str(self) == str(other)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


class FrameAlignment(NamedTuple):
    """The best path. ``units[i]`` covers the frames from ``ends[i - 1]`` (or 0) to ``ends[i]``."""

    units: "np.ndarray"
    ends: "np.ndarray"
    rows: "np.ndarray"
    """For each frame, the row of the model's ``templates.frames`` that it matched; -1 if it was dropped."""
    excess: "np.ndarray"
    """For each frame, its cost above the background."""


@dataclass(frozen=True)
class Result:
    """With "no_match", the text, meaning and words are empty, and `nbest` has what came closest."""

    status: Literal["match", "no_match"]
    text: str = ""
    confidence: float = 0.0
    """The chance that the best hypothesis's words are all right."""
    match_score: float = 0.0
    """The chance that the best hypothesis means what was said; `status` compares it with the threshold."""
    intent: str | None = None
    slots: dict[str, str] = field(default_factory=dict)
    words: list[Word] = field(default_factory=list)
    nbest: list[Alternative] = field(default_factory=list)
    dropped: list[tuple[float, float]] = field(default_factory=list)
    """The spans, in seconds, that the best path left out as interruptions."""
    tags: tuple[str, ...] = ()
    """The text of the SRGS tags and scripts on the way."""
    value: Any = None
    """What those tags make of the sentence, as JSON has it."""
    reason: Reason | None = None
    """Why there is no match."""
    slot_confidences: dict[str, float] = field(default_factory=dict)
    """For each slot of the best hypothesis, the chance that its value is right."""
    doubtful: list[str] = field(default_factory=list)
    """Without a match: the slots to ask for again, where the rest of the best hypothesis is sure."""
    model: str | None = field(default=None, compare=False)
    """The name or file of the model that was used."""
    language: str | None = field(default=None, compare=False)
    """The code of the language that it listened for."""
    mode: Literal["voice", "dtmf"] = "voice"
    transcript: "str | LazyText | None" = field(default=None, repr=False)
    """What `heard` gives."""
    garbage: list[Word] = field(default_factory=list)
    """The stretches that GARBAGE covered, each with its text if the model has a decoder."""
    error: "InputError | None" = field(default=None, compare=False)
    """Of a tag that failed on the sentence. `decode` raises it; a stream goes on, and gives it here."""
    lattice: "Lattice | None" = field(default=None, repr=False, compare=False)
    alignment: FrameAlignment | None = field(default=None, repr=False, compare=False)
    evidence: "np.ndarray | None" = field(default=None, repr=False, compare=False)
    """A record for each gap and word of the best hypothesis, in turn."""
    best_words: list[Word] = field(default_factory=list, repr=False, compare=False)
    """Those of the best hypothesis with their confidences, match or not."""
    explanation: list[tuple[str, float]] = field(default_factory=list, repr=False, compare=False)
    """For each of them its word, or nothing for a gap, and the chance that it is harmless."""

    @property
    def heard(self) -> str | None:
        """What was said, as free text: without a match, or with GARBAGE. None if the model has no decoder."""
        return None if self.transcript is None else str(self.transcript)

    def explain(self) -> list[dict[str, Any]]:
        """`explanation` and `evidence` as JSON has them."""
        records: Any = [] if self.evidence is None else self.evidence
        return [
            {"word": word, "harmless": round(chance, 4)}
            | {name: round(float(record[name]), 2) for name in record.dtype.names}
            for (word, chance), record in zip(self.explanation, records, strict=False)
        ]

    def to_json(self) -> dict[str, Any]:
        fields = {
            "status": self.status,
            "reason": self.reason,
            "text": self.text,
            "heard": self.heard,
            "confidence": round(self.confidence, 4),
            "match_score": round(self.match_score, 4),
            "intent": self.intent,
            "slots": self.slots,
            "slot_confidences": {name: round(chance, 4) for name, chance in self.slot_confidences.items()},
            "doubtful": self.doubtful,
            "value": self.value,
            "words": [word.to_json() for word in self.words],
            "model": self.model,
            "language": self.language,
            "mode": self.mode,
            "dropped": [{"start": round(start, 3), "end": round(end, 3)} for start, end in self.dropped],
            "nbest": [alternative.to_json() for alternative in self.nbest],
        }
        if self.garbage:
            fields["garbage"] = [
                {"text": each.word, "start": round(each.start, 3), "end": round(each.end, 3)}
                for each in self.garbage
            ]
        fields |= {"error": str(self.error)} if self.error else {}
        return fields | {"tags": list(self.tags)} if self.tags else fields
