"""Walks over G: sentences drawn by weight, and sentences that two paths share."""

import math
import random
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, combinations_with_replacement, product

from recognizer.graph.acceptor import EPSILON, Acceptor

_FREE_STEPS = 2000  # after so many steps a walk heads for the end
_END = -1


class Walks:
    """G without the arcs from which no end can be reached. An arc is (label, target, cost)."""

    def __init__(self, acceptor: Acceptor) -> None:
        self.symbols = acceptor.symbols
        columns = (acceptor.sources, acceptor.labels, acceptor.targets, acceptor.costs)
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        finals = enumerate(acceptor.final_costs.tolist())
        rows += [(state, EPSILON, _END, cost) for state, cost in finals if cost < math.inf]
        into = defaultdict(list)
        for source, label, target, _ in rows:
            into[target].append((source, label))
        self.way_out = {_END: (EPSILON, _END)}
        reached = [_END]
        for state in reached:  # grows as it is read
            for source, label in into[state]:
                if source not in self.way_out:
                    self.way_out[source] = (label, state)
                    reached.append(source)
        self.arcs: dict[int, list[tuple[int, int, float]]] = {state: [] for state in reached}
        for source, label, target, cost in rows:
            if target in self.way_out:
                self.arcs[source].append((label, target, cost))
        self.searched_all = True

    @property
    def is_empty(self) -> bool:
        return 0 not in self.way_out

    def ending(self, state: int) -> list[str]:
        """The words of a short way from `state` to the end."""
        words = []
        while state != _END:
            label, state = self.way_out[state]
            if label != EPSILON:
                words.append(self.symbols[label])
        return words

    def samples(self, generator: random.Random) -> Iterator[list[str]]:
        @cache
        def chances(state: int) -> list[float]:
            least = min(cost for *_, cost in self.arcs[state])
            return list(accumulate(math.exp(least - cost) for *_, cost in self.arcs[state]))

        while not self.is_empty:
            state, words = 0, []
            for _ in range(_FREE_STEPS):
                label, state, _ = generator.choices(self.arcs[state], cum_weights=chances(state))[0]
                if label != EPSILON:
                    words.append(self.symbols[label])
                if state == _END:
                    break
            yield words + self.ending(state)

    def shared_sentences(self, steps: int) -> Iterator[list[str]]:
        """A sentence for each place where two paths that read the same words come together again.

        This walks G's product with itself, and clears `searched_all` if `steps` do not suffice.
        """

        @cache
        def settled(state: int) -> int:
            while len(arcs := self.arcs[state]) == 1 and arcs[0][0] == EPSILON:
                state = arcs[0][1]
            return state

        @cache
        def closure(state: int) -> tuple[set[int], dict[int, list[tuple[int, int]]]]:
            """The states within reach of epsilons, and their word arcs as (source, target) by label."""
            nonlocal steps
            states, waiting, spoken = {state}, [state], defaultdict(list)
            for source in waiting:  # grows as it is read
                steps -= len(self.arcs[source])
                for label, target, _ in self.arcs[source]:
                    if label != EPSILON:
                        spoken[label].append((source, target))
                    elif target not in states:
                        states.add(target)
                        waiting.append(target)
            return states, spoken

        heard: dict[tuple[int, int], tuple[str, ...]] = {} if self.is_empty else {(0, 0): ()}
        pairs = deque(heard)
        while pairs:
            first, second = pair = pairs.popleft()
            ours, theirs = closure(first)[1], closure(second)[1]
            steps -= min(len(ours), len(theirs))
            for label in sorted(ours.keys() & theirs.keys()):
                words = (*heard[pair], self.symbols[label])
                same = first == second
                for arc, other in (
                    combinations_with_replacement(ours[label], 2)
                    if same
                    else product(ours[label], theirs[label])
                ):
                    steps -= 1
                    if steps < 0:
                        self.searched_all = False
                        return
                    left, right = sorted((settled(arc[1]), settled(other[1])))
                    if arc != other and (meeting := closure(left)[0] & closure(right)[0]):
                        yield [*words, *self.ending(min(meeting))]
                    if (left, right) not in heard:
                        heard[left, right] = words
                        pairs.append((left, right))
