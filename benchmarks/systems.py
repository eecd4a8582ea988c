"""Our models and the peers behind one interface, and the dev sets that the accuracy benchmarks share."""

import argparse
import zlib
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from recipes.places import CORPORA
from recognizer import Recognizer, Result, load_model
from recognizer.audio import read_audio
from recognizer.corpus import Recording, normalized_words, read_corpus
from recognizer.decoding.frames import heard_frames
from recognizer.evaluation import add_noise, score
from recognizer.grammar import Grammar, phrase_grammar, read_grammar
from recognizer.grammar.tree import Repeat, Rule, choice
from recognizer.ngram import train_ngram

BARISTA = CORPORA / "barista/barista.gram"
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
COMMANDS = ["yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"]
HALVES = {"choose": (0,), "report": (1,), "both": (0, 1)}
_RECORDINGS_KEPT = 1500
Condition = Callable[[np.ndarray, str], np.ndarray]
"""Takes a recording's samples, and its id as a seed."""
Row = tuple[str, str]
Decode = Callable[..., Result]
"""Takes a recording and perhaps a condition; or samples."""


def corpus(*names: str) -> list[Recording]:
    return [recording for name in names for recording in read_corpus(CORPORA / f"{name}.jsonl")]


def in_half(recordings: Sequence[Recording], half: str) -> list[Recording]:
    """Settings are chosen on one half of each dev set, and figures are reported from the other."""
    return [each for each in recordings if zlib.crc32((each.speaker or each.id).encode()) % 2 in HALVES[half]]


def said(recording: Recording) -> str:
    return " ".join(normalized_words(recording.text or ""))


def share(outcomes: Sequence[bool]) -> str:
    return f"{100 * np.mean(outcomes):.1f}% ({sum(outcomes):,} of {len(outcomes):,})"


def right_words(recordings: Sequence[Recording]) -> Callable[[Decode], str]:
    return lambda decode: share([decode(each).text.lower() == said(each) for each in recordings])


def word_errors(recordings: Sequence[Recording]) -> Callable[[Decode], str]:
    def rate(decode: Decode) -> str:
        words = score([(said(each), decode(each).text) for each in recordings]).words
        return f"{100 * words.rate:.1f}% ({words.errors} of {words.length})"

    return rate


def digit_strings() -> list[Recording]:
    return [each for each in corpus("accented/dev") if set(said(each).split()) <= set(DIGITS)]


def digit_loop() -> Grammar:
    return Grammar({"digits": Rule("digits", Repeat(choice(DIGITS), 1, None))}, ("digits",))


def write_an4_bigram(path: Path) -> Path:
    train_ngram(map(said, corpus("an4/train", "an4/dev")), order=2).write(path)
    return path


@cache
def kitchen() -> np.ndarray:
    return read_audio(CORPORA / "barista/kitchen.flac")


def heard(audio: Path, id: str, condition: float | Condition | None = None) -> np.ndarray:
    """A number is an SNR in the kitchen."""
    samples = read_audio(audio)
    if callable(condition):
        return condition(samples, id)
    return samples if condition is None else add_noise(samples, kitchen(), condition, id)


class Ours:
    def __init__(self, model: str) -> None:
        self.model = load_model(model)
        self.frames = lru_cache(_RECORDINGS_KEPT)(lambda *source: heard_frames(self.model, heard(*source)))

    def open(
        self, grammar: Path | str | Grammar | None = None, phrases: Sequence[str] = (), **options: Any
    ) -> Decode:
        recognizer = Recognizer(phrase_grammar(phrases) if phrases else grammar, model=self.model, **options)

        def decode(source: Recording | np.ndarray, condition: float | Condition | None = None) -> Result:
            if isinstance(source, np.ndarray):
                return recognizer.decode(source)
            return recognizer.decode_frames(self.frames(source.audio, source.id, condition))

        return decode


class Peer:
    """PocketSphinx has no rejection to switch: any words that the grammar accepts are a match."""

    def __init__(self, name: str) -> None:
        self._name = name

    def open(
        self, grammar: Path | str | Grammar | None = None, phrases: Sequence[str] = (), **options: Any
    ) -> Decode:
        grammar = phrase_grammar(phrases) if phrases else grammar
        tree = read_grammar(grammar) if isinstance(grammar, Path | str) else grammar
        peer: Any
        if self._name == "pocketsphinx":
            from benchmarks.peers.pocketsphinx import PocketSphinx

            peer = PocketSphinx(tree, lm=options.get("lm"))
        else:
            from benchmarks.peers.whisper import FasterWhisper

            assert tree, "it is only matched to grammars"
            peer = FasterWhisper(tree, options.get("reject", True))

        def decode(source: Recording | np.ndarray, condition: float | Condition | None = None) -> Result:
            text = peer.decode(
                source if isinstance(source, np.ndarray) else heard(source.audio, source.id, condition)
            )
            parse = tree.parse(text) if tree and text else None
            if tree and not parse:
                return Result("no_match")
            return Result("match", text, intent=parse and parse.intent, slots=parse.slots if parse else {})

        return decode


def system_parser(description: str | None, parts: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("system", help="compact, accurate, a model file, pocketsphinx or faster-whisper")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--half", choices=HALVES, default="report", help="of each dev set")
    parser.add_argument("--plot", type=Path, help="where to draw the figure")
    return parser


def open_system(name: str) -> Ours | Peer:
    return Peer(name) if name in ("pocketsphinx", "faster-whisper") else Ours(name)
