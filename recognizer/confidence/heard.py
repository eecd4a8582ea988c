"""What is known of each frame whatever the grammar: whether it is speech, and how loud it is."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recognizer.model import SILENCE, Model
from recognizer.model.costs import cost_scale
from recognizer.search.scoring import BACKGROUND

_SPEECH_GAIN, _FAINT_GAIN = 0.25, 0.45  # over silence, in units of the model's contrast
_LEAST_SPEECH = 0.1  # seconds
CLEAR = 3.0  # in bels: the most above the noise, or below the talker, that is told apart
_HELD = 0.06  # seconds that a level must last, so that a click sets none
_CLICK = 4.0  # times the highest power that lasts


@dataclass(frozen=True, eq=False)
class Heard:
    """Each array has a row for each frame. Costs are in units of the model's contrast."""

    frame_seconds: float
    frames: np.ndarray
    is_speech: np.ndarray
    background: np.ndarray
    """The cost against the nearest sound of any kind."""
    silence: np.ndarray
    clarity: np.ndarray
    """The level above the noise, in bels."""
    softness: np.ndarray
    """The level below the loudest frame, in bels."""
    states: np.ndarray
    """What the front end's decoder needs; no columns if there is none."""

    @classmethod
    def of(cls, model: Model, rows: np.ndarray, costs: np.ndarray) -> "Heard":
        """`rows` are those of `heard_frames`. Frames alone count as clear and equally loud."""
        dimension, unit = model.front_end.dimension, cost_scale(model).contrast
        background, silence = costs[:, BACKGROUND] / unit, costs[:, SILENCE] / unit
        seconds = model.front_end.frame_seconds
        clarity, softness = np.full(len(rows), CLEAR), np.zeros(len(rows))
        if rows.shape[1] > dimension:
            powers = _without_clicks(rows[:, dimension].astype(float), seconds) + 1e-20
            # The quietest tenth; or less, where that tenth would be speech.
            rank = min(len(rows) // 10, int(np.count_nonzero(silence <= background)) // 2)
            clarity = np.log10(powers / np.partition(powers, rank)[rank]).clip(0, CLEAR)
            softness = np.log10(powers.max() / powers).clip(0, CLEAR)
        frames = np.ascontiguousarray(rows[:, :dimension], np.float32)
        speech, states = is_speech(model, costs), rows[:, dimension + 1 :]
        return cls(seconds, frames, speech, background, silence, clarity, softness, states)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, span: slice) -> "Heard":
        return Heard(self.frame_seconds, *(getattr(self, field.name)[span] for field in fields(self)[1:]))

    def speech_seconds(self, among: np.ndarray | slice = slice(None)) -> float:
        return np.count_nonzero(self.is_speech[among]) * self.frame_seconds

    def has_speech(self, among: np.ndarray | slice = slice(None)) -> bool:
        return bool(self.speech_seconds(among) >= _LEAST_SPEECH)

    def is_faint(self, among: np.ndarray) -> bool:
        """Whether no sound fits these frames much better than silence does."""
        return bool((self.silence - self.background)[among].mean() < _FAINT_GAIN)


def is_speech(model: Model, costs: np.ndarray) -> np.ndarray:
    """For each row of a cost matrix."""
    speech: np.ndarray = costs[:, SILENCE] - costs[:, BACKGROUND] > _SPEECH_GAIN * cost_scale(model).contrast
    return speech


def lasting(values: np.ndarray, frame_seconds: float) -> np.ndarray:
    """Each value, lowered to the least of its neighbours'."""
    least: np.ndarray = around(values, round(_HELD / frame_seconds) // 2).min(axis=1)
    return least


def around(values: np.ndarray, reach: int) -> np.ndarray:
    zeros = np.zeros(reach, values.dtype)
    return sliding_window_view(np.concatenate([zeros, values, zeros]), 2 * reach + 1)


def _without_clicks(powers: np.ndarray, frame_seconds: float) -> np.ndarray:
    """A click would make every word seem soft beside it, so it gets the power of the frames around it."""
    held = around(lasting(powers, frame_seconds), round(_HELD / frame_seconds) // 2).max(axis=1)
    return np.where(powers > _CLICK * held.max(), held, powers) if held.any() else powers
