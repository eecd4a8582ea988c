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


def unit_length(frames: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = frames / np.sqrt(np.square(frames).sum(axis=1, keepdims=True) + 1e-12)
    return scaled
