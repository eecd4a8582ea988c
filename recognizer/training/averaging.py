"""From segments to templates: cluster each unit's segments, and average each cluster."""

import dataclasses
from itertools import pairwise

import numpy as np

from recognizer.language import Language
from recognizer.model import FILLER, FIRST_SPEECH_UNIT, SILENCE, Template, Templates
from recognizer.model.phones import PhoneSet
from recognizer.search.trace import trace_path
from recognizer.training.recipe import Recipe
from recognizer.training.segments import Segments
from recognizer.training.statistics import class_sums, kmeans

_SAMPLED_FRAMES = 60_000
_FILLER_FRAMES = 32
# The band admits this share of the durations behind a template, stretched by the factor for slow speech.
_DURATION_QUANTILE = 0.99
_SLOW_SPEECH = 1.5


def average_templates(segments: Segments, table: np.ndarray, recipe: Recipe) -> Templates:
    """The filler is left empty."""
    units = segments.units(table)
    by_unit = np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1])
    phone_durations = {
        phone: np.quantile(segments.lengths[segments.phones == phone], _DURATION_QUANTILE)
        for phone in np.unique(segments.phones)
    }
    speech = [
        _unit_templates(segments, members, phone_durations[segments.phones[members[0]]], recipe)
        for members in by_unit[FIRST_SPEECH_UNIT:]
    ]
    silence = _typical_frames(segments, units == SILENCE, recipe.silence_frames)
    if not len(silence):  # every recording is cut tightly: their edges are the nearest thing
        silence = segments.frames[[0, -1]]
    templates = Templates.build(
        [[Template(silence, np.inf, recipe.silence_bias)], [Template(silence[:0], np.inf)], *speech],
        _typical_frames(segments, units != SILENCE, recipe.background_frames),
        scale=recipe.scale,
        stay_penalty=recipe.stay_penalty,
        skip_penalty=recipe.skip_penalty,
    )
    for _ in range(recipe.barycentre_rounds):
        templates = _barycentres(templates, segments, units)
    return _shrunk(templates, segments, by_unit, recipe.shrinkage)


def with_filler(templates: Templates, phones: PhoneSet, language: Language) -> Templates:
    frames = phones.frames_of(language.fillers, templates)
    if not len(frames):
        return templates
    pool = Template(kmeans(frames, _FILLER_FRAMES)[0], np.inf)
    return Templates.build(
        ([pool] if unit == FILLER else templates.unit(unit) for unit in range(SILENCE, templates.unit_count)),
        templates.background,
        scale=templates.scale,
        stay_penalty=templates.stay_penalty,
        skip_penalty=templates.skip_penalty,
    )


def _unit_templates(
    segments: Segments, members: np.ndarray, phone_duration: float, recipe: Recipe
) -> list[Template]:
    lengths = segments.lengths[members]
    points = segments.stretched(members, max(2, int(np.median(lengths)))).reshape(len(members), -1)
    count = np.clip(len(members) // recipe.segments_per_template, 1, recipe.templates_per_unit)
    clusters = kmeans(points, count, least=recipe.segments_per_template // 2)[1]
    longest = _SLOW_SPEECH * max(np.quantile(lengths, _DURATION_QUANTILE), phone_duration)
    templates = []
    for cluster in np.unique(clusters):
        length = max(2, int(np.median(lengths[clusters == cluster])))
        frames = segments.stretched(members[clusters == cluster], length).mean(axis=0)
        templates.append(Template(frames, np.ceil(max(longest - length, length / 2))))
    return templates


def _typical_frames(segments: Segments, chosen: np.ndarray, count: int) -> np.ndarray:
    frames = np.flatnonzero(np.repeat(chosen, segments.lengths))
    if not len(frames):
        return segments.frames[:0]
    return kmeans(segments.frames[frames[:: 1 + len(frames) // _SAMPLED_FRAMES]], count, least=3)[0]


def _barycentres(templates: Templates, segments: Segments, units: np.ndarray) -> Templates:
    """Warp each segment onto its unit's nearest template, and average the frames that meet."""
    rows = trace_path(segments.frames, templates, units, segments.ends, band=np.inf).rows
    sizes, sums = class_sums(segments.frames, rows, len(templates.frames))
    # The old frame counts once, which keeps one that every path skips.
    frames = (sums + templates.frames) / (sizes[:, None] + 1)
    return dataclasses.replace(templates, frames=frames.astype(np.float32))


def _shrunk(templates: Templates, segments: Segments, by_unit: list[np.ndarray], share: float) -> Templates:
    """Move each template towards its unit's mean. Left alone, a cluster of odd segments fits other sounds."""
    frames = templates.frames.copy()
    for unit in range(FIRST_SPEECH_UNIT, templates.unit_count):
        starts = templates.template_starts[templates.unit_starts[unit] : templates.unit_starts[unit + 1] + 1]
        for start, end in pairwise(starts if len(starts) > 2 else ()):
            mean = segments.stretched(by_unit[unit], end - start).mean(axis=0)
            frames[start:end] += share * (mean - frames[start:end])
    return dataclasses.replace(templates, frames=frames)
