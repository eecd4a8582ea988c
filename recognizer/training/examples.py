"""Recordings made ready for training: their frames, and a graph of the ways to say their transcripts."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.compiler.guard import guarded_build
from recognizer.compiler.job import Inventory
from recognizer.compiler.vocabulary import Vocabulary
from recognizer.corpus import Recording, normalized_words
from recognizer.frontend.base import FrontEnd
from recognizer.graph.acceptor import AcceptorBuilder
from recognizer.lexicon import Lexicon, english_lexicon, parse_lexicon, parse_rules
from recognizer.model import EDGE, FIRST_SPEECH_UNIT
from recognizer.search.viterbi import SearchSpace
from recognizer.support.errors import InputError
from recognizer.support.text import fold

MAX_PHONES = 250
MAX_SECONDS = 600
# Speech is taken to start and end where the level is this far up from the quietest to the loudest frames.
_SPEECH_LEVEL = 0.4


@dataclass(frozen=True, eq=False)
class Example:
    recording: Recording
    words: list[str]
    features: np.ndarray
    """The front end's `features`."""
    space: SearchSpace
    """Its arcs' units are contexts: ``FIRST_SPEECH_UNIT`` plus a flat index of (left, phone, right)."""
    speech: tuple[int, int]
    """A rough guess at the first and last frames of speech."""


@dataclass(frozen=True)
class Skipped:
    id: str
    reason: str


@dataclass(frozen=True, eq=False)
class Preparation:
    """What each worker needs to make examples."""

    front_end: FrontEnd
    inventory: Inventory
    lexicon: str
    english: bool


@lru_cache(maxsize=1)
def training_lexicon(text: str, english: bool) -> Lexicon:
    return english_lexicon().merged(parse_lexicon(text)) if english else parse_lexicon(text)


def transcript_words(recording: Recording, lexicon: Lexicon) -> list[str]:
    """A token that the lexicon has, such as [noise], keeps its punctuation."""
    tokens = [token for token in (recording.text or "").split() if token not in ("<s>", "</s>")]
    return [
        word for token in tokens for word in ([fold(token)] if token in lexicon else normalized_words(token))
    ]


def untied_inventory(labels: Iterable[str], rules: str, optional_rules: bool, cross_word: bool) -> Inventory:
    """Every phone that a lexicon's `labels` can become, with a number for each of its contexts."""
    rule_set = parse_rules(rules)
    plain = set(rule_set.plain_phones(labels)) - {"sil"}
    allophones = {name for name, fallback in rule_set.allophones.items() if plain.issuperset(fallback)}
    phones = (EDGE, *sorted(plain | allophones if optional_rules else plain))
    if len(phones) > MAX_PHONES:
        raise InputError(f"the lexicon has {len(phones) - 1} phones, past the limit of {MAX_PHONES - 1}")
    contexts = FIRST_SPEECH_UNIT + np.arange(len(phones) ** 3, dtype=np.int32).reshape((len(phones),) * 3)
    return Inventory(phones, contexts, rules, optional_rules, cross_word)


def prepare(preparation: Preparation, recording: Recording) -> Example | Skipped:
    try:
        samples = read_audio(recording.audio, recording.start, recording.end, recording.channel)
        return make_example(preparation, recording, samples)
    except InputError as error:
        return Skipped(recording.id, str(error))


def make_example(preparation: Preparation, recording: Recording, samples: np.ndarray) -> Example:
    if recording.text is None:
        raise InputError("it has no transcript")
    if len(samples) > MAX_SECONDS * SAMPLE_RATE:
        raise InputError(f"it is longer than the limit of {MAX_SECONDS} s; cut it into segments")
    lexicon = training_lexicon(preparation.lexicon, preparation.english)
    words = transcript_words(recording, lexicon)
    space = transcript_space(Vocabulary(preparation.inventory, lexicon, preparation.english), words)
    features = preparation.front_end.features(samples)
    if len(features) <= len(words):
        raise InputError("it is too short for its transcript")
    return Example(recording, words, features, space, _speech_span(samples, len(features)))


def transcript_space(vocabulary: Vocabulary, words: Sequence[str]) -> SearchSpace:
    builder = AcceptorBuilder()
    for state, word in enumerate(words):
        builder.arc(state, builder.state(), builder.word(word))
    builder.final(len(words))
    plan = vocabulary.plan(builder.build())
    # Transcripts say what was said, so "going to" is not "gonna".
    built = guarded_build(dataclasses.replace(plan.job, phrases=[]))
    return SearchSpace.of(plan.network(built.graph, fillers=False))


def _speech_span(samples: np.ndarray, frame_count: int) -> tuple[int, int]:
    hop = len(samples) // frame_count
    levels = np.log(samples[: hop * frame_count].reshape(frame_count, hop).var(axis=1) + 1e-10)
    quiet, loud = np.quantile(levels, [0.05, 0.95])
    speech = np.flatnonzero(levels >= quiet + _SPEECH_LEVEL * (loud - quiet))
    return int(speech[0]), int(speech[-1]) + 1
