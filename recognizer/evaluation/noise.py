"""Noise mixed into speech at a set signal-to-noise ratio."""

import hashlib
from dataclasses import dataclass

import numpy as np

from recognizer.audio import read_audio
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike

_FRAME = 2048
_SNR_LIMIT = 150.0  # dB; float32 holds no more


@dataclass(frozen=True, eq=False)
class Noise:
    samples: np.ndarray
    snr_db: float

    def __post_init__(self) -> None:
        if not abs(self.snr_db) <= _SNR_LIMIT:
            raise InputError(f"the SNR must be from {-_SNR_LIMIT:g} to {_SNR_LIMIT:g} dB, not {self.snr_db}")


def read_noise(path: PathLike) -> np.ndarray:
    samples = read_audio(path)
    if not samples.any():
        raise InputError("the noise is silent", path)
    return samples


def add_noise(samples: np.ndarray, noise: np.ndarray, snr_db: float, seed: int | str) -> np.ndarray:
    """Add a stretch of `noise` that `seed` picks, such as a recording's id. Short noise is repeated.

    The SNR is the ratio of the highest 2,048-sample frame energy in the speech to that in the stretch.
    The speech keeps its level, and nothing is clipped.
    """
    speech_energy = _peak_energy(samples)
    if speech_energy == 0:
        return samples
    length = len(samples)
    draw = int.from_bytes(hashlib.sha256(str(seed).encode(errors="replace")).digest()[:8])
    start = draw % (len(noise) - length + 1 if len(noise) >= length else max(1, len(noise)))
    if not noise[start : start + min(length, _FRAME)].any():  # digital silence cannot be scaled up
        if not noise.any():
            raise InputError("the noise is silent")
        sounding = np.flatnonzero(noise)
        start = int(sounding[draw % len(sounding)])
    stretch = noise[np.arange(start, start + length) % len(noise)]
    gain = np.sqrt(speech_energy / _peak_energy(stretch) / 10 ** (snr_db / 10))
    return (samples + gain * stretch).astype(np.float32)


def _peak_energy(samples: np.ndarray) -> float:
    whole = len(samples) // _FRAME
    frames = samples[: whole * _FRAME].reshape(whole, _FRAME) if whole else samples[None]
    return float(np.square(frames, dtype=np.float64).sum(axis=1).max())
