"""Turns an n-gram model into a word acceptor with back-off arcs."""

import math
from typing import NamedTuple

import numpy as np

from recognizer.graph.acceptor import BACKOFF, EPSILON, Acceptor, AcceptorBuilder
from recognizer.ngram.tables import END, MARKERS, START, NgramTables, class_name
from recognizer.ngram.trie import LOG_ZERO, MISSING, Trie

_NATS = -math.log(10)


class Arcs(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    words: np.ndarray
    costs: np.ndarray


class _Landing(NamedTuple):
    """Where each n-gram of a level leads, and the back-off weights paid on the way."""

    states: np.ndarray
    log_weights: np.ndarray


def backoff_acceptor(model: NgramTables) -> Acceptor:
    names = AcceptorBuilder()
    labels = np.array([_label(word, names) for word in model.words], np.int32)
    arcs, final_costs = backoff_arcs(model.trie, labels != EPSILON, *map(model.words.index, (START, END)))
    arcs = arcs._replace(words=np.where(arcs.words == BACKOFF, BACKOFF, labels[arcs.words]))
    if len(names.symbols) - 1 < np.count_nonzero(labels):
        arcs = _cheapest_spellings(arcs)
    named = names.build()
    sources, targets, arc_labels = (column.astype(np.int32) for column in arcs[:3])
    costs = arcs.costs.astype(np.float32)
    return Acceptor(named.symbols, sources, targets, arc_labels, costs, final_costs, named.calls)


def backoff_arcs(trie: Trie, spoken: np.ndarray, start: int, end: int) -> tuple[Arcs, np.ndarray]:
    """Arcs labelled with word numbers or `BACKOFF`, and each state's final cost. `spoken` marks usable words.

    State 0 is the start of a sentence and state 1 the empty history. Only a history that some n-gram
    continues gets a state: arcs into any other go on to its back-off state.
    """
    size = trie.vocabulary_size
    parts: list[Arcs] = []
    landings: list[_Landing] = []
    history_states, state_count = np.array([1]), 2
    for order, level in enumerate(trie.levels, 1):
        histories, words = np.divmod(level.keys, size)
        sources = history_states[histories]
        possible = (sources != MISSING) & (level.log_probabilities > LOG_ZERO)
        continued = np.zeros(len(words), bool)
        if order < len(trie.levels):
            continued[trie.levels[order].keys // size] = True

        owners = np.flatnonzero((sources != MISSING) & spoken[words] & continued)
        history_states = np.full(len(words), MISSING)
        history_states[owners] = state_count + np.arange(len(owners))
        state_count += len(owners)
        if order == 1:
            history_states[start] = 0

        shorter = _suffix_landings(trie, order, landings)
        log_weights = shorter.log_weights + (level.backoffs if order < len(trie.levels) else 0)
        has_state = history_states != MISSING
        landing = _Landing(
            np.where(has_state, history_states, shorter.states), np.where(has_state, 0, log_weights)
        )
        landings.append(landing)

        ends = words == end
        scores = level.log_probabilities + np.where(ends, 0, landing.log_weights)
        said = possible & (ends | spoken[words]) & (scores > LOG_ZERO)
        parts.append(Arcs(sources[said], landing.states[said], words[said], _NATS * scores[said]))
        backs = has_state & (log_weights > LOG_ZERO)
        markers = np.full(np.count_nonzero(backs), BACKOFF)
        parts.append(Arcs(history_states[backs], shorter.states[backs], markers, _NATS * log_weights[backs]))

    arcs = Arcs(*map(np.concatenate, zip(*parts, strict=True)))
    ends = arcs.words == end
    final_costs = np.full(state_count, np.inf, np.float32)
    final_costs[arcs.sources[ends]] = arcs.costs[ends]
    return Arcs(*(column[~ends] for column in arcs)), final_costs


def _suffix_landings(trie: Trie, order: int, landings: list[_Landing]) -> _Landing:
    """The landing of each n-gram's longest listed suffix."""
    grams = trie.grams(order)
    result = _Landing(np.ones(len(grams), np.int64), np.zeros(len(grams)))
    rows = np.arange(len(grams))
    for length in range(order - 1, 0, -1):
        index = trie.find(grams[rows, -length:])
        listed = index != MISSING
        for column, known in zip(result, landings[length - 1], strict=True):
            column[rows[listed]] = known[index[listed]]
        rows = rows[~listed]
    return result


def _label(word: str, names: AcceptorBuilder) -> int:
    if word in MARKERS:
        return EPSILON
    name = class_name(word)
    return names.word(word) if name is None else names.call(name)


def _cheapest_spellings(arcs: Arcs) -> Arcs:
    """Words that differ only in case share a label. One arc for each keeps G deterministic."""
    order = np.lexsort((arcs.costs, arcs.words, arcs.sources))
    first = (np.diff(arcs.sources[order], prepend=-1) != 0) | (np.diff(arcs.words[order], prepend=0) != 0)
    return Arcs(*(column[order[first]] for column in arcs))
