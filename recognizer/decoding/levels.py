"""Each frame's power, which front ends leave out. It tells a talker from quieter talk, and from noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recognizer.audio import SAMPLE_RATE
from recognizer.model import SILENCE, Model

# Within `_NEAR` seconds of nearly every word, a talker comes within 13 dB of their own peak.
_NEAR, _OWN = 0.24, 10**-1.3
# In seconds: how long a level must last, so that a click sets none, and the least talk worth removing.
_HELD, _LEAST_TALK = 0.06, 0.1
_CLICK = 4.0  # times the highest power that lasts


def with_powers(frames: np.ndarray, samples: np.ndarray, frame_seconds: float) -> np.ndarray:
    """`frames` with one more column: the power of their `samples`."""
    hop = round(frame_seconds * SAMPLE_RATE)
    count = min(len(frames), len(samples) // hop)
    rows = np.zeros((len(frames), frames.shape[1] + 1), np.float32)
    rows[:, :-1], rows[:count, -1] = frames, samples[: count * hop].reshape(count, hop).var(axis=1)
    return rows


def heard_frames(model: Model, samples: np.ndarray) -> np.ndarray:
    return with_powers(model.front_end.frames(samples), samples, model.front_end.frame_seconds)


def without_clicks(powers: np.ndarray, frame_seconds: float) -> np.ndarray:
    """A click would make every word seem soft beside it, so it gets the power of the frames around it."""
    reach = round(_HELD / frame_seconds) // 2
    lasting = _around(_around(powers, reach).min(axis=1), reach).max(axis=1)
    return np.where(powers > _CLICK * lasting.max(), lasting, powers) if lasting.any() else powers


def without_quiet_talk(
    model: Model, frames: np.ndarray, powers: np.ndarray, is_speech: np.ndarray
) -> np.ndarray | None:
    """`frames`, with silence wherever the loudest talker is not speaking; None if nobody else is."""
    seconds = model.front_end.frame_seconds
    levels = _around(powers * is_speech, round(_HELD / seconds) // 2).min(axis=1)
    others = _around(levels, round(_NEAR / seconds)).max(axis=1) < _OWN * levels.max()
    if np.count_nonzero(others & is_speech) * seconds < _LEAST_TALK:
        return None
    silence = model.templates.unit(SILENCE)[0]
    return np.where(others[:, None], silence.frames[np.argmin(silence.bias)], frames)


def _around(values: np.ndarray, reach: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, reach), 2 * reach + 1)
