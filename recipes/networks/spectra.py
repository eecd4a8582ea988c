"""Mel power of a clip as if another speaker had said it: with another vocal tract, or at another tempo."""

import numpy as np

from recipes.networks.clips import Clip
from recipes.networks.noises import Random, log_uniform
from recognizer.frontend.mel import LEAD, MelAnalyser

_WARPS = (1, 1, 1, *np.geomspace(0.86, 1.13, 9))


def _warped(filter_bank: np.ndarray, warp: float) -> MelAnalyser:
    """Bands moved as by a longer or shorter vocal tract; the highest stay inside the spectrum."""
    bins = np.linspace(0, 1, filter_bank.shape[1])
    moved = np.interp(bins, [0, 0.6, 1], [0, 0.6 * warp, 1])
    return MelAnalyser(np.stack([np.interp(moved, bins, band) for band in filter_bank]))


def _at_another_tempo(random: Random, power: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mostly slower: a word said alone lasts longer than one cut from a sentence."""
    count = max(4, round(len(rows) / log_uniform(random, 0.65 if len(rows) < 60 else 0.8, 1.2)))
    places = np.linspace(0, len(power) - 1.001, 2 * count, dtype="f")
    before, share = places.astype(int), (places % 1)[:, None]
    stretched = power[before] * (1 - share) + power[before + 1] * share
    return stretched, rows[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]


class Spectra:
    def __init__(self, filter_bank: np.ndarray, lead: int = LEAD) -> None:
        self._analysers, self._lead = [_warped(filter_bank, warp) for warp in _WARPS], lead

    def __call__(self, random: Random, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The power, and a row of the clean corpora for each two frames of it."""
        power = self._analysers[random.integers(len(self._analysers))].power(clip.samples, self._lead)
        return _at_another_tempo(random, power, clip.rows) if random.random() < 0.35 else (power, clip.rows)
