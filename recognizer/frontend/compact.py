"""The compact front end: a small convolutional network that looks less than 300 ms ahead."""

from collections.abc import Mapping

import numpy as np

from recognizer.frontend import compact_kernels as kernels
from recognizer.frontend.base import unit_length
from recognizer.frontend.compact_kernels import LANES, PATCH_FRAMES, STEP_FRAMES, TAPS, Dense
from recognizer.frontend.mel import HOP, SAMPLE_RATE, MelAnalyser, MelStream

FRAMES_PER_STEP = 2
MARGIN = (PATCH_FRAMES - STEP_FRAMES) // 2  # mel frames that a patch takes from each neighbouring step
_PIECE = 240 * STEP_FRAMES * HOP  # samples at a time, so that working memory does not grow with the audio


def pack_dense(name: str, weight: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    """Round `weight` (..., outputs, inputs) to 8 bits, with one scale for each output."""
    scale = np.maximum(np.abs(weight).max(axis=-1), 1e-12) / 127
    rounded = np.round(weight / scale[..., None]).astype(np.int8)
    panels = rounded.reshape(*weight.shape[:-2], -1, LANES, weight.shape[-1]).swapaxes(-1, -2)
    affine = np.stack([scale, bias], axis=-2).astype(np.float32)
    return {f"{name}/panels": np.ascontiguousarray(panels), f"{name}/affine": affine}


def unpack_dense(name: str, arrays: Mapping[str, np.ndarray]) -> Dense:
    panels = arrays[f"{name}/panels"]
    return np.stack([panels[..., ::2, :], panels[..., 1::2, :]], axis=-1), arrays[f"{name}/affine"]


class Leveller:
    """Mel power to the network's input, freed of the recording's level by looking at the past alone."""

    def __init__(self, bands: int) -> None:
        self._means, self._tracker = np.zeros(bands), np.zeros(2)
        self._centre = np.tile(np.array([-8, -1], np.float32), bands)

    def __call__(self, power: np.ndarray) -> np.ndarray:
        ratios = kernels.relative_power(power, self._means, self._tracker)
        features: np.ndarray = (np.log(ratios.reshape(-1, len(self._centre))) - self._centre) / 3
        return features


class CompactFrontEnd:
    name = "compact"
    frame_seconds = STEP_FRAMES // FRAMES_PER_STEP * HOP / SAMPLE_RATE

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = dict(arrays)
        self.analyser = MelAnalyser(arrays["filter_bank"])
        self.taps, self.ahead = arrays["taps"], arrays["ahead"]
        self.stem = tuple(unpack_dense(name, arrays) for name in ("patch", "join", "embed"))
        self.expand, self.contract, self.head = (
            unpack_dense(name, arrays) for name in ("expand", "contract", "head")
        )
        self.dimension: int = self.head[1].shape[1] // FRAMES_PER_STEP

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "CompactFrontEnd":
        return cls(arrays)

    def __reduce__(self) -> tuple[type, tuple[dict[str, np.ndarray]]]:
        return type(self), (self._arrays,)  # not the unpacked weights as well

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(self._arrays)

    def frames(self, samples: np.ndarray) -> np.ndarray:
        return self.stream().push(samples, last=True)

    def stream(self) -> "CompactStream":
        return CompactStream(self)


class CompactStream:
    def __init__(self, network: CompactFrontEnd) -> None:
        self._network = network
        self._mel = MelStream(network.analyser)
        self._leveller = Leveller(network.analyser.bands)
        self._features = np.zeros((MARGIN, 2 * network.analyser.bands), np.float32)
        depth, _, self._width = network.taps.shape
        self._past = np.zeros((depth, TAPS - 1, self._width), np.float32)
        self._held = TAPS - 1 - network.ahead

    def push(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        starts = range(0, max(1, len(samples)), _PIECE)
        pieces = [self._advance(samples[at : at + _PIECE], last and at == starts[-1]) for at in starts]
        return np.concatenate(pieces)

    def finish(self) -> np.ndarray:
        return self.push(np.zeros(0, np.float32), last=True)

    def _advance(self, samples: np.ndarray, last: bool) -> np.ndarray:
        network = self._network
        features = np.concatenate([self._features, self._leveller(self._mel.push(samples, last))])
        surplus = 0
        if last:
            owed = (len(features) - MARGIN) * FRAMES_PER_STEP // STEP_FRAMES
            surplus = -owed % FRAMES_PER_STEP
            needed = (owed + surplus) // FRAMES_PER_STEP * STEP_FRAMES + 2 * MARGIN
            features = np.concatenate([features, np.zeros((needed - len(features), features.shape[1]), "f")])
        if len(features) >= PATCH_FRAMES:
            rows = kernels.stem(features, *network.stem)
        else:
            rows = np.zeros((0, self._width), np.float32)
        self._features = features[len(rows) * STEP_FRAMES :]
        rows = kernels.blocks(
            rows, network.taps, network.ahead, network.expand, network.contract, self._past, self._held, last
        )
        frames = kernels.product(rows, *network.head, -np.inf).reshape(-1, network.dimension)
        return unit_length(frames[: len(frames) - surplus])
