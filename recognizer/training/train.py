"""From transcribed recordings to a model."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.compiler.guard import require_pynini
from recognizer.corpus import Recording
from recognizer.decoding.frames import heard_frames
from recognizer.frontend.registry import FRONT_ENDS, named_front_end
from recognizer.model import Model, load_model
from recognizer.model.model import stock_calibration
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.parallel import map_in_order
from recognizer.training.calibration import fit_calibration
from recognizer.training.examples import Example, Skipped, prepare
from recognizer.training.fitting import Fitter
from recognizer.training.pieces import cut_pieces, timed
from recognizer.training.plan import commonest_language, plan_training
from recognizer.training.recipe import RECIPES
from recognizer.training.trials import Trials

Progress = Callable[[str, int, int], object]
_MOST_CALIBRATION_RECORDINGS, _PIECES_OF_A_RECORDING = 100, 3
_PULL = 30.0


class Trained(NamedTuple):
    model: Model
    skipped: list[Skipped]


def train(
    recordings: Sequence[Recording],
    lexicons: Iterable[PathLike] = (),
    front_end: str = "mfcc",
    *,
    rules: PathLike | None = None,
    english: bool | None = None,
    language: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = lambda stage, done, total: None,
    **changes: Any,
) -> Trained:
    """Train templates. `changes` are fields of `Recipe`.

    Words that `lexicons` lack are pronounced as `language`, or as the one that their recording names.
    `english` stands for the language "en", which is the default where there are no lexicons.
    """
    require_pynini()
    recipe = dataclasses.replace(RECIPES[named_front_end(front_end).name], **changes)
    lexicons = list(lexicons)
    if language is None and (not lexicons if english is None else english):
        language = "en" if english else commonest_language(recordings)
    preparation = plan_training(front_end, recipe, recordings, language, lexicons, rules)
    examples, skipped = [], []
    for prepared in map_in_order(prepare, preparation, recordings, jobs=jobs, scheduler=scheduler):
        examples += [prepared] if isinstance(prepared, Example) else []
        skipped += [prepared] if isinstance(prepared, Skipped) else []
        progress("Reading", len(examples) + len(skipped), len(recordings))
    if not examples:
        first = f"; {skipped[0].id}: {skipped[0].reason}" if skipped else ""
        raise InputError(f"no recording can be used for training{first}")

    fitter = Fitter(preparation, examples, recipe, jobs)
    fitter.flat_start(lambda done: progress("Flat start", done, recipe.flat_start_rounds))
    held_out = _held_out(fitter)
    for done in range(recipe.template_rounds):
        progress("Templates", done, recipe.template_rounds + 1)
        fitter.estimate(held_out)
        fitter.realign()
    # The scores of speech that the templates have not seen are the ones to calibrate on.
    usable = {
        index
        for index, (example, path) in enumerate(zip(examples, fitter.paths, strict=True))
        if path and example.words and example.language == preparation.language
    }
    unseen = [examples[i] for i in sorted(held_out or usable) if i in usable]
    texts = [examples[i].words for i in sorted(usable - held_out)]
    calibration = _adapted_calibration(fitter.model(), unseen[:_MOST_CALIBRATION_RECORDINGS], texts)
    fitter.estimate()
    progress("Templates", recipe.template_rounds + 1, recipe.template_rounds + 1)

    unaligned = [example for example, path in zip(examples, fitter.paths, strict=True) if path is None]
    skipped += [
        Skipped(example.recording.id, "its transcript does not fit its audio") for example in unaligned
    ]
    return Trained(dataclasses.replace(fitter.model(), calibration=calibration), skipped)


def _adapted_calibration(model: Model, examples: Sequence[Example], texts: list[list[str]]) -> dict[str, Any]:
    """A corpus gives too few trials to fit all the weights, so they start from ours for this front end."""
    name = model.front_end.name
    bundled_model = FRONT_ENDS[name].bundled_model
    start = load_model(bundled_model).calibration if bundled_model else stock_calibration(name)
    model, random = dataclasses.replace(model, calibration=start), np.random.default_rng(0)
    speech = [
        timed(
            model,
            read_audio(e.recording.audio, e.recording.start, e.recording.end, e.recording.channel),
            e.words,
        )
        for e in examples
    ]
    if not speech:
        raise InputError("too little speech to learn when to say no match; give more recordings")
    pieces = list(
        cut_pieces(model, speech, _PIECES_OF_A_RECORDING * len(speech), random, lambda samples, _: samples)
    )
    hisses = (random.standard_normal(int(seconds * SAMPLE_RATE), np.float32) / 100 for seconds in (0.3, 1, 3))
    trials = list(Trials(model, pieces, [heard_frames(model, hiss) for hiss in hisses], texts, random))
    return fit_calibration(trials, start, _PULL, steps=100) if trials else start


def _held_out(fitter: Fitter) -> frozenset[int]:
    """About a tenth of the examples, by speaker, none with a phone that the rest would then lack."""
    count, examples = len(fitter.phones), fitter.examples
    heard = [
        np.unique(p.contexts[p.contexts >= 0] // count % count) if p else np.zeros(0, int)
        for p in fitter.paths
    ]
    remaining = np.bincount(np.concatenate(heard), minlength=count)
    chosen: list[int] = []
    for index in sorted(range(len(examples)), key=lambda index: examples[index].recording.speaker or ""):
        if (
            len(chosen) < min(len(examples) // 10, _MOST_CALIBRATION_RECORDINGS)
            and (remaining[heard[index]] > 3).all()
        ):
            remaining[heard[index]] -= 1
            chosen.append(index)
    return frozenset(chosen if len(chosen) >= 10 else ())
