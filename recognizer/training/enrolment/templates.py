"""From a word's takes to chains of templates whose costs are on the scale of the model's phones."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from recognizer.dtw import dtw
from recognizer.model import Model, Template
from recognizer.model.costs import cost_scale
from recognizer.training.enrolment.checks import DISAGREEING

# A chain's pieces are about as long as phones, because the match score counts them as phones.
PIECE_SECONDS = 0.08
RADIUS = 1.5
# In units of the model's contrast. A take's frames carry its own noise, which averaging several removes;
# without this discount a typed word, made of averages, would often beat the enrolled one that was said.
DISCOUNT = 0.05
LONE_DISCOUNT = 0.06


def word_variants(
    model: Model, takes: Sequence[np.ndarray], differences: np.ndarray
) -> tuple[tuple[Template, ...], ...]:
    """One variant for each group of takes that agree."""
    groups = np.ones(1)
    if len(takes) > 1:
        groups = fcluster(linkage(squareform(differences), "average"), DISAGREEING, "distance")
    variants = []
    for group in dict.fromkeys(groups):
        members = np.flatnonzero(groups == group).tolist()
        central = members[differences[np.ix_(members, members)].sum(axis=1).argmin()]
        frames = _barycentre(takes[central], [takes[member] for member in members])
        discount = (DISCOUNT + LONE_DISCOUNT / len(members)) * cost_scale(model).contrast
        variants.append(_chain(model, frames, -discount))
    return tuple(variants)


def _barycentre(centre: np.ndarray, takes: Sequence[np.ndarray]) -> np.ndarray:
    for _ in range(2):
        total = np.zeros_like(centre)
        for take in takes:
            rows, columns = dtw(centre, take, metric="squared").path.T
            np.add.at(total, rows, take[columns] / np.bincount(rows)[rows, None])
        centre = total / len(takes)
    return centre


def _chain(model: Model, frames: np.ndarray, bias: float) -> tuple[Template, ...]:
    count = max(1, round(len(frames) * model.front_end.frame_seconds / PIECE_SECONDS))
    pieces = np.array_split(frames, count)
    return tuple(Template(piece, float(np.ceil(RADIUS * len(piece))), bias) for piece in pieces)
