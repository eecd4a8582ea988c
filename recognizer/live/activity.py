"""Whether anyone is speaking, whatever the grammar: frames nearer to some speech sound than to silence."""

import copy

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.model import SILENCE, Model
from recognizer.search.scoring import BACKGROUND, Scorer

# A frame sounds like speech when it gains this share of what a typical speech frame gains over silence.
_LEAST_GAIN = 0.2
# Fewer frames in a row are a click.
_LEAST_FRAMES = 3


class Activity:
    """Runs a model's front end, which must give frames as it goes. Times are seconds since the start."""

    def __init__(self, model: Model) -> None:
        self._front_end = model.front_end
        self._stream = model.front_end.stream()
        self._scorer = Scorer(model.templates, np.zeros(0, np.int32))
        self._least_gain = _LEAST_GAIN * float(np.median(self._gains(model.templates.background)))
        self._samples = self._frames = self._run = 0
        self.speech: list[tuple[float, float]] = []
        """The spans of speech so far. The caller removes those that it is done with."""

    @property
    def heard(self) -> float:
        return self._samples / SAMPLE_RATE

    @property
    def framed(self) -> float:
        """Where the frames end: before `heard`, because the front end looks ahead."""
        return self._frames * self._front_end.frame_seconds

    def push(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        """Returns the new frames."""
        frames = self._stream.push(samples)
        if last:
            frames = np.concatenate([frames, self._stream.finish()])
        self._samples += len(samples)
        for speaking in (self._gains(frames) > self._least_gain).tolist():
            self._frames += 1
            self._run = self._run + 1 if speaking else 0
            if self._run > _LEAST_FRAMES and self.speech:
                self.speech[-1] = self.speech[-1][0], self.framed
            elif self._run >= _LEAST_FRAMES:
                self.speech.append((self.framed - _LEAST_FRAMES * self._front_end.frame_seconds, self.framed))
        return frames

    def speech_ahead(self) -> bool:
        """Whether speech begins between `framed` and `heard`, judged as if the audio ended here."""
        shared = {id(part): part for part in (self._front_end, *vars(self._front_end).values())}
        frames = copy.deepcopy(self._stream, shared).finish()
        return self._run + int(np.count_nonzero(self._gains(frames) > self._least_gain)) >= _LEAST_FRAMES

    def _gains(self, frames: np.ndarray) -> np.ndarray:
        costs = self._scorer.costs(frames)
        gains: np.ndarray = costs[:, SILENCE] - costs[:, BACKGROUND]
        return gains
