"""One recording of a word: what is stored of it, and which of its frames are the word."""

from functools import cache

import numpy as np
import soxr

from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.model import Model
from recognizer.model.costs import background_costs, cost_scale, silence_costs
from recognizer.support.errors import InputError
from recognizer.support.files import bundled

LONGEST_TAKE = 30.0  # seconds
LONGEST_SPEECH = 10.0
SHORTEST_SPEECH = 0.08

_SPEEDS = (0.93, 1.07)
# Talk to put around a word: the word's speed, the talk's (slower is a lower voice), and where it starts.
_CARRIERS = ((1.0, 1.0, 0.3), (0.95, 0.75, 0.6), (1.05, 0.85, 0.95), (1.0, 0.65, 1.3))
# Short and soft, or a front end takes the word for a second talker's and ignores it.
_CARRIER_SECONDS, _CARRIER_LEVEL = 1.0, 0.4
_FULL_SCALE = 32767
_DIGITAL_SILENCE = 1e-11
# In decibels.
_LEAST_RANGE = 7.0
_ABOVE_FLOOR = 10.0
_SURELY_SOUND = 20.0  # below the peak
_FAINT = 24.0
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


def spoken_frames(model: Model, take: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The word's frames as it was said alone, and as the front end gives them in the middle of a sentence."""
    samples, front_end = take_samples(take), model.front_end
    frames, hop = front_end.frames(samples), round(front_end.frame_seconds * SAMPLE_RATE)
    power = _power(samples, len(frames), hop)
    first, end = _spoken_span(model, frames, power)
    # The mean over slightly different speeds has less of the front end's own noise.
    alone = [frames[first:end]]
    for speed in _SPEEDS:
        played = front_end.frames(soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE))
        alone.append(played[np.minimum((np.arange(first, end) + 0.5) / speed, len(played) - 1).astype(int)])

    # In a sentence a word loses its faint edges.
    loud = first + np.flatnonzero(power[first:end] >= power[first:end].max() * 10 ** (-_FAINT / 10))
    word = samples[loud[0] * hop : (loud[-1] + 1) * hop]
    among = [_amid_talk(model, word, *carrier) for carrier in _CARRIERS]
    return np.mean(alone, axis=0), np.mean(among, axis=0)


def _amid_talk(model: Model, word: np.ndarray, speed: float, talk_speed: float, start: float) -> np.ndarray:
    hop = round(model.front_end.frame_seconds * SAMPLE_RATE)
    talk = soxr.resample(_talk(start), SAMPLE_RATE * talk_speed, SAMPLE_RATE)
    talk, lead = talk * (_CARRIER_LEVEL * word.std() / talk.std()), len(talk) // hop // 2
    played = soxr.resample(word, SAMPLE_RATE * speed, SAMPLE_RATE)
    frames = model.front_end.frames(np.concatenate([talk[: lead * hop], played, talk[lead * hop :]]))
    return frames[np.minimum(lead + (np.arange(len(word) // hop) + 0.5) / speed, len(frames) - 1).astype(int)]


@cache
def _talk(start: float) -> np.ndarray:
    return read_audio(bundled("data", "samples", "weather.flac"), start, start + _CARRIER_SECONDS)


def _spoken_span(model: Model, frames: np.ndarray, power: np.ndarray) -> tuple[int, int]:
    """The frames that are the word, without the silence, clicks and breaths around it.

    Loudness finds any sound, speech or not. The model's own silence finds the quiet consonants.
    """
    step = model.front_end.frame_seconds
    audible = power > _DIGITAL_SILENCE
    if audible.sum() * step < SHORTEST_SPEECH:
        raise InputError("the take is silent, or too short to be a word")
    levels = 10 * np.log10(power + _DIGITAL_SILENCE)
    held = round(SHORTEST_SPEECH / step) - 1
    peak = np.lib.stride_tricks.sliding_window_view(levels, held).min(1).max()  # which a click cannot set
    floor = np.percentile(levels[audible], 10)

    templates = model.phone_templates
    nearer = silence_costs(templates, frames) - background_costs(templates, frames)
    speech_like = (nearer > _SPEECH_LIKE * cost_scale(model).contrast) & (levels > peak - _SURELY_NOT)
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
    first, end = int(kept[0][0]), int(kept[-1][-1]) + 1
    if (seconds := (end - first) * step) > LONGEST_SPEECH:
        raise InputError(f"{seconds:.0f} s of speech is over the limit of {LONGEST_SPEECH:g} s for a phrase")
    return first, end


def _power(samples: np.ndarray, count: int, hop: int) -> np.ndarray:
    """Of each frame's first differences, which leave out offset and hum and favour consonants."""
    differences = np.zeros(count * hop, np.float32)
    differences[1 : len(samples)] = np.diff(samples[: count * hop])
    power: np.ndarray = np.square(differences).reshape(count, hop).mean(1)
    return power
