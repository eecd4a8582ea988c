"""Random training clips: spans of the corpora, cut, spliced, interrupted, and recorded in a noisy room."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes.corpora import FOREIGN, NOISES, SPEECH
from recipes.networks.channels import at_full_scale, gain_control, microphone, overdriven, telephone
from recipes.networks.labels import SILENCE, Classes, Word, read_words
from recipes.networks.noises import Noises, Random, change_speed, click, level, log_uniform
from recipes.networks.rooms import Rooms
from recipes.networks.store import Store, from_pcm
from recognizer.frontend.mel import SAMPLE_RATE
from recognizer.frontend.whisper.front_end import FRAME

NO_ROW = -1

# How often each corpus is drawn for some seconds of speech, and for a word or two.
_SHARES = {
    "an4": (0.07, 0.25),
    "librispeech": (0.39, 0.25),
    "voices": (0.21, 0.21),
    "accented": (0.15, 0.13),
    "languages": (0.176, 0.16),
    "commands": (0.004, 0.0),
}


class Clip(NamedTuple):
    samples: np.ndarray
    rows: np.ndarray  # for each 20 ms frame, the frame of the clean corpora that it came from, or NO_ROW
    has_second_talker: bool = False

    def part(self, start: int, end: int | None = None) -> "Clip":
        rows = self.rows[start:end]
        return self._replace(samples=self.samples[start * FRAME :][: len(rows) * FRAME], rows=rows)


class Utterance(NamedTuple):
    pcm: np.ndarray
    first_row: int
    words: list[Word] | None


class Speech:
    """Corpora whose frames are numbered in one sequence."""

    def __init__(self, work: Path, classes: Classes) -> None:
        self.corpora: dict[str, list[Utterance]] = {}
        labels, row = [], 0
        for name in SPEECH:
            self.corpora[name] = []
            for key, pcm in Store(work / f"{name}.audio.bin").items():
                words = read_words(work, name).get(key)
                self.corpora[name].append(Utterance(pcm, row, words))
                labels.append(classes.of_frames(words, len(pcm) // FRAME, name == FOREIGN))
                row += len(labels[-1])
        self.labels = np.concatenate([*labels, [SILENCE]]).astype(np.int64)  # the last is NO_ROW's


def _span(random: Random, utterance: Utterance, short: bool, longest: int) -> tuple[int, int]:
    """In frames: a word or two cut tightly, or a longer stretch that mostly starts and ends between words."""
    count, words = len(utterance.pcm) // FRAME, utterance.words
    if short and words:
        if len(words) == 1 and random.random() < 0.7:
            return 0, count
        first = max(random.integers(len(words), size=3), key=lambda i: words[i][-1][2] - words[i][0][1])
        last = min(len(words) - 1, first + (random.random() < 0.2))
        start = max(0, words[first][0][1] + random.integers(-2, 2))
        return start, min(count, max(start + 8, words[last][-1][2] + random.integers(-2, 4)))
    length = random.integers(longest // 3, longest)
    start = random.integers(max(1, count - length + 1))
    edges = np.array([0, *(word[0][1] for word in words or []), count])
    first, last = (edges[np.abs(edges - frame).argmin()] for frame in (start, start + length))
    return (
        (first, last) if longest // 6 < last - first < 1.2 * longest else (start, min(count, start + length))
    )


def _padded(clip: Clip, before: int, after: int) -> Clip:
    rows = np.pad(clip.rows, (before, after), constant_values=NO_ROW)
    return Clip(np.pad(clip.samples, (before * FRAME, after * FRAME)), rows)


def _joined(clips: list[Clip]) -> Clip:
    return Clip(
        np.concatenate([clip.samples for clip in clips]), np.concatenate([clip.rows for clip in clips])
    )


class Clips:
    def __init__(self, work: Path, speech: Speech, seed: int, labelled_only: bool = False) -> None:
        events, ambiences = (list(Store(work / f"{name}.audio.bin").values()) for name in NOISES)
        self._noises, self._rooms = Noises(events, ambiences, np.random.default_rng(seed)), Rooms(work)
        self._utterances = [each for name in SPEECH for each in speech.corpora[name]]
        self._labels, chances = speech.labels, []
        for name in SPEECH:
            lengths = np.array([len(each.pcm) for each in speech.corpora[name]])
            labelled = np.array([bool(each.words) for each in speech.corpora[name]])
            shares = np.outer(_SHARES[name], lengths / lengths.sum())
            chances.append(shares * [labelled | (not labelled_only), labelled])
        totals = np.cumsum(np.hstack(chances), axis=1)
        self._cumulative = totals / totals[:, -1:]

    def draw(self, random: Random, short_share: float = 0.45) -> Clip:
        if random.random() < 0.03:
            return self._without_speech(random)
        short = random.random() < short_share
        spliced = not short and random.random() < 0.22
        clip = self._spliced(random) if spliced else self._speech(random, short)
        loudness = level(clip.samples)
        if not short and random.random() < 0.1:
            clip = self._interrupt(random, clip, loudness)
        if random.random() < 0.02:
            clip = _padded(clip, *random.integers(0, 200, 2))
        elif random.random() < (0.6 if short else 0.35):
            clip = _padded(clip, random.integers(0, 25 if short else 50), random.integers(0, 30))
        samples = self._room(random, clip.samples, loudness)
        has_second_talker = not short and not spliced and random.random() < 0.14
        if has_second_talker:
            samples = samples + self._talk(random, len(samples)) * (loudness * log_uniform(random, 0.05, 0.3))
        clip = Clip(samples, clip.rows)
        if random.random() < 0.03:
            clip = self._after_a_bang(random, clip, loudness)
        clip = Clip(self._record(random, clip.samples), clip.rows, has_second_talker)
        return self._cut_off(random, clip) if random.random() < 0.15 else clip

    def clean(self, random: Random) -> Clip:
        clip = self._speech(random, short=False)
        return clip._replace(samples=at_full_scale(clip.samples))

    def _spliced(self, random: Random) -> Clip:
        """Several voices in turn, about equally loud, so that a word does not change with its company."""
        carrier = self._speech(random, short=False, longest=170)
        at = random.integers(len(carrier.rows))
        words = [self._speech(random, short=True) for _ in range(random.integers(1, 3))]
        if random.random() < 0.3:
            words.append(self._speech(random, short=False, longest=90))
        loudness = level(carrier.samples)
        words = [
            word._replace(
                samples=word.samples * (loudness / level(word.samples) * log_uniform(random, 0.6, 1.7))
            )
            for word in words
        ]
        return _joined([carrier.part(0, at), *words, carrier.part(at)])

    def _cut_off(self, random: Random, clip: Clip) -> Clip:
        """The recording starts or stops within a word."""
        spoken = np.flatnonzero(self._labels[clip.rows] != SILENCE)
        if len(spoken) < 12:
            return clip
        lost = random.integers(1, min(10, len(spoken) // 3) + 1)
        return clip.part(spoken[lost]) if random.random() < 0.5 else clip.part(0, spoken[-lost])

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

    def _speech(self, random: Random, short: bool, longest: int = 330) -> Clip:
        utterance = self._utterance(random, short)
        start, end = _span(random, utterance, short, longest)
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
            talk = self._rooms.reverberate(random, talk)
        return talk / max(level(talk), level(from_pcm(pcm)) / 2)

    def _room(self, random: Random, samples: np.ndarray, loudness: float) -> np.ndarray:
        def below_speech(low: float, high: float) -> float:
            return loudness * 10 ** (-random.uniform(low, high) / 20)

        far = random.random() < 0.42
        if far:
            samples = self._rooms.reverberate(random, samples)
        kind = random.random()
        if kind < 0.62:
            loudest = (-7 if len(samples) > SAMPLE_RATE else 0) + 5 * far
            samples = samples + self._noises.scene(random, len(samples)) * below_speech(loudest, 20)
        elif kind < 0.85:
            samples = samples + self._noises.floor(random, len(samples)) * below_speech(10, 50)
        if len(samples) > SAMPLE_RATE and random.random() < 0.08:
            talkers = random.integers(3, 7)
            babble = sum(self._talk(random, len(samples)) for _ in range(talkers))
            samples = samples + babble * float(below_speech(5, 22) / talkers**0.5)
        return samples

    @staticmethod
    def _record(random: Random, samples: np.ndarray) -> np.ndarray:
        if random.random() < 0.7:
            samples = microphone(random, samples)
        if random.random() < 0.1:
            samples = gain_control(random, samples)
        if random.random() < 0.12:
            samples = overdriven(random, samples)
        if random.random() < (0.25 if len(samples) < SAMPLE_RATE else 0.13):
            samples = telephone(random, samples)
        samples = at_full_scale(samples)
        if random.random() < 0.05:
            sound = click(random) * log_uniform(random, 1, 100)
            samples[random.integers(len(samples) - len(sound)) :][: len(sound)] += sound
        return at_full_scale(samples) * log_uniform(random, 0.005, 1)
