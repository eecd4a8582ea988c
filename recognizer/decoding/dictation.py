"""What DICTATION may be in one utterance: any run of the words that the decoder heard."""

from collections.abc import Sequence

import numpy as np

from recognizer.confidence.opinion import Opinion
from recognizer.graph.network import Network, make_arcs

# In nats. They are about those of a rare word, so that a grammar's own words win where they fit as well.
_ENTRY_COST, _WORD_COST = 8.0, 4.0


def proposals(opinion: Opinion | None, expected: Sequence[str]) -> Network:
    """State 0 leads into each word, and each word's end is final."""
    if opinion is None:
        return Network(make_arcs([], []), np.array([np.inf], np.float32), [""])
    network, between, _ = opinion.network(opinion.transcript(expected).words)
    arcs = network.arcs.copy()
    arcs["source"] += 1
    arcs["target"] += 1
    arcs["cost"] += _WORD_COST * (arcs["word"] > 0)
    entries = arcs[np.isin(arcs["source"] - 1, between) & (arcs["source"] != arcs["target"])]
    entries["source"], entries["cost"] = 0, _ENTRY_COST
    final_costs = np.full(1 + network.state_count, np.inf, np.float32)
    final_costs[np.array(between[1:], int) + 1] = 0
    return Network(np.concatenate([arcs, entries]), final_costs, network.words)
