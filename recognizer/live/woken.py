"""Turns that each follow a wake phrase."""

import dataclasses

import numpy as np

from recognizer.decoding.recognizer import Recognizer
from recognizer.live.endpointer import Endpointer
from recognizer.live.turn import Endpointing, Turn
from recognizer.live.wake import WakeListener, WakePhrases, Woke

_WAIT_FOR_COMMAND = 5.0  # seconds, unless `Endpointing.no_input` says otherwise
_BEFORE_WAKE = 0.2


class WokenEndpointer:
    """Offers what `Endpointer` does. Any turn ends the wait for a command, matched or not."""

    def __init__(self, recognizer: Recognizer, endpointing: Endpointing, phrases: WakePhrases) -> None:
        self._listener = WakeListener(phrases)
        self._awake: tuple[str, Endpointer] | None = None
        self.use(recognizer, endpointing)

    def use(self, recognizer: Recognizer, endpointing: Endpointing) -> None:
        self._recognizer = recognizer
        self._endpointing = dataclasses.replace(
            endpointing, no_input=endpointing.no_input or _WAIT_FOR_COMMAND
        )
        if self._awake:
            self._awake[1].use(recognizer, self._endpointing)

    def skip(self, samples: np.ndarray) -> None:
        self._listener.push(np.zeros_like(samples))
        self._awake = None

    @property
    def heard(self) -> float:
        return self._listener.heard

    def in_turn(self, coming: np.ndarray) -> bool:
        return self._awake is not None

    def partial(self) -> str:
        return self._awake[1].partial() if self._awake else ""

    def blocks_at_once(self) -> int:
        return self._awake[1].blocks_at_once() if self._awake else 4

    def push(self, samples: np.ndarray, last: bool = False) -> list[Turn]:
        for woke in self._listener.push(samples, last):
            samples = self._wake(woke, samples)
        if self._awake is None:
            return []
        phrase, endpointer = self._awake
        if turns := endpointer.push(samples, last):
            self._awake = None
        # Of a false start and the sentence after it, only the sentence is the command.
        return [dataclasses.replace(turn, wake=phrase) for turn in turns[-1:]]

    def _wake(self, woke: Woke, samples: np.ndarray) -> np.ndarray:
        """Start a turn after the phrase. All the audio so far has then been heard."""
        origin = round(max(woke.start - _BEFORE_WAKE, 0) * 50) / 50
        endpointer = Endpointer(self._recognizer, self._endpointing, origin)
        endpointer.after_wake(self._listener.audio.between(origin), round(woke.end * 50) / 50)
        self._awake = woke.phrase, endpointer
        return samples[:0]
