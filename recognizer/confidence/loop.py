"""The word loop: a grammar's own words in any order. Where it beats the grammar, a word is missing or extra.

It is read off the compiled graph, so it needs neither pynini nor the lexicon.
"""

import math
from collections.abc import Iterator

import numpy as np

from recognizer.graph.acceptor import ANY_SPEECH
from recognizer.graph.network import ARC, Network
from recognizer.model import FILLER, FIRST_SPEECH_UNIT, SILENCE
from recognizer.search.viterbi import SearchSpace

_MOST_WORDS, _MOST_VARIANTS, _MOST_STEPS = 200, 12, 600
_PAUSE_COST, _FILLER_COST = 1.0, 5.0


def word_loop(space: SearchSpace) -> SearchSpace:
    """Of a large vocabulary it has the words that stand in most places, with the first ones among equals."""
    arcs = space.arcs
    by_target = np.argsort(arcs["target"], kind="stable")
    first_into = np.searchsorted(arcs["target"][by_target], np.arange(len(space.states) + 1))
    word_arcs = np.flatnonzero(arcs["word"])
    places = np.bincount(arcs["word"][word_arcs], minlength=len(space.words))
    labels = np.argsort(-places, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(places))]

    def sounds(label: int) -> Iterator[tuple[int, ...]]:
        """A word's label is where it ends, so its units are those back to the word or pause before it."""
        ending = word_arcs[arcs["word"][word_arcs] == label][:_MOST_VARIANTS]
        waiting: list[tuple[int, tuple[int, ...]]] = [
            (state, ()) for state in arcs["source"][ending].tolist()
        ]
        seen = set(waiting)
        for _ in range(_MOST_STEPS):
            if not waiting:
                return
            state, units = waiting.pop()
            incoming = arcs[by_target[first_into[state] : first_into[state + 1]][:_MOST_VARIANTS]].tolist()
            inner = [
                (source, unit)
                for source, _, unit, word, _ in incoming
                if not (word or 0 < unit < FIRST_SPEECH_UNIT)
            ]
            if units and (len(inner) < len(incoming) or state == 0):
                yield units
            steps = [(source, (unit, *units) if unit else units) for source, unit in inner]
            waiting += [step for step in dict.fromkeys(steps) if step not in seen]
            seen.update(steps)

    # A prefix tree from state 0, to which each word's end leads back.
    following: dict[tuple[int, int], int] = {}
    made = [(0, 0, SILENCE, 0, _PAUSE_COST), (0, 0, FILLER, 0, _FILLER_COST)]
    for label in labels.tolist():
        for units in (
            [] if space.words[label] in ANY_SPEECH else list(dict.fromkeys(sounds(label)))[:_MOST_VARIANTS]
        ):
            state = 0
            for unit in units:
                if (state, unit) not in following:
                    following[state, unit] = len(following) + 1
                    made.append((state, following[state, unit], unit, 0, 0.0))
                state = following[state, unit]
            made.append((state, 0, 0, label, math.log(len(labels) + 1)))
    final_costs = np.append(0, np.full(len(following), np.inf)).astype(np.float32)
    return SearchSpace.of(Network(np.array(made, ARC), final_costs, space.words))
