"""The accurate front end: Whisper-tiny's encoder and a learned projection of its last two layers."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from recognizer.archive import nest, section
from recognizer.frontend.base import BufferedStream, unit_length
from recognizer.frontend.mel import HOP, SAMPLE_RATE, MelAnalyser
from recognizer.frontend.whisper_encoder import Padding, WhisperEncoder, log_mel
from recognizer.frontend.whisper_weights import read_weights, weights_path

FRAME = 2 * HOP
# In frames. Attention's cost grows with the square of the window.
_WINDOW = 750
_OVERLAP = 50
_SILENCE_BEFORE = 3
_SILENCE_AFTER = 8


@cache
def load_encoder(path: Path) -> WhisperEncoder:
    return WhisperEncoder(read_weights(path))


def _windows(count: int) -> Iterator[tuple[slice, slice]]:
    """Spans of frames to encode, each with the part of it to keep; the kept parts tile `count` frames."""
    pieces = 1 if count <= _WINDOW else -(-count // (_WINDOW - 2 * _OVERLAP))
    for piece in range(pieces):
        first, last = count * piece // pieces, count * (piece + 1) // pieces
        start = max(0, first - _OVERLAP)
        yield slice(start, min(count, last + _OVERLAP)), slice(first - start, last - start)


class WhisperStates:
    """Samples to the encoder's last two layers side by side, a window at a time."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._analyser = MelAnalyser(arrays["filter_bank"])
        self._padding = Padding(**section(arrays, "padding"))
        self._encoder = load_encoder(weights_path())

    @staticmethod
    def pack(filter_bank: np.ndarray, padding: Padding) -> dict[str, np.ndarray]:
        return {"filter_bank": filter_bank, **nest("padding", padding._asdict())}

    def __call__(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        for span, kept in _windows(len(samples) // FRAME):
            piece = samples[span.start * FRAME : span.stop * FRAME]
            padded = np.pad(piece, (_SILENCE_BEFORE * FRAME, _SILENCE_AFTER * FRAME))
            states = self._encoder.states(log_mel(padded, self._analyser), self._padding)
            yield np.hstack([state[_SILENCE_BEFORE:][kept] for state in states[-2:]])


class WhisperFrontEnd:
    name = "whisper"
    frame_seconds = FRAME / SAMPLE_RATE

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = dict(arrays)
        self._projection = section(arrays, "projection")
        self.dimension = len(self._projection["bias"])

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "WhisperFrontEnd":
        return cls(arrays)

    def __reduce__(self) -> tuple[type, tuple[dict[str, np.ndarray]]]:
        return type(self), (self._arrays,)  # each process reads the encoder's weights for itself

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(self._arrays)

    @cached_property
    def _states(self) -> WhisperStates:
        return WhisperStates(self._arrays)

    def frames(self, samples: np.ndarray) -> np.ndarray:
        windows = [self.project(states) for states in self._states(samples)]
        return np.concatenate([np.zeros((0, self.dimension), np.float32), *windows])

    def project(self, states: np.ndarray) -> np.ndarray:
        """A linear map plus a correction by one hidden layer."""
        weights = self._projection
        hidden = np.maximum(states @ weights["expand"] + weights["expand_bias"], 0)
        return unit_length(states @ weights["linear"] + hidden @ weights["contract"] + weights["bias"])

    def stream(self) -> BufferedStream:
        return BufferedStream(self)
