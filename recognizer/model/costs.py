"""A model's costs outside the search, and the scale that makes them comparable between models."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from recognizer.model.model import Model
from recognizer.model.templates import SILENCE, Templates

# In units of the contrast. Enrolled templates share the speaker's voice and room, which the background does
# not, so they fit even a wrong word well.
ENROLLED_HANDICAP = 0.33


def match_costs(templates: Templates, frames: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(frames, rows): what the search would charge for each pair, without biases."""
    squares = np.square(frames).sum(1)[:, None] + np.square(rows).sum(1) - 2 * frames @ rows.T
    costs: np.ndarray = templates.scale * np.maximum(squares, 0)
    return costs


def silence_costs(templates: Templates, frames: np.ndarray) -> np.ndarray:
    silence = templates.unit(SILENCE)[0]
    costs: np.ndarray = (match_costs(templates, frames, silence.frames) + silence.bias).min(1)
    return costs


def background_costs(templates: Templates, frames: np.ndarray) -> np.ndarray:
    """Against the nearest speech sound of any kind."""
    costs: np.ndarray = match_costs(templates, frames, templates.background).min(1)
    return costs


class CostScale(NamedTuple):
    near: float
    """What a speech sound costs against its nearest neighbour."""
    contrast: float
    """How much more it costs against any other."""


@lru_cache(maxsize=16)
def cost_scale(model: Model) -> CostScale:
    templates = model.phone_templates
    costs = match_costs(templates, templates.background, templates.background)
    np.fill_diagonal(costs, np.nan)
    near = float(np.nanmin(costs, axis=1).mean())
    return CostScale(near, float(np.nanmean(costs)) - near)


def judged_costs(model: Model, rows: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """A path's `costs` at these `rows` of the templates, in units of the contrast, as evidence takes them."""
    judged: np.ndarray = costs / cost_scale(model).contrast
    if model.enrolled:
        judged[rows >= len(model.phone_templates.frames)] += ENROLLED_HANDICAP
    return judged
