"""Whole graphs: a main network and its sub-graphs, each compiled alone."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from recognizer.compiler.cache import cached_build
from recognizer.compiler.graph import Graph
from recognizer.compiler.guard import build_here, guarded_build, is_quick
from recognizer.compiler.job import BACK_OFF, CALL, PAUSE, WORD_END, Inventory, Stage
from recognizer.compiler.vocabulary import Vocabulary, enrolled_call
from recognizer.grammar import Grammar, SlotValue, values_acceptor
from recognizer.graph.acceptor import ANY_SPEECH, DICTATION, Acceptor
from recognizer.graph.network import Network, make_arcs
from recognizer.language import language_of
from recognizer.lexicon import Lexicon, language_rules, parse_lexicon, read_lexicon
from recognizer.lexicon.ipa import is_ipa, shown
from recognizer.model import FIRST_SPEECH_UNIT, SILENCE, Model
from recognizer.model.phones import PhoneSet
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.text import fold

if TYPE_CHECKING:
    from recognizer.ngram import NgramModel

# What each unit of GARBAGE costs, as a multiple of the cost of choosing one of all the units.
GARBAGE_WEIGHT = 1.0


@lru_cache(maxsize=8)
def model_inventory(model: Model, plain: bool = True, ipa: bool = False) -> Inventory:
    """With the model's `plain` phones, its `ipa` ones, or both. The fewer they are, the faster C is made."""
    own, language = PhoneSet(model.phones, model.contexts), model.spoken_language
    has_ipa = ipa and len(model.ipa.phones) > 1
    phones = (own if plain else PhoneSet()).beside(model.ipa) if has_ipa else own
    is_foreign = has_ipa and language and language.pronouncer == "espeak-ng"
    ipa_rules = language_rules(language) if language and is_foreign else ""
    return Inventory(*phones, model.rules, model.optional_rules, model.cross_word, ipa_rules)


@lru_cache(maxsize=8)
def _own_words(*texts: str) -> tuple[Lexicon, set[bool]]:
    """The lexicon, and for its phones whether they are IPA."""
    lexicon = Lexicon()
    for text in filter(None, texts):
        lexicon = lexicon.merged(parse_lexicon(text))
    return lexicon, set(map(is_ipa, lexicon.phones() - {"sil"}))


def model_vocabulary(
    model: Model, lexicon: str = "", word_languages: Mapping[str, Collection[str]] | None = None
) -> Vocabulary:
    """`lexicon` is the text of the user's."""
    own, kinds = _own_words(model.lexicon, lexicon)
    language, word_languages = model.spoken_language, word_languages or {}
    codes = {model.language, *(code for each in word_languages.values() for code in each if code)}
    kinds = kinds | {language_of(code).pronouncer == "espeak-ng" for code in codes} if language else {False}
    inventory = model_inventory(model, False in kinds, True in kinds)
    return Vocabulary(inventory, own, language, model.enrolled_units, word_languages)


def read_lexicons(paths: Iterable[PathLike], model: Model) -> str:
    """The text of the user's lexicons, checked against the model's phones."""
    return "".join(
        read_lexicon(path, model_inventory(model).labels, model.spoken_language).to_text() for path in paths
    )


class Compiler:
    """Compiles for one model, and adds the size of each stage of each network to `stages`."""

    def __init__(
        self,
        model: Model,
        lexicon: str = "",
        stages: list[tuple[str, Stage]] | None = None,
        throwaway: bool = False,
        grammar: Grammar | None = None,
    ) -> None:
        """Graphs that are `throwaway` are our own small ones, which need neither the guard nor the cache.

        `grammar` says which words are in another language than the model's.
        """
        self._throwaway = throwaway
        self.model, self.lexicon = model, lexicon
        self.vocabulary = model_vocabulary(model, lexicon, grammar.word_languages if grammar else None)
        self.stages = [] if stages is None else stages

    def grammar_graph(self, grammar: Grammar, earlier: Graph | None = None) -> Graph:
        """Whatever is the same in `earlier`, a graph of the same rules, is taken from there."""
        if grammar.mode == "dtmf":  # no speech is in it
            return self._graph(
                Network(make_arcs(0, 0, SILENCE), np.array([np.inf], np.float32), [""]), {}, grammar, ()
            )
        if not self.model.has_decoder:
            grammar = grammar.without_wildcards()
        main, parts = None, {}
        if earlier and earlier.grammar:
            before = earlier.grammar
            parts = {
                n: part for n, part in earlier.parts.items() if before.values.get(n) == grammar.values.get(n)
            }
            if (before.active, before.values.keys()) == (grammar.active, grammar.values.keys()):
                main = earlier.main
        if main is None:
            main = self.network(grammar.acceptor(), omits=grammar.is_borrowed)
        if not np.isfinite(main.final_costs).any():
            raise InputError("the active rules accept no sentence")
        if DICTATION in main.calls and not self.model.has_decoder:
            which = f"in the language {self.model.language}" if self.model.front_end.state_width else "at all"
            raise InputError(
                f"{DICTATION} needs a decoder, as the model accurate has; this model has none {which}"
            )
        for name in main.calls:
            if name in ANY_SPEECH:  # for DICTATION it stands in until the decoder has proposed words
                parts[name] = self._phone_loop()
            elif name not in parts:
                parts[name] = self.network(values_acceptor(grammar.values[name]), name)
        return self._graph(main, parts, grammar, self._guessed([main, *parts.values()], earlier))

    def ngram_graph(self, ngram: "NgramModel") -> Graph:
        main = self.network(ngram.acceptor(), compounds=ngram.compounds)
        if not np.isfinite(main.final_costs).any():
            raise InputError("the language model accepts no sentence")
        if self.vocabulary.unspeakable and not main.arcs["word"].any() and not main.calls:
            raise InputError("no word of the language model has a pronunciation; give a --lexicon")
        parts = {name: self.network(ngram.classes[name], name) for name in main.calls}
        return self._graph(main, parts, None, tuple(self.vocabulary.guessed))

    def _graph(
        self, main: Network, parts: dict[str, Network], grammar: Grammar | None, guessed: tuple[str, ...]
    ) -> Graph:
        model, has_ipa = self.model, is_ipa(self.vocabulary.inventory.phones[-1])
        return Graph(
            main,
            parts,
            model.units_digest,
            model.bundled_name,
            grammar,
            self.lexicon,
            guessed,
            tuple(self.vocabulary.unspeakable),
            model.language,
            model.ipa_digest if has_ipa else None,
        )

    def with_classes(self, graph: Graph, values: Mapping[str, Sequence[SlotValue]]) -> Graph:
        """An n-gram's graph with new members for some classes."""
        parts, names = dict(graph.parts), {fold(name): name for name in graph.parts}
        for typed, members in values.items():
            name = names.get(fold(typed.strip("<>[]$")))
            if name is None:
                raise InputError(
                    f"the n-gram has no class {typed!r}; its classes: {', '.join(parts) or 'none'}"
                )
            parts[name] = self.network(values_acceptor(members), name)
        return dataclasses.replace(
            graph, parts=parts, guessed=self._guessed([graph.main, *parts.values()], graph)
        )

    def _guessed(self, networks: list[Network], earlier: Graph | None) -> tuple[str, ...]:
        kept = {fold(word) for network in networks for word in network.words} if earlier else set()
        still_there = [word for word in (earlier.guessed if earlier else ()) if fold(word) in kept]
        return tuple(dict.fromkeys([*still_there, *self.vocabulary.guessed]))

    def network(
        self,
        acceptor: Acceptor,
        name: str = "",
        compounds: Mapping[str, tuple[str, ...]] | None = None,
        omits: bool = False,
    ) -> Network:
        plan = self.vocabulary.plan(acceptor, compounds, omits)
        # Lists that change every turn would only fill the cache.
        quick = self._throwaway or (name and is_quick(plan.job))
        built = build_here(plan.job) if quick else cached_build(plan.job)
        self.stages += [(name, stage) for stage in built.stages]
        enrolled = {
            enrolled_call(key): _chains(chains)
            for key, chains in self.model.enrolled_units.items()
            if enrolled_call(key) in plan.calls.values()
        }
        return plan.network(built.graph).spliced(enrolled)

    def labelled_stage(
        self, acceptor: Acceptor, name: str
    ) -> tuple[list[tuple[int, int, str, float]], np.ndarray]:
        """One of G, LG, PLG and CPLG, for drawing: (source, target, label, cost) arcs, and final costs."""
        plan = self.vocabulary.plan(acceptor)
        stages = {stage.name: stage.transducer for stage in guarded_build(plan.job, keep_stages=True).stages}
        transducer = stages.get(name.upper())
        if transducer is None:
            raise InputError(f"no stage {name!r}; there are {', '.join(stages)}")
        entries = [
            " ".join(words) or f"<{plan.calls.get(n, 'back-off')}>" for n, words in enumerate(plan.spellings)
        ]
        names = {number: shown(label) for label, number in self.vocabulary.inventory.labels.items()}
        if name.upper() == "G":
            names = dict(enumerate(entries))
        elif name.upper() == "CPLG":
            names = {unit: f"{phone}.{unit}" for unit, phone in enumerate(self.model.unit_phones)} | {
                PAUSE: "sil"
            }
        arcs = [
            (source, target, entries[entry] if label in (WORD_END, BACK_OFF, CALL) else names[label], cost)
            if label
            else (source, target, "", cost)
            for source, label, entry, cost, target in transducer.arcs.tolist()
        ]
        return arcs, transducer.final_costs

    def _phone_loop(self) -> Network:
        """One phone or more, in any context and any order, with pauses between them."""
        units = np.unique(self.vocabulary.inventory.contexts)
        units = units[units >= FIRST_SPEECH_UNIT]
        cost = GARBAGE_WEIGHT * math.log(len(units))
        arcs = [
            make_arcs(0, 1, units, 0, cost),
            make_arcs(1, 0),
            make_arcs(1, 2, SILENCE, 0, 1.0),
            make_arcs(2, 0),
        ]
        return Network(np.concatenate(arcs), np.array([np.inf, 0, np.inf], np.float32), [""])


def _chains(chains: list[list[int]]) -> Network:
    """An enrolled word: any one of its chains of units, from state 0 to state 1."""
    arcs, count = [], 2
    for units in chains:
        states = [0, *range(count, count + len(units) - 1), 1]
        count += len(units) - 1
        arcs.append(make_arcs(states[:-1], states[1:], units))
    return Network(np.concatenate(arcs), np.where(np.arange(count) == 1, 0, np.inf).astype(np.float32), [""])
