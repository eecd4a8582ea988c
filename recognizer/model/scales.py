"""A model's costs outside the search, and the yardstick that makes them comparable between models."""

import numpy as np

from recognizer.model.templates import SILENCE, Templates


def match_costs(templates: Templates, frames: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(frames, rows): what the search would charge for each pair, without biases."""
    squares = np.square(frames).sum(1)[:, None] + np.square(rows).sum(1) - 2 * frames @ rows.T
    squares = np.maximum(squares, 0)
    costs: np.ndarray = templates.scale * (squares if templates.squared else np.sqrt(squares))
    return costs


def silence_costs(templates: Templates, frames: np.ndarray) -> np.ndarray:
    silence = templates.unit(SILENCE)[0]
    costs: np.ndarray = (match_costs(templates, frames, silence.frames) + silence.bias).min(1)
    return costs


def contrast(templates: Templates) -> float:
    """How much more a speech sound costs against any other than against its nearest neighbour."""
    costs = match_costs(templates, templates.background, templates.background)
    np.fill_diagonal(costs, np.nan)
    return float(np.nanmean(costs) - np.nanmin(costs, axis=1).mean())
