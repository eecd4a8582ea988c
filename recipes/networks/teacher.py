"""Run Whisper's encoder over stored audio and keep its states."""

from pathlib import Path

import numpy as np

from recipes.networks.labels import TRAINING
from recipes.networks.padding import encoder_arrays
from recipes.networks.store import Store, finish_store, from_pcm, recipe_parser
from recognizer.frontend.whisper import WhisperStates


def encode(work: Path, name: str) -> Store:
    states = WhisperStates(encoder_arrays(work))
    audio = Store(work / f"{name}.audio.bin")
    rows = ((key, np.vstack(list(states(from_pcm(pcm)))).astype(np.float16)) for key, pcm in audio.items())
    return finish_store(work / f"{name}.states.bin", rows)


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("names", nargs="*", default=TRAINING)
    options = parser.parse_args()
    for name in options.names:
        print(name, len(encode(options.work, name).rows), "frames", flush=True)


if __name__ == "__main__":
    main()
