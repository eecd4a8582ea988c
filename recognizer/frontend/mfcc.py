"""Spliced MFCCs with a learned projection: the front end that needs nothing but the user's own corpus."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recognizer.frontend.base import BufferedStream, FrameStream
from recognizer.frontend.mel import HOP, SAMPLE_RATE, MelAnalyser, mel_filter_bank

BANDS = 26
CEPSTRA = 13
NEIGHBOURS = 4
# Relative to the loudest band of the loudest frame, so that digital silence looks like a quiet room.
_FLOOR = 1e-8


@dataclass(frozen=True, eq=False)
class MfccFrontEnd:
    filter_bank: np.ndarray
    cosines: np.ndarray
    """(bands, cepstra)"""
    projection: np.ndarray
    """(cepstra times spliced frames, dimension)"""

    name = "mfcc"
    frame_seconds = HOP / SAMPLE_RATE

    @classmethod
    def untrained(cls) -> "MfccFrontEnd":
        """Its frames are cepstra with their first and second differences."""
        import scipy.fft

        cosines = scipy.fft.dct(np.eye(BANDS), norm="ortho")[:, :CEPSTRA]
        slope = np.array([-2, -1, 0, 1, 2]) / 10
        taps = [np.eye(2 * NEIGHBOURS + 1)[NEIGHBOURS], np.pad(slope, NEIGHBOURS - 2)]
        taps.append(np.pad(np.convolve(slope, slope), NEIGHBOURS - 4))
        projection = np.kron(np.array(taps).T, np.eye(CEPSTRA))
        return cls(mel_filter_bank(BANDS, low=80, high=7000), cosines.astype("f4"), projection.astype("f4"))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "MfccFrontEnd":
        return cls(**arrays)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"filter_bank": self.filter_bank, "cosines": self.cosines, "projection": self.projection}

    @property
    def dimension(self) -> int:
        return int(self.projection.shape[1])

    @cached_property
    def _analyser(self) -> MelAnalyser:
        return MelAnalyser(self.filter_bank)

    def cepstra(self, samples: np.ndarray) -> np.ndarray:
        """(frames, cepstra), less their mean over the recording."""
        emphasised = samples.copy()
        emphasised[1:] -= np.float32(0.97) * samples[:-1]
        power = self._analyser.power(emphasised)
        if not len(power):
            return np.zeros((0, self.cosines.shape[1]), np.float32)
        cepstra: np.ndarray = np.log(power + np.float32(_FLOOR * power.max() + 1e-30)) @ self.cosines
        cepstra -= cepstra.mean(axis=0)
        return cepstra

    def frames(self, samples: np.ndarray) -> np.ndarray:
        frames: np.ndarray = spliced(self.cepstra(samples)) @ self.projection
        return frames

    def stream(self) -> FrameStream:
        return BufferedStream(self)


def spliced(cepstra: np.ndarray) -> np.ndarray:
    """Each frame with its neighbours on both sides."""
    count, width = cepstra.shape
    around = np.clip(np.arange(count)[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1), 0, count - 1)
    return cepstra[around].reshape(count, width * (2 * NEIGHBOURS + 1))
