"""The compact front end: a small convolutional network that looks less than 300 ms ahead."""

from collections.abc import Mapping

import numpy as np

from recognizer.frontend.base import FrontEnd, unit_length
from recognizer.frontend.dense import Dense, product, standardize, unpack_dense
from recognizer.frontend.level import Leveller
from recognizer.frontend.mel import HOP, SAMPLE_RATE, MelAnalyser, MelStream
from recognizer.frontend.residual import ResidualBlocks
from recognizer.support.jit import inner, kernel

# The first layer sees patches of 8 mel frames by 6 bands, 4 frames and 2 bands apart.
PATCH_FRAMES, PATCH_BANDS, STEP_FRAMES, BAND_STRIDE = 8, 6, 4, 2
# The second joins 4 neighbouring patches, also 2 apart.
JOINED_PATCHES = 4
FRAMES_PER_STEP = 2
MARGIN = (PATCH_FRAMES - STEP_FRAMES) // 2  # mel frames that a patch takes from each neighbouring step
_PIECE = 240 * STEP_FRAMES * HOP  # samples at a time, so that working memory does not grow with the audio


class CompactFrontEnd(FrontEnd):
    name = "compact"
    frame_seconds = STEP_FRAMES // FRAMES_PER_STEP * HOP / SAMPLE_RATE
    streams = True

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(arrays)
        self.analyser = MelAnalyser(arrays["filter_bank"])
        self.stem = tuple(unpack_dense(name, arrays) for name in ("patch", "join", "embed"))
        self.blocks, self.head = ResidualBlocks(arrays), unpack_dense("head", arrays)
        self.dimension = self.head[1].shape[1] // FRAMES_PER_STEP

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
        self._state = network.blocks.start()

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
            rows = _stem(features, *network.stem)
        else:
            rows = np.zeros((0, network.blocks.width), np.float32)
        self._features = features[len(rows) * STEP_FRAMES :].copy()
        rows = network.blocks(rows, self._state, last)
        frames = product(rows, *network.head, -np.inf).reshape(-1, network.dimension)
        return unit_length(frames[: len(frames) - surplus])


@inner
def _windows(groups: np.ndarray, width: int, stride: int) -> np.ndarray:
    """The overlapping stretches of each row, one below the other."""
    places = (groups.shape[1] - width) // stride + 1
    windows = np.empty((len(groups) * places, width), np.float32)
    for row in range(len(windows)):
        source = groups[row // places, row % places * stride :]
        for i in range(width):
            windows[row, i] = source[i]
    return windows


@kernel
def _stem(features: np.ndarray, first: Dense, second: Dense, third: Dense) -> np.ndarray:
    """Features (mel frames, bands * 2) to one row for each 40 ms step whose patch is complete."""
    steps = (len(features) - PATCH_FRAMES) // STEP_FRAMES + 1
    by_band = np.empty((steps, features.shape[1] * PATCH_FRAMES), np.float32)
    for step in range(steps):
        for frame in range(PATCH_FRAMES):
            for i in range(features.shape[1]):
                by_band[step, i * PATCH_FRAMES + frame] = features[step * STEP_FRAMES + frame, i]
    band = 2 * PATCH_FRAMES
    rows = product(_windows(by_band, PATCH_BANDS * band, BAND_STRIDE * band), first[0], first[1], 0.0)
    patch = rows.shape[1]
    joined = _windows(rows.reshape(steps, -1), JOINED_PATCHES * patch, BAND_STRIDE * patch)
    rows = product(joined, second[0], second[1], 0.0)
    rows = product(rows.reshape(steps, -1), third[0], third[1], -np.inf)
    standardize(rows)
    return rows
