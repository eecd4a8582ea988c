"""Noisy and otherwise harder copies of speech, for templates and for calibration."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recipes.networks.channels import gain_control, microphone, overdriven, telephone
from recipes.networks.noises import Noises, Random, change_speed, level
from recipes.networks.rooms import Rooms
from recipes.networks.store import to_pcm
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording


class Degrader:
    """Leaves some audio clean. The rest is at another speed, in a room or noise, or badly recorded."""

    def __init__(
        self,
        work: Path,
        noises: Sequence[Sequence[Recording]],
        talk: Sequence[np.ndarray] = (),
        lowest_snr: float = 3.0,
    ) -> None:
        """`noises` has the recordings of each of `NOISES`."""
        events, ambiences = ([to_pcm(read_audio(each.audio)) for each in kind] for kind in noises)
        self.noises = Noises(events, ambiences, np.random.default_rng(1), count=250)
        self._rooms, self._talk, self._lowest_snr = Rooms(work), talk, lowest_snr

    def __call__(self, samples: np.ndarray, random: Random) -> np.ndarray:
        if random.random() < 0.4:
            return samples
        samples = change_speed(samples, random.uniform(0.88, 1.1))
        loudness = level(samples)
        if random.random() < 0.3:
            samples = self._rooms.reverberate(random, samples)
        if random.random() < 0.7:
            # A sentence can be recognised in louder noise than a word.
            snr = random.uniform(min(self._lowest_snr + 9 * (len(samples) < 1.5 * SAMPLE_RATE), 18), 20)
            samples = samples + loudness * 10 ** (-snr / 20) * self.noises.scene(random, len(samples))
        elif self._talk and random.random() < 0.5:
            talk = self._talk[random.integers(len(self._talk))]
            samples = samples + np.resize(talk, len(samples)) * (
                loudness / level(talk) * random.uniform(0.05, 0.2)
            )
        samples = samples.astype(np.float32)
        for change, chance in ((microphone, 0.3), (gain_control, 0.05), (overdriven, 0.08), (telephone, 0.2)):
            if random.random() < chance:
                samples = change(random, samples)
        return samples
