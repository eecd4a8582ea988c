"""Decode a test set and gather the report."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording
from recognizer.decoding.decoder import Meanings
from recognizer.decoding.recognizer import Recognizer
from recognizer.evaluation.answer import Answer, is_labelled, is_right, nearest_reference, reference_text
from recognizer.evaluation.journal import Journal, code_digest, digest, open_journal, recording_key
from recognizer.evaluation.noise import Noise, add_noise
from recognizer.evaluation.oracle import lattice_errors
from recognizer.evaluation.report import Report
from recognizer.evaluation.scoring import scored_words
from recognizer.evaluation.summary import condition_name
from recognizer.graph.acceptor import ANY_SPEECH
from recognizer.support.errors import InputError
from recognizer.support.files import cache_folder
from recognizer.support.parallel import map_in_order
from recognizer.support.text import fold

_DEFAULT_NBEST = 10

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Wraps the steps of one stage, given its name and their number."""


def no_progress(steps: Iterable[Any], name: str, total: int) -> Iterable[Any]:
    return steps


def evaluate(
    recognizer: Recognizer,
    recordings: Sequence[Recording],
    *,
    noise: Noise | None = None,
    normalize: bool = True,
    jobs: int = 1,
    scheduler: str | None = None,
    journal: Journal | None = None,
    progress: Progress = no_progress,
) -> Report:
    """A recording that cannot be read counts as errors, unless none can."""
    require_labels(recordings)
    report = Report(normalize=normalize, snr_db=noise.snr_db if noise else None)
    condition = (normalize, noise and (noise.snr_db, hashlib.sha256(noise.samples.tobytes()).hexdigest()))
    keys = [recording_key(recording, condition) if journal else "" for recording in recordings]
    saved = journal or ()
    waiting = (recording for recording, key in zip(recordings, keys, strict=True) if key not in saved)
    job = Job(recognizer, normalize, noise)
    with closing(map_in_order(answer_for, job, waiting, jobs=jobs, scheduler=scheduler)) as answers:
        for recording, key in progress(zip(recordings, keys, strict=True), condition_name(report), len(keys)):
            if journal and key in journal:
                answer = journal.read(key)
                report.resumed += 1
            else:
                answer = next(answers)
                if journal and answer.error is None:  # the next run tries a failed recording again
                    journal.write(key, recording, report.snr_db, answer)
            report.add(nearest_reference(recording, answer.text), answer)
    if len(report.failed) == len(recordings):
        name, cause = report.failed[0]
        raise InputError(f"none of the {len(recordings):,} recordings could be decoded; {name}: {cause}")
    return report


def require_labels(recordings: Sequence[Recording], path: Path | None = None) -> None:
    if not any(map(is_labelled, recordings)):
        raise InputError(
            'no recording has `text`, `intent` or `slots` ("text": "" marks one to reject)', path
        )


@lru_cache(maxsize=256)
def with_rules(recognizer: Recognizer, rules: tuple[str, ...]) -> Recognizer:
    """For the `rules` of a recording."""
    return recognizer.with_rules(rules) if rules else recognizer


def heard_samples(recording: Recording, noise: Noise | None) -> np.ndarray:
    samples = read_audio(recording.audio, recording.start, recording.end, recording.channel)
    return add_noise(samples, noise.samples, noise.snr_db, recording.id) if noise else samples


@contextmanager
def resumable(recognizer: Recognizer, results: Path | None, run: object = None) -> Iterator[Journal | None]:
    """A journal for `evaluate`: in `results`, or else in the cache under `run`'s name until the run ends."""
    configuration = digest(recognizer.fingerprint, recognizer.settings, code_digest())
    if results is not None:
        with open_journal(results, configuration) as journal:
            yield journal
        return
    path = cache_folder() / "evaluations" / f"{digest(configuration, run)}.jsonl"
    with ExitStack() as stack:
        scratch = None
        with suppress(InputError):  # a read-only cache, or the same run twice at once, only loses resuming
            scratch = stack.enter_context(open_journal(path, configuration))
        yield scratch
    if scratch:  # after closing it, as Windows needs
        with suppress(OSError):
            path.unlink()


@dataclass
class Job:
    """What a worker needs for every recording."""

    recognizer: Recognizer
    normalize: bool = True
    noise: Noise | None = None
    warm: bool = False

    def warm_up(self) -> None:
        """Loading the kernels is start-up, and must not count as the first recording's decoding."""
        if not self.warm:
            self.recognizer.warm_up()
            self.warm = True

    @cached_property
    def vocabulary(self) -> set[str]:
        return set(map(fold, self.recognizer.decoder.space.words))

    def split(self, text: str) -> list[str]:
        return scored_words(text, self.normalize)


def answer_for(job: Job, recording: Recording) -> Answer:
    job.warm_up()
    try:
        recognizer, started = with_rules(job.recognizer, recording.rules), time.thread_time()
        samples = heard_samples(recording, job.noise)
        result = recognizer.decode(samples)
    except InputError as error:
        return Answer("error", error=str(error))
    spent = time.thread_time() - started
    nbest = [(entry.text, float(entry.cost)) for entry in result.nbest]
    fewest, lattice = None, result.lattice
    if lattice is not None:
        if job.recognizer.settings.nbest == 1:  # listed off the clock, as `decode` would not list it
            costs: dict[str, float] = {}
            meanings = Meanings(recognizer.decoder)
            for path in lattice.nbest(_DEFAULT_NBEST):
                costs.setdefault(meanings.of_other(path.words).text, path.cost)
            nbest = list(costs.items())
        wanted = job.split(reference_text(nearest_reference(recording, result.text)) or "")
        if wanted and wanted != job.split(result.text):
            fewest = lattice_errors(
                lattice, wanted, lambda word: [] if word in ANY_SPEECH else job.split(word)
            )
    grammar, outside = recognizer.graph.grammar, result.heard if result.status != "match" else None
    outside = "" if not outside or (grammar and grammar.accepts(outside.split(), typed=False)) else outside
    is_best_right = bool(result.nbest) and is_right(
        recognizer.decoder, recording, result.nbest[0], job.normalize
    )
    return Answer(
        result.status,
        result.text,
        result.intent,
        dict(result.slots),
        float(result.match_score),
        nbest,
        fewest,
        len(samples) / SAMPLE_RATE,
        spent,
        best_is_right=is_best_right,
        heard=result.heard,
        outside=outside,
        unknown_words=[word for word in dict.fromkeys(outside.split()) if fold(word) not in job.vocabulary],
        reason=result.reason,
        doubtful=result.doubtful,
        words=[(word.word, word.confidence or 0.0) for word in result.best_words],
        unsayable=_why_unsayable(recognizer, recording, job),
    )


def _why_unsayable(recognizer: Recognizer, recording: Recording, job: Job) -> str | None:
    grammar, text = recognizer.graph.grammar, reference_text(recording)
    if not (grammar and text and (words := job.split(text))):
        return None
    with suppress(InputError):  # a tag's fault, in a sentence that it has
        if not (grammar.parse(text) or grammar.parse(words)):
            return grammar.explain_rejection(text)
    return None
