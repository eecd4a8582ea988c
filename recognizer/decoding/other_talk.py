"""Telling early that speech is far outside the grammar, which saves the wide search and the decoder."""

from collections.abc import Iterable

import numpy as np

from recognizer.confidence.heard import is_speech
from recognizer.model import Model
from recognizer.model.costs import cost_scale
from recognizer.search.scoring import BACKGROUND
from recognizer.search.viterbi import Search

# In units of the model's contrast: the excess that is allowed a second, and the most beyond that in any one
# stretch. No match in the first halves of dev has more than 7, and other talk gains about 10 a second.
_ALLOWANCE, _MOST_EXCESS = 15.0, 25.0
_SPEECH_ALLOWANCE = 10.0  # for a second of speech, where pauses are allowed none
_STEP = 16  # frames


def may_be_other_talk(model: Model, search: Search, costs: np.ndarray) -> bool:
    """By the leading path of a search that has consumed `costs`, of which the pools' columns will do."""
    excess = (search.leading_cost - costs[:, BACKGROUND].sum()) / cost_scale(model).contrast
    speech = np.count_nonzero(is_speech(model, costs)) * model.front_end.frame_seconds
    return bool(excess > _MOST_EXCESS + _SPEECH_ALLOWANCE * speech)


def fits_no_sentence(model: Model, search: Search, blocks: Iterable[np.ndarray]) -> bool:
    """Runs a new search, only until even its leading path has a stretch that no match could have."""
    contrast, allowance = cost_scale(model).contrast, _ALLOWANCE * model.front_end.frame_seconds
    stretch = before = 0.0
    for block in blocks:
        for start in range(0, len(block), _STEP):
            search.advance(costs := block[start : start + _STEP])
            excess = (search.leading_cost - before - costs[:, BACKGROUND].sum()) / contrast
            stretch = max(stretch + excess - allowance * len(costs), 0)
            if stretch > _MOST_EXCESS:
                return True
            before = search.leading_cost
    return False
