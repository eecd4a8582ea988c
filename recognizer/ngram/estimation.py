"""Estimates interpolated n-grams from numbered words.

Every method has the form P(w | h) = own(h, w) + rest(h) * P(w | h without its first word), ending in the
uniform distribution. So rest(h) is exactly the back-off weight that an ARPA file needs.
"""

from typing import Literal, NamedTuple

import numpy as np

from recognizer.ngram.trie import LOG_ZERO, Level, Trie

Smoothing = Literal["kneser-ney", "counts", "witten-bell"]

DEFAULT_K = 30.0
_FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


class _Counts(NamedTuple):
    keys: np.ndarray
    counts: np.ndarray
    suffixes: np.ndarray  # index in the level below
    opens_sentence: np.ndarray


def estimate(
    tokens: np.ndarray,
    vocabulary_size: int,
    start: int,
    order: int,
    smoothing: Smoothing,
    k: float = DEFAULT_K,
) -> Trie:
    """`tokens` holds the sentences end to end, each with its start and end markers."""
    tables = _count(tokens, vocabulary_size, start, order)
    levels: list[Level] = []
    lower = np.array([1 / (vocabulary_size - 1)])
    for position, table in enumerate(tables):
        counts = table.counts
        if smoothing == "kneser-ney" and position + 1 < order:
            left_neighbours = np.bincount(tables[position + 1].suffixes, minlength=len(counts))
            counts = np.where(table.opens_sentence, counts, left_neighbours)
        histories = table.keys // vocabulary_size
        own, rest = _shares(counts, histories, len(lower), smoothing, k)
        lower = own + rest[histories] * lower[table.suffixes]
        if levels:
            levels[-1].backoffs[:] = np.log10(rest)
        levels.append(Level(table.keys, np.log10(lower), np.zeros(len(lower))))
    levels[0].log_probabilities[start] = LOG_ZERO
    return Trie(levels)


def _count(tokens: np.ndarray, vocabulary_size: int, start: int, order: int) -> list[_Counts]:
    words = np.arange(vocabulary_size)
    predicted = tokens != start
    unigrams = np.bincount(tokens[predicted], minlength=vocabulary_size)
    tables = [_Counts(words, unigrams, np.zeros_like(words), words == start)]
    ends = np.arange(len(tokens))  # where an n-gram of the current order ends
    index = tokens.astype(np.int64)  # and which one it is
    for _ in range(1, order):
        ends = ends[ends + 1 < len(tokens)] + 1
        ends = ends[predicted[ends]]
        wanted = index[ends - 1] * vocabulary_size + tokens[ends]
        keys, inverse, counts = np.unique(wanted, return_inverse=True, return_counts=True)
        suffixes = np.empty(len(keys), np.int64)
        suffixes[inverse] = index[ends]
        index[ends] = inverse
        tables.append(_Counts(keys, counts, suffixes, tables[-1].opens_sentence[keys // vocabulary_size]))
    return tables


def _shares(
    counts: np.ndarray, histories: np.ndarray, history_count: int, smoothing: Smoothing, k: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each n-gram's own probability, and what each history leaves to the order below."""
    totals = np.bincount(histories, counts, history_count).astype(np.float64)
    if smoothing == "kneser-ney":
        counts = counts - np.array([0, *_discounts(counts)])[np.minimum(counts, 3)]
    elif smoothing == "witten-bell":
        totals += np.bincount(histories, counts > 0, history_count)
    else:
        totals += k  # c(h, w) / (c(h) + K) is the relative frequency times c(h) / (c(h) + K)
    own = counts / totals[histories]
    return own, 1 - np.bincount(histories, own, history_count).astype(np.float64)


def _discounts(counts: np.ndarray) -> tuple[float, ...]:
    """Chen and Goodman's discounts for counts of 1, 2 and more, unless the text is too small for them."""
    frequencies = np.bincount(np.minimum(counts, 5), minlength=5)
    if not frequencies[1:5].all():
        return _FALLBACK_DISCOUNTS
    ratio = frequencies[1] / (frequencies[1] + 2 * frequencies[2])
    discounts = tuple(n - (n + 1) * ratio * frequencies[n + 1] / frequencies[n] for n in (1, 2, 3))
    return discounts if min(discounts) > 0 else _FALLBACK_DISCOUNTS
