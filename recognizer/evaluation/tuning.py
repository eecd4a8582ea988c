"""Settings chosen on a dev set, one group at a time, from frames that are computed once."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from recognizer.audio import SAMPLE_RATE
from recognizer.corpus import Recording
from recognizer.decoding.recognizer import Recognizer
from recognizer.evaluation.answer import (
    check_meaning,
    has_meaning,
    is_right,
    nearest_reference,
    should_reject,
)
from recognizer.evaluation.noise import Noise
from recognizer.evaluation.report import OperatingPoint, best_point, trade_off
from recognizer.evaluation.runner import Job, Progress, heard_samples, no_progress, with_rules
from recognizer.model import Settings
from recognizer.support.errors import InputError
from recognizer.support.parallel import map_in_order

# Costs are in the model's own units, so every grid is relative to the settings that tuning starts from.
_WEIGHT_FACTORS = (0.25, 0.5, 0.7, 1, 1.4, 2, 3, 4)
_PENALTY_NATS = (-4, -2, -1, 0, 1, 2, 4)
_BANDS = (0.5, 1, 2, math.inf)
_BEAM_FACTORS = (0.35, 0.5, 0.7, 1, 1.4, 2)
_ACTIVE_FACTORS = (1 / 16, 1 / 4, 1, 2)
_RESCORING_BEAM_FACTOR = 1.5
_WEIGHTS_VERIFIED = 3
_WORTHWHILE_SAVING = 0.1  # of the CPU time; narrow beams also thin the N-best list, so less is not worth it


class Trial(NamedTuple):
    """One setting on the whole dev set. Errors are those of the best path, before rejection."""

    settings: Settings
    error_rate: float
    real_time_factor: float
    errors: np.ndarray
    match_scores: np.ndarray
    right: np.ndarray
    """Whether each best path means what was said."""

    def outcomes(self, threshold: float | None = None) -> dict[str, float]:
        accepted = self.match_scores >= (self.settings.threshold if threshold is None else threshold)
        shares = {
            "right_matches": accepted & self.right,
            "wrong_matches": accepted & ~self.right,
            "refusals": ~accepted,
        }
        return {name: float(share.mean()) for name, share in shares.items()}


@dataclass(frozen=True)
class Tuning:
    measure: str
    before: Trial
    after: Trial
    beams: list[Trial]
    bands: list[Trial]
    rejection: tuple[OperatingPoint, OperatingPoint] | None
    """Before and after; None if the set has nothing to reject."""
    noise_curve: list[tuple[float, float]]
    """(SNR, error rate) with the chosen settings."""
    failed: list[tuple[str, str]]

    def chosen(self) -> dict[str, Any]:
        names = ("language_weight", "word_penalty", "beam", "max_active", "band", "drop_cost", "threshold")
        return {name: getattr(self.after.settings, name) for name in names}

    def to_json(self) -> dict[str, Any]:
        def trial_json(trial: Trial) -> dict[str, Any]:
            settings = {name: getattr(trial.settings, name) for name in self.chosen()}
            finite = {name: None if value == math.inf else value for name, value in settings.items()}
            return finite | {"error_rate": trial.error_rate, "real_time_factor": trial.real_time_factor}

        rates = [point._asdict() for point in self.rejection] if self.rejection else [{}, {}]
        return {
            "measure": self.measure,
            "before": trial_json(self.before) | self.before.outcomes() | rates[0],
            "after": trial_json(self.after) | self.after.outcomes() | rates[1],
            "bands": [trial_json(trial) for trial in self.bands],
            "beams": [trial_json(trial) for trial in self.beams],
            "noise_curve": [{"snr_db": snr, "error_rate": rate} for snr, rate in self.noise_curve],
            "failed": [{"id": name, "error": error} for name, error in self.failed],
        }


def tune(
    recognizer: Recognizer,
    recordings: Sequence[Recording],
    *,
    noises: Sequence[Noise] = (),
    tolerance: float = 0.001,
    false_accepts: float = 0.01,
    normalize: bool = True,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> Tuning:
    """Narrower beams may add `tolerance` to the error rate. All levels of `noises` count together."""
    dev = _DevSet(recognizer, recordings, noises, normalize, jobs, progress)
    before, best = _tune_weights(dev, recognizer.settings)
    bands = dev.decode("band", [best.settings.changed(band=band) for band in _BANDS])
    best = _fewest_errors([best, *bands])
    beams = dev.decode("beams", _beam_grid(best.settings, recognizer.model.settings))
    best = _cheapest_safe(beams, best.settings, tolerance)
    rejection = None
    if points := trade_off(best.match_scores[~dev.to_reject], best.match_scores[dev.to_reject]):
        # A lower threshold must not buy its right matches with more wrong ones than the limit allows either.
        most_wrong = max(false_accepts, best.outcomes()["wrong_matches"])
        safe = [point for point in points if best.outcomes(point.threshold)["wrong_matches"] <= most_wrong]
        threshold = best_point(safe or points[-1:], false_accepts).threshold
        best = best._replace(settings=best.settings.changed(threshold=threshold))
        rejection = dev.operating_point(before), dev.operating_point(best)
    measure = "word error rate" if dev.job.by_words else "orders wrong"
    return Tuning(measure, before, best, beams, bands, rejection, dev.noise_curve(best), dev.failed)


def _fewest_errors(trials: Iterable[Trial]) -> Trial:
    """The first among equals, so that a setting changes only for a gain."""
    return min(trials, key=lambda trial: trial.error_rate)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _tune_weights(dev: "_DevSet", start: Settings) -> tuple[Trial, Trial]:
    """Rescoring cannot find a path that other weights pruned, so it only names candidates to decode with."""
    unit = start.language_weight or dev.job.recognizer.model.settings.language_weight
    steps = sorted(
        ((factor, nats) for factor in _WEIGHT_FACTORS for nats in _PENALTY_NATS),
        key=lambda step: abs(math.log2(step[0])) + abs(step[1]) / 2,
    )
    grid = [
        start.changed(
            language_weight=_rounded(unit * factor), word_penalty=_rounded(start.word_penalty + unit * nats)
        )
        for factor, nats in steps
    ]
    errors = dev.rescore(start.changed(beam=start.beam * _RESCORING_BEAM_FACTOR), grid)
    candidates = [grid[index] for index in np.argsort(errors, kind="stable")[:_WEIGHTS_VERIFIED]]
    trials = dev.decode("weights", list(dict.fromkeys([start, *candidates])))
    return trials[0], _fewest_errors(trials)


def _beam_grid(current: Settings, model: Settings) -> list[Settings]:
    base = current.beam if 0 < current.beam < math.inf else model.beam
    beams = {current.beam, *(base if factor == 1 else _rounded(base * factor) for factor in _BEAM_FACTORS)}
    counts = {max(1, round(current.max_active * factor)) for factor in _ACTIVE_FACTORS}
    return [
        current.changed(beam=beam, max_active=count) for count in sorted(counts) for beam in sorted(beams)
    ]


def _cheapest_safe(trials: list[Trial], current: Settings, tolerance: float) -> Trial:
    """A narrow beam can be right by luck, so it is safe only if all wider ones are good enough as well."""

    def at_least_as_wide(trial: Trial, other: Trial) -> bool:
        ours, theirs = trial.settings, other.settings
        return ours.beam >= theirs.beam and ours.max_active >= theirs.max_active

    standing = next(trial for trial in trials if trial.settings == current)
    widest = max(trials, key=lambda trial: (trial.settings.max_active, trial.settings.beam))
    limit = widest.error_rate + tolerance
    safe = [
        t for t in trials if all(wider.error_rate <= limit for wider in trials if at_least_as_wide(wider, t))
    ]
    cheapest = min(
        (trial for trial in safe if trial.error_rate <= standing.error_rate + tolerance),
        key=lambda trial: trial.real_time_factor,
        default=standing,
    )
    saves_time = cheapest.real_time_factor < (1 - _WORTHWHILE_SAVING) * standing.real_time_factor
    return cheapest if saves_time or standing.error_rate > limit else standing


@dataclass
class _TuningJob(Job):
    by_words: bool = True

    def chances(self, recording: Recording) -> int:
        """What the recording adds to the error rate's denominator."""
        return len(self.split(recording.text or "")) if self.by_words else int(has_meaning(recording))

    def errors(self, recording: Recording, text: str, intent: str | None, slots: Mapping[str, str]) -> int:
        if not self.chances(recording):
            return 0
        if self.by_words:
            return Levenshtein.distance(
                self.split(nearest_reference(recording, text).text or ""), self.split(text)
            )
        return not check_meaning(recording, intent, slots, self.normalize).right


class _Sample(NamedTuple):
    recording: Recording
    snr_db: float | None
    frames: np.ndarray
    audio_seconds: float
    cpu_seconds: float


class _DevSet:
    def __init__(
        self,
        recognizer: Recognizer,
        recordings: Sequence[Recording],
        noises: Sequence[Noise],
        normalize: bool,
        jobs: int,
        progress: Progress,
    ) -> None:
        transcribed = sum(bool((recording.text or "").strip()) for recording in recordings)
        self.job = _TuningJob(
            recognizer, normalize, by_words=transcribed >= sum(map(has_meaning, recordings))
        )
        self._jobs, self._progress = jobs, progress
        usable = [r for r in recordings if self.job.chances(r) or should_reject(r)]
        self.samples: list[_Sample] = []
        self.failed: list[tuple[str, str]] = []
        levels: Sequence[Noise | None] = noises or (None,)
        prepared = self._map("frames", _samples, (self.job, levels), usable)
        for recording, outcome in zip(usable, prepared, strict=True):
            if isinstance(outcome, str):
                self.failed.append((recording.id, outcome))
            else:
                self.samples += outcome
        self.chances = np.array([self.job.chances(sample.recording) for sample in self.samples])
        self.to_reject = np.array([should_reject(sample.recording) for sample in self.samples])
        if not self.chances.any():
            cause = f" ({self.failed[0][1]})" if self.failed else ""
            raise InputError(f"tuning needs readable speech with a text, an intent or slots{cause}")

    def _map(self, name: str, function: Callable[[Any, Any], Any], shared: Any, items: list) -> Iterator[Any]:
        return iter(self._progress(map_in_order(function, shared, items, jobs=self._jobs), name, len(items)))

    def _recognizer(self, settings: Settings) -> Recognizer:
        return self.job.recognizer.with_settings(**vars(settings) | {"threshold": 0.0, "nbest": 1})

    def rescore(self, search: Settings, grid: list[Settings]) -> np.ndarray:
        """The errors under each of `grid`'s weights, from one lattice a recording."""
        shared = (self.job, self._recognizer(search), grid)
        return np.sum(list(self._map("lattices", _rescored, shared, self.samples)), axis=0)

    def decode(self, name: str, grid: list[Settings]) -> list[Trial]:
        shared = (self.job, [self._recognizer(settings) for settings in grid])
        outcomes = np.array(list(self._map(name, _decoded, shared, self.samples)))
        front_end = sum(sample.cpu_seconds for sample in self.samples)
        audio = sum(sample.audio_seconds for sample in self.samples) or 1.0
        return [
            Trial(
                settings,
                float(errors.sum() / self.chances.sum()),
                float(front_end + cpu.sum()) / audio,
                errors,
                scores,
                right > 0,
            )
            for settings, (errors, cpu, scores, right) in zip(grid, outcomes.transpose(1, 2, 0), strict=True)
        ]

    def operating_point(self, trial: Trial) -> OperatingPoint:
        accepted = trial.match_scores >= trial.settings.threshold
        rates = accepted[self.to_reject].mean(), (~accepted[~self.to_reject]).mean()
        return OperatingPoint(trial.settings.threshold, *map(float, rates))

    def noise_curve(self, trial: Trial) -> list[tuple[float, float]]:
        levels = np.array([sample.snr_db for sample in self.samples])
        return [
            (snr, float(trial.errors[levels == snr].sum() / self.chances[levels == snr].sum()))
            for snr in sorted(set(levels.tolist()) - {None})
        ]


def _samples(shared: tuple[_TuningJob, list[Noise | None]], recording: Recording) -> list[_Sample] | str:
    """One sample for each noise level, or why the recording cannot be read."""
    job, noises = shared
    job.warm_up()
    samples = []
    for noise in noises:
        started = time.thread_time()
        try:
            heard = heard_samples(recording, noise)
        except InputError as error:
            return str(error)
        frames = job.recognizer.frames(heard)
        snr_db, spent = noise.snr_db if noise else None, time.thread_time() - started
        samples.append(_Sample(recording, snr_db, frames, len(heard) / SAMPLE_RATE, spent))
    return samples


def _rescored(shared: tuple[_TuningJob, Recognizer, list[Settings]], sample: _Sample) -> list[int]:
    job, recognizer, grid = shared
    recognizer = with_rules(recognizer, sample.recording.rules)
    errors_of = partial(job.errors, sample.recording)
    without_states = sample.frames[
        :, : recognizer.model.front_end.dimension + 1
    ]  # the decoder would only judge
    lattice = recognizer.decode_frames(without_states).lattice if job.chances(sample.recording) else None
    if lattice is None:
        return [errors_of("", None, {})] * len(grid)
    best = [lattice.nbest(1, settings.language_weight, settings.word_penalty)[0].words for settings in grid]
    meanings = {words: recognizer.decoder.interpret(words) for words in set(best)}
    errors = {words: errors_of(m.text, m.intent, m.slots) for words, m in meanings.items()}
    return [errors[words] for words in best]


def _decoded(
    shared: tuple[_TuningJob, list[Recognizer]], sample: _Sample
) -> list[tuple[int, float, float, bool]]:
    """(errors, CPU seconds, match score, whether the meaning is right) for each recognizer."""
    job, recognizers = shared
    job.warm_up()
    outcomes = []
    for recognizer in (with_rules(each, sample.recording.rules) for each in recognizers):
        recognizer.decoder.layout(recognizer.settings.band)  # built on first use, which is not decoding
        started = time.thread_time()
        result = recognizer.decode_frames(sample.frames)
        spent = time.thread_time() - started
        errors = job.errors(sample.recording, result.text, result.intent, result.slots)
        right = bool(result.nbest) and is_right(
            recognizer.decoder, sample.recording, result.nbest[0], job.normalize
        )
        outcomes.append((errors, spent, result.match_score, right))
    return outcomes
