"""The `Recognizer` class."""

import copy
import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from recognizer.audio import SAMPLE_RATE, prepare_samples, read_audio
from recognizer.audio.tones import find_keys
from recognizer.compiler.compiler import Compiler, read_lexicons
from recognizer.compiler.graph import Graph, load_graph
from recognizer.compiler.job import Stage
from recognizer.decoding.decoder import Decoder
from recognizer.decoding.frames import heard_frames
from recognizer.decoding.keypad import key_result
from recognizer.decoding.result import Result
from recognizer.decoding.utterance import Utterance, refusal
from recognizer.grammar import Grammar, read_grammar
from recognizer.grammar.readers.slots import Slots, filled, listed_values
from recognizer.lexicon.espeak import LanguageError
from recognizer.model import Model, Settings, load_model
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.text import fold

if TYPE_CHECKING:
    from recognizer.ngram import NgramModel

Audio = PathLike | np.ndarray
_WORDS_NAMED = 20
# A model's count beam is for graphs of up to this many arcs. For larger ones it grows with the square root.
_SMALL_GRAPH, _MOST_GROWTH = 5000, 16


class Recognizer:
    """Recognises the sentences of one grammar, n-gram or compiled graph.

    `grammar` may be two: one for the voice, and one for the keypad.

    It never changes, so threads can share it; the ``with_`` methods return a new one. `slots` gives
    replaceable rules or classes their values, as files or lists. `language` is a code such as "de"; by
    default it is the grammar's or the graph's own. `settings` are fields of `Settings`.
    """

    def __init__(
        self,
        grammar: PathLike | Grammar | Sequence[PathLike | Grammar] | None = None,
        *,
        lm: "PathLike | NgramModel | None" = None,
        graph: PathLike | Graph | None = None,
        model: PathLike | Model | None = None,
        lexicons: PathLike | Iterable[PathLike] = (),
        slots: Slots | None = None,
        rules: str | Iterable[str] | None = None,
        language: str | None = None,
        **settings: Any,
    ) -> None:
        (voice, keypad), given_graph = given_grammars(grammar, language), graph
        if sum(source is not None for source in (voice, lm, graph)) != 1 and (
            voice or lm or graph or not keypad
        ):
            raise InputError("give exactly one of a grammar, an lm and a graph")
        if graph is not None:
            graph = graph if isinstance(graph, Graph) else load_graph(graph)
            model = (
                model or graph.bundled_model or "compact"
            )  # which a graph for a user's model does not suit
            keypad = keypad or graph.keypad
        elif not (voice or lm):
            voice, keypad, model = keypad, None, model or "compact"  # which needs no download
        self._given_language, self._keypad = language, keypad
        self.model: Model = load_model(model).speaking(language or (graph and graph.language) or None)
        source = voice.path if voice else lm or (given_graph if graph else None)
        if voice:
            with _blaming(source):
                self.model = self._model_for(voice)
        self.settings: Settings = self.model.settings.changed(**settings)
        self._count_beam_given = "max_active" in settings
        self.stages: list[tuple[str, Stage]] = []
        """The size of each stage of each network that was compiled for this recognizer."""
        lexicon = read_lexicons(
            [lexicons] if isinstance(lexicons, str | os.PathLike) else lexicons, self.model
        )
        values = slots or {}
        with _blaming(source):
            if voice:
                tree = _edited(voice, values, rules)
                self._adopt(self._compiler(lexicon, tree).grammar_graph(tree))
            elif lm is not None:
                from recognizer.ngram import NgramModel, read_arpa

                compiled = self._compiler(lexicon).ngram_graph(
                    lm if isinstance(lm, NgramModel) else read_arpa(lm)
                )
                self._adopt(self._changed(compiled, values, rules))
            elif graph is not None:
                recompile = bool(lexicon) or self.language != graph.language
                self._adopt(self._changed(self._checked(graph, lexicon), values, rules, recompile))

    def decode(self, audio: Audio, sample_rate: int = SAMPLE_RATE) -> Result:
        """Recognise one utterance: an audio file, or an array of samples at `sample_rate`."""
        samples = _samples(audio, sample_rate)
        if self.keypad and (keys := find_keys(samples)):
            return _raising(key_result(self.keypad, keys, self.refusal()))
        return self.decode_frames(heard_frames(self.model, samples))

    def frames(self, audio: Audio, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
        """A row for each of the front end's frames, which any recognizer with this model can decode."""
        return heard_frames(self.model, _samples(audio, sample_rate))

    def decode_frames(self, frames: np.ndarray) -> Result:
        utterance = self.utterance()
        utterance.advance(frames)
        return _raising(utterance.finish())

    def refusal(self) -> Result:
        """The result for no input."""
        return refusal(self.model)

    def warm_up(self) -> None:
        """Load the kernels and networks now, so that no utterance waits for them."""
        hiss = self.frames(np.random.default_rng(0).normal(0, 0.01, SAMPLE_RATE))
        utterance = self.with_settings(reject=False).utterance()
        utterance.advance(hiss)
        utterance.finish()
        if self.model.has_decoder:
            self.model.front_end.transcriber(
                hiss[:, self.model.front_end.dimension + 2 :], self.language
            ).surprises([])

    def utterance(self) -> Utterance:
        return Utterance(self.decoder, self.settings)

    def with_settings(self, **changes: Any) -> "Recognizer":
        other = copy.copy(self)
        other.settings = self.settings.changed(**changes)
        other._count_beam_given |= "max_active" in changes
        return other

    def with_slots(self, slots: Slots, rules: str | Iterable[str] | None = None) -> "Recognizer":
        """Replace the values of rules or classes. Only they are compiled, once a rule is replaceable.

        `rules` are made active in the same step.
        """
        other = copy.copy(self)
        other.stages = []
        other._adopt(other._changed(self.graph, slots, rules))
        return other

    def with_rules(self, rules: str | Iterable[str]) -> "Recognizer":
        """Make only these rules active. Slot values are kept, and not compiled again."""
        return self.with_slots({}, rules)

    def with_grammar(self, grammar: Grammar) -> "Recognizer":
        """Another grammar, with the same model, settings and added pronunciations."""
        other = copy.copy(self)
        other.stages, other.model = [], self._model_for(grammar)
        other._adopt(other._compiler(self.graph.lexicon, grammar).grammar_graph(grammar))
        return other

    def with_graph(self, graph: Graph) -> "Recognizer":
        """A graph that was compiled elsewhere, for this model and language."""
        other = copy.copy(self)
        other.stages = []
        other._adopt(self._checked(graph, ""))
        return other

    def with_keypad(self, grammar: Grammar | None) -> "Recognizer":
        """The same, with this keypad grammar active beside the voice's."""
        other = copy.copy(self)
        other._keypad = grammar
        return other

    @property
    def keypad(self) -> Grammar | None:
        return self._keypad or (self.graph.grammar if self.graph.mode == "dtmf" else None)

    def can_say(self, words: Iterable[str]) -> bool:
        """Whether each word has a pronunciation, a guessed one or an enrolled take."""
        vocabulary = self._compiler(self.graph.lexicon, self.graph.grammar).vocabulary
        taught = {word for key in vocabulary.enrolled for word in key}
        try:
            return all(fold(word) in taught or vocabulary.sounds(word) for word in words)
        except LanguageError:
            raise
        except InputError:
            return False

    def save_graph(self, path: PathLike) -> None:
        dataclasses.replace(self.graph, keypad=self._keypad).save(path)

    @property
    def graph(self) -> Graph:
        return self.decoder.graph

    @property
    def language(self) -> str:
        return self.model.language

    @property
    def notices(self) -> list[str]:
        """What the user should know about the compilation."""
        grammar = self.graph.grammar
        kinds = {
            "guessed the pronunciation of {}; --lexicon can give the right one": self.graph.guessed,
            "left out {}, for want of a pronunciation that the model can voice": self.graph.unspeakable,
            "left out the sentences that need {}; --slot can give values": grammar.unfilled
            if grammar
            else (),
        }
        notes = self.model.language_notes + ([str(note) for note in grammar.notes] if grammar else [])
        return notes + [message.format(_some_of(words)) for message, words in kinds.items() if words]

    @property
    def fingerprint(self) -> str:
        """A hash of everything but the settings that decides a result."""
        model, grammar = self.model, self.graph.grammar
        described = [
            model.units_digest,
            model.calibration,
            model.language,
            self.decoder.space.words,
            grammar and grammar.to_json(),
            self._keypad and self._keypad.to_json(),
        ]
        digest = hashlib.sha256(json.dumps(described).encode())
        arrays = [
            self.decoder.space.arcs,
            self.decoder.space.final_costs,
            model.templates.frames,
            model.templates.biases,
        ]
        for array in [*arrays, *model.front_end.arrays.values()]:
            digest.update(array.tobytes())
        return digest.hexdigest()[:32]

    def _adopt(self, graph: Graph) -> None:
        self.decoder: Decoder = Decoder(self.model, graph)
        if not self._count_beam_given:
            growth = min(max(len(self.decoder.space.arcs) / _SMALL_GRAPH, 1) ** 0.5, _MOST_GROWTH)
            self.settings = self.settings.changed(max_active=round(self.model.settings.max_active * growth))

    def _model_for(self, grammar: Grammar) -> Model:
        return self.model.speaking(self._given_language or grammar.language)

    def _compiler(self, lexicon: str, grammar: Grammar | None = None) -> Compiler:
        return Compiler(self.model, lexicon, self.stages, grammar=grammar)

    def _checked(self, graph: Graph, lexicon: str) -> Graph:
        if not graph.suits(self.model):
            advice = "leave out --model" if graph.bundled_model else "give that --model"
            raise InputError(f"this graph was compiled for another model; compile it again, or {advice}")
        return dataclasses.replace(graph, lexicon=graph.lexicon + lexicon)

    def _changed(
        self,
        graph: Graph,
        values: Slots,
        rules: str | Iterable[str] | None,
        recompile: bool = False,
    ) -> Graph:
        if not values and rules is None and not recompile:
            return graph
        if graph.grammar is None:
            if rules is not None:
                raise InputError("an n-gram has no rules to activate")
            if not values or self.language != graph.language:
                raise InputError(
                    "a compiled n-gram cannot take a lexicon or a language; give them to `compile`"
                )
            return self._compiler(graph.lexicon).with_classes(
                graph, {name: listed_values(each, name) for name, each in values.items()}
            )
        grammar = _edited(graph.grammar, values, rules)
        return self._compiler(graph.lexicon, grammar).grammar_graph(grammar, None if recompile else graph)


def given_grammars(
    given: PathLike | Grammar | Sequence[PathLike | Grammar] | None, language: str | None
) -> tuple[Grammar | None, Grammar | None]:
    """That for the voice and that for the keypad. A built-in grammar that names neither mode is for both."""
    sources = [given] if isinstance(given, str | os.PathLike | Grammar) else list(given or ())
    if len(sources) == 1 and (both := re.fullmatch(r"builtin:(?!dictation)(\w+(\?.*)?)", str(sources[0]))):
        sources.append(f"builtin:dtmf/{both[1]}")
    found: dict[str, Grammar] = {}
    for source in sources:
        with _blaming(source):
            grammar = source if isinstance(source, Grammar) else read_grammar(source, language=language)
        if found.setdefault(grammar.mode, grammar) is not grammar:
            raise InputError(
                f"two grammars are for the mode {grammar.mode}; import one into the other", grammar.path
            )
    return found.get("voice"), found.get("dtmf")


def _samples(audio: Audio, sample_rate: int) -> np.ndarray:
    return read_audio(audio) if isinstance(audio, str | os.PathLike) else prepare_samples(audio, sample_rate)


def _raising(result: Result) -> Result:
    if result.error:
        raise result.error
    return result


def _some_of(words: Sequence[str]) -> str:
    more = f" and {len(words) - _WORDS_NAMED:,} more" if len(words) > _WORDS_NAMED else ""
    return ", ".join(words[:_WORDS_NAMED]) + more


def _edited(grammar: Grammar, slots: Slots, rules: str | Iterable[str] | None) -> Grammar:
    grammar = filled(grammar, slots)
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
