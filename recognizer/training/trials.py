"""Calibration trials: pieces of speech, decoded with grammars that have them, nearly have them, or not."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from recognizer.alignment.paths import Aligner
from recognizer.alignment.spotting import candidate_paths
from recognizer.compiler.compiler import Compiler
from recognizer.confidence.rivals import differing_places
from recognizer.decoding.recognizer import Recognizer
from recognizer.grammar import Grammar
from recognizer.grammar.tree import NULL, Node, Repeat, Rule, choice, sequence
from recognizer.graph.acceptor import GARBAGE
from recognizer.model import Model
from recognizer.ngram import train_ngram
from recognizer.support.errors import InputError
from recognizer.training.pieces import Piece, Words, drawn_out

_RIVALS_OF_A_WORD, _RIVALS_IN_A_SENTENCE = (1, 1, 3, 9, 9, 9, 30), (0, 0, 0, 1, 2, 4, 8, 25)
_LOOP_WORDS = (4, 10, 10, 30, 60)
# A word said faster than this is mostly a weak form, which speakers and listeners both pass over.
_CONTENT_SECONDS, _WEAK_SECONDS = 0.17, 0.13
_SIMILAR_WORDS, _HESITANT_SHARE = 40, 0.5
_PIECES_OF_A_UNIGRAM, _UNKNOWN_SHARE = 20, 0.12
_ARTICLES = {"an": "a"}


class Trial(NamedTuple):
    kind: str
    evidence: np.ndarray
    is_match: bool | None
    """Whether it should be one; None where that is a matter of opinion."""
    wrong: np.ndarray
    """For each gap and word: whether something was said in the gap, or the word was not said."""


class Trials:
    """Grammars are made of the words of `texts`, and of those of the pieces."""

    def __init__(
        self,
        model: Model,
        pieces: Sequence[Piece],
        sounds: Sequence[np.ndarray],
        texts: Sequence[Sequence[str]],
    ) -> None:
        """`sounds` are the frames of noises."""
        self._model, self._pieces, self._sounds, self._texts = model, pieces, sounds, texts
        self._compiler, self._random = Compiler(model, throwaway=True), np.random.default_rng(0)
        self._weak = model.spoken_language.weak_words if model.spoken_language else frozenset()
        self._phones = cache(self._plain_phones)
        words = [word for text in texts for word in text] + [word for piece in pieces for word in piece.words]
        self._running_words = [word for word in words if self._phones(word)]
        self._vocabulary = sorted(set(self._running_words))
        self._vocabulary_phones = list(map(self._phones, self._vocabulary))

    def __iter__(self) -> Iterator[Trial]:
        singles = [piece for piece in self._pieces if len(piece.words) == 1]
        short = [piece for piece in singles if len(self._phones(piece.words[0])) < 5]
        for number, piece in enumerate(self._pieces):
            if number % 12 == 0 and short:
                yield from self._string_trials(short)
            if len(piece.words) == 1:
                yield from self._tiny_grammar_trials(piece, singles)
                yield from self._part_trials(piece)
            yield from self._loop_trials(piece) if number % 6 == 0 else self._sentence_trials(piece)
            if number % 5 == 0:
                yield from self._spotting_trials(piece)
            if number % 25 == 0 and len(piece.words) > 1:
                yield from self._garbage_trials(piece)
        yield from self._dictation_trials()

    def _plain_phones(self, word: str) -> str:
        try:
            return "".join(map(chr, self._compiler.vocabulary.sounds(word)[0][0]))
        except (InputError, IndexError):
            return ""

    def _pick(self, options: Sequence) -> Any:
        return options[int(self._random.integers(len(options)))]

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
        for name, changed in (("broken off", piece.broken_off), ("with more", piece.with_more)):
            if changed:
                yield from self._trial(name, right, *changed)
        other = self._pick(self._pieces)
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
        for frames in piece.takes:
            yield from self._trial(f"near {kind}", near, words, frames)
        if len(words) > 1 and (part := self._part_of(words[at])):
            shortened = sequence(choice([part if place == at else word]) for place, word in enumerate(words))
            yield from self._trial(
                "near sentence", self._recognizer(shortened), words, self._pick(piece.takes)
            )

    def _hesitation_trials(self, recognizer: Recognizer, piece: Piece) -> Iterator[Trial]:
        frames = self._pick(piece.takes)
        words, hesitation = (
            recognizer.decode_frames(frames).words,
            drawn_out(self._model, frames, self._random),
        )
        if words and hesitation is not None:
            seconds = self._pick([words[0].start, *(word.end for word in words[:-1])])
            at = round(seconds / self._model.front_end.frame_seconds)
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

    def _string_trials(self, singles: Sequence[Piece]) -> Iterator[Trial]:
        """Words said alone, one after another and at times twice, as in a code."""
        chosen = [self._pick(singles) for _ in range(self._pick([2, 3, 4, 5]))]
        if self._random.random() < 0.4:
            at = int(self._random.integers(len(chosen)))
            chosen.insert(at, chosen[at])
        frames = np.concatenate([self._pick(piece.takes) for piece in chosen])
        yield from self._loop_trials(
            Piece(tuple(piece.words[0] for piece in chosen), (), [frames], None, None)
        )

    def _loop_trials(self, piece: Piece) -> Iterator[Trial]:
        """Any of some short words, as in digit strings and spelling: freely, and a set number of them."""
        words, count = piece.words, len(piece.words)
        short = [w for w in self._others("", 4 * self._pick(_LOOP_WORDS)) if len(self._phones(w)) < 5]
        any_word = choice(dict.fromkeys([*words, *short[: self._pick(_LOOP_WORDS)]]))
        free = self._recognizer(Repeat(any_word, 1, None))
        for frames in piece.takes:
            yield from self._trial("loop", free, words, frames)
        for other in (self._pick(self._pieces), self._pick(self._pieces)):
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

    def _spotting_trials(self, piece: Piece) -> Iterator[Trial]:
        """A word or two of the piece, looked for in it and in other speech."""
        at, length = int(self._random.integers(len(piece.words))), self._pick([1, 1, 2, 3])
        phrase = piece.words[at : at + length]
        if sum(piece.seconds[at : at + length]) < 0.35:
            return
        others = [self._pick(self._pieces) for _ in range(25)]
        talk = [other.takes[0] for other in others if not set(phrase) & set(other.words)]
        for frames, said in (
            (piece.takes[0], True),
            (piece.takes[1], True),
            *([(np.concatenate(talk), False)] if talk else []),
        ):
            aligner = Aligner(self._model, np.ascontiguousarray(frames[:, :-1]))
            found = [aligner.evidence(path) for path in candidate_paths(self._compiler, aligner, [phrase])[0]]
            found.sort(key=lambda evidence: evidence["all_excess"][0])
            for evidence in found[: 3 * (not said) + (len(found) == 1)]:
                wrong = (np.arange(len(evidence)) % 2 == 1) & (not said)
                yield Trial("spotted" if said else "false alarm", evidence, said, wrong)

    def _dictation_trials(self) -> Iterator[Trial]:
        """A unigram of other texts lacks some words and has many rivals. Small ones suit little else."""
        random = np.random.default_rng(0)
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
        result = recognizer.decode_frames(frames)
        if result.evidence is None or result.lattice is None:
            return
        heard = result.lattice.nbest(1)[0].words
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
        elif wrong.any() and len(said) > 2:
            weak = recognizer.decoder.weak_words | ({"the", "of", "an"} if self._weak else set())
            if [word for word in heard if word not in weak] == [word for word in said if word not in weak]:
                is_match = True if kind == "sentence" else None
            elif phones_apart < 2:
                is_match = None
        yield Trial(kind, result.evidence, is_match, wrong)
