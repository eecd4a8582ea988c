"""Build a bundled model's templates on top of its trained front end. `recipes.calibration` comes next."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from recipes.corpora import NOISES, training_recordings
from recipes.degrade import Degrader
from recipes.networks.labels import read_words
from recipes.networks.phone_times import fit_templates
from recipes.networks.store import read_front_end, recipe_parser
from recognizer.audio import read_audio
from recognizer.model import load_model
from recognizer.support.files import bundled
from recognizer.training.examples import Example, Preparation, make_example
from recognizer.training.fitting import Fitter
from recognizer.training.recipe import RECIPES
from recognizer.training.train import plan_training

# Templates gain nothing from more than a few hours, so only one recording in so many is used.
STEPS = {"an4": 1, "librispeech": 4, "voices": 1, "accented": 1}


def template_examples(preparation: Preparation, corpora: Path, work: Path) -> Iterator[Example]:
    degrade = Degrader(work, [training_recordings(corpora, name) for name in NOISES])
    random = np.random.default_rng(0)
    for name, step in STEPS.items():
        for recording in training_recordings(corpora, name)[::step]:
            if recording.id in read_words(work, name):  # the others were misread
                yield make_example(preparation, recording, degrade(read_audio(recording.audio), random))


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("name", choices=["compact", "accurate"])
    options = parser.parse_args()
    present = load_model(options.name)
    name = present.front_end.name
    front_end = read_front_end(options.work / f"{name}.npz")
    preparation = dataclasses.replace(plan_training(name, RECIPES[name]), front_end=front_end)
    examples = list(template_examples(preparation, options.corpora, options.work))
    # The units stay, since users' compiled graphs name them.
    model = fit_templates(Fitter(preparation, examples, RECIPES[name], table=present.contexts))
    assert model.units_digest == present.units_digest
    dataclasses.replace(model, calibration=present.calibration).save(
        bundled("data", "models", f"{options.name}.model")
    )


if __name__ == "__main__":
    main()
