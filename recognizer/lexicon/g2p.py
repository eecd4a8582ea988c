"""Guesses pronunciations from spelling, with an n-gram over graphones: a letter with the phones it makes.

The n-gram is a trie in flat arrays. Node 0 is the empty history, and a node's children lie together, sorted
by graphone. Graphones are sorted by letter. Words are read from their end, where English fixes the stress.
"""

from functools import cache

import numpy as np

from recognizer.lexicon.entries import Pronunciation
from recognizer.support.archive import Arrays, read_archive
from recognizer.support.files import bundled
from recognizer.support.jit import inner, kernel

KIND, FORMAT_VERSION = "g2p", 1
LETTERS = "'abcdefghijklmnopqrstuvwxyz"
START, END = 0, 1
COST_STEP = 1 / 16  # costs are stored as multiples of this many nats

_BEAM = 9.0
_WIDTH = 24


class Guesser:
    def __init__(self, graphones: list[str], arrays: Arrays) -> None:
        """`graphones` are a letter and its phones, such as "x k s"; entries `START` and `END` are unused."""
        self._phones = [tuple(graphone.split()[1:]) for graphone in graphones]
        letters = [LETTERS.index(graphone[0]) for graphone in graphones[END + 1 :]]
        self._letter_starts = END + 1 + np.searchsorted(letters, np.arange(len(LETTERS) + 1))
        first_children = np.concatenate([[1], arrays["child_counts"]]).cumsum(dtype=np.int32)
        suffixes = _suffix_links(first_children, arrays["graphones"])
        self._trie = (first_children, arrays["graphones"], arrays["costs"], arrays["backoff_costs"], suffixes)

    def guess(self, word: str, count: int = 2, margin: float = 2.0) -> list[Pronunciation]:
        """Up to `count` pronunciations of a word made of `LETTERS`, within `margin` nats of the best."""
        letters = np.array([LETTERS.index(letter) for letter in reversed(word)], np.int64)
        paths, costs = _search(letters, self._letter_starts, *self._trie)
        probabilities: dict[tuple[str, ...], float] = {}
        for path, probability in zip(paths.tolist(), np.exp(costs.min() - costs).tolist(), strict=True):
            if phones := tuple([phone for graphone in path for phone in self._phones[graphone]]):
                probabilities[phones] = probabilities.get(phones, 0.0) + probability
        ranked = sorted(probabilities, key=probabilities.__getitem__, reverse=True)[:count]
        guesses = [
            Pronunciation(p, float(np.log(probabilities[ranked[0]] / probabilities[p]))) for p in ranked
        ]
        return [guess for guess in guesses if guess.cost <= margin]


@cache
def english_guesser() -> Guesser:
    header, arrays = read_archive(bundled("lexicon", "english-g2p.npz"), KIND, FORMAT_VERSION)
    return Guesser(header["graphones"], arrays)


@inner
def _first_child_from(first_children: np.ndarray, graphones: np.ndarray, node: int, graphone: int) -> int:
    low, high = np.int64(first_children[node]), np.int64(first_children[node + 1])
    while low < high:
        middle = (low + high) >> 1
        if graphones[middle] < graphone:
            low = middle + 1
        else:
            high = middle
    return int(low)


@kernel
def _suffix_links(first_children: np.ndarray, graphones: np.ndarray) -> np.ndarray:
    """Each n-gram without its first graphone. The model is not pruned, so that is always a node."""
    suffixes = np.zeros(len(graphones), np.int32)
    for node in range(1, len(graphones)):
        for child in range(first_children[node], first_children[node + 1]):
            shorter, graphone = int(suffixes[node]), int(graphones[child])
            suffixes[child] = _first_child_from(first_children, graphones, shorter, graphone)
    return suffixes


@kernel
def _search(
    letters: np.ndarray,
    letter_starts: np.ndarray,
    first_children: np.ndarray,
    graphones: np.ndarray,
    costs: np.ndarray,
    backoff_costs: np.ndarray,
    suffixes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Beam search. Returns each surviving path's graphones, in the order of the spelling, and its cost."""
    steps = len(letters) + 1
    nodes = np.zeros((steps + 1, _WIDTH), np.int64)
    parents = np.zeros((steps + 1, _WIDTH), np.int64)
    totals = np.zeros((steps + 1, _WIDTH))
    scored_by = np.full(letter_starts[-1], -1)
    nodes[0, 0], alive = 1 + START, 1
    for step in range(steps):
        low, high = END, END + 1
        if step < len(letters):
            low, high = letter_starts[letters[step]], letter_starts[letters[step] + 1]
        kept, limit = 0, np.inf
        for parent in range(alive):
            node, paid, stamp = nodes[step, parent], totals[step, parent], step * _WIDTH + parent
            while paid < limit:
                child = _first_child_from(first_children, graphones, node, low)
                while child < first_children[node + 1] and graphones[child] < high:
                    total = paid + costs[child] * COST_STEP
                    if scored_by[graphones[child]] != stamp and total < limit:
                        kept = min(kept + 1, _WIDTH)
                        place = kept - 1
                        while place and totals[step + 1, place - 1] > total:
                            totals[step + 1, place] = totals[step + 1, place - 1]
                            nodes[step + 1, place] = nodes[step + 1, place - 1]
                            parents[step + 1, place] = parents[step + 1, place - 1]
                            place -= 1
                        totals[step + 1, place], nodes[step + 1, place] = total, child
                        parents[step + 1, place] = parent
                        limit = totals[step + 1, 0] + _BEAM
                        if kept == _WIDTH:
                            limit = min(limit, totals[step + 1, kept - 1])
                    scored_by[graphones[child]] = stamp
                    child += 1
                if node == 0:
                    break
                paid += backoff_costs[node] * COST_STEP
                node = np.int64(suffixes[node])
        alive = kept

    paths = np.empty((alive, len(letters)), np.int64)
    for path in range(alive):
        place = parents[steps, path]
        for step in range(len(letters), 0, -1):
            paths[path, len(letters) - step] = graphones[nodes[step, place]]
            place = parents[step, place]
    return paths, totals[steps, :alive].copy()
