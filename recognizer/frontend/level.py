"""Mel power made independent of the recording's level. A click does not count as that level."""

import numpy as np

from recognizer.support.jit import inlined, kernel

# A sound that falls by more than this ratio of powers within so many 10 ms frames is a click.
_CLICK_FRAMES, _CLICK_RATIO = 6, 10.0
_LEVEL_DECAY = 0.99  # for each 10 ms: 4.4 dB a second
_MEMORY_FRAMES = 100
_DYNAMIC_RANGE = 1e-7
# Anything quieter is not amplified further, and squares of anything louder overflow.
QUIETEST_LEVEL, LOUDEST_POWER = 1e-7, 1e30
_TRACKER = np.dtype([("level", "f8"), ("frames", "i8")])


def lasting_peak(power: np.ndarray) -> float:
    """The loudest band of the loudest frame, leaving out clicks."""
    peaks = power.max(axis=1)
    if len(peaks) > _CLICK_FRAMES:
        lasting = np.lib.stride_tricks.sliding_window_view(peaks, _CLICK_FRAMES).min(axis=1).max()
        return float(min(peaks.max(), _CLICK_RATIO * lasting))
    return float(peaks.max())


class Leveller:
    """Mel power to the compact network's input, by looking at the past alone."""

    def __init__(self, bands: int) -> None:
        self._means, self._tracker = np.zeros(bands), np.zeros(1, _TRACKER)
        self._pending = np.zeros((0, bands), np.float32)
        self._centre = np.tile(np.array([-8, -1], np.float32), bands)

    def __call__(self, power: np.ndarray) -> np.ndarray:
        power = np.concatenate([self._pending, np.minimum(power, LOUDEST_POWER)])
        ratios = _relative_power(power, len(self._pending), self._means, self._tracker[0])
        self._pending = power[-_CLICK_FRAMES:].copy()
        features: np.ndarray = (np.log(ratios.reshape(-1, len(self._centre))) - self._centre) / 3
        return features


@inlined
def _absorb(power: np.ndarray, gain: float, level: float, share: float, means: np.ndarray) -> None:
    for band in range(len(means)):
        means[band] += (gain * power[band] + level * _DYNAMIC_RANGE - means[band]) * share


@kernel
def _relative_power(
    power: np.ndarray, pending: int, settled_means: np.ndarray, tracker: np.record
) -> np.ndarray:
    """Each band against the recent peak of all bands and against its own recent mean: (frames, bands, 2).

    A frame joins the lasting peak and means `_CLICK_FRAMES` later, turned down if the sound has not lasted.
    The first `pending` frames of `power` are those of the last call that have not joined yet.
    """
    ratios = np.empty((len(power) - pending, len(settled_means), 2), np.float32)
    peaks, means = np.zeros(len(power)), np.empty_like(settled_means)
    for t in range(len(power)):
        for band in range(len(means)):
            peaks[t] = max(peaks[t], power[t, band])
    for t in range(pending, len(power)):
        oldest = t - _CLICK_FRAMES
        if oldest >= 0:
            decayed = max(tracker.level * _LEVEL_DECAY, QUIETEST_LEVEL)
            allowed = min(peaks[oldest], max(decayed, _CLICK_RATIO * peaks[t]))
            tracker.level, tracker.frames = max(decayed, allowed), min(tracker.frames + 1, _MEMORY_FRAMES)
            gain = allowed / max(peaks[oldest], 1e-30)
            _absorb(power[oldest], gain, tracker.level, 1 / tracker.frames, settled_means)
        level, frames = tracker.level, tracker.frames
        for band in range(len(means)):
            means[band] = settled_means[band]
        for recent in range(max(0, oldest + 1), t + 1):
            level = max(level * _LEVEL_DECAY, QUIETEST_LEVEL, peaks[recent])
            frames = min(frames + 1, _MEMORY_FRAMES)
            _absorb(power[recent], 1.0, level, 1 / frames, means)
        floor = level * _DYNAMIC_RANGE
        for band in range(len(means)):
            ratios[t - pending, band, 0] = (power[t, band] + floor) / level
            ratios[t - pending, band, 1] = (power[t, band] + floor) / (means[band] + floor)
    return ratios
