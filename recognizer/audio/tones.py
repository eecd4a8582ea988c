"""A telephone's keys, from their tones. The limits are those of ITU-T Q.24, table A-1."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recognizer.audio.samples import SAMPLE_RATE

KEYS = "123A456B789C*0#D"
ROWS, COLUMNS = np.array([697, 770, 852, 941]), np.array([1209, 1336, 1477, 1633])  # hertz
_WINDOW, _HOP, _BINS = 320, 80, 512  # 20 ms every 5 ms
_HERTZ = np.fft.rfftfreq(_BINS, 1 / SAMPLE_RATE)
_TAPER = np.hanning(_WINDOW + 2)[1:-1].astype(np.float32)
_LINE = (_HERTZ > 200) & (_HERTZ < 3800)
# Each limit lies between what must be taken and what must not.
_DEVIATION = 0.025  # 1.5% and 3.5%
_TWIST = (10**-1.1, 10**0.7)  # the column's power over the row's: -8 and +4 dB must pass
_LEAST_AMPLITUDE = 0.003  # -25 dBm0 is 0.04, and -55 dBm0 is 0.0012
_LEAST_WINDOWS = 6  # 40 and 23 ms
_LONGEST_BREAK = 7  # windows; a break of 10 ms is none, and a pause of 40 ms ends a key
# Against speech and music: the two tones hold nearly all the power, and their pitches do not move.
_PURITY, _DRIFT = 0.9, 0.004
_THIRD_TONE, _LOBE = 0.02, 100  # a voice has more harmonics, this many hertz or more from the two
_OCTAVE = 0.01  # the ratio of a voice's first two harmonics is this near to 2, and no key's is
_BLOCK = 2000  # windows at once


class Key(NamedTuple):
    key: str
    start: float
    end: float


class ToneDetector:
    """A key is given as soon as it has lasted long enough, so its `end` is where that was."""

    def __init__(self) -> None:
        self._waiting, self._count = np.zeros(0, np.float32), 0
        self._key, self._first, self._last, self._given = -1, 0, 0, False
        self._pitches: list[np.ndarray] = []
        self.last_tone = 0.0
        """When a key was last heard to be down."""

    def push(self, samples: np.ndarray) -> list[Key]:
        samples = np.concatenate([self._waiting, samples])
        count = max((len(samples) - _WINDOW) // _HOP + 1, 0)
        self._waiting, found = samples[count * _HOP :].copy(), []
        for first in range(0, count, _BLOCK):
            windows = sliding_window_view(samples, _WINDOW)[::_HOP][first : first + _BLOCK]
            for at, key, pitches in zip(*_keys(windows), strict=True):
                found += self._heard(self._count + first + at, key, pitches)
        self._count += count
        return found

    def _heard(self, window: int, key: int, pitches: np.ndarray) -> list[Key]:
        if key != self._key or window - self._last > _LONGEST_BREAK:
            self._key, self._first, self._given, self._pitches = key, window, False, []
        self._last, self._pitches = window, [*self._pitches[1 - _LEAST_WINDOWS :], pitches]
        start, end = ((at * _HOP + _WINDOW / 2) / SAMPLE_RATE for at in (self._first, window))
        is_new = not self._given and len(self._pitches) == _LEAST_WINDOWS
        if is_new:
            middle = np.median(self._pitches, axis=0)
            is_steady = (np.median(np.abs(self._pitches / middle - 1), axis=0) < _DRIFT).all()
            is_new = self._given = bool(is_steady and abs(middle[1] / middle[0] - 2) > _OCTAVE)
        if self._given:
            self.last_tone = end
        return [Key(KEYS[key], start, end)] * is_new


def find_keys(samples: np.ndarray) -> list[Key]:
    return ToneDetector().push(samples)


def _keys(windows: np.ndarray) -> tuple[list[int], list[int], np.ndarray]:
    """The windows that hold a key, the keys, and the two frequencies of each."""
    spectra = np.fft.rfft(windows * _TAPER, _BINS)
    powers = np.square(spectra.real) + np.square(spectra.imag) + 1e-20
    (rows, low, row_power), (columns, high, column_power) = (_peak(powers, each) for each in (ROWS, COLUMNS))
    # By Parseval's theorem, a tone of amplitude 1 has this much power over the positive frequencies.
    unit = _BINS * np.square(_TAPER).sum() / 4
    twist = column_power / row_power
    found = np.flatnonzero(
        (np.maximum(np.abs(low / ROWS[rows] - 1), np.abs(high / COLUMNS[columns] - 1)) < _DEVIATION)
        & (twist > _TWIST[0])
        & (twist < _TWIST[1])
        & (np.minimum(row_power, column_power) > unit * _LEAST_AMPLITUDE**2)
        & (row_power + column_power > _PURITY * powers[:, _LINE].sum(axis=1))
    )
    pitches = np.column_stack([low, high])
    is_other = _LINE & (np.abs(_HERTZ - pitches[found, :, None]).min(axis=1) > _LOBE)
    found = found[(powers[found] * is_other).max(axis=1) < _THIRD_TONE * powers[found].max(axis=1)]
    return found.tolist(), (4 * rows + columns)[found].tolist(), pitches[found]


def _peak(powers: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In each spectrum: the group's nearest tone to its peak there, and the peak's frequency and power."""
    first, end = np.searchsorted(_HERTZ, [0.95 * group[0], 1.05 * group[-1]])
    bins = first + powers[:, first:end].argmax(axis=1)
    lobe = np.take_along_axis(powers, bins[:, None] + np.arange(-2, 3), axis=1)
    before, at, after = np.log(lobe[:, 1:4]).T
    hertz = (bins + (before - after) / (2 * np.minimum(before - 2 * at + after, -1e-9))) * _HERTZ[1]
    return np.abs(hertz[:, None] - group).argmin(axis=1), hertz, lobe.sum(axis=1)
