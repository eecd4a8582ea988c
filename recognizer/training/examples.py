"""Recordings made ready for training: their frames, and a graph of the ways to say their transcripts."""

import dataclasses
from collections.abc import Sequence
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
from recognizer.language import base_of, is_language_code, language_code, language_of
from recognizer.lexicon import Lexicon, language_rules, parse_lexicon
from recognizer.search.viterbi import SearchSpace
from recognizer.support.errors import InputError
from recognizer.support.text import fold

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
    language: str | None = None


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
    language: str | None
    """That of recordings which name none. Without it, only the words of `lexicon` can be said."""


def recording_language(recording: Recording, default: str) -> str:
    """A column named "language" may hold anything."""
    named = recording.language or ""
    is_other = is_language_code(named) and base_of(named) != base_of(default)
    return language_code(named) if is_other else default


@lru_cache(maxsize=4)
def _vocabulary(preparation: Preparation, code: str | None) -> Vocabulary:
    inventory, language = preparation.inventory, language_of(code) if code else None
    if language and language.pronouncer == "espeak-ng" and language.rules:
        inventory = dataclasses.replace(inventory, ipa_rules=language_rules(language))
    return Vocabulary(inventory, parse_lexicon(preparation.lexicon), language)


def transcript_words(recording: Recording, lexicon: Lexicon) -> list[str]:
    """A token that the lexicon has, such as [noise], keeps its punctuation."""
    tokens = [token for token in (recording.text or "").split() if token not in ("<s>", "</s>")]
    return [
        word for token in tokens for word in ([fold(token)] if token in lexicon else normalized_words(token))
    ]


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
    language = preparation.language and recording_language(recording, preparation.language)
    vocabulary = _vocabulary(preparation, language)
    words = transcript_words(recording, vocabulary.lexicon)
    space = transcript_space(vocabulary, words)
    features = preparation.front_end.features(samples)
    if len(features) <= len(words):
        raise InputError("it is too short for its transcript")
    return Example(recording, words, features, space, _speech_span(samples, len(features)), language)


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
