"""Noise to train on: recorded clips played at other speeds, and made-up hiss, hum, clatter and water."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import soxr
from scipy.fft import irfft, rfft
from scipy.signal import fftconvolve

from recipes.networks.store import from_pcm
from recognizer.frontend.mel import SAMPLE_RATE

LENGTH = 5 * SAMPLE_RATE
_TIME = np.arange(LENGTH, dtype=np.float32) / SAMPLE_RATE
Random = np.random.Generator


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def level(samples: np.ndarray) -> float:
    return float(np.sqrt(samples @ samples / len(samples))) + 1e-9


def change_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    resampled: np.ndarray = soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE, "LQ")
    return resampled


def _curve(random: Random, points: int, decibels: float, length: int) -> np.ndarray:
    """A random gain that wanders through `points` values."""
    gains = 10 ** (random.normal(0, decibels, points) / 20)
    return np.interp(np.linspace(0, points - 1, length), np.arange(points), gains)


def _colour(random: Random, samples: np.ndarray, tilt: float = 0.0) -> np.ndarray:
    spectrum = rfft(samples)
    slope = (0.01 + np.linspace(0, 1, len(spectrum))) ** tilt
    return irfft(spectrum * slope * _curve(random, random.integers(4, 30), 5, len(spectrum)), len(samples))


def _hiss(random: Random) -> np.ndarray:
    steady = _colour(random, random.standard_normal(LENGTH), random.uniform(-1.3, 0.3))
    return steady * _curve(random, random.integers(2, 60), random.uniform(0, 5), LENGTH)


def _hum(random: Random) -> np.ndarray:
    period = _colour(random, random.standard_normal(2 * random.integers(10, 160)), -1)
    return np.resize(period, LENGTH)


def _clatter(random: Random) -> np.ndarray:
    """A few objects, each with its own ringing modes, struck at random times."""
    total, time = np.zeros(LENGTH), _TIME[: SAMPLE_RATE // 2]
    for _ in range(random.integers(2, 6)):
        ring, lowest = log_uniform(random, 0.005, 0.15), log_uniform(random, 150, 2500)
        sound = _colour(random, random.standard_normal(len(time)), random.uniform(-1, 0))
        sound *= np.exp(-time / log_uniform(random, 0.003, 0.08)) / level(sound)
        for _ in range(random.integers(0, 12)):
            tone = np.sin(2 * np.pi * log_uniform(random, lowest, 7800) * time)
            sound += random.uniform(0, 1) * tone * np.exp(-time / (ring * random.uniform(0.3, 1)))
        strikes, count = np.zeros(LENGTH), int(log_uniform(random, 1, 25))
        strikes[random.integers(0, LENGTH, count)] = random.lognormal(0, 0.8, count)
        total += fftconvolve(strikes, sound)[:LENGTH]
    return total


def _water(random: Random) -> np.ndarray:
    """Bubbles: short rising chirps."""
    total, time = np.zeros(LENGTH + 800), _TIME[:800]
    for start in random.integers(0, LENGTH, int(log_uniform(random, 30, 600))):
        pitch = log_uniform(random, 400, 6000)
        chirp = np.sin(2 * np.pi * pitch * time * (1 + 3 * time)) * np.exp(-time * (60 + pitch / 15))
        total[start : start + len(time)] += random.lognormal(0, 0.7) * chirp
    return total[:LENGTH]


def tune(random: Random) -> np.ndarray:
    """One to three voices of notes with harmonics, plucked or held."""
    total = np.zeros(LENGTH)
    for _ in range(random.integers(1, 4)):
        base, beat = log_uniform(random, 80, 900), int(SAMPLE_RATE * log_uniform(random, 0.1, 0.7))
        harmonics = random.uniform(0.2, 1, random.integers(1, 12))
        harmonics /= np.arange(1, len(harmonics) + 1) ** random.uniform(0.3, 2)
        time, sounding = _TIME[:beat], random.uniform(0.5, 1) * beat / SAMPLE_RATE
        envelope = np.exp(-time * random.choice([0, 3, 10])) * np.clip(
            200 * np.minimum(time, sounding - time), 0, 1
        )
        for start in range(0, LENGTH - beat, beat):
            pitches = base * 2 ** (random.integers(13) / 12) * np.arange(1, len(harmonics) + 1)
            waves = np.sin(2 * np.pi * np.outer(time, pitches.astype(np.float32)))
            total[start : start + beat] += envelope * (waves @ (harmonics * (pitches < SAMPLE_RATE / 2)))
    return total


def _replay(recorded: Sequence[np.ndarray], random: Random) -> np.ndarray:
    clip = recorded[random.integers(len(recorded))]
    clip = clip[random.integers(max(1, len(clip) - 3 * LENGTH // 2)) :][: 3 * LENGTH // 2]
    clip = change_speed(clip, log_uniform(random, 0.7, 1.5))
    return _colour(random, np.resize(np.pad(clip, (0, SAMPLE_RATE // 4)), LENGTH))


def click(random: Random) -> np.ndarray:
    """From 0.2 to 8 ms long, with a peak of 1."""
    length = int(log_uniform(random, 3, 130))
    time = np.arange(length) / length
    wave = np.sign(np.cos(np.pi * np.arange(length) / log_uniform(random, 1, 100)))
    sound = wave if random.random() < 0.5 else random.uniform(-1, 1, length)
    return (sound * np.exp(-time * random.choice([0, 3]))).astype(np.float32)


class Noises:
    """`events` are recordings such as barks, and `ambiences` are steady ones such as a street."""

    def __init__(
        self, events: Sequence[np.ndarray], ambiences: Sequence[np.ndarray], random: Random, count: int = 2400
    ) -> None:
        self._recorded = [np.trim_zeros(from_pcm(pcm)) for pcm in events]
        replays = [partial(_replay, self._recorded), partial(_replay, list(map(from_pcm, ambiences)))]
        makers = replays * 5 + replays[1:] * 2 + [_hiss] * 2 + [_clatter] * 4 + [_hum, _water, tune]
        clips = (makers[index % len(makers)](random) for index in range(count))
        self._clips = [(clip / level(clip)).astype(np.float32) for clip in clips]
        self._steady = [(clip / level(clip)).astype(np.float32) for clip in map(_hiss, [random] * 100)]

    @staticmethod
    def _piece(clips: list[np.ndarray], random: Random, length: int) -> np.ndarray:
        clip, start = clips[random.integers(len(clips))], random.integers(LENGTH)
        return np.concatenate([clip[start:], *[clip] * ((start + length) // LENGTH)])[:length]

    def floor(self, random: Random, length: int) -> np.ndarray:
        """Steady noise at about unit level."""
        return self._piece(self._steady, random, length)

    def scene(self, random: Random, length: int) -> np.ndarray:
        """One to three sources over steady noise, at about unit level."""
        gains = 10 ** (random.uniform(-15, 0, random.integers(1, 4)) / 20)
        total = self.floor(random, length) * log_uniform(random, 0.01, 0.5)
        for gain in gains / np.linalg.norm(gains):
            total += float(gain) * self._piece(self._clips, random, length)
        return total

    def burst(self, random: Random, length: int) -> np.ndarray:
        """A loud part of a recorded clip, at unit level."""
        clip = np.pad(self._recorded[random.integers(len(self._recorded))], (0, length))
        clip = clip[: max(length, len(clip) - length)]
        starts = random.integers(0, len(clip) - length + 1, 6)
        loudest = max((clip[start : start + length] for start in starts), key=level)
        return loudest / level(loudest)
