"""Fit a model's match score and confidences, on speakers and noises that it has never heard."""

import dataclasses
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import librosa
import numpy as np

from recipes.ablation import ablation
from recipes.corpora import FOREIGN, NOISES, held_out_recordings, training_recordings
from recipes.degrade import Degrader
from recipes.enrolled_trials import enrolled_trials
from recipes.networks.noises import Random, level, log_uniform, tune
from recipes.networks.store import recipe_parser
from recognizer import InputError
from recognizer.alignment import Finder
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import normalized_words
from recognizer.decoding.frames import heard_frames
from recognizer.model import Model, load_model
from recognizer.support.files import bundled, write_text
from recognizer.training.calibration import STAKES, fit_calibration
from recognizer.training.pieces import Timed, cut_pieces, timed
from recognizer.training.train import train
from recognizer.training.trials import Trial, Trials

PIECES = {"an4": 800, "librispeech": 1200, "voices": 900, "accented": 700, "commands": 400, FOREIGN: 800}
SOUNDS = 500
_PIECES_AT_ONCE = 400  # which bounds the memory that the encoder's states take
_OWN_STAKES = {
    # MFCC models dictate so poorly that few such trials are right, and one would refuse its own speakers.
    "mfcc": {"dictation": 200.0, "noise": 30.0},
    # It tells near misses from right sentences so well that it can refuse more of them and accept more else.
    "accurate": {"enrolled": 25.0, "near sentence": 18.0, "cut": 120.0},
}
_RECORDINGS_OF_AN_ENROLMENT = 20
_TRIALS_FOR_A_UNIT_OF_PULL = 2250


class Interruptions:
    """Coughs and bangs, and "uh" and "um". No corpus marks those, so they are slowed from other words."""

    def __init__(self, degrader: Degrader, speech: Sequence[tuple[np.ndarray, str]]) -> None:
        self._noises, self._hesitations = degrader.noises, []
        for samples, text in speech:
            phones = [phone for word in Finder(samples, model="compact").align(text) for phone in word.parts]
            for vowel, following in zip(phones, phones[1:], strict=False):
                if vowel.text in ("ah", "ax") and vowel.end - vowel.start > 0.09:
                    end = following.end if following.text == "m" else vowel.end
                    self._hesitations.append(
                        samples[int((vowel.start + 0.01) * SAMPLE_RATE) : int((end - 0.01) * SAMPLE_RATE)]
                    )

    def __call__(self, beside: np.ndarray, random: Random) -> np.ndarray:
        length = int(random.uniform(0.2, 0.5) * SAMPLE_RATE)
        if random.random() < 0.5:
            sound = self._noises.burst(random, length) * log_uniform(random, 0.3, 2)
        else:
            sound = self._hesitations[random.integers(len(self._hesitations))]
            sound = librosa.effects.time_stretch(sound, rate=len(sound) / length, n_fft=512)
            sound *= 0.7 / level(sound)
        return np.pad(sound * level(beside), random.integers(0, SAMPLE_RATE // 5, 2))


def sounds_without_speech(
    degrader: Degrader, recorded: Sequence[np.ndarray], talk: Sequence[np.ndarray], random: Random
) -> Iterator[np.ndarray]:
    def murmur(random: Random, length: int) -> np.ndarray:
        """A noisy place with voices in it, which say nothing since they are reversed."""
        voices = [talk[at][::-1] for at in random.integers(len(talk), size=random.integers(3, 9))]
        crowd = sum(
            np.resize(np.roll(voice, random.integers(len(voice))), length) / level(voice) for voice in voices
        )
        return degrader.noises.scene(random, length) + log_uniform(random, 0.2, 2) * crowd / level(crowd)

    yield from recorded
    kinds = (
        degrader.noises.scene,
        degrader.noises.burst,
        lambda random, length: tune(random)[:length],
        murmur,
    )
    for number in range(SOUNDS):
        length = int(log_uniform(random, 0.3, 5) * SAMPLE_RATE)
        sound = np.pad(
            kinds[number % 4](random, length), random.integers(0, SAMPLE_RATE // 2, 2) * (number % 8 < 4)
        )
        yield degrader(
            (sound + 1e-3 * level(sound) * random.standard_normal(len(sound))).astype("f") / 10, random
        )


class HeldOut:
    """The speakers and noises that no network or template has heard."""

    def __init__(self, corpora: Path, work: Path, lowest_snr: float) -> None:
        self.speech = {
            name: [(read_audio(each.audio), each) for each in held_out_recordings(corpora, name)]
            for name in PIECES
        }
        self.recorded = [read_audio(clip.audio) for clip in held_out_recordings(corpora, "noise")]
        prose = [(samples, each.text or "") for samples, each in self.speech["librispeech"]]
        noises = [held_out_recordings(corpora, name) for name in NOISES]
        self._talk = [samples for samples, _ in prose]
        self.degrader = Degrader(work, noises, self._talk, lowest_snr)
        self.interrupt = Interruptions(self.degrader, prose[::3])
        self._corpora = corpora

    def trials(self, model: Model, share: float, seed: int) -> Iterator[Trial]:
        random, speakers = np.random.default_rng(seed), defaultdict(list)
        sounds = [
            heard_frames(model, sound)
            for sound in sounds_without_speech(self.degrader, self.recorded, self._talk, random)
        ]
        # For each language and corpus: its speech, and how many pieces to cut from it.
        sources: dict[str, dict[str, list[Timed]]] = defaultdict(lambda: defaultdict(list))
        # A weaker model would take the words that it finds hard for misread ones, and never be tried on them.
        aligner = load_model("accurate")
        for name, recordings in self.speech.items():
            for samples, recording in recordings if name != FOREIGN or model.ipa.phones[1:] else ():
                language = recording.language if name == FOREIGN else "en"
                with suppress(InputError):  # a word that cannot be pronounced
                    each = timed(aligner.speaking(language), samples, normalized_words(recording.text or ""))
                    sources[language][name].append(each)
                    speakers[f"{name} {recording.speaker}"] += [each] * (name != FOREIGN)
        for language, own in sources.items():
            counts = {
                name: share * PIECES[name] * len(speech) / len(self.speech[name])
                for name, speech in own.items()
            }
            rounds, texts = math.ceil(sum(counts.values()) / _PIECES_AT_ONCE), self._texts(language)
            for _ in range(rounds):
                pieces = [
                    piece
                    for name, speech in own.items()
                    for piece in cut_pieces(
                        model,
                        [speech[index] for index in random.permutation(len(speech))],
                        round(counts[name] / rounds),
                        random,
                        self.degrader,
                        self.interrupt,
                    )
                ]
                some_sounds = [sounds[index] for index in random.permutation(len(sounds))[: len(pieces) // 3]]
                shuffled = [pieces[index] for index in random.permutation(len(pieces))]
                yield from Trials(model.speaking(language), shuffled, some_sounds, texts, *random.spawn(1))
        yield from speakers_trials(model, speakers, random)

    def _texts(self, language: str) -> list[list[str]]:
        recordings = [
            each for name in ("librispeech", "an4") for each in training_recordings(self._corpora, name)[::2]
        ]
        if language != "en":
            recordings = [
                each for each in training_recordings(self._corpora, FOREIGN) if each.language == language
            ]
        return [normalized_words(each.text or "") for each in recordings]


def speakers_trials(model: Model, speakers: Mapping[str, Sequence[Timed]], random: Random) -> Iterator[Trial]:
    for speech in speakers.values():
        for first in range(0, len(speech), _RECORDINGS_OF_AN_ENROLMENT):
            yield from enrolled_trials(model, speech[first : first + _RECORDINGS_OF_AN_ENROLMENT], random)


def typical_mfcc_models(corpora: Path) -> Iterator[Model]:
    """From about an hour of speech and from ten minutes, as users might bring."""
    for steps in ({"an4": 1, "librispeech": 16}, {"an4": 8, "librispeech": 120}):
        yield train(
            [each for name, step in steps.items() for each in training_recordings(corpora, name)[::step]]
        ).model


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument(
        "model", help="a bundled one, which is rewritten; mfcc or a file, for data/calibration/"
    )
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of trials")
    parser.add_argument("--samples", type=int, default=1, help="how often the trials are drawn")
    parser.add_argument("--ablation", action="store_true", help="print what each kind of evidence is worth")
    options = parser.parse_args()
    models = (
        list(typical_mfcc_models(options.corpora)) if options.model == "mfcc" else [load_model(options.model)]
    )
    share, model = options.share / len(models), models[0]
    held_out = HeldOut(options.corpora, options.work, 15.0 if options.model == "mfcc" else -4.0)
    trials = [
        trial
        for each in models
        for seed in range(options.samples)
        for trial in held_out.trials(each, share, seed)
    ]
    pull = len(trials) / _TRIALS_FOR_A_UNIT_OF_PULL
    if options.ablation:
        for kind, growth, worst, its_growth in ablation(trials, pull):
            print(f"| {kind} | {growth:+.1%} | {worst} | {its_growth:+.0%} |")
        return
    stakes = STAKES | _OWN_STAKES.get(options.model, {})
    calibration = fit_calibration(trials, pull=pull, stakes=stakes)
    if model.bundled_name:
        dataclasses.replace(model, calibration=calibration).save(
            bundled("data", "models", f"{model.name}.model")
        )
    else:
        write_text(bundled("data", "calibration", f"{model.front_end.name}.json"), json.dumps(calibration))


if __name__ == "__main__":
    main()
