"""What every front end offers."""

from typing import Protocol

import numpy as np


class FrameStream(Protocol):
    """One utterance, a chunk at a time. How the samples are cut into chunks does not change the frames."""

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The frames that these samples complete, perhaps none."""

    def finish(self) -> np.ndarray:
        """The remaining frames. The stream is spent."""


class FrontEnd(Protocol):
    """Picklable, and safe to share between threads."""

    @property
    def name(self) -> str: ...

    @property
    def frame_seconds(self) -> float: ...

    @property
    def dimension(self) -> int: ...

    def frames(self, samples: np.ndarray) -> np.ndarray:
        """Float32, shape (frames, dimension). Frame t is centred near ``(t + 0.5) * frame_seconds``."""

    def stream(self) -> FrameStream: ...

    def arrays(self) -> dict[str, np.ndarray]:
        """What `front_end_from_arrays` needs to make this front end again."""


class BufferedStream:
    """For a front end that needs the whole utterance: all frames come at its end."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._chunks = [np.zeros(0, np.float32)]

    def push(self, samples: np.ndarray) -> np.ndarray:
        self._chunks.append(np.array(samples, np.float32))
        return np.zeros((0, self._front_end.dimension), np.float32)

    def finish(self) -> np.ndarray:
        return self._front_end.frames(np.concatenate(self._chunks))


def unit_length(frames: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = frames / np.sqrt(np.square(frames).sum(axis=1, keepdims=True) + 1e-12)
    return scaled
