"""What every front end offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol

import numpy as np


class FrameStream(Protocol):
    """One utterance, a chunk at a time. How the samples are cut into chunks does not change the frames."""

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The frames that these samples complete, perhaps none."""

    def finish(self) -> np.ndarray:
        """The remaining frames. The stream is spent."""


class Surprises(NamedTuple):
    """Negative natural logarithms of probabilities."""

    words: np.ndarray
    onsets: np.ndarray
    """Of each word's first token, and then of the end of the text."""
    tokens: np.ndarray
    """How many each word has."""


class Transcriber(Protocol):
    """A decoder's view of one stretch of speech."""

    def surprises(self, words: Sequence[str]) -> Surprises | None:
        """None if there are too many words."""

    def transcript(self, most_tokens: int, expected: Sequence[str] = ()) -> list[str]:
        """The words that are `expected` only save time."""


class FrontEnd(ABC):
    """Made from named arrays. It is picklable, and safe to share between threads."""

    name: ClassVar[str]
    frame_seconds: ClassVar[float]
    streams: ClassVar[bool] = False
    """Whether its stream gives frames as the audio comes, and not only at the end."""
    learns_projection: ClassVar[bool] = False
    """Whether training should learn the array "projection", which turns `projection_input` into frames."""
    dimension: int
    state_width = 0

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = dict(arrays)

    def __reduce__(self) -> tuple[type, tuple[dict[str, np.ndarray]]]:
        return type(self), (self.arrays,)  # and nothing that is derived from them

    @classmethod
    def untrained(cls) -> dict[str, np.ndarray]:
        """The arrays to start from, for a front end that has no bundled weights."""
        raise NotImplementedError

    def fetch_weights(self) -> None:  # noqa: B027 (most have all that they need)
        """Get what `arrays` leave out now, and not at the first frames."""

    @abstractmethod
    def frames(self, samples: np.ndarray) -> np.ndarray:
        """Float32, shape (frames, dimension). Frame t is centred near ``(t + 0.5) * frame_seconds``."""

    def frames_and_states(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With a row of `state_width` numbers for each frame, from which `transcriber` can work."""
        frames = self.frames(samples)
        return frames, frames[:, :0]

    def transcribes(self, language: str) -> bool:
        """Whether it has a decoder that knows the language of this code."""
        return False

    def transcriber(self, states: np.ndarray, language: str) -> Transcriber:
        raise NotImplementedError

    def stream(self) -> FrameStream:
        return BufferedStream(self)

    def features(self, samples: np.ndarray) -> np.ndarray:
        """What training keeps of a recording: a row for each frame, from before anything that it learns."""
        return self.frames(samples)

    def projection_input(self, features: np.ndarray) -> np.ndarray:
        return features

    def frames_of(self, features: np.ndarray) -> np.ndarray:
        return (
            self.projection_input(features) @ self.arrays["projection"]
            if self.learns_projection
            else features
        )

    def same_as(self, other: "FrontEnd") -> bool:
        ours, theirs = self.arrays, other.arrays
        return self is other or (
            ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)
        )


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
