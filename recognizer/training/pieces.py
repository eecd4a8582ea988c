"""Runs of words cut from known speech, as the audio of calibration trials."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recognizer.audio import SAMPLE_RATE
from recognizer.compiler.compiler import Compiler
from recognizer.decoding.levels import heard_frames
from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.result import Word
from recognizer.grammar import phrase_grammar
from recognizer.model import FILLER, Model
from recognizer.model.costs import background_costs, cost_scale, match_costs, silence_costs

Random = np.random.Generator
Degrade = Callable[[np.ndarray, Random], np.ndarray]
Words = tuple[str, ...]

_LENGTHS = (1, 1, 1, 1, 2, 3, 4, 5, 7, 9, 12, 16)
_MOST_SILENCE = (0, 0, 0, 0, 0.7, 0.7, 0.7, 0.7, 0.7, 3)  # seconds, on either side
# A word cut from fluent speech that is shorter than this is nothing like one said alone.
_SHORTEST_SECONDS = 0.33
# A word with a worse stretch than this, in clean audio, is probably not the transcript's.
_MISREAD_STRETCH = 3.0
# With more, a word too many would pass for an "um".
_INTERRUPTED_SHARE = 0.08
_VOWEL_SECONDS, _HESITATION_SECONDS, _HESITATION_EXCESS = 0.1, (0.25, 0.6), 0.25


class Timed(NamedTuple):
    samples: np.ndarray
    words: list[Word]
    misread: list[bool]


class Piece(NamedTuple):
    """Its frames as it was said, twice; broken off; with more speech beside it; and if short, backwards."""

    words: Words
    seconds: tuple[float, ...]
    takes: list[np.ndarray]
    broken_off: tuple[Words, np.ndarray] | None
    with_more: tuple[Words, np.ndarray] | None
    backwards: np.ndarray | None = None


def timed(model: Model, samples: np.ndarray, words: Sequence[str]) -> Timed:
    graph = Compiler(model, throwaway=True).grammar_graph(phrase_grammar([" ".join(words)]))
    result = Recognizer(graph=graph, model=model, reject=False).decode(samples)
    if result.evidence is None:
        return Timed(samples, [], [])
    return Timed(samples, result.words, (result.evidence["own_stretch"][1::2] > _MISREAD_STRETCH).tolist())


def cut_pieces(
    model: Model,
    speech: Sequence[Timed],
    count: int,
    random: Random,
    degrade: Degrade,
    interrupt: Degrade | None = None,
) -> Iterator[Piece]:
    """Up to `count`, evenly from `speech`. `interrupt` gives a harmless sound to suit some samples."""
    for number in range(count):
        samples, words, misread = speech[number % len(speech)]
        length = min(int(random.choice(_LENGTHS)), len(words))
        starts = [
            first
            for first in range(len(words) - length + 1 if words else 0)
            if words[first + length - 1].end - words[first].start >= _SHORTEST_SECONDS * (len(words) > 1)
            and not any(misread[first : first + length])
        ]
        if starts:
            yield _Cutter(model, samples, words, random, degrade).piece(
                int(random.choice(starts)), length, interrupt
            )


def drawn_out(model: Model, frames: np.ndarray, random: Random) -> np.ndarray | None:
    """An "uh", which no corpus marks: the moment of `frames` that is most like the filler, made long."""
    templates, sounds, step = model.templates, frames[:, :-1], model.front_end.frame_seconds
    filler, width = templates.unit(FILLER)[0].frames, round(_VOWEL_SECONDS / step)
    if not len(filler) or len(frames) < width:
        return None
    costs = match_costs(templates, sounds, filler).min(1)
    excess = (costs - background_costs(templates, sounds)) / cost_scale(model).contrast
    means = sliding_window_view(
        np.where(costs < silence_costs(templates, sounds), excess, np.inf), width
    ).mean(1)
    if means.min() > _HESITATION_EXCESS:
        return None
    length = round(random.uniform(*_HESITATION_SECONDS) / step)
    return frames[means.argmin() + np.arange(length) * width // length]


class _Cutter(NamedTuple):
    model: Model
    samples: np.ndarray
    words: list[Word]
    random: Random
    degrade: Degrade

    def piece(self, first: int, length: int, interrupt: Degrade | None) -> Piece:
        random, end = self.random, first + length
        takes = [self._cut(first, end), self._cut(first, end)]
        if interrupt and random.random() < _INTERRUPTED_SHARE:
            at = int(random.integers(first, end + 1))
            takes[1] = np.concatenate([self._cut(first, at), interrupt(takes[0], random), self._cut(at, end)])
        broken_off = with_more = None
        if length > 1:
            span = (
                [first, end - int(random.integers(1, min(length, 4)))]
                if random.random() < 0.8
                else [first + 1, end]
            )
            broken_off = self._said(*span), self._frames(self._cut(*span))
        extra = int(random.choice([1, 1, 2, 6]))
        span = (
            [max(first - extra, 0), end]
            if random.random() < 0.5
            else [first, min(end + extra, len(self.words))]
        )
        if span != [first, end]:
            with_more = self._said(*span), self._frames(self._cut(*span))
        seconds = tuple(word.end - word.start for word in self.words[first:end])
        backwards = self._frames(takes[0][::-1]) if length == 1 else None
        frames = list(map(self._frames, takes))
        return Piece(self._said(first, end), seconds, frames, broken_off, with_more, backwards)

    def _said(self, first: int, end: int) -> Words:
        return tuple(word.word for word in self.words[first:end])

    def _cut(self, first: int, end: int) -> np.ndarray:
        """With some of the recording's own quiet on either side, where it has any."""
        if first == end:
            return self.samples[:0]
        before = self.words[first - 1].end if first else 0.0
        after = self.words[end].start if end < len(self.words) else len(self.samples) / SAMPLE_RATE
        lead, tail = self.random.uniform(0, 0.8, 2) * (self.random.random() < 0.8)
        start, stop = max(before, self.words[first].start - lead), min(after, self.words[end - 1].end + tail)
        return self.samples[int(start * SAMPLE_RATE) : int(stop * SAMPLE_RATE)]

    def _frames(self, samples: np.ndarray) -> np.ndarray:
        random = self.random
        most = random.choice(_MOST_SILENCE)
        padded = np.pad(samples, (random.uniform(0, most, 2) * SAMPLE_RATE).astype(int))
        hiss = random.standard_normal(len(padded), np.float32) * samples.std() * 10 ** random.uniform(-3, -2)
        return heard_frames(self.model, self.degrade((padded + hiss).astype(np.float32), random))
