"""From samples to the encoder's states, a window at a time, and from those to frames."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from recognizer.frontend.base import FrontEnd, Transcriber, unit_length
from recognizer.frontend.dense import product, standardize, unpack_dense
from recognizer.frontend.mel import HOP, SAMPLE_RATE, MelAnalyser
from recognizer.frontend.residual import ResidualBlocks
from recognizer.frontend.whisper.decoder import Decoding, load_decoder
from recognizer.frontend.whisper.encoder import LEAD, Padding, load_encoder, log_mel
from recognizer.frontend.whisper.tokens import language_token, whisper_tokens
from recognizer.frontend.whisper.transcriber import WhisperTranscriber
from recognizer.frontend.whisper.weights import HEAD_WIDTH, Whisper, weights_path, whisper_named_in
from recognizer.support.archive import Arrays, nest, section

FRAME = 2 * HOP
# In frames. The projection learned from shorter clips, and is less exact late in a longer window.
_WINDOW = 500
_OVERLAP, _PAUSE = 50, 8
SILENCE_BEFORE, SILENCE_AFTER = 3, 8
_SILENCE_KEPT = 8
# Silence is near the quietest frames, and also far below the loudest. These are ratios of powers.
_ABOVE_FLOOR, _BELOW_PEAK = 3.0, 1e-3


def windows(frames: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Spans of frames to encode, each with the part of it to keep.

    The kept parts tile the frames, and meet in pauses where they can, so that the decoder gets whole words.
    """
    count = len(frames)
    pieces = 1 if count <= _WINDOW else -(-count // (_WINDOW - 2 * _OVERLAP))
    cuts = [0]
    for piece in range(1, pieces):
        earliest = count * piece // pieces - _OVERLAP
        powers = frames[earliest:][: 2 * _OVERLAP].var(axis=1)
        cuts.append(earliest + _PAUSE // 2 + int(np.convolve(powers, np.ones(_PAUSE), "valid").argmin()))
    for first, last in pairwise([*cuts, count]):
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
    """Samples to some of the encoder's layers side by side, a window at a time."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._analyser = MelAnalyser(arrays["filter_bank"])
        self._padding = Padding(**section(arrays, "padding"))
        self._encoder = load_encoder(whisper_named_in(arrays))
        self._layers = list(arrays.get("layers", (3, 4)))  # models before format 3 do not say

    @staticmethod
    def pack(whisper: Whisper, layers: Sequence[int], filter_bank: np.ndarray, padding: Padding) -> Arrays:
        own = {"layers": np.array(layers), "filter_bank": filter_bank}
        return own | whisper.pack() | nest("padding", padding._asdict())

    def __call__(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        for span, kept in windows(samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)):
            piece = samples[span.start * FRAME : span.stop * FRAME]
            padded = np.pad(piece, (SILENCE_BEFORE * FRAME, SILENCE_AFTER * FRAME))
            yield self.of_power(self._analyser.power(padded, LEAD))[kept]

    def of_power(self, power: np.ndarray) -> np.ndarray:
        """For mel power with the frames of silence on both sides, which are then left out."""
        states = self._encoder.states(log_mel(power), self._layers, self._padding)
        return np.hstack([state[SILENCE_BEFORE:-SILENCE_AFTER] for state in states])


class _Network:
    """From the encoder's states to frames: residual blocks that look 120 ms each way."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._centre, self._gain, self._blocks = arrays["centre"], arrays["gain"], ResidualBlocks(arrays)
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
        self.dimension, self._whisper = self.project.dimension, whisper_named_in(arrays)
        if section(arrays, "decoder_padding"):
            self.state_width = 1 + self._whisper.heads * HEAD_WIDTH

    def fetch_weights(self) -> None:
        weights_path(self._whisper)

    @cached_property
    def _states(self) -> WhisperStates:
        return WhisperStates(self.arrays)

    @cached_property
    def _silent_frame(self) -> np.ndarray:
        [states] = self._states(np.zeros(_SILENCE_KEPT * FRAME, np.float32))
        frame: np.ndarray = self.project(states)[_SILENCE_KEPT // 2]
        return frame

    def frames(self, samples: np.ndarray) -> np.ndarray:
        return self._rows(samples, self.dimension)

    def frames_and_states(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A state is the frame's place in its window, and then the encoder's last output."""
        rows = self._rows(samples, self.dimension + self.state_width)
        return rows[:, : self.dimension], rows[:, self.dimension :]

    def transcribes(self, language: str) -> bool:
        return bool(self.state_width) and language_token(language) is not None

    def transcriber(self, states: np.ndarray, language: str) -> Transcriber:
        silence = Padding(**section(self.arrays, "decoder_padding"))
        return WhisperTranscriber(
            Decoding(load_decoder(self._whisper), states, silence), whisper_tokens(), language
        )

    def _rows(self, samples: np.ndarray, width: int) -> np.ndarray:
        rows = np.zeros((len(samples) // FRAME, width), np.float32)
        if not len(rows):
            return rows
        first, last = _sounding(samples[: len(rows) * FRAME].reshape(-1, FRAME))
        at = first
        for states in self._states(samples[first * FRAME : last * FRAME]):
            window, at = rows[at:][: len(states)], at + len(states)
            window[:, : self.dimension] = self.project(states)
            if width > self.dimension:
                window[:, self.dimension] = np.arange(len(states))
                window[:, self.dimension + 1 :] = states[:, 1 - self.state_width :]
        for silence, edge in ((rows[:first], first), (rows[last:], last - 1)):
            if len(silence):  # a frame at the edge may already sound like the word beside it
                silence[:] = np.append(self._silent_frame, rows[edge, self.dimension :])
        return rows
