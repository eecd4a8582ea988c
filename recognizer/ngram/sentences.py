"""Turns typed sentences into the tokens that a model counts: words, multi-word units and classes."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from recognizer.graph.acceptor import EPSILON, Acceptor
from recognizer.ngram.tables import END, START
from recognizer.support.errors import InputError
from recognizer.support.text import fold

Sentence = str | Sequence[str]

_PUNCTUATION = '.,;:!?"()…“”„«»¿¡–—*。，、'
_ABBREVIATION = re.compile(r"(\w\.){2,}")


def sentence_words(sentence: Sentence, known: Container[str] = ()) -> list[str]:
    """A string is split at blanks, and punctuation comes off the words that are not `known` with it."""
    words = []
    for word in sentence.split() if isinstance(sentence, str) else sentence:
        if word.split() != [word]:
            raise InputError(f"{word!r} is not one word")
        if word.lower() == END:
            break  # a Sphinx transcript has the recording's name here
        if isinstance(sentence, str) and not word.isalpha() and word not in known:
            word = _bare(word)
        if word and word.lower() != START:
            words.append(word)
    return words


def _bare(token: str) -> str:
    word = token.replace("’", "'").strip(_PUNCTUATION)
    if _ABBREVIATION.fullmatch(word + "."):
        return word + "."
    return word if word.strip("-'") else ""


class Token(NamedTuple):
    """`cost` is that of the class member which the token stands for, in nats."""

    name: str
    word_count: int = 1
    cost: float = 0.0


class _Members:
    """Matches words against a class."""

    def __init__(self, acceptor: Acceptor) -> None:
        self._final_costs = acceptor.final_costs
        self._arcs: dict[tuple[int, str], list[tuple[int, float]]] = {}
        words = ["", *(fold(symbol) for symbol in acceptor.symbols[1:])]
        columns = (acceptor.sources, acceptor.targets, acceptor.labels, acceptor.costs)
        for source, target, label, cost in zip(*(column.tolist() for column in columns), strict=True):
            self._arcs.setdefault((source, words[max(label, EPSILON)]), []).append((target, cost))
        self._start = self._closure({0: 0.0})
        self._first_words = {word for source, word in self._arcs if source in self._start}

    def can_be_empty(self) -> bool:
        return self._final_cost(self._start) < np.inf

    def longest(self, words: Sequence[str], first: int) -> tuple[int, float]:
        """The length and cost of the longest member at ``words[first]``; the length is 0 if there is none."""
        best, costs = (0, 0.0), self._start
        for position in range(first, len(words) if words[first] in self._first_words else first):
            reached: dict[int, float] = {}
            for state, cost in costs.items():
                for target, step in self._arcs.get((state, words[position]), ()):
                    reached[target] = min(cost + step, reached.get(target, np.inf))
            if not (costs := self._closure(reached)):
                break
            if (total := self._final_cost(costs)) < np.inf:
                best = (position + 1 - first, total)
        return best

    def _final_cost(self, costs: dict[int, float]) -> float:
        return min(cost + float(self._final_costs[state]) for state, cost in costs.items())

    def _closure(self, costs: dict[int, float]) -> dict[int, float]:
        pending = list(costs)
        while pending:
            state = pending.pop()
            for target, step in self._arcs.get((state, ""), ()):
                cost = costs[state] + max(step, 0.0)
                if cost < costs.get(target, np.inf):
                    costs[target] = cost
                    pending.append(target)
        return costs


class Tokenizer:
    """Replaces, from left to right, the longest run of words that is a class member or a unit."""

    def __init__(self, compounds: Mapping[str, tuple[str, ...]], classes: Mapping[str, Acceptor]) -> None:
        self._units = {tuple(fold(word) for word in words): unit for unit, words in compounds.items()}
        self._unit_lengths = sorted({len(words) for words in self._units}, reverse=True)
        self._unit_words = {fold(unit): words for unit, words in compounds.items()}
        self._classes = {name: _Members(acceptor) for name, acceptor in classes.items()}
        self._class_tokens = {
            fold(form): f"[{name}]" for name in classes for form in (f"[{name}]", f"<{name}>", f"${name}")
        }
        for name, members in self._classes.items():
            if members.can_be_empty():
                raise InputError(f"the class {name} matches no words at all; make it need at least one")

    def tokens(self, words: Iterable[str]) -> Iterator[Token]:
        if not self._units and not self._classes:
            yield from map(Token, words)
            return
        spelled = [part for word in words for part in self._unit_words.get(fold(word), (word,))]
        folded = [fold(word) for word in spelled]
        position = 0
        while position < len(folded):
            candidates = [
                Token(f"[{n}]", *each.longest(folded, position)) for n, each in self._classes.items()
            ]
            for length in self._unit_lengths:
                run = tuple(folded[position : position + length])
                if run in self._units:
                    candidates.append(Token(self._units[run], len(run)))
            candidates.append(Token(self._class_tokens.get(folded[position], spelled[position])))
            token = max(candidates, key=lambda candidate: candidate.word_count)
            yield token
            position += token.word_count
