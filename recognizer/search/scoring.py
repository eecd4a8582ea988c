"""The cost of matching frames to templates: one matrix product for all that a graph can use."""

from typing import NamedTuple

import numpy as np

from recognizer.model import FILLER, FIRST_SPEECH_UNIT, SILENCE, Templates
from recognizer.search.warp import LANES, POSITION, RADIUS, STAY_PENALTY
from recognizer.support.jit import kernel, vector_kernel

# The first columns of a cost matrix. Those of the two pools are their units' numbers.
BACKGROUND = 0
POOL_COLUMNS = FIRST_SPEECH_UNIT
NO_BAND = 1 << 30

SEGMENT = np.dtype([("column", "i4"), ("length", "i4"), ("radius", "i4"), ("stay_penalty", "f4")])
UNIT = np.dtype([("column", "i4"), ("cells", "i4"), ("first_segment", "i4"), ("end_segment", "i4")])


class Layout(NamedTuple):
    """All that the search knows of templates: which columns of the cost matrix each one is."""

    units: np.ndarray
    segments: np.ndarray
    columns: np.ndarray
    """For each column, its position in its template, and the template's radius and stay penalty."""
    skip_penalty: float


def make_layout(unit_starts: np.ndarray, segments: np.ndarray, skip_penalty: float) -> Layout:
    """Unit ``u`` is ``segments[unit_starts[u]:unit_starts[u + 1]]``, whose columns must be adjacent."""
    lengths = segments["length"]
    offsets = np.append(0, np.cumsum(lengths))
    units = np.zeros(len(unit_starts) - 1, UNIT)
    units["first_segment"], units["end_segment"] = unit_starts[:-1], unit_starts[1:]
    units["column"] = np.append(segments["column"], 0)[unit_starts[:-1]]
    units["cells"] = np.diff(offsets[unit_starts])
    positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    places = np.repeat(segments["column"], lengths) + positions
    columns = np.zeros((3, places.max() + LANES), np.int32)
    columns[POSITION, places] = positions
    columns[RADIUS, places] = np.repeat(segments["radius"], lengths)
    columns[STAY_PENALTY, places] = np.repeat(segments["stay_penalty"], lengths).view(np.int32)
    return Layout(units, segments, columns, float(skip_penalty))


def band_radii(radii: np.ndarray, band: float) -> np.ndarray:
    if band == np.inf:
        return np.full(len(radii), NO_BAND, np.int32)
    return np.where(np.isinf(radii), NO_BAND, np.rint(np.minimum(radii, 1e4) * min(band, 1e4))).astype(
        np.int32
    )


class Scorer:
    """Scores frames against the templates of some `units`, the two pools and the background."""

    def __init__(self, templates: Templates, units: np.ndarray) -> None:
        self.templates = templates
        wanted = np.zeros(templates.unit_count, bool)
        wanted[units] = True
        wanted[:FIRST_SPEECH_UNIT] = False
        self._wanted = np.repeat(wanted, np.diff(templates.unit_starts))
        speech_rows = np.flatnonzero(np.repeat(self._wanted, np.diff(templates.template_starts)))
        pool_ends = templates.template_starts[templates.unit_starts[[SILENCE + 1, FILLER + 1]]]
        # Columns: a place for each pool's minimum, the speech frames, and then the pools' members.
        rows = np.concatenate([np.zeros(POOL_COLUMNS, np.int64), speech_rows, np.arange(pool_ends[-1])])
        frames = np.concatenate([templates.frames[rows], templates.background])
        self._pool_bounds = np.array([0, *pool_ends, pool_ends[-1] + len(templates.background)], np.int64)
        self._pool_bounds += POOL_COLUMNS + len(speech_rows)
        # [x, |x|^2, 1] times [-2y, 1, |y|^2] is the squared distance.
        norms = np.einsum("ij,ij->i", frames, frames)
        weights = templates.scale * np.column_stack([-2 * frames, np.ones_like(norms), norms])
        weights[: len(rows), -1] += templates.biases[rows]
        self._weights = np.ascontiguousarray(weights.T, np.float32)

    def layout(self, band: float = 1.0) -> Layout:
        templates = self.templates
        first = templates.unit_starts[FIRST_SPEECH_UNIT]
        lengths = (np.diff(templates.template_starts) * self._wanted)[first:]
        segments = np.zeros(2 + len(lengths), SEGMENT)
        segments[:2] = [(SILENCE, 1, NO_BAND, 0.0), (FILLER, 1, NO_BAND, 0.0)]
        speech = segments[2:]
        speech["column"] = POOL_COLUMNS + np.cumsum(lengths) - lengths
        speech["length"] = lengths
        speech["radius"] = band_radii(templates.radii[first:], band)
        speech["stay_penalty"] = templates.stay_penalty
        unit_starts = np.append([0, 0, 1], templates.unit_starts[FIRST_SPEECH_UNIT:] - first + 2)
        return make_layout(unit_starts, segments, templates.skip_penalty)

    def costs(self, frames: np.ndarray) -> np.ndarray:
        """(frames, columns), float32."""
        costs: np.ndarray = _augmented(frames) @ self._weights
        _pool(costs, costs.view(np.int32), self._pool_bounds)
        return costs


@vector_kernel
def _augmented(frames: np.ndarray) -> np.ndarray:
    count, dimension = frames.shape
    rows = np.ones((count, dimension + 2), np.float32)
    for frame in range(count):
        norm = np.float32(0)
        for axis in range(dimension):
            rows[frame, axis] = frames[frame, axis]
            norm += frames[frame, axis] * frames[frame, axis]
        rows[frame, dimension] = norm
    return rows


@kernel
def _pool(costs: np.ndarray, bits: np.ndarray, bounds: np.ndarray) -> None:
    """Fill in the pools' columns. Positive floats order as their bits do, and integer minima vectorize."""
    for frame in range(len(costs)):
        for pool, column in enumerate((SILENCE, FILLER, BACKGROUND)):
            members = bits[frame, bounds[pool] : bounds[pool + 1]]
            least = np.int32(0x7F800000)  # infinity
            for member in range(len(members)):
                least = min(least, members[member])
            bits[frame, column] = least
            if least < 0:
                for member in range(bounds[pool], bounds[pool + 1]):
                    costs[frame, column] = min(costs[frame, column], costs[frame, member])
        costs[frame, BACKGROUND] = min(costs[frame, BACKGROUND], costs[frame, SILENCE])
