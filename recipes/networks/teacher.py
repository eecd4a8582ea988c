"""Run Whisper's encoder over the clean audio, and keep its states."""

from pathlib import Path

import numpy as np

from recipes.corpora import SPEECH
from recipes.networks.padding import encoder_arrays
from recipes.networks.store import Store, finish_store, from_pcm, recipe_parser
from recognizer.frontend.whisper.front_end import WhisperStates

STEPS_A_DEVIATION = 18


class StoredStates:
    """States as they are kept: each number standardized, in 8 bits."""

    def __init__(self, work: Path) -> None:
        arrays = encoder_arrays(work)
        self.encode, self._centre = WhisperStates(arrays), arrays["network/centre"]
        self._gain = arrays["network/gain"] * STEPS_A_DEVIATION

    def packed(self, states: np.ndarray) -> np.ndarray:
        return np.rint((states - self._centre) * self._gain).clip(-127, 127).astype(np.int8)

    def unpacked(self, stored: np.ndarray) -> np.ndarray:
        return stored / self._gain + self._centre


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("names", nargs="*", default=SPEECH)
    options = parser.parse_args()
    states = StoredStates(options.work)
    for name in options.names:
        audio = Store(options.work / f"{name}.audio.bin").items()
        rows = ((key, states.packed(np.vstack(list(states.encode(from_pcm(pcm)))))) for key, pcm in audio)
        print(name, len(finish_store(options.work / f"{name}.states.bin", rows).rows), "frames", flush=True)


if __name__ == "__main__":
    main()
