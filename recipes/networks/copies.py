"""Store a fixed set of distorted clips and their encoder states, to train the projection on."""

from pathlib import Path

import numpy as np

from recipes.networks.clips import Clips, Speech
from recipes.networks.labels import Classes
from recipes.networks.store import finish_store, recipe_parser, to_pcm
from recipes.networks.teacher import encode

COPIES = tuple(f"distorted_{number}" for number in range(1, 9))
CLIPS = 9000


def make_copy(work: Path, name: str) -> None:
    seed = 1 + COPIES.index(name)
    source = Clips(work, Speech(work, Classes(work)), seed, labelled_only=True)
    random = np.random.default_rng(seed)
    clips = {str(index): source.draw(random, short_share=0.45) for index in range(CLIPS)}
    finish_store(work / f"{name}.audio.bin", ((key, to_pcm(clip.samples)) for key, clip in clips.items()))
    finish_store(work / f"{name}.rows.bin", ((key, clip.rows) for key, clip in clips.items()))
    print(name, len(encode(work, name).rows), "frames")


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("names", nargs="*", default=COPIES, help=f"some of {', '.join(COPIES)}")
    options = parser.parse_args()
    for name in options.names:
        make_copy(options.work, name)


if __name__ == "__main__":
    main()
