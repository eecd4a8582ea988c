"""From a word's takes to chains of templates whose costs are on the scale of the model's phones."""

from collections.abc import Sequence

import numpy as np

from recognizer.dtw import dtw
from recognizer.model import Model, Template
from recognizer.model.scales import background_costs, silence_costs, yardstick

PIECE_SECONDS = 0.08
RADIUS = 1.5
BIAS = 0.0
ALPHA = 0.0
AVERAGE_BIAS = 0.0
RAW = True
AVERAGE = True
SMOOTH = 0.0


def word_variants(model: Model, takes: Sequence[np.ndarray]) -> tuple[tuple[Template, ...], ...]:
    unit = yardstick(model).contrast
    out = []
    if RAW or len(takes) == 1:
        out += [_chain(model, frames, BIAS * unit) for frames in takes]
    if AVERAGE and len(takes) > 1:
        out.append(_chain(model, average(takes), (BIAS + AVERAGE_BIAS) * unit))
    return tuple(out)


def average(takes: Sequence[np.ndarray]) -> np.ndarray:
    """The DTW barycentre, starting from the take that is nearest to the others."""
    distances = [[dtw(a, b, metric="squared", steps="symmetric2").normalized for b in takes] for a in takes]
    centre = takes[int(np.sum(distances, axis=1).argmin())]
    for _ in range(2):
        total = np.zeros_like(centre)
        for take in takes:
            rows, columns = dtw(centre, take, metric="squared").path.T
            np.add.at(total, rows, take[columns] / np.bincount(rows)[rows, None])
        centre = total / len(takes)
    return centre


def _chain(model: Model, frames: np.ndarray, bias: float) -> tuple[Template, ...]:
    templates = model.phone_templates
    if SMOOTH:
        p = np.pad(frames, ((1, 1), (0, 0)), "edge")
        frames = (1 - 2 * SMOOTH) * frames + SMOOTH * (p[2:] + p[:-2])
    bg = np.minimum(background_costs(templates, frames), silence_costs(templates, frames))
    biases = (bias + ALPHA * bg).astype(np.float32)
    count = max(1, round(len(frames) * model.front_end.frame_seconds / PIECE_SECONDS))
    pieces = np.array_split(np.arange(len(frames)), count)
    return tuple(Template(frames[rows], float(np.ceil(RADIUS * len(rows))), biases[rows]) for rows in pieces)
