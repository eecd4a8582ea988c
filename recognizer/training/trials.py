"""Calibration trials: pieces of speech, decoded with grammars that have them, nearly have them, or not."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from recognizer.alignment.paths import Aligner, sentence_network, spotted
from recognizer.alignment.spotting import candidate_paths, spotting_settings
from recognizer.compiler.compiler import Compiler
from recognizer.confidence.heard import is_speech
from recognizer.confidence.margins import differing_places
from recognizer.confidence.opinion import Opinion
from recognizer.decoding.recognizer import Recognizer
from recognizer.grammar import Grammar
from recognizer.grammar.tree import NULL, Node, Repeat, Rule, choice, sequence
from recognizer.graph.acceptor import DICTATION, GARBAGE
from recognizer.model import FIRST_SPEECH_UNIT, Model
from recognizer.ngram import train_ngram
from recognizer.search.scoring import Scorer
from recognizer.support.errors import InputError
from recognizer.training.pieces import CUT, Piece, Words, drawn_out, in_a_row

_RIVALS_OF_A_WORD, _RIVALS_IN_A_SENTENCE = (1, 1, 3, 9, 9, 9, 30), (0, 0, 0, 1, 2, 4, 8, 25)
_LOOP_WORDS = (4, 10, 10, 30, 60)
# A word said faster than this is mostly a weak form, which speakers and listeners both pass over.
_CONTENT_SECONDS, _WEAK_SECONDS = 0.17, 0.13
_SIMILAR_WORDS, _HESITANT_SHARE = 40, 0.5
_PIECES_OF_A_UNIGRAM, _UNKNOWN_SHARE = 20, 0.12
_SHARE_WITHOUT_DECODER, _OPINIONS_KEPT = 0.15, 24
# In these the grammar has what was said, so that even one wrong phone is a wrong match.
_SAYABLE = ("sentence", "loop")
_ARTICLES = {"an": "a"}


class Trial(NamedTuple):
    kind: str
    evidence: np.ndarray
    is_match: bool | None
    """Whether it should be one; None where that is a matter of opinion."""
    wrong: np.ndarray
    """For each gap and word: whether something was said in the gap, or the word was not said."""


def _is_spelled(piece: Piece) -> bool:
    return len(piece.words) > 2 and max(map(len, piece.words)) == 1


class Trials:
    """Grammars are made of the words of `texts`, and of those of the pieces."""

    def __init__(
        self,
        model: Model,
        pieces: Sequence[Piece],
        sounds: Sequence[np.ndarray],
        texts: Sequence[Sequence[str]],
        random: np.random.Generator,
    ) -> None:
        """`sounds` are the frames of noises."""
        self._model, self._pieces, self._sounds, self._texts = model, pieces, sounds, texts
        self._compiler, self._random = Compiler(model, throwaway=True), random
        self._weak = model.spoken_language.weak_words if model.spoken_language else frozenset()
        self._done, self._has_decoder = 0, True
        self._opinions: dict[int, tuple[np.ndarray, dict[bytes, Opinion]]] = {}
        self._phones = cache(self._plain_phones)
        words = [word for text in texts for word in text] + [word for piece in pieces for word in piece.words]
        self._running_words = [word for word in words if self._phones(word)]
        self._vocabulary = sorted(set(self._running_words))
        self._letters = [word for word in self._vocabulary if len(word) == 1]
        self._vocabulary_phones = list(map(self._phones, self._vocabulary))

    def __iter__(self) -> Iterator[Trial]:
        singles = [piece for piece in self._pieces if len(piece.words) == 1]
        short = [piece for piece in singles if len(self._phones(piece.words[0])) < 5]
        for number, piece in enumerate(self._pieces):
            self._done, self._has_decoder = number, self._random.random() > _SHARE_WITHOUT_DECODER
            if number % 6 == 3 and short:
                yield from self._string_trials(short, self._spliced)
            if number % 12 == 5 and short and self._model.has_decoder:  # which must hear them in one breath
                yield from self._string_trials(short, partial(in_a_row, self._model, random=self._random))
            if len(piece.words) == 1:
                yield from self._tiny_grammar_trials(piece, singles)
                yield from self._part_trials(piece)
            yield from (
                self._loop_trials(piece)
                if number % 6 == 0 or (number % 2 and _is_spelled(piece))
                else self._sentence_trials(piece)
            )
            if number % 3 == 0:
                yield from self._spotting_trials(piece)
            if number % 10 == 1 and len(piece.words) > 2:
                yield from self._aligning_trials(piece)
            if number % 5 == 2 and len(piece.words) > 2 and self._model.has_decoder:
                yield from self._free_words_trials(piece)
            if number % 25 == 0 and len(piece.words) > 1:
                yield from self._garbage_trials(piece)
        self._has_decoder = True
        yield from self._dictation_trials()

    def _plain_phones(self, word: str) -> str:
        try:
            return "".join(map(chr, self._compiler.vocabulary.sounds(word)[0][0]))
        except (InputError, IndexError):
            return ""

    def _pick(self, options: Sequence) -> Any:
        return options[int(self._random.integers(len(options)))]

    def _recent(self) -> Piece:
        """One of which the decoder's transcript is still at hand."""
        return self._pieces[(self._done - self._pick([1, 2])) % len(self._pieces)]

    def _others(self, word: str, count: int) -> list[str]:
        """Common words, any words, and at times words that sound somewhat like this one."""
        sound, random = self._phones(word), self._random
        similar = []
        if random.random() < 0.3:
            found = process.extract(
                sound, self._vocabulary_phones, scorer=Levenshtein.distance, limit=_SIMILAR_WORDS
            )
            similar = [self._vocabulary[index] for _, distance, index in found if distance > 1]
        pools = [self._running_words, self._vocabulary, self._vocabulary, *[similar] * bool(similar)]
        others = (self._pick(self._pick(pools)) for _ in range(count))
        return [other for other in others if self._phones(other) != sound and other not in self._weak]

    def _recognizer(self, body: Node) -> Recognizer:
        graph = self._compiler.grammar_graph(Grammar({"trial": Rule("trial", body, True)}, ("trial",)))
        return Recognizer(graph=graph, model=self._model, reject=False)

    def _sentence_trials(self, piece: Piece) -> Iterator[Trial]:
        words, random = piece.words, self._random
        counts = _RIVALS_IN_A_SENTENCE if len(words) > 1 else _RIVALS_OF_A_WORD
        places = [[word, *self._others(word, self._pick(counts))] for word in words]
        optional = (random.random(len(words)) < 0.25 * (len(words) > 2)).tolist()
        articles = {"a": "an", "an": "a"} if self._phones("a") and self._phones("an") else {}

        def body(places: list[list[str]], optional: list[bool]) -> Node:
            # An article is heard as the other one at times, and that must not matter.
            swapped = [
                [articles.get(w, w) if len(words) > 2 and seconds < 0.12 else w for w in place]
                for place, seconds in zip(places, (*piece.seconds, 1.0), strict=False)
            ]
            return sequence(
                choice([*place, *[NULL] * may]) for place, may in zip(swapped, optional, strict=True)
            )

        right = self._recognizer(body(*self._loosely(piece, places, optional)))
        kind = "word" if len(words) == 1 else "sentence"
        for frames in piece.takes:
            yield from self._trial(kind, right, words, frames)
        if random.random() < _HESITANT_SHARE:
            yield from self._hesitation_trials(right, piece)
        for name, said, frames in piece.changed:
            yield from self._trial(name, right, said, frames)
            if name == CUT and (part := self._part_of(words[0])):  # as "lock" is of "unlock"
                both = self._recognizer(body([[*places[0], part], *places[1:]], optional))
                yield from self._trial(name, both, said, frames)
        other = self._recent()
        yield from self._trial("other speech", right, other.words, other.takes[0])
        if self._sounds and random.random() < 0.3:
            yield from self._trial("noise", right, (), self._pick(self._sounds))

        content = [place for place, seconds in enumerate(piece.seconds) if seconds >= _CONTENT_SECONDS]
        at, change = self._pick(content or [0]), random.random() if len(words) > 1 else 0
        others = self._others(words[at], self._pick(_RIVALS_OF_A_WORD)) or [self._pick(self._vocabulary)]
        if change < 0.7:
            places[at] = others
        elif change < 0.85:
            del places[at], optional[at]
        else:
            places.insert(at, others)
            optional.insert(at, False)
        near = self._recognizer(body(places, optional))
        for frames in [*piece.takes, *(frames for _, said, frames in piece.changed if said == words)]:
            yield from self._trial(f"near {kind}", near, words, frames)
        if len(words) > 1 and (part := self._part_of(words[at])):
            shortened = sequence(choice([part if place == at else word]) for place, word in enumerate(words))
            yield from self._trial(
                "near sentence", self._recognizer(shortened), words, self._pick(piece.takes)
            )

    def _hesitation_trials(self, recognizer: Recognizer, piece: Piece) -> Iterator[Trial]:
        frames = self._pick(piece.takes)
        dimension = self._model.front_end.dimension
        words, hesitation = (
            recognizer.decode_frames(frames[:, :dimension]).words,
            drawn_out(self._model, frames, self._random),
        )
        if words and hesitation is not None:
            seconds = self._pick([words[0].start, *(word.end for word in words[:-1])])
            at = round(seconds / self._model.front_end.frame_seconds)
            # Whisper leaves out hesitations, so it does without these frames.
            hesitation[:, dimension + 1 :] = frames[min(max(at - 1, 0), len(frames) - 1), dimension + 1 :]
            yield from self._trial("hesitant", recognizer, piece.words, np.insert(frames, at, hesitation, 0))

    def _tiny_grammar_trials(self, piece: Piece, singles: Sequence[Piece]) -> Iterator[Trial]:
        """A few short words, which fit other speech most easily. Backwards speech stands for foreign."""
        others = [word for word in self._others("", 12) if 1 < len(self._phones(word)) < 5]
        recognizer = self._recognizer(choice(dict.fromkeys(others or piece.words)))
        for other in (piece, self._pick(singles)):
            yield from self._trial("other word", recognizer, other.words, self._pick(other.takes))
        if piece.backwards is not None:
            yield from self._trial("other word", recognizer, (), piece.backwards)

    def _part_of(self, word: str) -> str | None:
        """A word that sounds like a long one's start or end, as "correct" for "incorrect"."""
        sound = self._phones(word)
        if len(sound) < 5:
            return None
        length = int(self._random.integers(2, len(sound) - 2))
        part = self._pick([sound[:length], sound[:length], sound[-length:]])
        return self._vocabulary[
            process.extractOne(part, self._vocabulary_phones, scorer=Levenshtein.distance)[2]
        ]

    def _part_trials(self, piece: Piece) -> Iterator[Trial]:
        for frames in piece.takes:
            if part := self._part_of(piece.words[0]):
                recognizer = self._recognizer(choice(dict.fromkeys([part, *self._others("", 2)])))
                yield from self._trial("part of a word", recognizer, piece.words, frames)

    def _loosely(
        self, piece: Piece, places: list[list[str]], optional: list[bool]
    ) -> tuple[list[list[str]], list[bool]]:
        """At times with a weak word more or less than was said, which should not matter."""
        places, optional = list(places), list(optional)
        if len(places) > 2 and self._weak and self._random.random() < 0.3:
            said = zip(piece.words, piece.seconds, strict=True)
            weak = [
                n for n, (word, seconds) in enumerate(said) if word in self._weak and seconds < _WEAK_SECONDS
            ]
            if weak and self._random.random() < 0.6:
                at = self._pick(weak)
                del places[at], optional[at]
            elif speakable := list(filter(self._phones, ["a", "a", "the", "of"])):
                at = int(self._random.integers(1, len(places)))
                places.insert(at, [self._pick(speakable)])
                optional.insert(at, False)
        return places, optional

    def _string_trials(
        self, singles: Sequence[Piece], join: Callable[[list[Piece]], np.ndarray]
    ) -> Iterator[Trial]:
        """Words said alone, one after another and at times twice, as in a code."""
        chosen = [self._pick(singles) for _ in range(self._pick([2, 3, 4, 5]))]
        if self._random.random() < 0.4:
            at = int(self._random.integers(len(chosen)))
            chosen.insert(at, chosen[at])
        yield from self._loop_trials(Piece(tuple(piece.words[0] for piece in chosen), (), [join(chosen)]))

    def _spliced(self, chosen: list[Piece]) -> np.ndarray:
        dimension = self._model.front_end.dimension
        frames = np.concatenate([self._pick(piece.takes)[:, : dimension + 1] for piece in chosen])
        if self._random.random() < 0.5:  # trimmed, so that the first word could pass for a tail
            costs = Scorer(self._model.templates, np.zeros(0, np.int32)).costs(frames[:, :dimension].copy())
            frames = frames[is_speech(self._model, costs).argmax() :]
        return frames

    def _loop_trials(self, piece: Piece) -> Iterator[Trial]:
        """Any of some short words, as in digit strings and spelling: freely, and a set number of them."""
        words, count = piece.words, len(piece.words)
        short = [w for w in self._others("", 4 * self._pick(_LOOP_WORDS)) if len(self._phones(w)) < 5]
        others = self._letters if _is_spelled(piece) else short[: self._pick(_LOOP_WORDS)]
        any_word = choice(dict.fromkeys([*words, *others]))
        free = self._recognizer(Repeat(any_word, 1, None))
        for frames in piece.takes:
            yield from self._trial("loop", free, words, frames)
        for other in (self._recent(), self._recent()):
            yield from self._trial("other speech in a loop", free, other.words, other.takes[0])
        for _ in range(2 * bool(self._sounds)):
            yield from self._trial("noise", free, (), self._pick(self._sounds))
        for length in {count, count + 1, max(count - 1, 1)} if count < 8 else ():
            counted = self._recognizer(Repeat(any_word, length, length))
            yield from self._trial(
                "loop" if length == count else "miscounted", counted, words, self._pick(piece.takes)
            )

    def _garbage_trials(self, piece: Piece) -> Iterator[Trial]:
        words, at = piece.words, int(self._random.integers(len(piece.words)))
        covered = min(at + self._pick([1, 2, 5]), len(words), at + len(words) - 1)
        if sum(piece.seconds[at:covered]) > 0.25:
            rest = (*words[:at], GARBAGE, *words[covered:])
            recognizer = self._recognizer(sequence(rest))
            for frames in piece.takes:
                yield from self._trial("garbage", recognizer, rest, frames)
        at = self._pick([0, len(words), at])
        recognizer = self._recognizer(sequence([*words[:at], GARBAGE, *words[at:]]))
        yield from self._trial("unsaid garbage", recognizer, words, piece.takes[0])

    def _free_words_trials(self, piece: Piece) -> Iterator[Trial]:
        words, self._has_decoder = piece.words, True
        length = int(self._random.integers(1, min(len(words), 5)))
        at = int(self._random.integers(len(words) - length + 1))
        items = [*words[:at], DICTATION, *words[at + length :]]
        recognizer, other = self._recognizer(sequence(items)), self._recent()
        for said, frames in (*((words, take) for take in piece.takes), (other.words, other.takes[0])):
            yield from self._trial("free words", recognizer, said, frames)
        if self._sounds:
            yield from self._trial("noise", recognizer, (), self._pick(self._sounds))
        changed = self._pick([place for place in range(len(items)) if place != at])
        items[changed] = self._pick(self._others(items[changed], 3) or self._vocabulary)
        yield from self._trial(
            "free words", self._recognizer(sequence(items)), words, self._pick(piece.takes)
        )

    def _spotting_trials(self, piece: Piece) -> Iterator[Trial]:
        """A word or two of the piece, looked for in it and in other speech; and with one of them changed."""
        at, length = int(self._random.integers(len(piece.words))), self._pick([1, 1, 2, 2, 3])
        phrase = piece.words[at : at + length]
        if sum(piece.seconds[at : at + length]) < 0.35:
            return
        for rows in piece.takes:
            yield from self._spotted(phrase, rows, np.zeros(len(phrase), bool))
        others = [self._pick(self._pieces) for _ in range(25)]
        if talk := [other.takes[0] for other in others if not set(phrase) & set(other.words)]:
            yield from self._spotted(phrase, np.concatenate(talk), np.ones(len(phrase), bool))
        place = self._pick([0, len(phrase) - 1])
        for other in self._others(phrase[place], 6 * (len(phrase) > 1)):
            if other not in piece.words:
                near = (*phrase[:place], other, *phrase[place + 1 :])
                yield from self._spotted(near, self._pick(piece.takes), np.arange(len(phrase)) == place)

    def _spotted(self, phrase: Words, rows: np.ndarray, unsaid: np.ndarray) -> Iterator[Trial]:
        aligner, said = Aligner(self._model, rows), not unsaid.any()
        paths = candidate_paths(self._compiler, aligner, [phrase])[0]
        paths.sort(
            key=lambda path: (
                spotted(self._compiler, phrase, path, rows, aligner.pools, 2).evidence["excess"].mean()
            )
        )
        for path in paths[: 3 * (not said) + (len(paths) == 1)]:
            for least in (0, 2)[: 1 + self._model.has_decoder]:  # with the decoder, and without
                evidence = spotted(self._compiler, phrase, path, rows, aligner.pools, least).evidence
                wrong = np.zeros(len(evidence), bool)
                wrong[1::2] = unsaid if len(unsaid) == len(evidence) // 2 else not said
                yield Trial("spotted" if said else "false alarm", evidence, said, wrong)

    def _aligning_trials(self, piece: Piece) -> Iterator[Trial]:
        """Each word of a transcript that has one too many."""
        at = int(self._random.integers(1, len(piece.words)))
        words = (*piece.words[:at], self._pick(self._running_words), *piece.words[at:])
        aligner, network = (
            Aligner(self._model, self._pick(piece.takes)),
            sentence_network(self._compiler, words),
        )
        [path] = aligner.best_paths([network], np.inf, spotting_settings(self._model))
        ends = np.flatnonzero(path.arcs["word"]) + 1 if path else ()
        for place, (first, last) in enumerate(pairwise([0, *ends])):
            if path and (path.units[first:last] >= FIRST_SPEECH_UNIT).any() and words[at] not in piece.words:
                evidence = aligner.word_evidence(path.cut(first, last))
                yield Trial("aligned", evidence, place != at, np.array([False, place == at, False]))

    def _dictation_trials(self) -> Iterator[Trial]:
        """A unigram of other texts lacks some words and has many rivals. Small ones suit little else."""
        random = self._random
        yield from self._unigram_trials(self._texts, self._pieces[::6], self._sounds[::2])
        for number, first in enumerate(range(0, len(self._pieces), 3 * _PIECES_OF_A_UNIGRAM)):
            own, others = (
                self._pieces[first + n * _PIECES_OF_A_UNIGRAM :][:_PIECES_OF_A_UNIGRAM] for n in (0, 1)
            )
            texts = [[word for word in piece.words if random.random() > _UNKNOWN_SHARE] for piece in own]
            yield from self._unigram_trials(texts, [*own, *others[::3]], self._sounds[4 * number :][:4])

    def _unigram_trials(
        self, texts: Sequence[Sequence[str]], pieces: Sequence[Piece], sounds: Sequence[np.ndarray]
    ) -> Iterator[Trial]:
        if any(self._phones(word) for text in texts for word in text):
            graph = self._compiler.ngram_graph(train_ngram(filter(None, texts), order=1))
            recognizer = Recognizer(graph=graph, model=self._model, reject=False)
            for piece in pieces:
                yield from self._trial("dictation", recognizer, piece.words, piece.takes[0])
            for frames in sounds:
                yield from self._trial("noise", recognizer, (), frames)

    def _trial(self, kind: str, recognizer: Recognizer, said: Words, frames: np.ndarray) -> Iterator[Trial]:
        # The entry keeps the frames, so that no others can get their id.
        opinions = self._opinions.pop(id(frames), (frames, {}))
        self._opinions = dict(list(self._opinions.items())[-_OPINIONS_KEPT:]) | {id(frames): opinions}
        utterance = recognizer.utterance()
        utterance.advance(frames if self._has_decoder else frames[:, : self._model.front_end.dimension + 1])
        result = utterance.finish(opinions[1])
        if result.evidence is None:
            return
        heard = [word for word, _ in result.explanation[1::2]]
        sounds = [
            [GARBAGE if w == GARBAGE else self._phones(_ARTICLES.get(w, w)) for w in words]
            for words in (heard, said)
        ]
        wrong = np.zeros(len(result.evidence), bool)
        wrong[differing_places(*sounds)] = True
        phones_apart = Levenshtein.distance(*map("".join, sounds))
        is_match: bool | None = not wrong.any()
        if kind == "dictation":
            share = phones_apart / max(1, len("".join(sounds[1])))
            # Speech that the n-gram has the words for is never refused for being misheard.
            vocabulary = set(recognizer.decoder.space.words)
            is_outside = share > 0.7 and 2 * sum(word in vocabulary for word in said) <= len(said)
            is_match = True if share < 0.4 and (len(said) > 2 or not share) else False if is_outside else None
            kind = kind if is_match else "poor dictation"
        elif kind == "free words":
            is_free = result.evidence["is_free"] > 0
            is_match = (
                False if (wrong & ~is_free).any() else True if wrong[is_free][1::2].mean() < 0.6 else None
            )
        elif wrong.any() and len(said) > 2:
            weak = recognizer.decoder.weak_words | ({"the", "of", "an"} if self._weak else set())
            if [word for word in heard if word not in weak] == [word for word in said if word not in weak]:
                is_match = True if kind == "sentence" else None
            elif phones_apart < 2 and kind not in _SAYABLE:
                is_match = None
        yield Trial(kind, result.evidence, is_match, wrong)
