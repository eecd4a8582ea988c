"""Simulate rooms with pyroomacoustics: image sources for the first echoes, and traced rays for the rest."""

from pathlib import Path

import numpy as np
from scipy.signal import oaconvolve

from recipes.networks.noises import Random, log_uniform
from recipes.networks.store import Store, finish_store, recipe_parser
from recognizer.frontend.mel import SAMPLE_RATE

REVERBERATION_SECONDS, METRES = (0.08, 0.9), (0.3, 5.0)
_OCTAVES = (125, 250, 500, 1000, 2000, 4000, 8000)
_WALLS = ("west", "east", "south", "north", "floor", "ceiling")
_LEAD = 16  # samples that are kept before the direct sound
_FROM_WALLS = 0.15  # metres


def _places(random: Random) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A room's size, a mouth and a microphone."""
    distance, turn = random.uniform(*METRES), random.uniform(0, 2 * np.pi)
    while True:
        size = np.array([log_uniform(random, 2.2, 10), log_uniform(random, 2.2, 7), random.uniform(2.2, 3.6)])
        mouth = np.append(random.uniform(0, size[:2]), random.uniform(1.0, 1.8))
        rise = random.uniform(-0.9, 0.4) * min(distance, 1)
        microphone = mouth + np.append(
            np.sqrt(distance**2 - rise**2) * np.sin([turn, turn + np.pi / 2]), rise
        )
        if all(((place > _FROM_WALLS) & (place < size - _FROM_WALLS)).all() for place in (mouth, microphone)):
            return size, mouth, microphone


def impulse_response(random: Random) -> np.ndarray:
    """It starts with the direct sound, so that labels stay in step, and has unit energy."""
    import pyroomacoustics as acoustics

    size, mouth, microphone = _places(random)
    seconds = random.uniform(*REVERBERATION_SECONDS)
    surface = 2 * (size @ np.roll(size, 1))
    exponent = 0.161 * size.prod() / (surface * seconds)  # Eyring's formula

    colour = np.exp(random.normal(0.08, 0.12) * np.arange(-3, 4) + random.normal(0, 0.15, len(_OCTAVES)))
    materials = {
        wall: acoustics.Material(
            {"coeffs": -np.expm1(-exponent * colour * random.lognormal(-0.1, 0.4)), "center_freqs": _OCTAVES},
            random.uniform(0.1, 0.6),
        )
        for wall in _WALLS
    }
    room = acoustics.ShoeBox(size, SAMPLE_RATE, materials=materials, max_order=3, air_absorption=True)
    room.set_ray_tracing(n_rays=3000, time_thres=1.2 * REVERBERATION_SECONDS[1])
    room.add_source(mouth)
    room.add_microphone(microphone)
    room.compute_rir()
    direct = np.linalg.norm(mouth - microphone) / room.c * SAMPLE_RATE
    start = round(direct) + acoustics.constants.get("frac_delay_length") // 2 - _LEAD
    measured = acoustics.experimental.measure_rt60(room.rir[0][0], SAMPLE_RATE, decay_db=20)
    if measured > REVERBERATION_SECONDS[1]:  # the formula is rough
        return impulse_response(random)
    response = room.rir[0][0][start:][: int(measured * SAMPLE_RATE)]
    # The simulated mouth radiates evenly. A real one may face the microphone, or away from it.
    response[: 3 * _LEAD] *= log_uniform(random, 0.6, 3)
    return (response / np.linalg.norm(response)).astype(np.float32)


class Rooms:
    def __init__(self, work: Path) -> None:
        self._responses = list(Store(work / "rooms.bin").values())

    def reverberate(self, random: Random, samples: np.ndarray) -> np.ndarray:
        response = self._responses[random.integers(len(self._responses))]
        return oaconvolve(samples, response[: len(samples) + _LEAD])[_LEAD:][: len(samples)]


def main() -> None:
    import pyroomacoustics as acoustics

    parser = recipe_parser(__doc__)
    parser.add_argument("--count", type=int, default=2000)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    acoustics.random.seed(0)
    finish_store(
        options.work / "rooms.bin", ((str(n), impulse_response(random)) for n in range(options.count))
    )


if __name__ == "__main__":
    main()
