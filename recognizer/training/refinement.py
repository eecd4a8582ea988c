"""Discriminative refinement: move template frames towards their own speech and away from what they steal."""

import dataclasses

import numpy as np

from recognizer.graph import Network, make_arcs
from recognizer.model import FIRST_SPEECH_UNIT, SILENCE, Templates
from recognizer.search.scoring import Scorer
from recognizer.search.trace import trace_path
from recognizer.search.viterbi import Search, SearchSpace
from recognizer.training.recipe import Recipe
from recognizer.training.segments import Segments
from recognizer.training.statistics import class_sums

_BLOCK = 256
# How firmly a frame stays put: for each frame that it steals, and in any case.
_DAMPING, _INERTIA = 2.0, 10.0


def refine_templates(
    templates: Templates, segments: Segments, table: np.ndarray, recipe: Recipe
) -> Templates:
    """One extended Baum-Welch step, against the best path of a loop over all units."""
    units = segments.units(table)
    right = trace_path(segments.frames, templates, units, segments.ends, band=np.inf).rows
    rival = trace_path(segments.frames, templates, *_free_path(templates, segments, recipe)).rows

    unit_phones = np.zeros(templates.unit_count, np.int64)
    unit_phones[units] = segments.phones
    row_phones = unit_phones[templates.row_units()]
    disputed = (right >= 0) & (rival >= 0) & (row_phones[right] != row_phones[rival])
    count = len(templates.frames)
    owned = np.bincount(right[right >= 0], minlength=count)
    lost, lost_sums = class_sums(segments.frames, np.where(disputed, right, -1), count)
    stolen, stolen_sums = class_sums(segments.frames, np.where(disputed, rival, -1), count)
    pull = lost_sums - stolen_sums - (lost - stolen)[:, None] * templates.frames
    steps = pull / (lost + _DAMPING * stolen + recipe.refining_prior * owned + _INERTIA)[:, None]
    return dataclasses.replace(templates, frames=(templates.frames + steps).astype(np.float32))


def _free_path(templates: Templates, segments: Segments, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    units = np.append(SILENCE, np.arange(FIRST_SPEECH_UNIT, templates.unit_count))
    loop = make_arcs(0, 0, units, 0, np.log(len(units)))
    space, scorer = SearchSpace.of(Network(loop, np.zeros(1, np.float32), [""])), Scorer(templates, units)
    search = Search(space, scorer.layout(), recipe.settings.changed(drop_cost=np.inf), lattice_beam=0.0)
    for start in range(0, len(segments.frames), _BLOCK):
        search.advance(scorer.costs(segments.frames[start : start + _BLOCK]))
    path = search.complete_path() or search.leading_path()
    assert path is not None  # the best arc always survives
    return space.arcs["unit"][path.arcs], path.ends
