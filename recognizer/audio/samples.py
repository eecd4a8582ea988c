"""Arrays of any sample type, rate and channel count, to float32 mono at 16 kHz."""

from typing import Any

import numpy as np
import soxr

from recognizer.support.errors import InputError

SAMPLE_RATE = 16000
MAX_SECONDS = 4 * 3600  # for what is held in memory at once; `stream_audio` has no limit
MAX_CHANNELS = 64
_RATES = range(2000, 768_001)
_LOUDEST = 2.0**32  # squares of larger samples overflow float32 in a spectrum


def prepare_samples(array: Any, sample_rate: float = SAMPLE_RATE) -> np.ndarray:
    """Convert floats (full scale 1) or 8, 16 or 32-bit integers; of two axes, the shorter is channels."""
    samples = np.asarray(array)
    check_rate(sample_rate)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise InputError(f"audio must be numbers on one or two axes, not {samples.dtype} {samples.shape}")
    if samples.size == 0:
        return np.zeros(0, np.float32)
    if samples.dtype.kind != "f" and samples.dtype.itemsize == 8:
        raise InputError("64-bit integer samples have no usual full scale; convert them to int16 or float")
    channels = samples.T if samples.ndim == 2 and len(samples) > samples.shape[1] else np.atleast_2d(samples)
    check_length(channels.shape[1] / sample_rate, MAX_SECONDS)
    mono = Downmix()(as_float(channels))
    return mono if sample_rate == SAMPLE_RATE else soxr.resample(mono, sample_rate, SAMPLE_RATE)


def check_rate(rate: float) -> None:
    if not _RATES[0] <= rate <= _RATES[-1]:
        raise InputError(f"a sample rate of {rate} Hz is outside {_RATES[0]} to {_RATES[-1]} Hz")


def check_length(seconds: float, limit: float) -> None:
    if seconds > limit:
        raise InputError(f"longer than the limit of {limit / 3600:g} hours; cut it into segments")


def as_float(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        peak = float(max(samples.max(), -samples.min()))
        if not np.isfinite(peak):
            raise InputError("the audio holds NaN or infinite samples")
        if peak > _LOUDEST:
            raise InputError(f"the audio holds a sample of size {peak:.3g}, where full scale is 1")
        return samples.astype(np.float32, copy=False)
    scaled = samples.astype(np.float32)
    scaled *= 2.0 ** (1 - 8 * samples.dtype.itemsize)
    if samples.dtype.kind == "u":
        scaled -= 1
    return scaled


class Downmix:
    """The mean of the channels that carry sound, with inverted ones turned back so that none cancel."""

    def __init__(self) -> None:
        self._covariance = np.zeros((0, 0))  # over all blocks so far, to hold steady through pauses

    def __call__(self, channels: np.ndarray) -> np.ndarray:
        count = len(channels)
        if count == 1:
            return np.ascontiguousarray(channels[0])
        if count > MAX_CHANNELS:
            raise InputError(f"{count} channels, more than the limit of {MAX_CHANNELS}")
        if len(self._covariance) != count:
            self._covariance = np.zeros((count, count))
        centred = channels - channels.mean(axis=1, keepdims=True)
        self._covariance += centred @ centred.T
        energy = self._covariance.diagonal()
        loudest = energy.argmax()
        inverted = self._covariance[loudest] < -0.5 * np.sqrt(energy * energy[loudest])
        signs = np.where(inverted == inverted[0], 1.0, -1.0)
        sounding = np.count_nonzero(energy >= 1e-4 * energy[loudest])
        return (signs / sounding).astype(np.float32) @ channels
