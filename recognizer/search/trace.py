"""Which template frame each input frame of a path matched, and at what cost.

The search keeps only where units begin and end. Warping each unit again is far cheaper than keeping more.
"""

from typing import NamedTuple

import numpy as np

from recognizer.model import FIRST_SPEECH_UNIT, SILENCE, Templates
from recognizer.search.scoring import band_radii
from recognizer.support.jit import inner, vector_kernel

DROPPED = -1
_STAY, _ADVANCE, _SKIP, _DROP = range(4)


class Trace(NamedTuple):
    rows: np.ndarray
    """For each input frame, a row of the templates' frames, or `DROPPED`."""
    costs: np.ndarray
    """For each input frame, the cost of that match or drop, without the penalties for warping."""


def trace_path(
    frames: np.ndarray,
    templates: Templates,
    units: np.ndarray,
    ends: np.ndarray,
    band: float = 1.0,
    drop_cost: float = np.inf,
) -> Trace:
    """`units[i]` covers the frames from ``ends[i - 1]`` (or 0) up to ``ends[i]``."""
    return Trace(
        *_trace(
            frames,
            units.astype(np.int32),
            ends.astype(np.int32),
            (templates.frames, templates.biases, float(templates.scale)),
            templates.template_starts,
            templates.unit_starts,
            band_radii(templates.radii, band),
            (float(templates.stay_penalty), float(templates.skip_penalty), float(drop_cost)),
        )
    )


@inner
def _match_costs(frames: np.ndarray, metric: tuple, first: int, last: int) -> np.ndarray:
    rows, biases, scale = metric
    costs = np.empty((len(frames), last - first))
    for frame in range(len(frames)):
        for row in range(first, last):
            ours, theirs = frames[frame], rows[row]
            total = np.float32(0)
            for axis in range(len(ours)):
                total += (ours[axis] - theirs[axis]) ** 2
            costs[frame, row - first] = scale * total + biases[row]
    return costs


@inner
def _nearest(costs: np.ndarray) -> tuple:
    places, least = np.zeros(len(costs), np.int32), np.full(len(costs), np.inf)
    for frame in range(len(costs)):
        for place in range(costs.shape[1]):
            if costs[frame, place] < least[frame]:
                places[frame], least[frame] = place, costs[frame, place]
    return places, least


@inner
def _warp(
    costs: np.ndarray, drops: np.ndarray, radius: int, stay_penalty: float, skip_penalty: float
) -> tuple:
    """The total cost of the search's DTW, and the move that led to each cell."""
    count, length = costs.shape
    moves = np.zeros((count, length), np.int8)
    # Two places stand before the template; the second is the entry.
    totals, drifts = np.full(length + 2, np.inf), np.zeros(length + 2, np.int64)
    totals[1] = 0.0
    for frame in range(count):
        for place in range(length + 1, 1, -1):
            cost, drift, move = totals[place - 1], drifts[place - 1], _ADVANCE
            if drifts[place] < radius and totals[place] + stay_penalty < cost:
                cost, drift, move = totals[place] + stay_penalty, drifts[place] + 1, _STAY
            if drifts[place - 2] > -radius and totals[place - 2] + skip_penalty < cost:
                cost, drift, move = totals[place - 2] + skip_penalty, drifts[place - 2] - 1, _SKIP
            cost += costs[frame, place - 2]
            if totals[place] + drops[frame] < cost:
                cost, drift, move = totals[place] + drops[frame], drifts[place], _DROP
            totals[place], drifts[place], moves[frame, place - 2] = cost, drift, move
        totals[1] = np.inf
    return totals[-1], moves


@vector_kernel
def _trace(
    frames: np.ndarray,
    units: np.ndarray,
    ends: np.ndarray,
    metric: tuple,
    template_starts: np.ndarray,
    unit_starts: np.ndarray,
    radii: np.ndarray,
    penalties: tuple,
) -> tuple:
    stay_penalty, skip_penalty, drop_cost = penalties
    rows, matched = np.full(len(frames), DROPPED, np.int32), np.zeros(len(frames))
    silence_end = template_starts[unit_starts[SILENCE + 1]]
    for index in range(len(units)):
        unit, start = units[index], ends[index - 1] if index else 0
        span = frames[start : ends[index]]
        if not len(span):
            continue
        drops = np.full(len(span), np.inf)
        if drop_cost < np.inf and unit != SILENCE:
            drops = _nearest(_match_costs(span, metric, 0, silence_end))[1]
            for frame in range(len(span)):
                drops[frame] += drop_cost
        if unit < FIRST_SPEECH_UNIT:
            first = template_starts[unit_starts[unit]]
            places, least = _nearest(
                _match_costs(span, metric, first, template_starts[unit_starts[unit + 1]])
            )
            for frame in range(len(span)):
                dropped = frame > 0 and drops[frame] < least[frame]
                rows[start + frame] = DROPPED if dropped else first + places[frame]
                matched[start + frame] = drops[frame] if dropped else least[frame]
            continue
        best = np.inf
        # With one path a cell, the search may have found a way that this warping alone does not.
        for widening in (0, len(span)):
            for template in range(unit_starts[unit], unit_starts[unit + 1]):
                first = template_starts[template]
                costs = _match_costs(span, metric, first, template_starts[template + 1])
                total, moves = _warp(costs, drops, radii[template] + widening, stay_penalty, skip_penalty)
                if total >= best:
                    continue
                best, place = total, costs.shape[1] - 1
                for frame in range(len(span) - 1, -1, -1):
                    move = moves[frame, place]
                    rows[start + frame] = DROPPED if move == _DROP else first + place
                    matched[start + frame] = drops[frame] if move == _DROP else costs[frame, place]
                    place -= 0 if move == _DROP else move
            if best < np.inf:
                break
    return rows, matched
