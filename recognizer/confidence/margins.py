"""How near other paths of the lattice come to the best one."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from recognizer.graph.lattice import Hypothesis, Lattice
from recognizer.model import FIRST_SPEECH_UNIT
from recognizer.support.jit import kernel

# In units of the model's contrast: the margin at which a rival is 1/e as near, and at which it is too far.
NEARNESS_SCALE, FAR = 1.0, 2.0


def word_margins(lattice: Lattice, best: Hypothesis, spans: np.ndarray) -> np.ndarray:
    """For each best word, how much more the best path costs that has something else at the word's middle."""
    words = lattice.words[best.links]
    links = lattice.sources, lattice.targets, lattice.units, lattice.words, lattice.link_costs()
    middles = spans.mean(axis=1)
    first_after = np.searchsorted(middles, np.arange(lattice.node_frames.max() + 1))
    return _margins(*links, lattice.node_frames, best.links, words[words > 0], middles, first_after)


def differing_places(best: Sequence[str], rival: Sequence[str]) -> list[int]:
    """Where a rival differs from the best words, counting gaps and words in turn as the evidence does."""
    return [2 * edit.src_pos + (edit.tag != "insert") for edit in Levenshtein.editops(best, rival)]


def sounds_the_same(lattice: Lattice, best: Hypothesis, rival: Hypothesis) -> bool:
    ours, theirs = (
        units[units >= FIRST_SPEECH_UNIT] for units in (lattice.units[best.links], lattice.units[rival.links])
    )
    return np.array_equal(ours, theirs)


@kernel
def _margins(
    sources: np.ndarray,
    targets: np.ndarray,
    units: np.ndarray,
    words: np.ndarray,
    costs: np.ndarray,
    node_frames: np.ndarray,
    best_links: np.ndarray,
    best_words: np.ndarray,
    middles: np.ndarray,
    first_after: np.ndarray,
) -> np.ndarray:
    forward, backward = np.full(len(node_frames), np.inf), np.full(len(node_frames), np.inf)
    forward[0] = backward[-1] = 0.0
    # When the word in progress began, on the best path into each node.
    began = np.zeros(len(node_frames), np.int32)
    for link in range(len(sources)):
        source, target = sources[link], targets[link]
        if forward[source] + costs[link] < forward[target]:
            forward[target] = forward[source] + costs[link]
            between_words = words[link] or 0 < units[link] < FIRST_SPEECH_UNIT
            began[target] = node_frames[target] if between_words else began[source]
    on_best_path = np.zeros(len(sources), np.bool_)
    for link in best_links:
        on_best_path[link] = True
    margins = np.full(len(best_words), np.inf)
    for link in range(len(sources) - 1, -1, -1):
        source, target = sources[link], targets[link]
        backward[source] = min(backward[source], backward[target] + costs[link])
        if not on_best_path[link] and (words[link] or 0 < units[link] < FIRST_SPEECH_UNIT):
            extra_cost = max(0.0, forward[source] + costs[link] + backward[target] - forward[-1])
            word = first_after[began[source] if words[link] else node_frames[source]]
            while word < len(middles) and middles[word] < node_frames[target]:
                if words[link] != best_words[word]:
                    margins[word] = min(margins[word], extra_cost)
                word += 1
    return margins
