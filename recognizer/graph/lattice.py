"""The word lattice, and the backward A* search that lists its best distinct word strings."""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recognizer.support.jit import kernel

_TIE_BREAK = 1e-10
_MIXER = 0x5851F42D4C957F2D  # odd, with well-mixed bits


class Hypothesis(NamedTuple):
    words: tuple[str, ...]
    cost: float
    acoustic_cost: float
    graph_cost: float
    links: np.ndarray
    """Indices of the lattice's links, in time order."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """Every path from node 0 to the last node is a complete hypothesis.

    All links into a node come before all links out of it. A link is one arc of the graph: it spans one
    unit, or no time at all, and then it may say that a word has just ended.
    """

    sources: np.ndarray
    targets: np.ndarray
    words: np.ndarray
    """Indices into `symbols`; 0 is no word."""
    units: np.ndarray
    acoustic_costs: np.ndarray
    graph_costs: np.ndarray
    """In nats, before the language weight."""
    node_frames: np.ndarray
    """How many frames have been consumed at each node."""
    symbols: list[str]
    language_weight: float = 1.0
    word_penalty: float = 0.0

    def link_costs(
        self, language_weight: float | None = None, word_penalty: float | None = None
    ) -> np.ndarray:
        weight = self.language_weight if language_weight is None else language_weight
        penalty = self.word_penalty if word_penalty is None else word_penalty
        return self.acoustic_costs + weight * self.graph_costs + penalty * (self.words > 0)

    def steps(self, path: Hypothesis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of its links: the unit, the word, and the frame at which it ends."""
        return self.units[path.links], self.words[path.links], self.node_frames[self.targets[path.links]]

    def nbest(
        self,
        n: int,
        language_weight: float | None = None,
        word_penalty: float | None = None,
        within: float = np.inf,
    ) -> list[Hypothesis]:
        """The best path of each of the `n` best word strings, under the search's weights or those given.

        None costs more than `within` above the best. Of homophones, the earlier in `symbols` comes first.
        """
        costs = self.link_costs(language_weight, word_penalty)
        found, ranked = [], costs + _TIE_BREAK * self.words
        for links in _best_paths(
            self.sources, self.targets, self.words, ranked, len(self.node_frames), n, within
        ):
            words = tuple(self.symbols[word] for word in self.words[links].tolist() if word)
            sums = (float(column[links].sum()) for column in (costs, self.acoustic_costs, self.graph_costs))
            found.append(Hypothesis(words, next(sums), next(sums), next(sums), links))
        return found

    def to_openfst(self) -> str:
        """An acceptor in OpenFst's text format, with words as labels and total costs as weights."""
        # OpenFst starts at the first line's source, which is node 0 here.
        columns = (self.sources, self.targets, self.words, self.link_costs())
        lines = [
            f"{source} {target} {self.symbols[word] if word else '<eps>'} {cost:.4f}"
            for source, target, word, cost in zip(*(column.tolist() for column in columns), strict=True)
        ]
        return "\n".join([*lines, f"{len(self.node_frames) - 1}\n"])


@kernel
def _best_paths(
    sources: np.ndarray,
    targets: np.ndarray,
    words: np.ndarray,
    costs: np.ndarray,
    node_count: int,
    n: int,
    within: float,
) -> list[np.ndarray]:
    # The forward scores are the exact cost of finishing a backward path, so paths finish best first.
    forward = np.full(node_count, np.inf)
    forward[0] = 0.0
    last_into = np.full(node_count, -1)
    previous_into = np.empty(len(sources), np.int64)
    for link in range(len(sources)):
        target = targets[link]
        forward[target] = min(forward[target], forward[sources[link]] + costs[link])
        previous_into[link], last_into[target] = last_into[target], link

    # A step is (link, the step after it, a 64-bit hash of the words after it). The heap orders steps by their
    # extra cost: how much more than the best their best completion costs. It is exactly 0 along a best link,
    # and the newest step wins a tie, so that one path is followed to its end however many cost the same.
    steps = [(-1, -1, 0)]
    heap = [(0.0, 0)]
    visited = {-1}
    paths = [np.empty(0, np.int64) for _ in range(0)]
    while heap and len(paths) < n:
        extra_cost, step = heapq.heappop(heap)
        step = -step
        link, _, suffix = steps[step]
        node = node_count - 1 if link < 0 else sources[link]
        if link >= 0 and words[link]:
            suffix = (suffix + words[link]) * _MIXER
            suffix ^= suffix >> 29
        if suffix + node in visited:  # a cheaper path with the same words has been here
            continue
        visited.add(suffix + node)
        if node == 0:
            links = []
            while step > 0:
                links.append(steps[step][0])
                step = steps[step][1]
            paths.append(np.array(links))
            continue
        link = last_into[node]
        while link >= 0:
            extra = forward[sources[link]] + costs[link] - forward[node]
            if extra == 0 or (n > 1 and extra_cost + extra < within):
                heapq.heappush(heap, (extra_cost + extra, -len(steps)))
                steps.append((link, step, suffix))
            link = previous_into[link]
    return paths
