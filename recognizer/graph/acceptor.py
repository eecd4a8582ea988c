"""G: the weighted word acceptor that grammars and n-grams both hand to the compiler."""

from dataclasses import dataclass, field

import numpy as np

from recognizer.support.text import fold

EPSILON = 0
BACKOFF = -1
GARBAGE, DICTATION = "<GARBAGE>", "<DICTATION>"
ANY_SPEECH = frozenset({GARBAGE, DICTATION})


@dataclass(frozen=True)
class Acceptor:
    """Arc ``i`` leads from ``sources[i]`` to ``targets[i]``. State 0 is the start.

    A positive label indexes `symbols`, whose entry 0 is unused. `EPSILON` arcs may form cycles.
    `BACKOFF` arcs read no word either, but the compiler keeps them rather than multiplying them out.
    Costs are negative natural logarithms; a state that is not final has an infinite final cost.

    A label in `calls` is no word: it stands for the sub-graph that its symbol names, which is a
    replaceable rule, an n-gram class or one of `ANY_SPEECH`. No two words differ only in letter case.
    """

    symbols: list[str]
    sources: np.ndarray
    targets: np.ndarray
    labels: np.ndarray
    costs: np.ndarray
    final_costs: np.ndarray
    calls: frozenset[int] = field(default_factory=frozenset)


class AcceptorBuilder:
    """Collects states and arcs. A word keeps the first spelling it was given in."""

    def __init__(self, prefers_capitals: bool = False) -> None:
        """With `prefers_capitals`, "LED" displaces "led", since it can be said in more ways."""
        self._prefers_capitals = prefers_capitals
        self.symbols = [""]
        self.state_count = 1
        self.arcs: list[tuple[int, int, int, float]] = []
        self.finals: dict[int, float] = {}
        self._words: dict[str, int] = {}
        self._calls: dict[str, int] = {}

    def state(self) -> int:
        self.state_count += 1
        return self.state_count - 1

    def word(self, spelling: str) -> int:
        label = self._label(self._words, fold(spelling), spelling)
        if self._prefers_capitals and spelling.isupper() and len(spelling) > 1:
            self.symbols[label] = spelling
        return label

    def call(self, name: str) -> int:
        return self._label(self._calls, name, name)

    def arc(self, source: int, target: int, label: int = EPSILON, cost: float = 0.0) -> None:
        self.arcs.append((source, target, label, cost))

    def final(self, state: int, cost: float = 0.0) -> None:
        self.finals[state] = min(cost, self.finals.get(state, cost))

    def build(self) -> Acceptor:
        table = np.array(self.arcs, np.float64).reshape(-1, 4)
        final_costs = np.full(self.state_count, np.inf, np.float32)
        final_costs[list(self.finals)] = list(self.finals.values())
        sources, targets, labels = (table[:, column].astype(np.int32) for column in range(3))
        costs = table[:, 3].astype(np.float32)
        return Acceptor(
            self.symbols, sources, targets, labels, costs, final_costs, frozenset(self._calls.values())
        )

    def _label(self, known: dict[str, int], key: str, symbol: str) -> int:
        if key not in known:
            known[key] = len(self.symbols)
            self.symbols.append(symbol)
        return known[key]
