"""Trials of speech that is nearly in the grammar, made from a test set that is in it."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.corpus import Recording
from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.result import Result
from recognizer.evaluation.answer import is_right
from recognizer.evaluation.noise import Noise
from recognizer.evaluation.report import Share
from recognizer.evaluation.runner import Progress, heard_samples, no_progress, with_rules
from recognizer.support.errors import InputError
from recognizer.support.text import fold

MOST_RECORDINGS = 500
_QUIET_AFTER = 0.5  # seconds of the recording's own start that follow a cut


class _Known(NamedTuple):
    recording: Recording
    result: Result

    @property
    def words(self) -> list[str]:
        return [word.word for word in self.result.words]


def near_misses(
    recognizer: Recognizer,
    recordings: Sequence[Recording],
    noise: Noise | None = None,
    progress: Progress = no_progress,
) -> dict[str, Share]:
    """How many of each kind were accepted. Only recordings that are recognised rightly give trials."""
    chosen = random.Random(0).sample(list(recordings), min(len(recordings), MOST_RECORDINGS))
    shares = {kind: Share() for kind in ("word_missing", "broken_off", "two_in_one")}
    for rules in dict.fromkeys(each.rules for each in chosen):
        own = [each for each in chosen if each.rules == rules]
        _add_trials(with_rules(recognizer, rules), own, noise, progress, shares)
    return shares


def _add_trials(
    recognizer: Recognizer,
    chosen: list[Recording],
    noise: Noise | None,
    progress: Progress,
    shares: dict[str, Share],
) -> None:
    grammar = recognizer.graph.grammar
    if grammar is None:
        raise InputError("near misses need a grammar, since an n-gram accepts any words")
    known = list(_recognised(recognizer, progress(chosen, "near misses", len(chosen)), noise))
    by_word = defaultdict(list)
    for each in known:
        by_word[fold(_content_word(recognizer, each))].append(each)
    for word, group in progress(by_word.items(), "without a word", len(by_word)):
        try:
            lacking = recognizer.with_grammar(grammar.without_word(word))
        except InputError:  # every sentence has it
            continue
        for each in group:
            result = lacking.decode(heard_samples(each.recording, noise))
            shares["word_missing"].add(
                result.status == "match" and not _is_right(recognizer, each.recording, result)
            )
    for each, following in progress(pairwise([*known, *known[:1]]), "cut and joined", len(known)):
        samples = heard_samples(each.recording, noise)
        if cuts := [n for n in range(1, len(each.words)) if not grammar.accepts(each.words[:n])]:
            short = cut_before(samples, each.result, random.Random(each.recording.id).choice(cuts))
            shares["broken_off"].add(recognizer.decode(short).status == "match")
        if not grammar.accepts(each.words + following.words):
            joined = np.concatenate([samples, heard_samples(following.recording, noise)])
            shares["two_in_one"].add(recognizer.decode(joined).status == "match")


def cut_before(samples: np.ndarray, result: Result, word: int) -> np.ndarray:
    """As if the speaker had stopped before this word."""
    quiet = min(_QUIET_AFTER, result.words[0].start / 2)
    return np.concatenate(
        [samples[: int(result.words[word].start * SAMPLE_RATE)], samples[: int(quiet * SAMPLE_RATE)]]
    )


def _is_right(recognizer: Recognizer, recording: Recording, result: Result) -> bool:
    return is_right(recognizer.decoder, recording, result.nbest[0])


def _recognised(
    recognizer: Recognizer, recordings: Iterable[Recording], noise: Noise | None
) -> Iterator[_Known]:
    always = recognizer.with_settings(reject=False)
    for recording in recordings:
        try:
            result = always.decode(heard_samples(recording, noise))
        except InputError:  # `evaluate` has reported it
            continue
        if result.words and _is_right(recognizer, recording, result):
            yield _Known(recording, result)


def _content_word(recognizer: Recognizer, known: _Known) -> str:
    """A word of a slot, if there are slots; long words more often than short ones."""
    places = {
        place for slot in recognizer.decoder.interpret(known.words).slot_words.values() for place in slot
    }
    words = [word for place, word in enumerate(known.result.words) if place in places] or known.result.words
    return (
        random.Random(known.recording.id)
        .choices(words, [(w.end - w.start) ** 2 + 1e-9 for w in words])[0]
        .word
    )
