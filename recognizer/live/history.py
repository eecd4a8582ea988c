"""The recent past of a stream, from which any stretch can be searched, and searched again."""

from collections import deque

import numpy as np

from recognizer.api.recognizer import Recognizer
from recognizer.api.utterance import Utterance
from recognizer.audio import SAMPLE_RATE
from recognizer.frontend.base import BufferedStream
from recognizer.model import Model


def gives_frames_at_once(model: Model) -> bool:
    return not isinstance(model.front_end.stream(), BufferedStream)


class History:
    """Keeps frames, or samples for a front end that must hear a whole utterance. Times are in seconds."""

    def __init__(self, model: Model) -> None:
        self._keeps_frames = gives_frames_at_once(model)
        self._rate = 1 / model.front_end.frame_seconds if self._keeps_frames else SAMPLE_RATE
        self._pieces: deque[np.ndarray] = deque()
        self._first = 0
        self._open: tuple[Recognizer, float, Utterance] | None = None

    def add(self, samples: np.ndarray, frames: np.ndarray) -> None:
        self._pieces.append(frames if self._keeps_frames else samples.copy())
        if self._open and self._keeps_frames:
            self._open[2].advance(frames)
        else:
            self._open = None

    def forget(self, before: float) -> None:
        self._open = None
        while len(self._pieces) > 1 and self._first + len(self._pieces[0]) <= round(before * self._rate):
            self._first += len(self._pieces.popleft())

    def follow(self, recognizer: Recognizer, start: float) -> None:
        """Search from `start` on as the audio comes, if the front end allows it."""
        if self._keeps_frames:
            self.until_now(recognizer, start)

    def until_now(self, recognizer: Recognizer, start: float) -> Utterance:
        if not self._open or self._open[:2] != (recognizer, start):
            self._open = recognizer, start, self.search(recognizer, start)
        return self._open[2]

    def search(self, recognizer: Recognizer, start: float, end: float | None = None) -> Utterance:
        first, last = (None if at is None else round(at * self._rate) - self._first for at in (start, end))
        kept = np.concatenate(self._pieces)[first:last]
        utterance = recognizer.utterance()
        utterance.advance(kept if self._keeps_frames else recognizer.model.front_end.frames(kept))
        return utterance
