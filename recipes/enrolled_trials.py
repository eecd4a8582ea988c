"""Calibration trials of enrolled words: one speaker's word is enrolled, and said again or not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from recognizer import InputError, Recognizer
from recognizer.audio import SAMPLE_RATE
from recognizer.compiler.compiler import Compiler
from recognizer.grammar import Grammar
from recognizer.grammar.tree import Rule, choice, sequence
from recognizer.model import Model
from recognizer.training.enrolment import Take, enroll
from recognizer.training.pieces import Random, Timed
from recognizer.training.trials import Trial

Place = tuple[Timed, int]
_SHORTEST_SECONDS, _MOST_WORDS, _MOST_TESTS, _CARRIER_WORDS = 0.3, 8, 3, 3


def enrolled_trials(
    model: Model, speech: Sequence[Timed], random: Random, in_sentences: float = 0.3
) -> Iterator[Trial]:
    """`speech` is one speaker's. The share `in_sentences` of the tests keep the words around them."""
    places: dict[str, list[Place]] = defaultdict(list)
    for each in speech:
        for at, word in enumerate(each.words):
            if word.end - word.start >= _SHORTEST_SECONDS and not each.misread[at]:
                places[word.word].append((each, at))
    words = [list(places)[index] for index in random.permutation(len(places))]
    tests: list[tuple[str, Place]] = []
    for word in [word for word in words if len(places[word]) > 1][: min(_MOST_WORDS, len(words) // 2 + 1)]:
        count = min(int(random.choice([1, 3])), len(places[word]) - 1)
        with suppress(InputError):  # a take with too little speech
            takes = [Take(f"my_{word}", _cut(each, at, at + 1, random)) for each, at in places[word][:count]]
            model = enroll(model, takes).model
            tests += [(f"my_{word}", place) for place in places[word][count:][:_MOST_TESTS]]
    names = [word.text for word in model.enrolled]
    # Longer forms of an enrolled word are left out, since they have all of it.
    others = [word for word in words if not any(name[3:] in word or word in name for name in names)]
    unknown = [("", place) for word in others for place in places[word][:_MOST_TESTS]]
    compiler = Compiler(model, throwaway=True)
    for name, (each, at) in tests + [unknown[n] for n in random.permutation(len(unknown))[: 2 * len(tests)]]:
        around = _CARRIER_WORDS * (random.random() < in_sentences)
        first, end = max(at - around, 0), min(at + 1 + around, len(each.words))
        items = [choice(names) if n == at else each.words[n].word for n in range(first, end)]
        graph = compiler.grammar_graph(Grammar({"trial": Rule("trial", sequence(items), True)}, ("trial",)))
        result = Recognizer(graph=graph, model=model, reject=False).decode(_cut(each, first, end, random))
        if result.evidence is not None and not any(each.misread[first:end]):
            wrong = np.zeros(len(result.evidence), bool)
            wrong[2 * (at - first) + 1] = result.words[at - first].word != name
            yield Trial("enrolled" if name else "not enrolled", result.evidence, not wrong.any(), wrong)


def _cut(each: Timed, first: int, end: int, random: Random) -> np.ndarray:
    if len(each.words) == 1:
        return each.samples
    start, stop = (int(time * SAMPLE_RATE) for time in (each.words[first].start, each.words[end - 1].end))
    padded = np.pad(each.samples[start:stop], SAMPLE_RATE // 5)
    return padded + random.standard_normal(len(padded), np.float32) * padded.std() / 200
