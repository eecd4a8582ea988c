"""Spliced MFCCs with a learned projection: the front end that needs nothing but the user's own corpus."""

from collections.abc import Mapping

import numpy as np

from recognizer.frontend.base import FrontEnd
from recognizer.frontend.mel import HOP, SAMPLE_RATE, MelAnalyser, mel_filter_bank

BANDS = 26
CEPSTRA = 13
NEIGHBOURS = 4
# Relative to the loudest band of the loudest frame, so that digital silence looks like a quiet room.
_FLOOR = 1e-8


class MfccFrontEnd(FrontEnd):
    """Its arrays: "filter_bank", "cosines" (bands, cepstra) and "projection" (spliced cepstra, dimension)."""

    name = "mfcc"
    frame_seconds = HOP / SAMPLE_RATE
    learns_projection = True

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(arrays)
        self.dimension = arrays["projection"].shape[1]
        self._analyser, self._cosines = MelAnalyser(arrays["filter_bank"]), arrays["cosines"]

    @classmethod
    def untrained(cls) -> dict[str, np.ndarray]:
        """Its frames are cepstra with their first and second differences."""
        import scipy.fft

        cosines = scipy.fft.dct(np.eye(BANDS), norm="ortho")[:, :CEPSTRA]
        slope = np.array([-2, -1, 0, 1, 2]) / 10
        taps = [np.eye(2 * NEIGHBOURS + 1)[NEIGHBOURS], np.pad(slope, NEIGHBOURS - 2)]
        taps.append(np.pad(np.convolve(slope, slope), NEIGHBOURS - 4))
        projection = np.kron(np.array(taps).T, np.eye(CEPSTRA))
        bank = mel_filter_bank(BANDS, low=80, high=7000)
        return {"filter_bank": bank, "cosines": cosines.astype("f4"), "projection": projection.astype("f4")}

    def frames(self, samples: np.ndarray) -> np.ndarray:
        return self.frames_of(self.features(samples))

    def features(self, samples: np.ndarray) -> np.ndarray:
        """(frames, cepstra), less their mean over the recording."""
        emphasised = samples.copy()
        emphasised[1:] -= np.float32(0.97) * samples[:-1]
        power = self._analyser.power(emphasised)
        if not len(power):
            return np.zeros((0, self._cosines.shape[1]), np.float32)
        cepstra: np.ndarray = np.log(power + np.float32(_FLOOR * power.max() + 1e-30)) @ self._cosines
        cepstra -= cepstra.mean(axis=0)
        return cepstra

    def projection_input(self, features: np.ndarray) -> np.ndarray:
        """Each frame with its neighbours on both sides."""
        count, width = features.shape
        around = np.clip(np.arange(count)[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1), 0, count - 1)
        return features[around].reshape(count, width * (2 * NEIGHBOURS + 1))
