"""Whether anyone is speaking, whatever the grammar: frames nearer to some speech sound than to silence."""

import copy
from functools import lru_cache

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.confidence.heard import is_speech
from recognizer.decoding.frames import HeardStream
from recognizer.live.loudness import Loudness
from recognizer.model import Model
from recognizer.search.scoring import Scorer

_LEAST_FRAMES = 3  # in a row; fewer are a click
_BEGUN = 0.14  # seconds of speech, more than a cough or a door sounds like
_ABOVE_FLOOR = 2.0  # the power, over that of the quietest frame of late, at which speech may be on its way


@lru_cache(maxsize=16)
def _scorer(model: Model) -> Scorer:
    return Scorer(model.templates, np.zeros(0, np.int32))


class Activity:
    """Runs a model's front end, which must give frames as it goes. Times are on the stream's clock."""

    def __init__(self, model: Model, origin: float = 0.0) -> None:
        self._model, self._origin, self.frame_seconds = model, origin, model.front_end.frame_seconds
        self._rows = HeardStream(model.front_end)
        self._samples = self._frames = self._run = 0
        self._floor = 0.0
        self.speech: list[tuple[float, float]] = []
        """The spans of speech so far. The caller removes those that it is done with."""
        self.loudness = Loudness()

    @property
    def heard(self) -> float:
        return self._origin + self._samples / SAMPLE_RATE

    @property
    def framed(self) -> float:
        """Where the frames end: before `heard`, because the front end looks ahead."""
        return self._origin + self._frames * self.frame_seconds

    def push(self, samples: np.ndarray, afresh: bool = False) -> np.ndarray:
        """The new frames, with powers. With `afresh` they reach to `heard`, and the level is forgotten."""
        rows = self._rows.push(samples, afresh)
        self._samples += len(samples)
        self._floor = float(rows[:, -1].mean()) if len(rows) else self._floor
        for speaking, power in zip(self._is_speech(rows[:, :-1]).tolist(), rows[:, -1].tolist(), strict=True):
            self._frames += 1
            self.loudness.add(self.framed, power * speaking)
            self._run = self._run + 1 if speaking else 0
            if self._run > _LEAST_FRAMES and self.speech:
                self.speech[-1] = self.speech[-1][0], self.framed
            elif self._run >= _LEAST_FRAMES:
                self.speech.append((self.framed - _LEAST_FRAMES * self.frame_seconds, self.framed))
        return rows

    def speech_between(self, start: float, end: float = np.inf) -> list[tuple[float, float]]:
        return [
            (max(first, start), min(last, end)) for first, last in self.speech if start < last and first < end
        ]

    def speech_ahead(self) -> bool:
        """Whether speech begins between `framed` and `heard`."""
        return self._run + self._frames_ahead(np.zeros(0, np.float32)) >= _LEAST_FRAMES

    def has_begun(self, coming: np.ndarray) -> bool:
        """Whether there is enough speech to stop a prompt for, with the samples that are `coming` next."""
        seconds = sum(last - first for first, last in self.speech)
        if seconds < _BEGUN and (
            seconds or self._run or self._rows.peak_ahead(coming) > _ABOVE_FLOOR * self._floor
        ):
            seconds += (
                self._frames_ahead(coming) + self._run * (self._run < _LEAST_FRAMES)
            ) * self.frame_seconds
        return seconds + 1e-6 >= _BEGUN

    def _frames_ahead(self, coming: np.ndarray) -> int:
        """Those of speech, judged as if the audio ended after `coming`."""
        front_end = self._model.front_end
        stream = copy.deepcopy(
            self._rows.stream, {id(part): part for part in (front_end, *vars(front_end).values())}
        )
        frames = [stream.push(coming)] if len(coming) else []
        return int(np.count_nonzero(self._is_speech(np.concatenate([*frames, stream.finish()]))))

    def _is_speech(self, frames: np.ndarray) -> np.ndarray:
        return is_speech(self._model, _scorer(self._model).costs(np.ascontiguousarray(frames)))
