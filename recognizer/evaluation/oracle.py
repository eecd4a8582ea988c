"""The fewest word errors of any path through a lattice."""

from collections.abc import Callable, Sequence

import numpy as np

from recognizer.graph.lattice import Lattice
from recognizer.support.jit import kernel


def lattice_errors(lattice: Lattice, reference: Sequence[str], spell: Callable[[str], list[str]]) -> int:
    """`spell` gives the words that one of the lattice's symbols puts into a transcript: none, one or more."""
    labels = {word: label for label, word in enumerate(reference)}
    used, link_symbols = np.unique(lattice.words, return_inverse=True)
    spellings = [spell(lattice.symbols[symbol]) if symbol else [] for symbol in used.tolist()]
    return int(
        _fewest_errors(
            lattice.sources.astype(np.int64),
            lattice.targets.astype(np.int64),
            link_symbols.astype(np.int64),
            np.cumsum([0, *map(len, spellings)]),
            np.array([labels.get(word, -1) for spelling in spellings for word in spelling], np.int64),
            np.array([labels[word] for word in reference], np.int64),
            len(lattice.node_frames),
        )
    )


@kernel
def _fewest_errors(
    sources: np.ndarray,
    targets: np.ndarray,
    symbols: np.ndarray,
    offsets: np.ndarray,
    spellings: np.ndarray,
    reference: np.ndarray,
    node_count: int,
) -> int:
    # rows[node][i] is the fewest errors against the first i reference words. A row is dropped after its
    # node's last link, so that memory follows the lattice's width, not its length.
    last_use = np.full(node_count, -1)
    for link in range(len(sources)):
        last_use[sources[link]] = link
    nothing = np.empty(0, np.int64)
    rows = [nothing for _ in range(node_count)]
    rows[0] = np.arange(len(reference) + 1)
    for link in range(len(sources)):
        row = rows[sources[link]]
        if len(row) == 0:
            continue
        for position in range(offsets[symbols[link]], offsets[symbols[link] + 1]):
            previous, row = row, row + 1
            for i in range(len(reference)):
                matched = previous[i] + (reference[i] != spellings[position])
                row[i + 1] = min(row[i + 1], row[i] + 1, matched)
        target = targets[link]
        rows[target] = np.minimum(rows[target], row) if len(rows[target]) else row
        if last_use[sources[link]] == link:
            rows[sources[link]] = nothing
    return rows[-1][-1] if len(rows[-1]) else len(reference)
