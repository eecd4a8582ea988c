"""Adding takes to a model, and removing words from it."""

import dataclasses
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recognizer.audio import SAMPLE_RATE, prepare_samples, read_audio
from recognizer.corpus import read_corpus
from recognizer.grammar.spoken import spoken_words
from recognizer.model import EnrolledWord, Model, load_model
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.text import fold
from recognizer.training.enrolment.checks import FramedTake, odd_takes, pairwise_differences, sound_alikes
from recognizer.training.enrolment.takes import spoken_frames, stored_take, take_samples
from recognizer.training.enrolment.templates import word_variants

MAX_WORDS = 2000
MAX_TAKES = 100  # of one word


@dataclass(frozen=True, eq=False)
class Take:
    """One recording of a word or phrase: a file (from `start` to `end`, in seconds), or samples."""

    text: str
    audio: PathLike | np.ndarray
    sample_rate: int = SAMPLE_RATE
    start: float | None = None
    end: float | None = None
    channel: int | None = None


class Enrolment(NamedTuple):
    model: Model
    words: list[EnrolledWord]
    """Those that were added or changed."""
    warnings: list[str]


def enroll(model: PathLike | Model, takes: Iterable[Take], *, replace: bool = False) -> Enrolment:
    """A copy of `model` that knows these words. Takes join a word's earlier ones, unless they `replace` them.

    One bad take fails the whole call, so that a word is never left with only some of what it was given.
    """
    model = load_model(model)
    known = {word.key: word for word in model.enrolled}
    by_word: dict[tuple[str, ...], list[Take]] = {}
    for take in takes:
        by_word.setdefault(_key(take.text), []).append(take)
    if not by_word:
        raise InputError("no takes to enroll")
    if len(known.keys() | by_word.keys()) > MAX_WORDS:
        raise InputError(f"a model holds at most {MAX_WORDS:,} enrolled words")

    words, warnings = [], []
    for key, given in by_word.items():
        text = " ".join(spoken_words(given[0].text))
        earlier = known[key].takes if key in known and not replace else ()
        if len(earlier) + len(given) > MAX_TAKES:
            raise InputError(f"{text!r} would have more than the limit of {MAX_TAKES} takes")
        heard = [
            FramedTake(f"earlier take {n}", take, *spoken_frames(model, take))
            for n, take in enumerate(earlier, 1)
        ]
        for number, take in enumerate(given, 1):
            new = _hear(model, take, number)
            if not any(np.array_equal(new.take, other.take) for other in heard):
                heard.append(new)
        alone, in_sentence = [one.frames for one in heard], [one.frames_in_sentence for one in heard]
        differences = pairwise_differences(model, alone)
        warnings += odd_takes(text, heard, differences)
        variants = word_variants(model, alone, differences)
        variants += word_variants(model, in_sentence, pairwise_differences(model, in_sentence))
        known[key] = EnrolledWord(text, tuple(one.take for one in heard), variants)
        words.append(known[key])
    warnings += sound_alikes(model, words, [word for key, word in known.items() if key not in by_word])
    return Enrolment(dataclasses.replace(model, enrolled=tuple(known.values())), words, warnings)


def remove_words(model: PathLike | Model, texts: Iterable[str]) -> Model:
    model = load_model(model)
    unwanted = {_key(text): text for text in ([texts] if isinstance(texts, str) else texts)}
    for key in unwanted.keys() - {word.key for word in model.enrolled}:
        raise InputError(f"{unwanted[key]!r} is not enrolled; `enroll --list` shows what is")
    return dataclasses.replace(model, enrolled=tuple(w for w in model.enrolled if w.key not in unwanted))


def stored_takes(model: PathLike | Model) -> list[Take]:
    """The recordings behind a model's enrolled words, with which to enroll them in another model."""
    return [Take(word.text, take_samples(take)) for word in load_model(model).enrolled for take in word.takes]


def manifest_takes(path: PathLike, speaker: str | None = None) -> list[Take]:
    """Each recording's text is the word or phrase that it teaches."""
    recordings = read_corpus(path)
    if speaker is not None:
        recordings = [r for r in recordings if fold(r.speaker or "") == fold(speaker)]
        if not recordings:
            raise InputError(f"no recording has the speaker {speaker!r}", path)
    for recording in recordings:
        if not spoken_words(recording.text or ""):
            raise InputError(f"{recording.id!r} has no text, which must be the word that it teaches", path)
    return [Take(r.text or "", r.audio, start=r.start, end=r.end, channel=r.channel) for r in recordings]


def _key(text: str) -> tuple[str, ...]:
    if not (words := spoken_words(text)):
        raise InputError(f"{text!r} cannot be a word: it needs a letter or a digit")
    return tuple(fold(word) for word in words)


def _hear(model: Model, take: Take, number: int) -> FramedTake:
    is_file = isinstance(take.audio, str | os.PathLike)
    name = str(take.audio) if is_file else f"take {number} of {take.text!r}"
    name += "" if take.start is None else f" from {take.start:g} s"
    try:
        if isinstance(take.audio, str | os.PathLike):
            samples = read_audio(take.audio, take.start, take.end, take.channel)
        else:
            samples = prepare_samples(take.audio, take.sample_rate)
        stored = stored_take(samples)
        return FramedTake(name, stored, *spoken_frames(model, stored))
    except InputError as error:
        raise InputError(error.cause, name) from error
