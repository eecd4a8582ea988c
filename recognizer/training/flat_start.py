"""The first alignment, from nothing: a few diagonal Gaussians a phone, re-aligned round after round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from recognizer.model import FIRST_SPEECH_UNIT, SILENCE, Settings
from recognizer.search.scoring import NO_BAND, SEGMENT, make_layout
from recognizer.training.examples import Example
from recognizer.training.recipe import Recipe
from recognizer.training.segments import PAUSE, Aligned, Segments, force_align, path_of, tied_space
from recognizer.training.statistics import class_sums

# The early rounds learn as much from the shortest recordings, whose even split is nearest the truth.
_EARLY_FRAMES = 250_000
_PRIOR_FRAMES = 5
_SETTINGS = Settings(language_weight=3.0, beam=400.0, max_active=500)


@dataclass(frozen=True)
class _Gaussians:
    """Column ``phone * parts + part`` of `weights` turns [x², x, 1] into a cost. Phone 0 is silence."""

    weights: np.ndarray

    @classmethod
    def fit(cls, segments: Segments, parts: int) -> "_Gaussians":
        classes, count = segments.frame_classes(segments.phones, parts), segments.phone_count * parts
        sizes, sums = class_sums(segments.frames, classes, count)
        squares = class_sums(np.square(segments.frames), classes, count)[1]
        sizes = sizes[:, None] + _PRIOR_FRAMES
        means = (sums + _PRIOR_FRAMES * sums.sum(axis=0) / len(classes)) / sizes
        variances = (squares + _PRIOR_FRAMES * squares.sum(axis=0) / len(classes)) / sizes - means**2
        variances = np.maximum(variances, 0.02 * segments.frames.var(axis=0) + 1e-10)
        constants = (means**2 / variances + np.log(variances)).sum(axis=1) / 2
        return cls(np.column_stack([0.5 / variances, -means / variances, constants]).T.astype(np.float32))

    def costs(self, frames: np.ndarray) -> np.ndarray:
        costs: np.ndarray = (
            np.column_stack([frames * frames, frames, np.ones(len(frames), "f4")]) @ self.weights
        )
        return costs


def flat_start(
    examples: Sequence[Example],
    frames: Sequence[np.ndarray],
    phone_count: int,
    recipe: Recipe,
    after_round: Callable[[int], object],
) -> list[Aligned | None]:
    phones = np.arange(phone_count)
    table = np.broadcast_to((FIRST_SPEECH_UNIT - 1 + phones)[None, :, None], (phone_count,) * 3).copy()
    segments = np.array([(phone * recipe.parts, recipe.parts, NO_BAND, 0.0) for phone in phones], SEGMENT)
    segments["length"][0] = 1
    layout = make_layout(np.append([0, 0, 1], 1 + phones), segments, skip_penalty=np.inf)
    spaces = [tied_space(example.space, table) for example in examples]

    by_length = np.argsort([len(block) for block in frames], kind="stable")
    early = by_length[: 1 + np.searchsorted(np.cumsum([len(frames[i]) for i in by_length]), _EARLY_FRAMES)]
    generator = np.random.default_rng(0)
    chosen = list(early)
    paths = [_even_split(examples[index], len(frames[index]), generator) for index in chosen]
    for rounds_left in reversed(range(recipe.flat_start_rounds)):
        if not any(paths):
            return [None] * len(examples)
        gaussians = _Gaussians.fit(
            Segments.join([frames[i] for i in chosen], paths, phone_count), recipe.parts
        )
        chosen = chosen if rounds_left else list(range(len(examples)))
        paths = [
            force_align(examples[i], spaces[i], frames[i], layout, gaussians.costs, _SETTINGS) for i in chosen
        ]
        after_round(recipe.flat_start_rounds - rounds_left)
    return paths


def _even_split(example: Example, frame_count: int, generator: np.random.Generator) -> Aligned | None:
    """A random way to say the transcript, so that allophones get a share, spread evenly over the speech."""
    space, state, taken = example.space, 0, []
    while True:
        arcs = np.arange(space.states["first_arc"][state], space.states["end"][state])
        arcs = arcs[space.arcs["unit"][arcs] != SILENCE]
        if not len(arcs):
            break
        taken.append(arcs[(space.arcs["cost"][arcs] - generator.gumbel(size=len(arcs))).argmin()])
        state = space.arcs["target"][taken[-1]]
    contexts = path_of(example, np.array(taken, np.int64), np.zeros(len(taken))).contexts
    first, last = example.speech
    if last - first < len(contexts):
        return None
    ends = np.append(np.linspace(first, last, len(contexts) + 1).astype(np.int64), frame_count)
    kept = np.diff(ends, prepend=0) > 0
    return Aligned(np.concatenate([[PAUSE], contexts, [PAUSE]])[kept], ends[kept])
