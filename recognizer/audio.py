"""Audio from a file or an array, as float32 mono at 16 kHz."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soxr

from recognizer.errors import InputError
from recognizer.files import PathLike

SAMPLE_RATE = 16000


def prepare_samples(array: np.ndarray, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
    samples = np.asarray(array)
    if samples.dtype.kind == "i":
        samples = samples / float(1 << (8 * samples.dtype.itemsize - 1))
    samples = samples.astype(np.float32)
    if not np.isfinite(samples).all():
        raise InputError("the audio holds NaN or infinite samples")
    if samples.ndim == 2:
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    return samples if sample_rate == SAMPLE_RATE else soxr.resample(samples, sample_rate, SAMPLE_RATE)


def read_audio(path: PathLike, start: float | None = None, end: float | None = None) -> np.ndarray:
    options = {"protocol_whitelist": "file", "format_whitelist": "wav,flac,ogg,mp3,mov,nistsphere"}
    try:
        with av.open(f"file:{Path(path).absolute()}", container_options=options) as container:
            stream = container.streams.audio[0]
            convert = av.AudioResampler(format="fltp")
            blocks = [
                out.to_ndarray() for frame in container.decode(stream) for out in convert.resample(frame)
            ]
            rate = stream.rate
    except av.FFmpegError as error:
        raise InputError(str(error.strerror), path) from error
    if not blocks:
        return np.zeros(0, np.float32)
    samples = prepare_samples(np.concatenate(blocks, axis=1), rate)
    return samples[round((start or 0) * SAMPLE_RATE) : None if end is None else round(end * SAMPLE_RATE)]


def stream_audio(path: PathLike) -> Iterator[np.ndarray]:
    yield read_audio(path)
