"""Trains a language model from sentences."""

import math
from array import array
from collections.abc import Iterable, Mapping
from typing import get_args

import numpy as np

from recognizer.graph.acceptor import Acceptor, AcceptorBuilder
from recognizer.ngram.estimation import DEFAULT_K, Smoothing, estimate
from recognizer.ngram.model import NgramModel
from recognizer.ngram.sentences import Sentence, Tokenizer, sentence_words
from recognizer.ngram.tables import END, MARKERS, MAX_ORDER, START, class_name
from recognizer.support.errors import InputError
from recognizer.support.text import fold


def train_ngram(
    sentences: Iterable[Sentence],
    order: int = 3,
    *,
    smoothing: Smoothing = "kneser-ney",
    k: float = DEFAULT_K,
    vocabulary: Iterable[str] = (),
    compounds: Iterable[str] = (),
    classes: Mapping[str, Acceptor] | None = None,
) -> NgramModel:
    """An interpolated n-gram. Words that differ only in case are one word, in its commonest spelling.

    `k` is the K of ``smoothing="counts"``. `vocabulary` adds words that the sentences lack.
    `compounds` are units such as "new_york" or "new york". A class's members are replaced by ``[name]``.
    """
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"the order must be from 1 to {MAX_ORDER}")
    if smoothing not in get_args(Smoothing):
        raise InputError(f"the smoothing must be one of {', '.join(get_args(Smoothing))}")
    if not 1e-6 <= k < math.inf:
        raise InputError("K must be above 0")
    units = _units(compounds)
    classes = dict(classes or {})
    for name, members in classes.items():
        _check_class(name, members)
    tokenizer = Tokenizer(units, classes)

    numbers = {marker: number for number, marker in enumerate(MARKERS)}
    tokens = array("i")
    for sentence in sentences:
        if names := [token.name for token in tokenizer.tokens(sentence_words(sentence))]:
            tokens.extend([numbers.setdefault(name, len(numbers)) for name in (START, *names, END)])
    if not tokens:
        raise InputError("there are no words to train on")
    extra_words = [word for entry in vocabulary for word in sentence_words(entry)]
    for word in (*extra_words, *units, *(f"[{name}]" for name in classes)):
        numbers.setdefault(word, len(numbers))

    words, merged = _merge_spellings(list(numbers), np.bincount(tokens, minlength=len(numbers)))
    trie = estimate(merged[tokens], len(words), words.index(START), order, smoothing, k)
    undefined = {name: AcceptorBuilder().build() for name in filter(None, map(class_name, words))}
    spelling = {fold(word): word for word in words}
    units = {spelling[fold(unit)]: parts for unit, parts in units.items()}
    return NgramModel(words, trie, units, undefined | classes)


def _units(compounds: Iterable[str]) -> dict[str, tuple[str, ...]]:
    units = {}
    for compound in compounds:
        words = tuple(compound.replace("_", " ").split())
        if len(words) < 2:
            raise InputError(f"a multi-word unit needs two or more words, as in new_york: {compound!r}")
        units["_".join(words)] = words
    return units


def _check_class(name: str, members: Acceptor) -> None:
    if name.split() != [name]:
        raise InputError(f"a class's name must be one word: {name!r}")
    if members.calls:
        raise InputError(f"the class {name} may hold only words, not {members.symbols[min(members.calls)]}")


def _merge_spellings(spellings: list[str], counts: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The sorted words, and the word number of each spelling."""
    commonest = {marker: marker for marker in MARKERS}
    for index in np.argsort(-counts, kind="stable").tolist():
        commonest.setdefault(fold(spellings[index]), spellings[index])
    words = sorted(commonest.values())
    numbers = {fold(word): number for number, word in enumerate(words)}
    return words, np.array([numbers[fold(spelling)] for spelling in spellings], np.int32)
