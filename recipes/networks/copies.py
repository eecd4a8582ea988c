"""Store a fixed set of distorted clips and their encoder states, to train the projection on."""

import numpy as np

from recipes.networks.clips import Clips, Speech
from recipes.networks.labels import Classes
from recipes.networks.store import finish_store, recipe_parser, to_pcm
from recipes.networks.teacher import encode

COPIES = ("distorted_1", "distorted_2")
CLIPS = 3200


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("name", choices=COPIES)
    options = parser.parse_args()
    work, name, seed = options.work, options.name, 1 + COPIES.index(options.name)
    source, random = Clips(work, Speech(work, Classes(work)), seed), np.random.default_rng(seed)
    clips = {str(index): source.draw(random, short_share=0.5) for index in range(CLIPS)}
    finish_store(work / f"{name}.audio.bin", ((key, to_pcm(clip.samples)) for key, clip in clips.items()))
    finish_store(work / f"{name}.rows.bin", ((key, clip.rows) for key, clip in clips.items()))
    print(name, len(encode(work, name).rows), "frames")


if __name__ == "__main__":
    main()
