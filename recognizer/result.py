"""What decoding gives."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

    from recognizer.lattice import Lattice
    from recognizer.search.evidence import Evidence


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

    def to_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "cost": round(self.cost, 2),
            "acoustic_cost": round(self.acoustic_cost, 2),
            "graph_cost": round(self.graph_cost, 2),
            "intent": self.intent,
            "slots": self.slots,
            "words": [word.to_json() for word in self.words],
        }


class Alignment(NamedTuple):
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
    """The chance that the speech is in the grammar; `status` compares it with the threshold."""
    intent: str | None = None
    slots: dict[str, str] = field(default_factory=dict)
    words: list[Word] = field(default_factory=list)
    nbest: list[Alternative] = field(default_factory=list)
    dropped: list[tuple[float, float]] = field(default_factory=list)
    """The spans, in seconds, that the best path left out as interruptions."""
    tags: tuple[str, ...] = ()
    """The text of tags that hold script, which is never run."""
    lattice: "Lattice | None" = field(default=None, repr=False, compare=False)
    alignment: Alignment | None = field(default=None, repr=False, compare=False)
    evidence: "Evidence | None" = field(default=None, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        fields = {
            "status": self.status,
            "text": self.text,
            "confidence": round(self.confidence, 4),
            "match_score": round(self.match_score, 4),
            "intent": self.intent,
            "slots": self.slots,
            "words": [word.to_json() for word in self.words],
            "dropped": [{"start": round(start, 3), "end": round(end, 3)} for start, end in self.dropped],
            "nbest": [alternative.to_json() for alternative in self.nbest],
        }
        return fields | {"tags": list(self.tags)} if self.tags else fields
