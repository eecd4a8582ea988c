"""Forced alignment of examples, and the phone segments that it cuts."""

import dataclasses
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recognizer.model import FIRST_SPEECH_UNIT, SILENCE, Settings, Templates
from recognizer.search.scoring import Layout, Scorer
from recognizer.search.viterbi import Search, SearchSpace
from recognizer.training.examples import Example

PAUSE = -1
_BLOCK = 1024


class Aligned(NamedTuple):
    """One example's path: each arc's context (or `PAUSE`) and end frame."""

    contexts: np.ndarray
    ends: np.ndarray


@dataclass(frozen=True, eq=False)
class Segments:
    """Aligned examples end to end. Segment ``i`` is ``frames[starts[i]:ends[i]]``."""

    frames: np.ndarray
    contexts: np.ndarray
    ends: np.ndarray
    phone_count: int

    @classmethod
    def join(
        cls, frames: Sequence[np.ndarray], paths: Sequence[Aligned | None], phone_count: int
    ) -> "Segments":
        kept = [(block, path) for block, path in zip(frames, paths, strict=True) if path is not None]
        offsets = np.cumsum([0] + [len(block) for block, _ in kept])
        return cls(
            np.concatenate([block for block, _ in kept]),
            np.concatenate([path.contexts for _, path in kept]),
            np.concatenate([path.ends + offset for (_, path), offset in zip(kept, offsets, strict=False)]),
            phone_count,
        )

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.ends, prepend=0)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.ends - self.lengths

    @cached_property
    def phones(self) -> np.ndarray:
        """Each segment's phone; 0 for a pause."""
        return np.where(self.contexts == PAUSE, 0, self.contexts // self.phone_count % self.phone_count)

    def units(self, table: np.ndarray) -> np.ndarray:
        return np.where(self.contexts == PAUSE, SILENCE, table.ravel()[self.contexts])

    def frame_classes(self, labels: np.ndarray, parts: int) -> np.ndarray:
        """For each frame, its segment's label times `parts`, plus the part of the segment that it is in."""
        position = np.arange(len(self.frames)) - np.repeat(self.starts, self.lengths) + 0.5
        part = (parts * position / np.repeat(self.lengths, self.lengths)).astype(np.int64)
        return np.repeat(labels, self.lengths) * parts + part * np.repeat(
            self.contexts != PAUSE, self.lengths
        )

    def stretched(self, chosen: np.ndarray, length: int) -> np.ndarray:
        """(chosen, length, dimension): the segments resampled linearly."""
        lasts = self.lengths[chosen, None] - 1
        places = np.clip((np.arange(length) + 0.5) * (lasts + 1) / length - 0.5, 0, lasts)
        before = places.astype(np.int64)
        share = (places - before).astype(np.float32)[..., None]
        starts = self.starts[chosen, None]
        after = np.minimum(before + 1, lasts)
        resampled: np.ndarray = (
            self.frames[starts + before] * (1 - share) + self.frames[starts + after] * share
        )
        return resampled


def tied_space(space: SearchSpace, table: np.ndarray) -> SearchSpace:
    """The space with units in place of contexts. A context with no unit can no longer be entered."""
    arcs = space.arcs.copy()
    speech = arcs["unit"] >= FIRST_SPEECH_UNIT
    units = table.ravel()[arcs["unit"][speech] - FIRST_SPEECH_UNIT]
    arcs["unit"][speech] = np.maximum(units, SILENCE)
    arcs["cost"][speech] = np.where(units > 0, arcs["cost"][speech], np.inf)
    return dataclasses.replace(space, arcs=arcs)


def path_of(example: Example, arcs: np.ndarray, ends: np.ndarray) -> Aligned:
    units = example.space.arcs["unit"][arcs]
    return Aligned(np.where(units == SILENCE, PAUSE, units - FIRST_SPEECH_UNIT)[units > 0], ends[units > 0])


def force_align(
    example: Example,
    space: SearchSpace,
    frames: np.ndarray,
    layout: Layout,
    score: Callable[[np.ndarray], np.ndarray],
    settings: Settings,
) -> Aligned | None:
    for beam in (settings.beam, np.inf):
        search = Search(space, layout, settings.changed(beam=beam), lattice_beam=0.0)
        for start in range(0, len(frames), _BLOCK):
            search.advance(score(frames[start : start + _BLOCK]))
        if path := search.complete_path():
            return path_of(example, path.arcs, path.ends)
    return None


def align_with_templates(
    examples: Sequence[Example],
    frames: Sequence[np.ndarray],
    templates: Templates,
    table: np.ndarray,
    settings: Settings,
    jobs: int = 1,
) -> list[Aligned | None]:
    """Without the band, so that durations are free to show what it should be."""
    templates = dataclasses.replace(templates, background=templates.background[:1])
    settings = Settings(settings.language_weight, beam=4 * settings.beam, max_active=1000)

    def align(example: Example, block: np.ndarray) -> Aligned | None:
        space = tied_space(example.space, table)
        scorer = Scorer(templates, space.arcs["unit"])
        return force_align(example, space, block, scorer.layout(np.inf), scorer.costs, settings)

    with ThreadPoolExecutor(jobs) as threads:  # the kernels release the GIL
        return list(threads.map(align, examples, frames))
