"""A graph and a model, made ready for the search. Recognizers that differ only in settings share one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from recognizer.compiler.compiler import model_vocabulary
from recognizer.compiler.graph import Graph
from recognizer.compiler.vocabulary import Vocabulary
from recognizer.confidence.loop import word_loop
from recognizer.grammar.meaning import Parse
from recognizer.grammar.scripts import Runaway
from recognizer.graph.acceptor import ANY_SPEECH, DICTATION, GARBAGE
from recognizer.graph.network import Network
from recognizer.model import Model, Settings
from recognizer.search.scoring import Layout, Scorer
from recognizer.search.viterbi import Search, SearchSpace
from recognizer.support.errors import InputError
from recognizer.support.text import fold


class Meaning(NamedTuple):
    words: Sequence[str]
    """As the grammar spells them, without GARBAGE."""
    text: str
    intent: str | None = None
    slots: Mapping[str, str] = {}
    tags: tuple[str, ...] = ()
    value: Any = None
    slot_words: Mapping[str, set[int]] = {}
    free_words: Sequence[int] = ()
    error: InputError | None = None
    """Of a tag that failed. It matters only if these words are the match."""


class Meanings:
    """The meanings of one utterance's hypotheses, each parsed once."""

    def __init__(self, decoder: "Decoder") -> None:
        self._decoder = decoder
        self._known: dict[tuple[str, ...], Meaning] = {}
        self._runaway: InputError | None = None

    def of_best(self, words: tuple[str, ...]) -> Meaning:
        if words not in self._known:
            meaning = self._known[words] = self._decoder.interpret(words)
            if isinstance(meaning.error, Runaway):
                self._runaway = meaning.error
        return self._known[words]

    def of_other(self, words: tuple[str, ...]) -> Meaning:
        """After one script has passed its time limit no more are run, since each could take as long."""
        return (
            self.of_best(words) if words in self._known or not self._runaway else _bare(words, self._runaway)
        )


def _bare(words: Sequence[str], error: InputError | None) -> Meaning:
    spelled = [word for word in words if word != GARBAGE]
    return Meaning(spelled, " ".join(spelled), error=error)


def _meaning(parse: Parse) -> Meaning:
    spelled = [word for word in parse.words if word != GARBAGE]
    return Meaning(
        spelled,
        parse.text,
        parse.intent,
        parse.slots,
        parse.tags,
        parse.value,
        parse.slot_words,
        parse.free_words,
    )


class Decoder:
    def __init__(self, model: Model, graph: Graph) -> None:
        self.model, self.graph = model, graph
        self.space = SearchSpace.of(graph.network())
        self._layouts: dict[float, Layout] = {}

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.model.templates, self.space.arcs["unit"])

    def layout(self, band: float) -> Layout:
        if band not in self._layouts:
            self._layouts[band] = self.scorer.layout(band)
        return self._layouts[band]

    def search(
        self, settings: Settings, lattice_beam: float | None = None, space: SearchSpace | None = None
    ) -> Search:
        return Search(space or self.space, self.layout(settings.band), settings, lattice_beam)

    @cached_property
    def loop(self) -> SearchSpace | None:
        """The word loop; None for an n-gram, which is one already."""
        return word_loop(self.space) if self.graph.grammar else None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Pronounces the words that Whisper's decoder proposes."""
        grammar = self.graph.grammar
        return model_vocabulary(self.model, self.graph.lexicon, grammar.word_languages if grammar else None)

    @property
    def dictates(self) -> bool:
        return DICTATION in self.graph.parts

    def with_dictation(self, proposals: Network) -> SearchSpace:
        """The graph with `proposals` for DICTATION. The scorer has their units, from the phone loop there."""
        return SearchSpace.of(self._around_dictation.spliced({DICTATION: proposals}))

    @cached_property
    def _around_dictation(self) -> Network:
        """The graph with its calls to DICTATION left open, and without the word label after each."""
        parts = {name: part for name, part in self.graph.parts.items() if name != DICTATION}
        network = self.graph.main.spliced(parts)
        arcs = network.arcs.copy()
        arcs["word"][arcs["word"] == network.words.index(DICTATION)] = 0
        return replace(network, arcs=arcs)

    @cached_property
    def has_any_speech(self) -> bool:
        return any(word in ANY_SPEECH for word in self.space.words)

    @cached_property
    def weak_words(self) -> frozenset[str]:
        """Function words such as "the". In a grammar that spells, "a" and "i" are letters instead."""
        weak = language.weak_words if (language := self.model.spoken_language) else frozenset()
        folded = {word: fold(word) for word in self.space.words if len(word) < 4}
        spells = any(len(word) == 1 and word.isalpha() for word in set(folded.values()) - weak)
        return frozenset(word for word, plain in folded.items() if plain in weak and len(plain) > spells)

    def interpret(self, words: Sequence[str]) -> Meaning:
        """The words of a lattice's path, with their intent and slots."""
        parse, error = None, None
        try:
            parse = self.graph.grammar.parse(words) if self.graph.grammar else None
        except InputError as failure:
            error = failure
        return _bare(words, error) if parse is None else _meaning(parse)

    def other_meanings(self, words: Sequence[str]) -> list[tuple[float, Meaning]]:
        """What else the words could mean, and how many nats less likely each is."""
        grammar, found = self.graph.grammar, []
        if grammar and (grammar.has_tags or len(grammar.active) > 1):
            with suppress(InputError):  # a tag that fails in a reading which is not the result
                found = grammar.meanings(words)
        return [(cost - found[0][0], _meaning(parse)) for cost, parse in found[1:]]

    def gist(self, meaning: Meaning) -> object:
        """Equal for two hypotheses on which an application would act alike."""
        if meaning.slots and self.graph.grammar and self.graph.grammar.has_tags:
            return meaning.intent, meaning.slots
        if self.graph.grammar and self.graph.grammar.has_tags and len(self.graph.grammar.active) > 1:
            return meaning.intent
        return meaning.intent, ["a" if word == "an" else word for word in fold(meaning.text).split()]

    def requires_garbage(self, words: Sequence[str], place: int) -> bool:
        grammar = self.graph.grammar
        return bool(grammar and not grammar.accepts([*words[:place], *words[place + 1 :]], typed=False))
