"""Noisy and otherwise harder copies of speech, for templates and for calibration."""

from collections.abc import Sequence

import numpy as np

from recipes.networks.clips import microphone, reverberate, telephone
from recipes.networks.noises import Noises, Random, change_speed, level
from recipes.networks.store import to_pcm
from recognizer.audio import SAMPLE_RATE


class Degrader:
    """Leaves some audio clean. The rest is at another speed, in a room or noise, or over a telephone."""

    def __init__(
        self, recorded: Sequence[np.ndarray], talk: Sequence[np.ndarray] = (), lowest_snr: float = 3.0
    ) -> None:
        self.noises = Noises([to_pcm(clip) for clip in recorded], np.random.default_rng(1), count=200)
        self._talk, self._lowest_snr = talk, lowest_snr

    def __call__(self, samples: np.ndarray, random: Random) -> np.ndarray:
        if random.random() < 0.4:
            return samples
        samples = change_speed(samples, random.uniform(0.88, 1.1))
        loudness = level(samples)
        if random.random() < 0.15:
            samples = reverberate(random, samples)
        if random.random() < 0.7:
            # A sentence can be recognised in louder noise than a word.
            snr = random.uniform(min(self._lowest_snr + 9 * (len(samples) < 1.5 * SAMPLE_RATE), 18), 20)
            samples = samples + loudness * 10 ** (-snr / 20) * self.noises.scene(random, len(samples))
        elif self._talk and random.random() < 0.3:
            talk = self._talk[random.integers(len(self._talk))]
            samples = samples + np.resize(talk, len(samples)) * (
                loudness / level(talk) * random.uniform(0.05, 0.2)
            )
        if random.random() < 0.3:
            samples = microphone(random, samples)
        return (telephone(samples) if random.random() < 0.25 else samples).astype(np.float32)
