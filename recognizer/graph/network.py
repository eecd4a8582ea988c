"""A compiled network: flat arrays whose arcs name units, and the splicing of sub-graphs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recognizer.support.errors import InputError
from recognizer.support.text import fold

MAX_ARCS = 40_000_000

ARC = np.dtype([("source", "i4"), ("target", "i4"), ("unit", "i4"), ("word", "i4"), ("cost", "f4")])


@dataclass(frozen=True, eq=False)
class Network:
    """State 0 is the start, and a state that is not final has an infinite final cost. Costs are in nats.

    An arc with a positive unit consumes frames. One with unit 0 consumes none, and if it has a word
    (a positive index into `words`), that word has just ended; such arcs form no cycle.
    Unit ``-1 - i`` stands for the sub-graph named ``calls[i]``.
    """

    arcs: np.ndarray
    final_costs: np.ndarray
    words: list[str]
    calls: list[str] = field(default_factory=list)

    @property
    def state_count(self) -> int:
        return len(self.final_costs)

    def spliced(self, parts: Mapping[str, "Network"]) -> "Network":
        """A copy in which each call to one of `parts`, which have no calls of their own, is replaced."""
        words = list(self.words)
        numbers = {fold(word): number for number, word in enumerate(words)}
        replaced = [-1 - index for index, name in enumerate(self.calls) if name in parts]
        if not replaced:
            return self
        kept = self.arcs[~np.isin(self.arcs["unit"], replaced)]
        pieces = [kept]
        state_count = self.state_count
        for unit in replaced:
            name = self.calls[-1 - unit]
            part = parts[name]
            entries = self.arcs[self.arcs["unit"] == unit]
            # Calls that return to one state share a copy.
            returns, copy_of_entry = np.unique(entries["target"], return_inverse=True)
            if sum(map(len, pieces)) + len(returns) * len(part.arcs) > MAX_ARCS:
                raise InputError(
                    f"<{name}> has {len(part.arcs):,} arcs and is used in {len(returns):,} places,"
                    f" which is past the limit of {MAX_ARCS:,} arcs in a graph"
                )
            for word in part.words:
                if numbers.setdefault(fold(word), len(words)) == len(words):
                    words.append(word)
            starts = state_count + part.state_count * np.arange(len(returns), dtype=np.int32)
            state_count += part.state_count * len(returns)
            entries["target"], entries["unit"] = starts[copy_of_entry], 0
            renumbered = np.array([numbers[fold(word)] for word in part.words], np.int32)
            pieces += [entries, *_copies(part, renumbered, starts, returns)]
        final_costs = np.full(state_count, np.inf, np.float32)
        final_costs[: self.state_count] = self.final_costs
        remaining = [name for name in self.calls if name not in parts]
        for number, name in enumerate(remaining):
            kept["unit"][kept["unit"] == -1 - self.calls.index(name)] = -1 - number
        return Network(np.concatenate(pieces), final_costs, words, remaining)


def make_arcs(source: Any, target: Any, unit: Any = 0, word: Any = 0, cost: Any = 0.0) -> np.ndarray:
    """Arcs from columns that broadcast together."""
    columns = np.broadcast_arrays(source, target, unit, word, cost)
    arcs = np.empty(columns[0].shape, ARC)
    for name, column in zip(ARC.names or (), columns, strict=True):
        arcs[name] = column
    return arcs.ravel()


def _copies(part: Network, words: np.ndarray, starts: np.ndarray, returns: np.ndarray) -> list[np.ndarray]:
    inner, offsets = part.arcs, starts[:, None]
    finals = np.flatnonzero(np.isfinite(part.final_costs))
    return [
        make_arcs(
            inner["source"] + offsets,
            inner["target"] + offsets,
            inner["unit"],
            words[inner["word"]],
            inner["cost"],
        ),
        make_arcs(finals + offsets, returns[:, None], cost=part.final_costs[finals]),
    ]
