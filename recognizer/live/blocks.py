"""Chunks of any size, to blocks of one size at 16 kHz.

Everything downstream sees only the blocks, so how the caller cut the audio cannot change a result.
"""

from typing import Any

import numpy as np
import soxr

from recognizer.audio.samples import MAX_CHANNELS, SAMPLE_RATE, Downmix, as_float, check_rate
from recognizer.support.errors import InputError

BLOCK_SECONDS = 0.1

Chunk = np.ndarray | bytes | bytearray | memoryview


def _is_bytes(chunk: Any) -> bool:
    """Any buffer of single bytes, such as cffi's or a ctypes array. Only NumPy's are 8-bit samples."""
    try:
        return not isinstance(chunk, np.ndarray) and memoryview(chunk).itemsize == 1
    except TypeError:
        return False


class _Queue:
    def __init__(self, *shape: int) -> None:
        self.waiting = np.zeros((0, *shape), np.float32)

    def add(self, samples: np.ndarray) -> None:
        # Always a copy: sound cards reuse their buffers.
        self.waiting = np.concatenate([self.waiting, samples])

    def take(self, count: int) -> np.ndarray:
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        if len(self.waiting) < count:  # so that a short rest does not keep a long chunk alive
            self.waiting = self.waiting.copy()
        return taken


class Blocks:
    def __init__(self, sample_rate: float, channels: int) -> None:
        check_rate(sample_rate)
        if not 1 <= channels <= MAX_CHANNELS:
            raise InputError(f"there must be 1 to {MAX_CHANNELS} channels, not {channels}")
        self._channels, self._input_size = channels, round(sample_rate * BLOCK_SECONDS)
        self._odd_bytes = b""
        self._input, self._output = _Queue(channels), _Queue()
        self._downmix = Downmix()
        self._resampler = (
            None if sample_rate == SAMPLE_RATE else soxr.ResampleStream(sample_rate, SAMPLE_RATE, 1)
        )

    def add(self, chunk: Chunk) -> None:
        """A chunk that is refused leaves nothing behind."""
        samples = self._unpacked(chunk) if _is_bytes(chunk) else np.asarray(chunk)
        if not samples.size:
            return
        if samples.dtype.kind != "f" and not (samples.dtype.kind in "iu" and samples.dtype.itemsize < 8):
            raise InputError(f"samples must be floats or integers of 8, 16 or 32 bits, not {samples.dtype}")
        if samples.ndim == 1 and self._channels == 1:
            samples = samples[:, None]
        if samples.shape[1:] != (self._channels,):
            raise InputError(
                f"this stream has {self._channels} channel(s), so a chunk must have shape "
                f"(samples, {self._channels}), not {samples.shape}"
            )
        self._input.add(as_float(samples))

    def take(self, count: int) -> np.ndarray | None:
        """The next `count` blocks as one, if they have come."""
        size = count * round(SAMPLE_RATE * BLOCK_SECONDS)
        while len(self._output.waiting) < size:
            if len(self._input.waiting) < self._input_size:
                return None
            self._convert(self._input.take(self._input_size), last=False)
        return self._output.take(size)

    def rest(self) -> np.ndarray:
        """What `take` left at the end of the audio."""
        self._convert(self._input.take(len(self._input.waiting)), last=True)
        return self._output.take(len(self._output.waiting))

    def _convert(self, samples: np.ndarray, last: bool) -> None:
        mono = self._downmix(samples.T) if len(samples) else np.zeros(0, np.float32)
        self._output.add(self._resampler.resample_chunk(mono, last) if self._resampler else mono)

    def _unpacked(self, chunk: Chunk) -> np.ndarray:
        data = self._odd_bytes + bytes(chunk)
        count = len(data) // (2 * self._channels) * self._channels
        self._odd_bytes = data[2 * count :]
        return np.frombuffer(data, "<i2", count).reshape(-1, self._channels)
