"""A plain, exact and slow decoder, against which the fast one is tested.

It prunes nothing, and it follows each entry into a template apart, so its band is exact.
"""

import math
from collections.abc import Iterator

import numpy as np

from recognizer.graph.network import Network
from recognizer.model import SILENCE, Settings
from recognizer.search.scoring import Layout

Best = tuple[float, tuple[str, ...]]
NOTHING: Best = (math.inf, ())


def reference_decode(network: Network, layout: Layout, costs: np.ndarray, settings: Settings) -> Best:
    """The cost and words of the best complete path; the cost is infinite if there is none."""
    arcs = network.arcs.tolist()
    best: list[dict[int, Best]] = [{} for _ in range(len(costs) + 1)]
    best[0][0] = (0.0, ())

    def offer(frame: int, state: int, hypothesis: Best) -> bool:
        better = hypothesis[0] < best[frame].get(state, NOTHING)[0]
        if better:
            best[frame][state] = hypothesis
        return better

    for frame, here in enumerate(best):
        changed = True
        while changed:
            changed = False
            for source, target, unit, word, weight in arcs:
                if unit == 0 and source in here:
                    cost, words = here[source]
                    cost += settings.language_weight * weight + (settings.word_penalty if word else 0)
                    changed |= offer(frame, target, (cost, (*words, network.words[word]) if word else words))
        for source, target, unit, _, weight in arcs:
            if unit and source in here:
                cost, words = here[source]
                cost += settings.language_weight * weight
                _, _, first, last = layout.units[unit]
                for segment in layout.segments[first:last]:
                    matches = _warping_costs(costs[frame:], segment, layout.skip_penalty, settings.drop_cost)
                    for end, match in enumerate(matches, frame + 1):
                        offer(end, target, (cost + match, words))

    complete = [
        (cost + settings.language_weight * float(network.final_costs[state]), words)
        for state, (cost, words) in best[-1].items()
        if math.isfinite(network.final_costs[state])
    ]
    return min(complete, default=NOTHING)


def _warping_costs(
    costs: np.ndarray, segment: np.void, skip_penalty: float, drop_cost: float
) -> Iterator[float]:
    """The cost of matching the whole template to the first 1, 2, 3, ... frames."""
    column, length, radius, stay_penalty = segment.tolist()
    paths = {(-1, -1): 0.0}  # by template frame, and by input frame not counting those dropped
    for row in costs.tolist():
        following: dict[tuple[int, int], float] = {}
        for (position, clock), cost in paths.items():
            moves = [((position, clock), row[SILENCE] + drop_cost)] if position >= 0 else []
            for step, penalty in ((0, stay_penalty), (1, 0.0), (2, skip_penalty)):
                if 0 <= position + step < length and abs(clock + 1 - position - step) <= radius:
                    moves.append(((position + step, clock + 1), penalty + row[column + position + step]))
            for place, added in moves:
                if cost + added < following.get(place, math.inf):
                    following[place] = cost + added
        paths = following
        yield min((cost for (position, _), cost in paths.items() if position == length - 1), default=math.inf)
