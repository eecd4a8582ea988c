"""A lattice with a link for each word, and HTK's Standard Lattice Format for it."""

import re
from collections import defaultdict
from typing import NamedTuple

from recognizer.graph.lattice import Lattice


class WordLink(NamedTuple):
    """`source` and `target` are the lattice's nodes. An empty word is a pause, or the way to the end."""

    source: int
    target: int
    word: str
    acoustic_cost: float
    graph_cost: float


def word_links(lattice: Lattice, first_speech_unit: int) -> list[WordLink]:
    """The best way to say each word between two nodes. Units below `first_speech_unit` are pauses."""
    last, weight = len(lattice.node_frames) - 1, lattice.language_weight
    # For each node within a word: from each node where the word may have begun, the best costs so far.
    begun: dict[int, dict[int, tuple[float, float]]] = defaultdict(dict, {0: {0: (0.0, 0.0)}})
    found: dict[tuple[int, int, int], tuple[float, float]] = {}

    def keep_best(table: dict, key: object, costs: tuple[float, float]) -> None:
        if key not in table or costs[0] + weight * costs[1] < table[key][0] + weight * table[key][1]:
            table[key] = costs

    columns = (
        lattice.sources,
        lattice.targets,
        lattice.words,
        lattice.units,
        lattice.acoustic_costs,
        lattice.graph_costs,
    )
    for source, target, word, unit, acoustic, graph in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        ends_here = word or 0 < unit < first_speech_unit or target == last
        for start, (acoustic_before, graph_before) in begun[source].items():
            costs = acoustic_before + acoustic, graph_before + graph
            if ends_here:
                keep_best(found, (start, target, word), costs)
            else:
                keep_best(begun[target], start, costs)
        if ends_here:
            begun[target][target] = 0.0, 0.0
    return [
        WordLink(start, end, lattice.symbols[word] if word else "", *costs)
        for (start, end, word), costs in found.items()
    ]


def slf_text(lattice: Lattice, links: list[WordLink], frame_seconds: float, name: str) -> str:
    """Its scores are log likelihoods, so each is a cost with its sign turned."""
    nodes = {node: number for number, node in enumerate(_in_order(lattice, links))}
    lines = [
        "VERSION=1.0",
        f"UTTERANCE={_field(name)}",
        f"lmscale={lattice.language_weight:g} wdpenalty={0.0 - lattice.word_penalty:g}",
        f"N={len(nodes)} L={len(links)}",
        *(f"I={number} t={lattice.node_frames[node] * frame_seconds:.2f}" for node, number in nodes.items()),
    ]
    for number, (source, target, word, acoustic, graph) in enumerate(links):
        scores = f"a={0.0 - acoustic:.4f} l={0.0 - graph:.4f}"
        said = _field(word) if word else "!NULL"
        lines.append(f"J={number} S={nodes[source]} E={nodes[target]} W={said} {scores}")
    return "\n".join([*lines, ""])


def _in_order(lattice: Lattice, links: list[WordLink]) -> list[int]:
    """By time, and among nodes of one time so that every link leads forward."""
    last_into = {0: -1} | {target: link for link, target in enumerate(lattice.targets.tolist())}
    used = {node for link in links for node in link[:2]}
    return sorted(used, key=lambda node: (lattice.node_frames[node], last_into[node]))


def _field(text: str) -> str:
    """With HTK's escapes: a backslash before a leading quote, and octal for a blank."""
    return re.sub(r"\s", r"\\040", re.sub(r"""^['"!]|\\""", r"\\\g<0>", text))
