"""One recording of a word: what is stored of it, and which of its frames are the word."""

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.errors import InputError
from recognizer.model import Model
from recognizer.model.scales import background_costs, silence_costs, yardstick

LONGEST_TAKE = 30.0  # seconds
LONGEST_SPEECH = 10.0
SHORTEST_SPEECH = 0.08

_FULL_SCALE = 32767
_DIGITAL_SILENCE = 1e-11
# In decibels.
_LEAST_RANGE = 7.0
_ABOVE_FLOOR = 10.0
_SURELY_SOUND = 20.0  # below the peak
_SURELY_NOT = 40.0
# How much nearer to speech than to silence a quiet frame must be, in units of the model's contrast.
_SPEECH_LIKE = 0.15
# A sound this far from the rest is a click or a breath if it is also short or faint.
_APART = 0.25
_CLICK = 0.1


def stored_take(samples: np.ndarray) -> np.ndarray:
    """16 kHz samples as int16."""
    if len(samples) > LONGEST_TAKE * SAMPLE_RATE:
        raise InputError(f"a take may last {LONGEST_TAKE:g} s; record the word or phrase alone, once")
    peak = max(1.0, float(np.abs(samples).max(initial=0)))
    return np.rint(samples * (_FULL_SCALE / peak)).astype(np.int16)


def take_samples(take: np.ndarray) -> np.ndarray:
    return take.astype(np.float32) / _FULL_SCALE


def spoken_frames(model: Model, take: np.ndarray) -> np.ndarray:
    """The take's frames without the silence, clicks and breaths around the word.

    Loudness finds any sound, speech or not. The model's own silence finds the quiet consonants.
    """
    samples, step = take_samples(take), model.front_end.frame_seconds
    frames = model.front_end.frames(samples)
    power = _power(samples, len(frames), round(step * SAMPLE_RATE))
    audible = power > _DIGITAL_SILENCE
    if audible.sum() * step < SHORTEST_SPEECH:
        raise InputError("the take is silent, or too short to be a word")
    levels = 10 * np.log10(power + _DIGITAL_SILENCE)
    held = round(SHORTEST_SPEECH / step) - 1
    peak = np.lib.stride_tricks.sliding_window_view(levels, held).min(1).max()  # which a click cannot set
    floor = np.percentile(levels[audible], 10)

    templates = model.phone_templates
    nearer = silence_costs(templates, frames) - background_costs(templates, frames)
    speech_like = (nearer > _SPEECH_LIKE * yardstick(model).contrast) & (levels > peak - _SURELY_NOT)
    sounding = speech_like | (levels > max(floor + _ABOVE_FLOOR, peak - _SURELY_SOUND))
    cut_tightly = speech_like.mean() > 0.6 and np.ptp(levels[audible]) >= _LEAST_RANGE
    sounds = np.split(
        np.flatnonzero(sounding), np.flatnonzero(np.diff(np.flatnonzero(sounding)) * step > _APART) + 1
    )
    longest = max(map(len, sounds))
    if longest * step < SHORTEST_SPEECH or not (peak - floor >= _LEAST_RANGE or cut_tightly):
        raise InputError("the take is silent: nothing in it stands out from the background noise")
    loud = [sound for sound in sounds if levels[sound].max() > peak - _SURELY_SOUND] or sounds
    kept = [sound for sound in loud if len(sound) * step > _CLICK] or [max(loud, key=len)]
    spoken = frames[kept[0][0] : kept[-1][-1] + 1]
    if len(spoken) * step > LONGEST_SPEECH:
        raise InputError(
            f"{len(spoken) * step:.0f} s of speech is over the limit of {LONGEST_SPEECH:g} s for a phrase"
        )
    return spoken


def _power(samples: np.ndarray, count: int, hop: int) -> np.ndarray:
    """Of each frame's first differences, which leave out offset and hum and favour consonants."""
    differences = np.zeros(count * hop, np.float32)
    differences[1 : len(samples)] = np.diff(samples[: count * hop])
    power: np.ndarray = np.square(differences).reshape(count, hop).mean(1)
    return power
