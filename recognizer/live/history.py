"""The recent past of a stream, from which any stretch can be searched, and searched again."""

from collections import deque

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.utterance import Utterance


class History:
    """Keeps frames, or samples for a front end that must hear a whole utterance. Times are in seconds."""

    def __init__(self, origin: float, frame_seconds: float | None = None) -> None:
        """Without `frame_seconds` it is given samples."""
        self._origin, self._keeps_frames = origin, frame_seconds is not None
        self._rate = 1 / frame_seconds if frame_seconds else SAMPLE_RATE
        self._pieces: deque[np.ndarray] = deque()
        self._first = self._end = self._searched = 0
        self._open: tuple[Recognizer, float, Utterance] | None = None

    def add(self, piece: np.ndarray) -> None:
        self._pieces.append(piece.copy())
        self._end += len(piece)

    def forget(self, before: float) -> None:
        self._open = None
        while len(self._pieces) > 1 and self._first + len(self._pieces[0]) <= self._index(before):
            self._first += len(self._pieces.popleft())

    def until_now(self, recognizer: Recognizer, start: float) -> Utterance:
        """A search of frames goes on from where it was."""
        if (
            not self._open
            or self._open[:2] != (recognizer, start)
            or (self._searched < self._end and not self._keeps_frames)
        ):
            self._open = recognizer, start, self.search(recognizer, start)
        elif self._searched < self._end:
            self._open[2].advance(self._since(self._searched))
        self._searched = self._end
        return self._open[2]

    def search(self, recognizer: Recognizer, start: float, end: float | None = None) -> Utterance:
        kept = self.between(start, end)
        utterance = recognizer.utterance()
        utterance.advance(kept if self._keeps_frames else recognizer.frames(kept))
        return utterance

    def between(self, start: float, end: float | None = None) -> np.ndarray:
        first = max(self._index(start), self._first)
        return self._since(first)[: None if end is None else max(self._index(end) - first, 0)]

    def _index(self, time: float) -> int:
        return round((time - self._origin) * self._rate)

    def _since(self, index: int) -> np.ndarray:
        pieces, at = [], self._end
        for piece in reversed(self._pieces):
            pieces.append(piece[max(index - (at := at - len(piece)), 0) :])
            if at <= index:
                break
        return np.concatenate(pieces[::-1])
