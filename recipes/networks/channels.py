"""What lies between the air and the file: microphones, gain control, clipping and telephone codecs."""

import io
from functools import cache
from typing import NamedTuple

import av
import numpy as np
import soundfile
import soxr
from scipy.signal import butter, correlate, lfilter

from recipes.networks.noises import Random, log_uniform
from recognizer.frontend.mel import HOP, SAMPLE_RATE

_HIGH_PASSES = [butter(2, edge, "highpass", fs=SAMPLE_RATE) for edge in (80, 120, 200, 300, 400)]
_LOW_PASSES = [butter(4, edge, fs=SAMPLE_RATE) for edge in (3400, 3400, 4500, 5500, 7000)]
_LONGEST_DELAY = 800  # samples


class Codec(NamedTuple):
    sample_rate: int
    chance: float
    bit_rate: int = 0


CODECS = {
    "pcm_mulaw": Codec(8000, 0.45),
    "pcm_alaw": Codec(8000, 0.15),
    "gsm": Codec(8000, 0.2),
    "g722": Codec(16000, 0.08),
    "libopus": Codec(8000, 0.12, 8000),
}


def microphone(random: Random, samples: np.ndarray) -> np.ndarray:
    """A tilt, a peak or dip, and perhaps a band edge, as one filter."""
    angle, gain = 2 * np.pi * log_uniform(random, 150, 6000) / SAMPLE_RATE, 10 ** (random.normal(0, 6) / 40)
    width = np.sin(angle) / random.uniform(1, 4)
    top = np.convolve([1 + width * gain, -2 * np.cos(angle), 1 - width * gain], [1, -random.uniform(0, 0.8)])
    bottom = np.convolve(
        [1 + width / gain, -2 * np.cos(angle), 1 - width / gain], [1, -random.uniform(0, 0.8)]
    )
    for filters, chance in ((_HIGH_PASSES, 0.4), (_LOW_PASSES, 0.15)):
        if random.random() < chance:
            edge = filters[random.integers(len(filters))]
            top, bottom = np.convolve(top, edge[0]), np.convolve(bottom, edge[1])
    return lfilter(top, bottom, samples).astype(np.float32)


def at_full_scale(samples: np.ndarray) -> np.ndarray:
    return samples / (np.abs(samples).max() + np.float32(1e-9))


def gain_control(random: Random, samples: np.ndarray) -> np.ndarray:
    """Turns loud sounds down at once, and quiet ones up slowly. Some also gate the quietest."""
    blocks = np.pad(at_full_scale(samples), (0, -len(samples) % HOP)).reshape(-1, HOP)
    levels = np.log(blocks.std(axis=1) + 1e-5)
    release = log_uniform(random, 0.005, 0.15) * np.arange(len(levels))
    held = np.maximum.accumulate(levels + release) - release
    gains = -random.uniform(0.4, 1) * np.maximum(held, levels.max() - random.uniform(1.5, 4))
    if random.random() < 0.3:
        quiet = np.convolve(levels > levels.max() - random.uniform(3, 4.5), np.ones(9))[2:-6] == 0
        gains -= random.uniform(1, 5) * quiet
    smooth = np.interp(np.arange(len(samples)), np.arange(len(gains)) * HOP + HOP / 2, np.exp(gains))
    return samples * smooth.astype(np.float32)


def overdriven(random: Random, samples: np.ndarray) -> np.ndarray:
    """Cut off by a converter, or bent by an amplifier."""
    driven = at_full_scale(samples) * log_uniform(random, 2, 70)
    return driven.clip(-1, 1) if random.random() < 0.8 else np.tanh(driven)


def telephone(random: Random, samples: np.ndarray) -> np.ndarray:
    codec = random.choice(list(CODECS), p=[each.chance for each in CODECS.values()])
    return through_codec(at_full_scale(samples) * log_uniform(random, 0.05, 0.9), str(codec))


def through_codec(samples: np.ndarray, name: str) -> np.ndarray:
    """Encoded and decoded, in step with `samples`."""
    return _coded(samples, name)[_delay(name) :][: len(samples)]


@cache
def _delay(name: str) -> int:
    hiss = np.random.default_rng(0).standard_normal(SAMPLE_RATE, np.float32) / 10
    return int(correlate(_coded(hiss, name), hiss, "valid")[:_LONGEST_DELAY].argmax())


def _coded(samples: np.ndarray, name: str) -> np.ndarray:
    rate, _, bit_rate = CODECS[name]
    narrow = soxr.resample(np.pad(samples, (0, 2 * _LONGEST_DELAY)), SAMPLE_RATE, rate)
    pcm = np.rint(narrow.clip(-1, 1) * 32767).astype(np.int16)
    if name == "gsm":  # PyAV's FFmpeg only decodes it
        soundfile.write(file := io.BytesIO(), pcm, rate, "GSM610", format="WAV")
        decoded = soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")[0]
    else:
        encoder, decoder = av.CodecContext.create(name, "w"), av.CodecContext.create(name, "r")
        for side in (encoder, decoder):
            side.sample_rate, side.layout, side.format, side.bit_rate = rate, "mono", "s16", bit_rate
        frame = av.AudioFrame.from_ndarray(pcm[None], "s16", "mono")
        frame.sample_rate, frame.pts = rate, 0
        frames = [
            out for each in [*encoder.encode(frame), *encoder.encode(None)] for out in decoder.decode(each)
        ]
        decoded, rate = np.hstack([out.to_ndarray()[0] for out in frames]) / np.float32(32768), frames[0].rate
    wide: np.ndarray = soxr.resample(decoded, rate, SAMPLE_RATE)
    return wide
