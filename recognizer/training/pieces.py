"""Runs of words cut from known speech, as the audio of calibration trials."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recognizer.audio import SAMPLE_RATE
from recognizer.compiler.compiler import Compiler
from recognizer.decoding.frames import heard_frames
from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.result import Word
from recognizer.grammar import phrase_grammar
from recognizer.model import FILLER, Model
from recognizer.model.costs import background_costs, cost_scale, match_costs, silence_costs

Random = np.random.Generator
Degrade = Callable[[np.ndarray, Random], np.ndarray]
Words = tuple[str, ...]

_LENGTHS = (1, 1, 1, 1, 2, 3, 4, 5, 7, 9, 12, 16)
_MOST_SILENCE = (0, 0, 0.4, 0.4, 0.7, 0.7, 0.7, 0.7, 0.7, 2)  # seconds, on either side
# A word cut from fluent speech that is shorter than this is nothing like one said alone.
_SHORTEST_SECONDS = 0.33
# A word with a worse stretch than this, in clean audio, is probably not the transcript's.
_MISREAD_STRETCH = 3.0
# With more, a word too many would pass for an "um".
_INTERRUPTED_SHARE = 0.08
CUT, AFTER_A_TAIL = "cut", "after a tail"
_CHANGED_SHARE, _LOST_SECONDS, _TAIL_SECONDS = 0.6, (0.04, 0.2), (0.1, 0.3)
_LONGEST_PAUSE = 0.3
_VOWEL_SECONDS, _HESITATION_SECONDS, _HESITATION_EXCESS = 0.1, (0.25, 0.6), 0.25


class Timed(NamedTuple):
    samples: np.ndarray
    words: list[Word]
    misread: list[bool]


class Piece(NamedTuple):
    words: Words
    seconds: tuple[float, ...]
    takes: list[np.ndarray]
    """Its frames as it was said, each degraded in its own way."""
    changed: Sequence[tuple[str, Words, np.ndarray]] = ()
    """Broken off, with more speech, or with a ragged edge: the kind, what is said, and the frames."""
    backwards: np.ndarray | None = None
    samples: np.ndarray = np.zeros(0, np.float32)
    """As they were recorded, from the first word's start to the last one's end."""


def timed(model: Model, samples: np.ndarray, words: Sequence[str]) -> Timed:
    graph = Compiler(model, throwaway=True).grammar_graph(phrase_grammar([" ".join(words)]))
    result = Recognizer(graph=graph, model=model, reject=False).decode_frames(
        heard_frames(model, samples)[:, : model.front_end.dimension + 1]
    )
    if result.evidence is None:
        return Timed(samples, [], [])
    words_evidence = result.evidence[1::2]
    misread = (words_evidence["own_stretch"] > _MISREAD_STRETCH) | (words_evidence["frames"] == 0)
    return Timed(samples, result.words, misread.tolist())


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
            cutter = _Cutter(model, samples, words, random, degrade)
            yield cutter.piece(
                int(random.choice(starts)), length, interrupt, speech[int(random.integers(len(speech)))]
            )


def in_a_row(model: Model, pieces: Sequence[Piece], random: Random) -> np.ndarray:
    """The frames of one recording of them all, with short pauses and at roughly one level."""
    samples = np.concatenate(
        [
            np.pad(
                piece.samples * 10 ** random.uniform(-1.8, -1.3) / (piece.samples.std() + 1e-9),
                (0, int(random.uniform(0, _LONGEST_PAUSE) * SAMPLE_RATE)),
            )
            for piece in pieces
        ]
    )
    samples = np.pad(samples, (int(random.choice(_MOST_SILENCE) / 2 * SAMPLE_RATE), 0))
    return heard_frames(model, (samples + random.normal(0, 1e-4, len(samples))).astype(np.float32))


def drawn_out(model: Model, frames: np.ndarray, random: Random) -> np.ndarray | None:
    """An "uh", which no corpus marks: the moment of `frames` that is most like the filler, made long."""
    templates, sounds, step = (
        model.templates,
        frames[:, : model.front_end.dimension],
        model.front_end.frame_seconds,
    )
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

    def piece(self, first: int, length: int, interrupt: Degrade | None, other: Timed) -> Piece:
        random, end = self.random, first + length
        takes = [self._cut(first, end), self._cut(first, end)]
        if interrupt and random.random() < _INTERRUPTED_SHARE:
            at = int(random.integers(first, end + 1))
            takes[1] = np.concatenate([self._cut(first, at), interrupt(takes[0], random), self._cut(at, end)])
        seconds = tuple(word.end - word.start for word in self.words[first:end])
        changed = [
            *self._shortened(first, end),
            *self._lengthened(first, end),
            *self._ragged(first, end, other),
            *self._without_quick_start(first, end),
        ]
        backwards = self._frames(takes[0][::-1]) if length == 1 and random.random() < 0.5 else None
        bare = self._between(self.words[first].start, self.words[end - 1].end)
        return Piece(
            self._said(first, end), seconds, list(map(self._frames, takes)), changed, backwards, bare
        )

    def _shortened(self, first: int, end: int) -> Iterator[tuple[str, Words, np.ndarray]]:
        if end - first > 1 and self.random.random() < _CHANGED_SHARE:
            lost = int(self.random.integers(1, min(end - first, 4)))
            span = (first, end - lost) if self.random.random() < 0.8 else (first + 1, end)
            yield "broken off", self._said(*span), self._frames(self._cut(*span))

    def _lengthened(self, first: int, end: int) -> Iterator[tuple[str, Words, np.ndarray]]:
        extra = int(self.random.choice([1, 1, 2, 6]))
        span = (
            (max(first - extra, 0), end)
            if self.random.random() < 0.5
            else (first, min(end + extra, len(self.words)))
        )
        if span != (first, end) and self.random.random() < _CHANGED_SHARE:
            yield "with more", self._said(*span), self._frames(self._cut(*span))

    def _ragged(self, first: int, end: int, other: Timed) -> Iterator[tuple[str, Words, np.ndarray]]:
        """The recording starts or stops within a word, of the piece or before it."""
        random, start, stop = self.random, self.words[first].start, self.words[end - 1].end
        lost, kind = min(random.uniform(*_LOST_SECONDS), (stop - start) / 3), random.random()
        if kind < 0.2:
            yield CUT, self._said(first, end), self._frames(self._between(start + lost, stop), (0, 1))
        elif kind < 0.28:
            yield CUT, self._said(first, end), self._frames(self._between(start, stop - lost), (1, 0))
        elif kind < 0.55 and end - first > 1 and other.words:
            word = max(other.words, key=lambda word: word.end - word.start)
            length = min(random.uniform(*_TAIL_SECONDS), 0.7 * (word.end - word.start))
            tail = other.samples[int((word.end - length) * SAMPLE_RATE) : int(word.end * SAMPLE_RATE)]
            tail = tail * (self.samples.std() / other.samples.std())
            pause = np.zeros(int(random.choice([0, 0.05, 0.15, 0.4]) * SAMPLE_RATE), np.float32)
            joined = np.concatenate([tail, pause, self._between(start, stop)])
            yield AFTER_A_TAIL, self._said(first, end), self._frames(joined, (0, 1))

    def _without_quick_start(self, first: int, end: int) -> Iterator[tuple[str, Words, np.ndarray]]:
        """Sentences often begin with a word so short that a late start takes nearly all of it."""
        word, stop = self.words[first], self.words[end - 1].end
        if end - first > 3 and word.end - word.start <= _LOST_SECONDS[1] and self.random.random() < 0.5:
            start = word.end - self.random.uniform(0, 0.3) * (word.end - word.start)
            yield CUT, self._said(first, end), self._frames(self._between(start, stop), (0, 1))

    def _between(self, start: float, stop: float) -> np.ndarray:
        return self.samples[int(start * SAMPLE_RATE) : int(stop * SAMPLE_RATE)]

    def _said(self, first: int, end: int) -> Words:
        return tuple(word.word for word in self.words[first:end])

    def _cut(self, first: int, end: int) -> np.ndarray:
        """With some of the recording's own quiet on either side, where it has any."""
        if first == end:
            return self.samples[:0]
        before = self.words[first - 1].end if first else 0.0
        after = self.words[end].start if end < len(self.words) else len(self.samples) / SAMPLE_RATE
        lead, tail = self.random.uniform(0, 0.8, 2) * (self.random.random() < 0.8)
        return self._between(
            max(before, self.words[first].start - lead), min(after, self.words[end - 1].end + tail)
        )

    def _frames(self, samples: np.ndarray, padded_sides: tuple[int, int] = (1, 1)) -> np.ndarray:
        random = self.random
        seconds = random.uniform(0, random.choice(_MOST_SILENCE), 2) * padded_sides
        padded = np.pad(samples, (seconds * SAMPLE_RATE).astype(int))
        hiss = random.standard_normal(len(padded), np.float32) * samples.std() * 10 ** random.uniform(-3, -2)
        return heard_frames(self.model, self.degrade((padded + hiss).astype(np.float32), random))
