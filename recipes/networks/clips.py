"""Random training clips: spans of the corpora, cut, sped up, interrupted, and played in a noisy room."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from scipy.signal import butter, lfilter, oaconvolve

from recipes.networks.labels import SILENCE, TRAINING, Classes, Word, read_words
from recipes.networks.noises import Noises, Random, change_speed, level, log_uniform
from recipes.networks.store import Store, from_pcm
from recognizer.frontend.mel import SAMPLE_RATE
from recognizer.frontend.whisper import FRAME

NO_ROW = -1
_HIGH_PASSES = [butter(2, edge, "highpass", fs=SAMPLE_RATE) for edge in (80, 120, 200, 300, 400)]
_LOW_PASSES = [butter(4, edge, fs=SAMPLE_RATE) for edge in (3400, 3400, 4500, 5500, 7000)]


# How often each corpus is drawn for some seconds of speech, and for a word or two.
_SHARES = {
    "an4": (0.07, 0.32),
    "librispeech": (0.38, 0.28),
    "voices": (0.18, 0.25),
    "accented": (0.17, 0.15),
    "commands": (0.004, 0.0),
    "untranscribed": (0.196, 0.0),
}


class Clip(NamedTuple):
    samples: np.ndarray
    rows: np.ndarray  # for each 20 ms frame, the frame of the clean corpora that it came from, or NO_ROW
    has_second_talker: bool = False


class Utterance(NamedTuple):
    pcm: np.ndarray
    first_row: int
    words: list[Word] | None


class Speech:
    """Corpora whose frames are numbered in one sequence, in the order of their stored encoder states."""

    def __init__(self, work: Path, classes: Classes) -> None:
        self.corpora: dict[str, list[Utterance]] = {}
        labels, row = [], 0
        for name in TRAINING:
            self.corpora[name] = []
            for key, pcm in Store(work / f"{name}.audio.bin").items():
                words = read_words(work, name).get(key)
                self.corpora[name].append(Utterance(pcm, row, words))
                labels.append(classes.of_frames(words, len(pcm) // FRAME))
                row += len(labels[-1])
        self.labels = np.concatenate([*labels, [SILENCE]]).astype(np.int64)  # the last is NO_ROW's


def _span(random: Random, utterance: Utterance, short: bool) -> tuple[int, int]:
    """In frames: a word or two cut tightly, or some seconds that mostly start and end between words."""
    count, words = len(utterance.pcm) // FRAME, utterance.words
    if short and words:
        if len(words) == 1 and random.random() < 0.7:
            return 0, count
        first = max(random.integers(len(words), size=3), key=lambda i: words[i][-1][2] - words[i][0][1])
        last = min(len(words) - 1, first + (random.random() < 0.2))
        start = max(0, words[first][0][1] + random.integers(-2, 2))
        return start, min(count, max(start + 8, words[last][-1][2] + random.integers(-2, 4)))
    length = random.integers(100, 330)
    start = random.integers(max(1, count - length + 1))
    edges = np.array([0, *(word[0][1] for word in words or []), count])
    first, last = (edges[np.abs(edges - frame).argmin()] for frame in (start, start + length))
    return (first, last) if 50 < last - first < 400 else (start, min(count, start + length))


def _padded(clip: Clip, before: int, after: int) -> Clip:
    rows = np.pad(clip.rows, (before, after), constant_values=NO_ROW)
    return Clip(np.pad(clip.samples, (before * FRAME, after * FRAME)), rows)


def reverberate(random: Random, samples: np.ndarray) -> np.ndarray:
    seconds = random.uniform(0.1, 0.8)
    time = np.arange(int(0.6 * seconds * SAMPLE_RATE), dtype=np.float32) / SAMPLE_RATE
    response = random.standard_normal(len(time), np.float32) * np.exp(-6.9 * time / seconds)
    response[: random.integers(16, 160)] = 0
    response[:800] *= 1 + 6 * (random.random(800) < 0.01)  # early reflections
    response *= 10 ** (-random.uniform(-3, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return oaconvolve(samples, response)[: len(samples)]


def microphone(random: Random, samples: np.ndarray) -> np.ndarray:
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
    def __init__(self, work: Path, speech: Speech, seed: int, labelled_only: bool = False) -> None:
        self._noises = Noises(list(Store(work / "noise.audio.bin").values()), np.random.default_rng(seed))
        self._utterances = [each for name in TRAINING for each in speech.corpora[name]]
        chances = []
        for name in TRAINING:
            lengths = np.array([len(each.pcm) for each in speech.corpora[name]])
            labelled = np.array([bool(each.words) for each in speech.corpora[name]])
            shares = np.outer(_SHARES[name], lengths / lengths.sum())
            chances.append(shares * [labelled | (not labelled_only), labelled])
        totals = np.cumsum(np.hstack(chances), axis=1)
        self._cumulative = totals / totals[:, -1:]

    def draw(self, random: Random, short_share: float = 0.4) -> Clip:
        if random.random() < 0.03:
            return self._without_speech(random)
        short = random.random() < short_share
        clip = self._speech(random, short)
        loudness = level(clip.samples)
        if not short and random.random() < 0.12:
            clip = self._interrupt(random, clip, loudness)
        if random.random() < 0.02:
            clip = _padded(clip, *random.integers(0, 200, 2))
        elif random.random() < (0.5 if short else 0.25):
            clip = _padded(clip, random.integers(0, 25 if short else 60), random.integers(0, 25))
        samples = self._room(random, clip.samples, loudness)
        has_second_talker = not short and random.random() < 0.12
        if has_second_talker:
            samples = samples + self._talk(random, len(samples)) * (
                loudness * log_uniform(random, 0.06, 0.35)
            )
        clip = Clip(samples, clip.rows)
        if random.random() < 0.04:
            clip = self._after_a_bang(random, clip, loudness)
        return Clip(self._record(random, clip.samples), clip.rows, has_second_talker)

    def _utterance(self, random: Random, short: bool = False) -> Utterance:
        return self._utterances[np.searchsorted(self._cumulative[int(short)], random.random())]

    def _without_speech(self, random: Random) -> Clip:
        count = random.integers(20, 250)
        source = self._noises.scene if random.random() < 0.8 else self._noises.floor
        clip = Clip(source(random, count * FRAME), np.full(count, NO_ROW))
        if random.random() < 0.4:
            count = random.integers(10, 60)
            burst = Clip(self._noises.burst(random, count * FRAME), np.full(count, NO_ROW))
            clip = _padded(burst, *random.integers(0, 50, 2))
        return Clip(self._record(random, clip.samples), clip.rows)

    def _speech(self, random: Random, short: bool) -> Clip:
        utterance = self._utterance(random, short)
        start, end = _span(random, utterance, short)
        speed = log_uniform(random, 0.83, 1.2) if random.random() < 0.75 else 1.0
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

    def _after_a_bang(self, random: Random, clip: Clip, loudness: float) -> Clip:
        """Up to 40 dB above the speech, so that the level which the front end assumes is far too high."""
        length = random.integers(2, 16) * FRAME
        bang = self._noises.burst(random, length) * np.exp(
            -np.linspace(0, random.uniform(0, 8), length, dtype="f")
        )
        clip = _padded(clip, length // FRAME + random.integers(0, 20), 0)
        clip.samples[:length] += bang * (loudness * log_uniform(random, 3, 100))
        return clip

    def _talk(self, random: Random, length: int) -> np.ndarray:
        """Somebody else's speech, at unit level."""
        pcm = self._utterance(random).pcm
        talk = from_pcm(np.resize(np.roll(pcm, -random.integers(len(pcm))), length))
        if random.random() < 0.5:
            talk = reverberate(random, talk)
        return talk / max(level(talk), level(from_pcm(pcm)) / 2)

    def _room(self, random: Random, samples: np.ndarray, loudness: float) -> np.ndarray:
        def below_speech(low: float, high: float) -> float:
            return loudness * 10 ** (-random.uniform(low, high) / 20)

        if random.random() < 0.3:
            samples = reverberate(random, samples)
        kind = random.random()
        if kind < 0.6:
            loudest = -7 if len(samples) > SAMPLE_RATE else 0
            samples = samples + self._noises.scene(random, len(samples)) * below_speech(loudest, 20)
        elif kind < 0.85:
            samples = samples + self._noises.floor(random, len(samples)) * below_speech(10, 50)
        if len(samples) > SAMPLE_RATE and random.random() < 0.06:
            babble = sum(self._talk(random, len(samples)) for _ in range(4))
            samples = samples + babble * (below_speech(8, 25) / 2)
        return samples

    @staticmethod
    def _record(random: Random, samples: np.ndarray) -> np.ndarray:
        if random.random() < 0.7:
            samples = microphone(random, samples)
        samples = samples / (np.abs(samples).max() + np.float32(1e-9))
        if random.random() < 0.05:
            samples = np.clip(samples * log_uniform(random, 1, 4), -1, 1)
        if random.random() < (0.3 if len(samples) < SAMPLE_RATE else 0.12):
            samples = telephone(samples)
        return samples * log_uniform(random, 0.005, 1)
