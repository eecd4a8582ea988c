"""Calibration trials: phrases cut from known speech, decoded with grammars that have or lack them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from recognizer.api.recognizer import Recognizer
from recognizer.audio import SAMPLE_RATE
from recognizer.grammar import phrase_grammar
from recognizer.model import Model
from recognizer.ngram import train_ngram
from recognizer.search.evidence import Evidence

Degrade = Callable[[np.ndarray, np.random.Generator], np.ndarray]
Transcribed = tuple[np.ndarray, list[str]]

_PHRASE_LENGTHS = (1, 1, 1, 1, 2, 2, 3, 5, 9)
_GRAMMAR_SIZES = (2, 4, 4, 10, 40)
# A word cut from fluent speech that is shorter than this is nothing like one said alone.
_SHORTEST_SECONDS = 0.3
_TRIALS_OF_A_KIND = 8


class Piece(NamedTuple):
    words: tuple[str, ...]
    frames: np.ndarray


class Trial(NamedTuple):
    evidence: Evidence
    in_grammar: bool | None
    """None for a long phrase with one word changed, which may be accepted, but not with confidence."""
    words_right: list[bool]
    all_right: bool


def cut_pieces(
    model: Model, speech: Sequence[Transcribed], count: int, generator: np.random.Generator, degrade: Degrade
) -> list[Piece]:
    """About `count` runs of words, cut tightly or with quiet around them."""
    pieces = []
    for samples, words in speech:
        said = Recognizer(phrase_grammar([" ".join(words)]), model=model, reject=False).decode(samples).words
        for length in generator.choice(_PHRASE_LENGTHS, -(-count // len(speech))):
            runs = [said[first : first + length] for first in range(len(said) - length + 1)]
            runs = [run for run in runs if run[-1].end - run[0].start >= _SHORTEST_SECONDS]
            if runs:
                run = runs[generator.integers(len(runs))]
                cut = samples[int(run[0].start * SAMPLE_RATE) : int(run[-1].end * SAMPLE_RATE)]
                frames = model.front_end.frames(degrade(_with_quiet(cut, generator), generator))
                pieces.append(Piece(tuple(word.word for word in run), frames))
    return pieces


def _with_quiet(samples: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    padded = np.pad(samples, generator.integers(0, SAMPLE_RATE // 2, 2) * (generator.random() < 0.7))
    hiss = generator.standard_normal(len(padded), np.float32)
    return (padded + hiss * samples.std() * 10 ** generator.uniform(-3, -2)).astype(np.float32)


def phrase_trials(
    model: Model, pieces: Sequence[Piece], grammar_count: int, generator: np.random.Generator
) -> Iterator[Trial]:
    """Pieces without words are noises."""
    spoken = [piece for piece in pieces if piece.words]
    vocabulary = sorted({word for piece in spoken for word in piece.words})

    def some(options: Sequence[Piece], count: int) -> list[Piece]:
        return [options[index] for index in generator.permutation(len(options))[:count]]

    for _ in range(grammar_count if spoken else 0):
        length = len(some(spoken, 1)[0].words)
        alike = [piece for piece in spoken if len(piece.words) == length]
        phrases = {piece.words for piece in some(alike, generator.choice(_GRAMMAR_SIZES))}
        near_misses = some([piece for piece in alike if piece.words not in phrases], 2 * (length > 1))
        for piece in near_misses:
            place, other = generator.integers(length), vocabulary[generator.integers(len(vocabulary))]
            phrases.add((*piece.words[:place], other, *piece.words[place + 1 :]))
        recognizer = Recognizer(phrase_grammar(sorted(map(" ".join, phrases))), model=model, reject=False)
        inside = some([piece for piece in alike if piece.words in phrases], _TRIALS_OF_A_KIND)
        for piece in (
            inside + some(alike, _TRIALS_OF_A_KIND) + some(pieces, _TRIALS_OF_A_KIND // 2) + near_misses
        ):
            near = length > 2 and any(Levenshtein.distance(piece.words, phrase) == 1 for phrase in phrases)
            yield from _trial(recognizer, piece, piece.words in phrases or (None if near else False))


def dictation_trials(
    model: Model, pieces: Sequence[Piece], texts: Sequence[Sequence[str]]
) -> Iterator[Trial]:
    """A unigram of other `texts` lacks some words and has many rivals, as in real dictation."""
    if known := {word for text in texts for word in text}:
        recognizer = Recognizer(lm=train_ngram(texts, order=1), model=model, reject=False)
        for piece in pieces:
            if len(piece.words) > 4 or (piece.words and known.issuperset(piece.words)):
                yield from _trial(recognizer, piece, True if len(piece.words) > 2 else None)


def _trial(recognizer: Recognizer, piece: Piece, in_grammar: bool | None) -> Iterator[Trial]:
    result = recognizer.decode_frames(piece.frames)
    if result.evidence is not None:
        heard = tuple(word.word for word in result.words)
        wrong = {edit.dest_pos for edit in Levenshtein.editops(piece.words, heard) if edit.tag != "delete"}
        yield Trial(
            result.evidence, in_grammar, [n not in wrong for n in range(len(heard))], heard == piece.words
        )
