"""The rows that are decoded: a front end's frame, the power of its samples, and its decoder's states."""

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.frontend.base import FrontEnd
from recognizer.model import Model


def heard_frames(model: Model, samples: np.ndarray) -> np.ndarray:
    frames, states = model.front_end.frames_and_states(samples)
    return np.hstack([_with_powers(frames, samples, model.front_end), states])


class HeardStream:
    """The rows of `heard_frames` as the samples come, for a front end that streams."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end, self.stream = front_end, front_end.stream()
        self._unframed = np.zeros(0, np.float32)

    def push(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        """With `last` the rows reach to the end of the samples, and the front end starts afresh."""
        frames = self.stream.push(samples)
        if last:
            frames, self.stream = np.concatenate([frames, self.stream.finish()]), self._front_end.stream()
        waiting, length = np.concatenate([self._unframed, samples]), len(frames) * _hop(self._front_end)
        self._unframed = waiting[length:].copy()
        return _with_powers(frames, waiting[:length], self._front_end)

    def peak_ahead(self, coming: np.ndarray) -> float:
        """The power of the loudest frame among the samples that have no row yet, and these."""
        samples, hop = np.concatenate([self._unframed, coming]), _hop(self._front_end)
        return float(samples[: len(samples) // hop * hop].reshape(-1, hop).var(axis=1).max(initial=0))


def _hop(front_end: FrontEnd) -> int:
    return round(front_end.frame_seconds * SAMPLE_RATE)


def _with_powers(frames: np.ndarray, samples: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    hop = _hop(front_end)
    count = min(len(frames), len(samples) // hop)
    rows = np.zeros((len(frames), frames.shape[1] + 1), np.float32)
    rows[:, :-1], rows[:count, -1] = frames, samples[: count * hop].reshape(count, hop).var(axis=1)
    return rows
