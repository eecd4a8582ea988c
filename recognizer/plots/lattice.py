"""A picture of a lattice as a word graph."""

import math
from collections import defaultdict

from recognizer.graph.lattice import Lattice
from recognizer.plots.fst import draw_fst
from recognizer.support.files import PathLike

_STRINGS_DRAWN = 20


def draw_lattice(lattice: Lattice, frame_seconds: float, path: PathLike, title: str = "") -> None:
    """The best word strings, joined where they end a word at one time.

    Each word has that time, and how much more than the best the best string through it costs.
    """
    hypotheses = lattice.nbest(_STRINGS_DRAWN)
    states: dict[tuple[int, int], int] = {(0, 0): 0}
    extra_costs: dict[tuple[int, int, str], float] = {}
    finals = set()
    for each in hypotheses:
        ended, state = each.links[lattice.words[each.links] > 0], 0
        at_frame: defaultdict[int, int] = defaultdict(int)  # words that one sound stands for end together
        for word, frame in zip(each.words, lattice.node_frames[lattice.targets[ended]].tolist(), strict=True):
            at_frame[frame] += 1
            source, state = state, states.setdefault((frame, at_frame[frame]), len(states))
            extra_costs.setdefault(
                (source, state, f"{word} {frame * frame_seconds:.2f} s"), each.cost - hypotheses[0].cost
            )
        finals.add(state)
    final_costs = [0.0 if state in finals else math.inf for state in range(len(states))]
    draw_fst([(*arc, cost) for arc, cost in extra_costs.items()], final_costs, path, title)
