"""What a stream gives, and the settings that say when."""

from dataclasses import dataclass, replace
from typing import Any

from recognizer.decoding.result import Result, Word
from recognizer.support.errors import InputError

_SHORTEST_PAUSE, _LONGEST_TURN = 0.3, 600.0


@dataclass(frozen=True)
class Endpointing:
    """When a turn is over, in seconds."""

    pause: float = 0.65
    """The silence that ends a sentence of the grammar."""
    patience: float = 2.0
    """The silence that ends anything else, such as half a sentence. A longer `pause` overrides it."""
    longest: float = 30.0
    """A turn is cut at this length."""
    no_input: float | None = None
    """With no speech for this long since the start, the last turn or a new grammar, a turn says so."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not _SHORTEST_PAUSE <= value <= _LONGEST_TURN:
                raise InputError(f"{name} must be from {_SHORTEST_PAUSE} to {_LONGEST_TURN:g} s, not {value}")


@dataclass(frozen=True)
class Turn:
    """Times, those in `result` too, are seconds since the stream began."""

    start: float
    end: float
    result: Result
    decided: float
    """How much audio the stream had heard when it gave the result."""
    origin: float
    """The time of frame 0 of the result's lattice and alignment."""
    wake: str | None = None
    """The wake phrase that came before it."""
    ended_by: str = ""
    """The name of the rule that ended it."""

    def to_json(self) -> dict[str, Any]:
        woken = {"wake": self.wake} if self.wake else {}
        return {
            "start": round(self.start, 3),
            "end": round(self.end, 3),
            "ended_by": self.ended_by,
            **woken,
            **self.result.to_json(),
        }


def delayed(result: Result, seconds: float) -> Result:
    def moved(words: list[Word]) -> list[Word]:
        return [Word(word.word, word.start + seconds, word.end + seconds, word.confidence) for word in words]

    return replace(
        result,
        words=moved(result.words),
        best_words=moved(result.best_words),
        garbage=moved(result.garbage),
        nbest=[replace(alternative, words=moved(alternative.words)) for alternative in result.nbest],
        dropped=[(start + seconds, end + seconds) for start, end in result.dropped],
    )
