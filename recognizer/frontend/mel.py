"""Mel power spectra, 25 ms wide and 10 ms apart, of whole recordings and of streams.

Each frame is computed on its own, so its bits do not depend on which frames are computed with it.
"""

import numpy as np

from recognizer.support.jit import kernel, vector_kernel

SAMPLE_RATE = 16000
HOP = 160
WINDOW = 400
# With this many zeros in front, frame t is centred on (t + 0.5) hops.
LEAD = (WINDOW - HOP) // 2

_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
_BLOCK = 128  # frames whose spectra fit in the cache


def mel_filter_bank(bands: int, fft_size: int = 512, low: float = 0.0, high: float = 8000.0) -> np.ndarray:
    """Shape (bands, fft_size // 2 + 1). For training only: librosa is slow to import, so models store it."""
    import librosa

    return librosa.filters.mel(sr=SAMPLE_RATE, n_fft=fft_size, n_mels=bands, fmin=low, fmax=high)


@kernel
def _cut_frames(samples: np.ndarray, window: np.ndarray, frames: np.ndarray) -> None:
    for t in range(len(frames)):
        source, frame = samples[t * HOP :], frames[t]
        for i in range(len(window)):
            frame[i] = source[i] * window[i]


@vector_kernel
def _sum_bands(spectra: np.ndarray, weights: np.ndarray, spans: np.ndarray, power: np.ndarray) -> None:
    """`spectra` holds real and imaginary parts in turn."""
    bins = np.empty(weights.shape[1], np.float32)
    for t in range(len(spectra)):
        parts = spectra[t]
        for i in range(len(bins)):
            bins[i] = parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]
        for band in range(len(weights)):
            total = np.float32(0)
            for i in range(spans[band, 0], spans[band, 1]):
                total += weights[band, i] * bins[i]
            power[t, band] = total


class MelAnalyser:
    """A filter bank of shape (bands, fft_size // 2 + 1), ready for use."""

    def __init__(self, filter_bank: np.ndarray) -> None:
        self.bands, bins = filter_bank.shape
        self._fft_size = 2 * (bins - 1)
        # NumPy's transform stays in single precision only when it scales, so it scales and we undo that.
        self._weights = np.ascontiguousarray(filter_bank * float(self._fft_size) ** 2, np.float32)
        used = filter_bank != 0
        self._spans = np.stack([used.argmax(1), bins - used[:, ::-1].argmax(1)], axis=1).astype(np.uint32)

    def power(self, samples: np.ndarray, lead: int = LEAD) -> np.ndarray:
        """Shape (len(samples) // HOP, bands), with zeros taken beyond both ends."""
        count = len(samples) // HOP
        padded = np.zeros(len(samples) + WINDOW, np.float32)
        padded[lead : lead + len(samples)] = samples
        return self.unpadded_power(padded, count)

    def unpadded_power(self, samples: np.ndarray, count: int) -> np.ndarray:
        """The first `count` frames, of which the first starts at sample 0."""
        power = np.empty((count, self.bands), np.float32)
        frames = np.zeros((min(count, _BLOCK), self._fft_size), np.float32)
        for start in range(0, count, _BLOCK):
            block = frames[: count - start]
            _cut_frames(samples[start * HOP :], _HANN, block)
            spectra = np.fft.rfft(block, norm="forward")
            _sum_bands(spectra.view(np.float32), self._weights, self._spans, power[start:])
        return power


class MelStream:
    """Gives the same frames as `MelAnalyser.power`, a chunk at a time."""

    def __init__(self, analyser: MelAnalyser) -> None:
        self._analyser = analyser
        self._waiting = np.zeros(LEAD, np.float32)

    def push(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        tail = np.zeros(WINDOW - HOP - LEAD if last else 0, np.float32)
        waiting = np.concatenate([self._waiting, samples, tail], dtype=np.float32)
        count = max(0, (len(waiting) - WINDOW) // HOP + 1)
        self._waiting = waiting[count * HOP :].copy()
        return self._analyser.unpadded_power(waiting, count)

    def finish(self) -> np.ndarray:
        return self.push(np.zeros(0, np.float32), last=True)
