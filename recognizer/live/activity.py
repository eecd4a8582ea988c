"""Whether anyone is speaking, whatever the grammar: frames nearer to some speech sound than to silence."""

import copy
from functools import lru_cache

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.decoding.frames import HeardStream
from recognizer.live.loudness import Loudness
from recognizer.model import SILENCE, Model
from recognizer.search.scoring import BACKGROUND, Scorer

# A frame sounds like speech when it gains this share of what a typical speech frame gains over silence.
_LEAST_GAIN = 0.2
# Fewer frames in a row are a click.
_LEAST_FRAMES = 3


@lru_cache(maxsize=4)
def _speech_test(model: Model) -> tuple[Scorer, float]:
    scorer = Scorer(model.templates, np.zeros(0, np.int32))
    return scorer, _LEAST_GAIN * float(np.median(_gains(scorer, model.templates.background)))


def _gains(scorer: Scorer, frames: np.ndarray) -> np.ndarray:
    costs = scorer.costs(frames)
    gains: np.ndarray = costs[:, SILENCE] - costs[:, BACKGROUND]
    return gains


class Activity:
    """Runs a model's front end, which must give frames as it goes. Times are on the stream's clock."""

    def __init__(self, model: Model, origin: float = 0.0) -> None:
        self._front_end, self._origin = model.front_end, origin
        self._rows = HeardStream(model.front_end)
        self._scorer, self._least_gain = _speech_test(model)
        self._samples = self._frames = self._run = 0
        self.speech: list[tuple[float, float]] = []
        """The spans of speech so far. The caller removes those that it is done with."""
        self.loudness = Loudness()

    @property
    def heard(self) -> float:
        return self._origin + self._samples / SAMPLE_RATE

    @property
    def framed(self) -> float:
        """Where the frames end: before `heard`, because the front end looks ahead."""
        return self._origin + self._frames * self._front_end.frame_seconds

    def push(self, samples: np.ndarray, afresh: bool = False) -> np.ndarray:
        """The new frames, with powers. With `afresh` they reach to `heard`, and the level is forgotten."""
        rows = self._rows.push(samples, afresh)
        self._samples += len(samples)
        speech_like = (_gains(self._scorer, rows[:, :-1].copy()) > self._least_gain).tolist()
        for speaking, power in zip(speech_like, rows[:, -1].tolist(), strict=True):
            self._frames += 1
            self.loudness.add(self.framed, power * speaking)
            self._run = self._run + 1 if speaking else 0
            if self._run > _LEAST_FRAMES and self.speech:
                self.speech[-1] = self.speech[-1][0], self.framed
            elif self._run >= _LEAST_FRAMES:
                self.speech.append((self.framed - _LEAST_FRAMES * self._front_end.frame_seconds, self.framed))
        return rows

    def speech_between(self, start: float, end: float = np.inf) -> list[tuple[float, float]]:
        return [
            (max(first, start), min(last, end)) for first, last in self.speech if start < last and first < end
        ]

    def speech_ahead(self) -> bool:
        """Whether speech begins between `framed` and `heard`, judged as if the audio ended here."""
        shared = {id(part): part for part in (self._front_end, *vars(self._front_end).values())}
        frames = copy.deepcopy(self._rows.stream, shared).finish()
        return (
            self._run + int(np.count_nonzero(_gains(self._scorer, frames) > self._least_gain))
            >= _LEAST_FRAMES
        )
