"""The `Recognizer` class."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from recognizer.acceptor import GARBAGE
from recognizer.api.utterance import Utterance
from recognizer.audio import SAMPLE_RATE, prepare_samples, read_audio
from recognizer.compiler.graphs import Compiler, read_lexicons
from recognizer.compiler.job import Stage
from recognizer.errors import InputError
from recognizer.files import PathLike
from recognizer.grammar import Grammar, SlotValue, read_grammar, read_values, slot_values
from recognizer.graph import Graph, load_graph
from recognizer.model import Model, Settings, load_model
from recognizer.result import Result
from recognizer.search.scoring import Layout, Scorer
from recognizer.search.viterbi import SearchSpace

if TYPE_CHECKING:
    from recognizer.ngram import NgramModel

Audio = PathLike | np.ndarray
Slots = Mapping[str, PathLike | Iterable[Any]]
_WORDS_NAMED = 20
# A model's count beam is for graphs of up to this many arcs. For larger ones it grows with the square root.
_SMALL_GRAPH, _MOST_GROWTH = 5000, 16


class Meaning(NamedTuple):
    words: Sequence[str]
    intent: str | None
    slots: dict[str, str]
    tags: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Recognizer:
    """Recognises the sentences of one grammar, n-gram or compiled graph.

    It never changes, so threads can share it; the ``with_`` methods return a new one. `slots` gives
    replaceable rules or classes their values, as files or lists. `settings` are fields of `Settings`.
    """

    def __init__(
        self,
        grammar: PathLike | Grammar | None = None,
        *,
        lm: "PathLike | NgramModel | None" = None,
        graph: PathLike | Graph | None = None,
        model: PathLike | Model = "compact",
        lexicons: PathLike | Iterable[PathLike] = (),
        slots: Slots | None = None,
        rules: str | Iterable[str] | None = None,
        **settings: Any,
    ) -> None:
        languages = [language for language in (grammar, lm, graph) if language is not None]
        if len(languages) != 1:
            raise InputError("give exactly one of a grammar, an lm and a graph")
        self.model: Model = load_model(model)
        self.settings: Settings = self.model.settings.changed(**settings)
        self._count_beam_given = "max_active" in settings
        self.stages: list[tuple[str, Stage]] = []
        """The size of each stage of each network that was compiled for this recognizer."""
        lexicon = read_lexicons(
            [lexicons] if isinstance(lexicons, str | os.PathLike) else lexicons, self.model
        )
        values = _read_slots(slots or {})
        with _blaming(languages[0]):
            if grammar is not None:
                tree = _edited(
                    grammar if isinstance(grammar, Grammar) else read_grammar(grammar), values, rules
                )
                compiler = self._compiler(lexicon)
                self._adopt(compiler.grammar_graph(tree))
            elif lm is not None:
                from recognizer.ngram import NgramModel, read_arpa

                compiled = self._compiler(lexicon).ngram_graph(
                    lm if isinstance(lm, NgramModel) else read_arpa(lm)
                )
                self._adopt(self._changed(compiled, values, rules))
            elif graph is not None:
                self._adopt(
                    self._changed(self._checked(graph, lexicon), values, rules, recompile=bool(lexicon))
                )

    def decode(self, audio: Audio, sample_rate: int = SAMPLE_RATE) -> Result:
        """Recognise one utterance: an audio file, or an array of samples at `sample_rate`."""
        return self.decode_frames(self.frames(audio, sample_rate))

    def frames(self, audio: Audio, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
        """The front end's frames, which any recognizer with this model can decode."""
        if isinstance(audio, str | os.PathLike):
            return self.model.front_end.frames(read_audio(audio))
        return self.model.front_end.frames(prepare_samples(audio, sample_rate))

    def decode_frames(self, frames: np.ndarray) -> Result:
        utterance = self.utterance()
        utterance.advance(frames)
        return utterance.finish()

    def utterance(self) -> Utterance:
        return Utterance(self)

    def with_settings(self, **changes: Any) -> "Recognizer":
        other = self._copy()
        other.settings = self.settings.changed(**changes)
        other._count_beam_given |= "max_active" in changes
        if "band" in changes:
            vars(other).pop("layout", None)
        return other

    def with_slots(self, slots: Slots) -> "Recognizer":
        """Replace the values of rules or classes. Only they are compiled, once a rule is replaceable."""
        return self._with(_read_slots(slots), None)

    def with_rules(self, rules: str | Iterable[str]) -> "Recognizer":
        """Make only these rules active. Slot values are kept, and not compiled again."""
        return self._with({}, rules)

    def save_graph(self, path: PathLike) -> None:
        self.graph.save(path)

    def interpret(self, words: Sequence[str]) -> Meaning:
        """The words of a lattice's path as the grammar spells them, with their intent and slots."""
        parse = self.graph.grammar.parse(words) if self.graph.grammar else None
        spelled = [word for word in (parse.words if parse else words) if word != GARBAGE]
        return (
            Meaning(spelled, parse.intent, parse.slots, parse.tags)
            if parse
            else Meaning(spelled, None, {}, ())
        )

    @property
    def notices(self) -> list[str]:
        """What the user should know about the compilation."""
        kinds = {
            "guessed the pronunciation of {}; --lexicon can give the right one": self.graph.guessed,
            "left out {}, for want of a pronunciation that the model can voice": self.graph.unspeakable,
        }
        return [message.format(_some_of(words)) for message, words in kinds.items() if words]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything but the settings that decides a result."""
        model, grammar = self.model, self.graph.grammar
        described = [model.fingerprint, model.calibration, self.space.words, grammar and grammar.to_json()]
        digest = hashlib.sha256(json.dumps(described).encode())
        arrays = [self.space.arcs, self.space.final_costs, model.templates.frames, model.templates.biases]
        for array in [*arrays, *model.front_end.arrays().values()]:
            digest.update(array.tobytes())
        return digest.hexdigest()[:32]

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.model.templates, self.space.arcs["unit"])

    @cached_property
    def layout(self) -> Layout:
        return self.scorer.layout(self.settings.band)

    def _adopt(self, graph: Graph) -> None:
        self.graph: Graph = graph
        self.space: SearchSpace = SearchSpace.of(graph.network())
        if not self._count_beam_given:
            growth = min(max(len(self.space.arcs) / _SMALL_GRAPH, 1) ** 0.5, _MOST_GROWTH)
            self.settings = self.settings.changed(max_active=round(self.model.settings.max_active * growth))
        for derived in ("fingerprint", "scorer", "layout"):
            vars(self).pop(derived, None)

    def _copy(self) -> "Recognizer":
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def _with(self, values: dict[str, list[SlotValue]], rules: str | Iterable[str] | None) -> "Recognizer":
        other = self._copy()
        other.stages = []
        other._adopt(other._changed(self.graph, values, rules))
        return other

    def _compiler(self, lexicon: str) -> Compiler:
        return Compiler(self.model, lexicon, self.stages)

    def _checked(self, source: PathLike | Graph, lexicon: str) -> Graph:
        graph = source if isinstance(source, Graph) else load_graph(source)
        if graph.model_fingerprint != self.model.fingerprint:
            raise InputError(
                "this graph was compiled for another model; compile it again, or give that --model"
            )
        return dataclasses.replace(graph, lexicon=graph.lexicon + lexicon)

    def _changed(
        self,
        graph: Graph,
        values: dict[str, list[SlotValue]],
        rules: str | Iterable[str] | None,
        recompile: bool = False,
    ) -> Graph:
        if not values and rules is None and not recompile:
            return graph
        compiler = self._compiler(graph.lexicon)
        if graph.grammar is None:
            if rules is not None:
                raise InputError("an n-gram has no rules to activate")
            if not values:
                raise InputError("a compiled n-gram cannot take new pronunciations; give them to `compile`")
            return compiler.with_classes(graph, values)
        return compiler.grammar_graph(_edited(graph.grammar, values, rules), None if recompile else graph)


def _some_of(words: Sequence[str]) -> str:
    more = f" and {len(words) - _WORDS_NAMED:,} more" if len(words) > _WORDS_NAMED else ""
    return ", ".join(words[:_WORDS_NAMED]) + more


def _read_slots(slots: Slots) -> dict[str, list[SlotValue]]:
    return {
        rule: read_values(values) if isinstance(values, str | os.PathLike) else slot_values(values)
        for rule, values in slots.items()
    }


def _edited(
    grammar: Grammar, values: dict[str, list[SlotValue]], rules: str | Iterable[str] | None
) -> Grammar:
    for rule, listed in values.items():
        grammar = grammar.with_values(rule, listed)
    return grammar if rules is None else grammar.with_active(rules)


@contextmanager
def _blaming(source: object) -> Iterator[None]:
    """Name the file in errors that do not know which file they are about."""
    try:
        yield
    except InputError as error:
        if error.path is None and isinstance(source, str | os.PathLike):
            raise InputError(error.cause, source, error.line) from error
        raise
