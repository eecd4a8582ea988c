"""Build a bundled model's templates and calibration on top of its trained front end."""

import argparse
import dataclasses
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import soxr

from benchmarks.common import CORPORA
from recipes.held_out import CALIBRATION_SPEAKERS
from recipes.networks.noises import Noises, change_speed, level
from recipes.networks.store import to_pcm
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording, normalized_words, read_corpus
from recognizer.files import bundled
from recognizer.model import Model
from recognizer.training.calibration import calibration_trials, fit_calibration
from recognizer.training.examples import Example, Preparation, make_example
from recognizer.training.fitting import Fitter
from recognizer.training.recipe import RECIPES
from recognizer.training.train import plan_training
from recognizer.training.trials import Trial

FRONT_ENDS = {"compact": "compact", "accurate": "whisper"}
# Templates gain nothing from more than a few hours, so only one LibriSpeech recording in so many is used.
LIBRISPEECH_STEP = 3
# The compact network errs more, so its weights need more phrases to settle.
CALIBRATION_PHRASES = {"compact": 3600, "whisper": 1200}


class Degrader:
    """Leaves half of the audio clean. The rest is played at another speed, in noise or over a telephone."""

    def __init__(self, corpora: Path) -> None:
        self.recorded = [read_audio(clip.audio) for clip in read_corpus(corpora / "noise/train.jsonl")]
        self._noises = Noises([to_pcm(clip) for clip in self.recorded], np.random.default_rng(1), count=120)

    def __call__(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if random.random() < 0.5:
            return samples
        samples = change_speed(samples, random.uniform(0.88, 1.1))
        if random.random() < 0.75:
            samples = self._in_noise(samples, random, random.uniform(3, 25))
        if random.random() < 0.3:
            samples = soxr.resample(soxr.resample(samples, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE)
        return samples.astype(np.float32)

    def harshly(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A sentence can be recognised in louder noise than a word, so calibration should meet some."""
        if len(samples) < 2 * SAMPLE_RATE or random.random() < 0.5:
            return self(samples, random)
        return self._in_noise(samples, random, random.uniform(-3, 8)).astype(np.float32)

    def _in_noise(self, samples: np.ndarray, random: np.random.Generator, snr: float) -> np.ndarray:
        gain = level(samples) * 10 ** (-snr / 20)
        return samples + np.float32(gain) * self._noises.scene(random, len(samples))


def training_recordings(corpora: Path, wanted: Callable[[Recording], bool]) -> tuple[list[Recording], ...]:
    names = ("an4/train.jsonl", "librispeech/train.jsonl")
    return tuple(list(filter(wanted, read_corpus(corpora / name))) for name in names)


def template_examples(preparation: Preparation, corpora: Path, degrade: Degrader) -> Iterator[Example]:
    an4, librispeech = training_recordings(corpora, lambda each: each.speaker not in CALIBRATION_SPEAKERS)
    random = np.random.default_rng(0)
    for recording in an4 + librispeech[::LIBRISPEECH_STEP]:
        yield make_example(preparation, recording, degrade(read_audio(recording.audio), random))


def held_out_trials(model: Model, corpora: Path, degrade: Degrader) -> list[Trial]:
    an4, librispeech = training_recordings(corpora, lambda each: each.speaker in CALIBRATION_SPEAKERS)
    speech = [(read_audio(each.audio), normalized_words(each.text or "")) for each in an4 + librispeech[::2]]
    others = chain(*training_recordings(corpora, lambda each: each.speaker not in CALIBRATION_SPEAKERS))
    texts = [normalized_words(each.text or "") for each in others]
    return calibration_trials(
        model,
        speech,
        texts,
        degrade.recorded[::3],
        degrade.harshly,
        CALIBRATION_PHRASES[model.front_end.name],
    )


def fit_templates(fitter: Fitter) -> Model:
    fitter.flat_start()
    for _ in range(fitter.recipe.template_rounds):
        fitter.estimate()
        fitter.realign()
    fitter.estimate()
    return fitter.model()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=FRONT_ENDS)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    options = parser.parse_args()
    front_end = FRONT_ENDS[options.name]
    recipe, degrade = RECIPES[front_end], Degrader(options.corpora)
    preparation = plan_training(front_end, recipe)
    examples = list(template_examples(preparation, options.corpora, degrade))
    model = fit_templates(Fitter(preparation, examples, recipe))
    calibration = fit_calibration(held_out_trials(model, options.corpora, degrade))
    dataclasses.replace(model, calibration=calibration).save(
        bundled("data", "models", f"{options.name}.model")
    )


if __name__ == "__main__":
    main()
