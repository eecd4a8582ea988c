"""Random training clips: spans of the corpora, cut, sped up, interrupted, and played in a noisy room."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from scipy.signal import butter, lfilter, oaconvolve

from recipes.held_out import CALIBRATION_SPEAKERS
from recipes.networks.labels import SILENCE, TRAINING, Classes, Word, read_words
from recipes.networks.noises import Noises, Random, change_speed, level, log_uniform
from recipes.networks.store import Store, from_pcm
from recognizer.frontend.mel import SAMPLE_RATE
from recognizer.frontend.whisper import FRAME

NO_ROW = -1
_HIGH_PASSES = [butter(2, edge, "highpass", fs=SAMPLE_RATE) for edge in (80, 120, 200, 300, 400)]
_LOW_PASSES = [butter(4, edge, fs=SAMPLE_RATE) for edge in (3400, 3400, 4500, 5500, 7000)]


class Clip(NamedTuple):
    samples: np.ndarray
    rows: np.ndarray  # for each 20 ms frame, the frame of the clean corpora that it came from, or NO_ROW


class Utterance(NamedTuple):
    pcm: np.ndarray
    first_row: int
    words: list[Word] | None


class Speech:
    """Corpora whose frames are numbered in one sequence, in the order of their stored encoder states.

    The speakers kept for calibration are numbered too, but have no labels and are never drawn.
    """

    def __init__(self, work: Path, classes: Classes, names: tuple[str, ...] = TRAINING) -> None:
        self.corpora: list[list[Utterance]] = []
        labels, row = [], 0
        for name in names:
            self.corpora.append([])
            for key, pcm in Store(work / f"{name}.audio.bin").items():
                held_out = key.split("-")[1 if name.startswith("an4") else 0] in CALIBRATION_SPEAKERS
                words = None if held_out else read_words(work, name).get(key)
                if not held_out:
                    self.corpora[-1].append(Utterance(pcm, row, words))
                labels.append(classes.of_frames(words, len(pcm) // FRAME))
                row += len(labels[-1])
        self.labels = np.concatenate([*labels, [SILENCE]]).astype(np.int64)  # the last is NO_ROW's


def _span(random: Random, utterance: Utterance, short: bool) -> tuple[int, int]:
    """In frames: a word or two cut tightly, or some seconds that mostly start and end between words."""
    count, words = len(utterance.pcm) // FRAME, utterance.words
    if short and words:
        first = max(random.integers(len(words), size=3), key=lambda i: words[i][-1][2] - words[i][0][1])
        last = min(len(words) - 1, first + (random.random() < 0.2))
        start = max(0, words[first][0][1] // 2 + random.integers(-2, 2))
        return start, min(count, max(start + 8, words[last][-1][2] // 2 + random.integers(-2, 4)))
    length = random.integers(100, 280)
    start = random.integers(max(1, count - length + 1))
    edges = np.array([0, *(word[0][1] // 2 for word in words or []), count])
    first, last = (edges[np.abs(edges - frame).argmin()] for frame in (start, start + length))
    return (first, last) if 50 < last - first < 350 else (start, min(count, start + length))


def _reverberate(random: Random, samples: np.ndarray) -> np.ndarray:
    seconds = random.uniform(0.1, 0.8)
    time = np.arange(int(0.6 * seconds * SAMPLE_RATE), dtype=np.float32) / SAMPLE_RATE
    response = random.standard_normal(len(time), np.float32) * np.exp(-6.9 * time / seconds)
    response[: random.integers(16, 160)] = 0
    response[:800] *= 1 + 6 * (random.random(800) < 0.01)  # early reflections
    response *= 10 ** (-random.uniform(-3, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return oaconvolve(samples, response)[: len(samples)]


def _microphone(random: Random, samples: np.ndarray) -> np.ndarray:
    """A tilt, a peak or dip, and perhaps a band edge, as one filter."""
    angle, gain = 2 * np.pi * log_uniform(random, 150, 6000) / SAMPLE_RATE, 10 ** (random.normal(0, 6) / 40)
    width = np.sin(angle) / random.uniform(1, 4)
    top = np.convolve([1 + width * gain, -2 * np.cos(angle), 1 - width * gain], [1, -random.uniform(0, 0.8)])
    bottom = np.convolve(
        [1 + width / gain, -2 * np.cos(angle), 1 - width / gain], [1, -random.uniform(0, 0.8)]
    )
    for filters, chance in ((_HIGH_PASSES, 0.4), (_LOW_PASSES, 0.15)):
        if random.random() < chance:
            edge = filters[random.integers(len(filters))]
            top, bottom = np.convolve(top, edge[0]), np.convolve(bottom, edge[1])
    return lfilter(top, bottom, samples).astype(np.float32)


def telephone(samples: np.ndarray) -> np.ndarray:
    narrow = soxr.resample(samples, SAMPLE_RATE, 8000)
    wide: np.ndarray = soxr.resample(narrow, 8000, SAMPLE_RATE)
    return wide


class Clips:
    """`speech` holds AN4 and then LibriSpeech. AN4 is drawn more often: it has the words said one by one."""

    def __init__(self, work: Path, speech: Speech, seed: int) -> None:
        self._corpora = speech.corpora
        self._noises = Noises(list(Store(work / "noise.audio.bin").values()), np.random.default_rng(seed))
        lengths = [np.array([len(u.pcm) * (1 if u.words else 0.5) for u in part]) for part in speech.corpora]
        self._shares = [np.cumsum(length) / length.sum() for length in lengths]

    def draw(self, random: Random, short_share: float = 0.4) -> Clip:
        if random.random() < 0.02:
            count = random.integers(20, 250)
            clip = Clip(self._noises.scene(random, count * FRAME), np.full(count, NO_ROW))
            return Clip(self._record(random, clip.samples), clip.rows)
        short = random.random() < short_share
        clip = self._speech(random, short)
        loudness = level(clip.samples)
        if not short and random.random() < 0.15:
            clip = self._interrupt(random, clip, loudness)
        if random.random() < 0.3:
            before, after = random.integers(0, 25 if short else 60), random.integers(0, 20)
            rows = np.pad(clip.rows, (before, after), constant_values=NO_ROW)
            clip = Clip(np.pad(clip.samples, (before * FRAME, after * FRAME)), rows)
        return Clip(self._record(random, self._room(random, clip.samples, loudness)), clip.rows)

    def _utterance(self, random: Random, corpus: int) -> Utterance:
        return self._corpora[corpus][np.searchsorted(self._shares[corpus], random.random())]

    def _speech(self, random: Random, short: bool) -> Clip:
        utterance = self._utterance(random, int(random.random() > (0.45 if short else 0.17)))
        start, end = _span(random, utterance, short)
        speed = log_uniform(random, 0.85, 1.17) if random.random() < 0.7 else 1.0
        samples = from_pcm(utterance.pcm[start * FRAME : end * FRAME])
        if speed != 1:
            samples = change_speed(samples, speed)
        count = len(samples) // FRAME
        frames = np.minimum(start + ((np.arange(count) + 0.5) * speed).astype(int), end - 1)
        return Clip(samples[: count * FRAME], utterance.first_row + frames)

    def _interrupt(self, random: Random, clip: Clip, loudness: float) -> Clip:
        at, count = random.integers(len(clip.rows)), random.integers(5, 26)
        burst = self._noises.burst(random, count * FRAME) * (loudness * log_uniform(random, 0.3, 4))
        return Clip(np.insert(clip.samples, at * FRAME, burst), np.insert(clip.rows, at, [NO_ROW] * count))

    def _room(self, random: Random, samples: np.ndarray, loudness: float) -> np.ndarray:
        def below_speech(low: float, high: float) -> float:
            return loudness * 10 ** (-random.uniform(low, high) / 20)

        if random.random() < 0.35:
            samples = _reverberate(random, samples)
        kind = random.random()
        if kind < 0.62:
            samples = samples + self._noises.scene(random, len(samples)) * below_speech(-3, 22)
        elif kind < 0.88:
            samples = samples + self._noises.floor(random, len(samples)) * below_speech(15, 50)
        if len(samples) > SAMPLE_RATE and random.random() < 0.08:
            voices = (np.resize(self._utterance(random, 1).pcm[SAMPLE_RATE:], len(samples)) for _ in range(4))
            babble = sum(map(from_pcm, voices))
            samples = samples + babble * (below_speech(10, 25) / level(babble))
        return samples

    @staticmethod
    def _record(random: Random, samples: np.ndarray) -> np.ndarray:
        if random.random() < 0.7:
            samples = _microphone(random, samples)
        samples = samples / (np.abs(samples).max() + np.float32(1e-9))
        if random.random() < 0.05:
            samples = np.clip(samples * log_uniform(random, 1, 4), -1, 1)
        if random.random() < (0.4 if len(samples) < SAMPLE_RATE else 0.15):
            samples = telephone(samples)
        return samples * log_uniform(random, 0.005, 1)
