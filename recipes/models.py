"""Build a bundled model's templates on top of its trained front end. `recipes.calibration` comes next."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recipes.corpora import FOREIGN, NOISES, training_recordings
from recipes.degrade import Degrader
from recipes.networks.labels import read_words
from recipes.networks.phone_times import fit_templates, planned
from recipes.networks.store import read_front_end, recipe_parser
from recognizer.audio import read_audio
from recognizer.corpus import Recording
from recognizer.frontend.base import FrontEnd
from recognizer.model import FIRST_SPEECH_UNIT, Model, load_model
from recognizer.model.phones import PhoneSet
from recognizer.support.files import bundled
from recognizer.training.examples import make_example
from recognizer.training.fitting import Fitter
from recognizer.training.recipe import RECIPES

# Templates gain nothing from more than a few hours, so only one recording in so many is used.
STEPS = {"an4": 1, "librispeech": 4, "voices": 1, "accented": 1}
_FOREIGN_COPIES = 2  # each distorted in its own way
_IPA_BACKGROUND_FRAMES = 384


def fitted(
    front_end: FrontEnd,
    recordings: Sequence[Recording],
    degrade: Degrader,
    table: np.ndarray | None,
    **changes: Any,
) -> Model:
    preparation, random = planned(front_end, recordings), np.random.default_rng(0)
    examples = [
        make_example(preparation, each, degrade(read_audio(each.audio), random)) for each in recordings
    ]
    recipe = dataclasses.replace(RECIPES[front_end.name], **changes)
    return fit_templates(Fitter(preparation, examples, recipe, table=table))


def with_ipa(english: Model, foreign: Model) -> Model:
    templates, added = english.phone_templates, foreign.phone_templates
    contexts = foreign.ipa.contexts + templates.unit_count - FIRST_SPEECH_UNIT
    return dataclasses.replace(
        english,
        phone_templates=templates.extended(map(added.unit, range(FIRST_SPEECH_UNIT, added.unit_count))),
        ipa=PhoneSet(foreign.ipa.phones, np.where(foreign.ipa.contexts > 0, contexts, 0)),
        ipa_background=added.background,
    )


def well_read(corpora: Path, work: Path, name: str, step: int = 1) -> list[Recording]:
    return [each for each in training_recordings(corpora, name)[::step] if each.id in read_words(work, name)]


def english_model(front_end: FrontEnd, present: Model, corpora: Path, work: Path) -> Model:
    """The units stay those of `present`, since users' compiled graphs name them."""
    recordings = [each for name, step in STEPS.items() for each in well_read(corpora, work, name, step)]
    model = fitted(front_end, recordings, _degrader(corpora, work), present.contexts)
    assert model.units_digest == present.units_digest
    return model


def foreign_model(front_end: FrontEnd, corpora: Path, work: Path, left_out: str = "") -> Model:
    """`left_out` is a language to do without."""
    recordings = [each for each in well_read(corpora, work, FOREIGN) if each.language != left_out]
    copies = [each for each in recordings for _ in range(_FOREIGN_COPIES)]
    return fitted(front_end, copies, _degrader(corpora, work), None, background_frames=_IPA_BACKGROUND_FRAMES)


def _degrader(corpora: Path, work: Path) -> Degrader:
    return Degrader(work, [training_recordings(corpora, name) for name in NOISES])


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("name", choices=["compact", "accurate"])
    parser.add_argument(
        "--without",
        metavar="CODE",
        help="only write CODE.model in --work, whose templates lack that language",
    )
    options = parser.parse_args()
    present, places = load_model(options.name), (options.corpora, options.work)
    if options.without:
        foreign = foreign_model(present.front_end, *places, options.without)
        with_ipa(present, foreign).save(options.work / f"{options.without}.model")
        return
    front_end = read_front_end(options.work / f"{present.front_end.name}.npz")
    model = with_ipa(english_model(front_end, present, *places), foreign_model(front_end, *places))
    dataclasses.replace(model, calibration=present.calibration).save(
        bundled("data", "models", f"{options.name}.model")
    )


if __name__ == "__main__":
    main()
