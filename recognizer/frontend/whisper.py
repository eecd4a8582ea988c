"""The accurate front end: Whisper-tiny's encoder and a learned projection of its last two layers."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from recognizer.frontend.base import FrontEnd, unit_length
from recognizer.frontend.dense import product, standardize, unpack_dense
from recognizer.frontend.mel import HOP, SAMPLE_RATE, MelAnalyser
from recognizer.frontend.residual import Blocks
from recognizer.frontend.whisper_encoder import Padding, WhisperEncoder, log_mel
from recognizer.frontend.whisper_weights import read_weights, weights_path
from recognizer.support.archive import nest, section

FRAME = 2 * HOP
# In frames. Attention's cost grows with the square of the window.
_WINDOW = 750
_OVERLAP = 50
_SILENCE_BEFORE = 3
_SILENCE_AFTER = 8
_SILENCE_KEPT = 8
# Silence is near the quietest frames, and also far below the loudest. These are ratios of powers.
_ABOVE_FLOOR, _BELOW_PEAK = 3.0, 1e-3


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


def _sounding(frames: np.ndarray) -> tuple[int, int]:
    """The frames without the silence at both ends, which is not worth encoding. Differences leave out hum."""
    powers = np.diff(frames).var(axis=1, dtype=float)
    floor = np.partition(powers, len(powers) // 10)[len(powers) // 10]
    loud = np.flatnonzero(powers >= max(min(_ABOVE_FLOOR * floor, _BELOW_PEAK * powers.max()), 1e-300))
    first, last = (int(loud[0]), int(loud[-1])) if len(loud) else (0, 0)
    return max(first - _SILENCE_KEPT, 0), min(last + 1 + _SILENCE_KEPT, len(powers))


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


class _Network:
    """From the encoder's states to frames: residual blocks that look 120 ms each way."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._centre, self._gain, self._blocks = arrays["centre"], arrays["gain"], Blocks(arrays)
        self._embed, self._head = unpack_dense("embed", arrays), unpack_dense("head", arrays)
        self.dimension: int = self._head[1].shape[1]

    def __call__(self, states: np.ndarray) -> np.ndarray:
        standardize(rows := product((states - self._centre) * self._gain, *self._embed, -np.inf))
        return unit_length(product(self._blocks(rows, self._blocks.start(), last=True), *self._head, -np.inf))


class _Perceptron:
    """What models of format 1 have in place of `_Network`: a linear map plus one hidden layer."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._weights, self.dimension = arrays, len(arrays["bias"])

    def __call__(self, states: np.ndarray) -> np.ndarray:
        weights = self._weights
        hidden = np.maximum(states @ weights["expand"] + weights["expand_bias"], 0)
        return unit_length(states @ weights["linear"] + hidden @ weights["contract"] + weights["bias"])


class WhisperFrontEnd(FrontEnd):
    name = "whisper"
    frame_seconds = FRAME / SAMPLE_RATE

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(arrays)
        network = section(arrays, "network")
        self.project = _Network(network) if network else _Perceptron(section(arrays, "projection"))
        self.dimension = self.project.dimension

    @cached_property
    def _states(self) -> WhisperStates:
        return WhisperStates(self.arrays)

    def frames(self, samples: np.ndarray) -> np.ndarray:
        count = len(samples) // FRAME
        if not count:
            return np.zeros((0, self.dimension), np.float32)
        first, last = _sounding(samples[: count * FRAME].reshape(count, FRAME))
        windows = [self.project(states) for states in self._states(samples[first * FRAME : last * FRAME])]
        return np.concatenate(windows)[np.arange(-first, count - first).clip(0, last - first - 1)]
