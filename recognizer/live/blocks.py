"""Chunks of any size, to blocks of one size at 16 kHz.

Everything downstream sees only the blocks, so how the caller cut the audio cannot change a result.
"""

from functools import cache
from typing import Any

import av
import numpy as np
import soxr

from recognizer.audio.samples import MAX_CHANNELS, SAMPLE_RATE, Downmix, as_float, check_rate
from recognizer.support.errors import InputError

BLOCK_SECONDS = 0.1
ENCODINGS = ("s16le", "mulaw", "alaw")

Chunk = np.ndarray | bytes | bytearray | memoryview


@cache
def _g711(encoding: str) -> np.ndarray:
    """The sample that each byte stands for."""
    decoder: Any = av.CodecContext.create(f"pcm_{encoding}", "r")
    decoder.sample_rate, decoder.layout = 8000, "mono"
    [frame] = decoder.decode(av.Packet(bytes(range(256))))
    return np.array(frame.to_ndarray()[0])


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
    def __init__(self, sample_rate: float, channels: int, encoding: str = "s16le") -> None:
        check_rate(sample_rate)
        if encoding not in ENCODINGS:
            raise InputError(f"the encoding is one of {', '.join(ENCODINGS)}, not {encoding!r:.40}")
        self._encoding = encoding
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

    @property
    def waiting(self) -> np.ndarray:
        """The samples that are at 16 kHz already, but have not been taken."""
        return self._output.waiting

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
        width = 2 if self._encoding == "s16le" else 1
        count = len(data) // (width * self._channels) * self._channels
        self._odd_bytes = data[width * count :]
        codes = np.frombuffer(data, "<i2" if width == 2 else "u1", count).reshape(-1, self._channels)
        return codes if width == 2 else _g711(self._encoding)[codes]
