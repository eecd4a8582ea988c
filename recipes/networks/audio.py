"""Decode the training corpora once."""

from multiprocessing import Pool

import numpy as np

from recipes.corpora import NOISES, SPEECH, training_recordings
from recipes.networks.store import finish_store, recipe_parser, to_pcm
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording


def _pcm(recording: Recording) -> tuple[str, np.ndarray]:
    return recording.id, to_pcm(read_audio(recording.audio))


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--every", type=int, default=1, help="keep one recording in so many, for a trial run")
    options = parser.parse_args()
    for name in (*SPEECH, *NOISES):
        recordings = training_recordings(options.corpora, name)[:: options.every]
        with Pool() as pool:
            store = finish_store(options.work / f"{name}.audio.bin", pool.imap(_pcm, recordings, 8))
        print(name, len(store), f"recordings, {len(store.rows) / SAMPLE_RATE / 3600:.2f} hours", flush=True)


if __name__ == "__main__":
    main()
