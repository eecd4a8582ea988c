"""Store the encoder's states for fixed sets of distorted clips, to train the projection on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from recipes.networks.clips import Clips, Speech
from recipes.networks.labels import Classes
from recipes.networks.padding import encoder_arrays
from recipes.networks.spectra import Spectra
from recipes.networks.store import Store, recipe_parser, write_store
from recipes.networks.teacher import StoredStates
from recognizer.frontend.whisper.encoder import LEAD
from recognizer.frontend.whisper.front_end import SILENCE_AFTER, SILENCE_BEFORE


def stored_copies(work: Path) -> list[tuple[Store, Store]]:
    """Each finished copy's states, and the rows of the clean corpora that they stand for."""
    indices = sorted(work.glob("distorted_*.rows.json"))
    return [
        (Store(path.with_name(path.name.replace("rows.json", "states.bin"))), Store(path.with_suffix(".bin")))
        for path in indices
    ]


def make_copy(work: Path, speech: Speech, seed: int, count: int) -> None:
    clips, random = Clips(work, speech, seed, labelled_only=True), np.random.default_rng(seed)
    spectra, states, rows = Spectra(encoder_arrays(work)["filter_bank"], LEAD), StoredStates(work), {}

    def encoded() -> Iterator[tuple[str, np.ndarray]]:
        for key in map(str, range(count)):
            power, rows[key] = spectra(random, clips.draw(random))
            padded = np.pad(power, ((2 * SILENCE_BEFORE, 2 * SILENCE_AFTER), (0, 0)))
            yield key, states.packed(states.encode.of_power(padded))

    frames = len(write_store(work / f"distorted_{seed:02}.states.bin", encoded()).rows)
    write_store(work / f"distorted_{seed:02}.rows.bin", rows.items())
    print(seed, frames, "frames", flush=True)


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(1, 17), help="one for each copy")
    parser.add_argument("--clips", type=int, default=9000, help="in each copy")
    options = parser.parse_args()
    speech = Speech(options.work, Classes(options.work))
    for seed in options.seeds:
        if not (options.work / f"distorted_{seed:02}.rows.json").exists():
            make_copy(options.work, speech, seed, options.clips)


if __name__ == "__main__":
    main()
