"""Spotting as the frames come: the search and the scores of `spot`, in flat memory."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.alignment.paths import DROP, ArcPath, drop_costs, sentence_network, spotted
from recognizer.alignment.spotting import (
    DROP_MARGIN,
    LONGEST_PAUSE,
    fit,
    looped,
    occurrences,
    spotting_settings,
)
from recognizer.compiler.compiler import Compiler
from recognizer.model import FIRST_SPEECH_UNIT, SILENCE
from recognizer.model.costs import cost_scale
from recognizer.search.scoring import Scorer
from recognizer.search.viterbi import Search, SearchSpace

# In seconds: the wait for a phrase to go on, the longest one, and how often the search starts anew.
_SETTLED, _LONGEST, _RESTART = 0.1, 5.0, 20.0


class Detection(NamedTuple):
    phrase: int
    start: float
    end: float
    score: float
    fit: float


class Detector:
    """What any number of searches for some phrases share."""

    def __init__(self, compiler: Compiler, phrases: Sequence[tuple[str, ...]]) -> None:
        self.compiler, self.model, self.phrases = compiler, compiler.model, phrases
        self.spaces = [SearchSpace.of(looped(sentence_network(compiler, words))) for words in phrases]
        self.scorer = Scorer(
            self.model.templates, np.concatenate([space.arcs["unit"] for space in self.spaces])
        )
        self.settings = spotting_settings(self.model)
        self.layout = self.scorer.layout(self.settings.band)


class Detecting:
    """One stretch of audio. Times count from its first frame."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._seconds = detector, detector.model.front_end.frame_seconds
        self._margin = DROP_MARGIN * cost_scale(detector.model).contrast
        self._blocks: deque[tuple[np.ndarray, np.ndarray]] = deque()  # rows and their costs
        self._first = self._count = 0
        self._reported = [0] * len(detector.spaces)
        self._start_searches()

    def push(self, rows: np.ndarray, last: bool = False) -> list[Detection]:
        """The candidates that have ended, however low their scores. `rows` are those of `heard_frames`."""
        if (self._count - self._first) * self._seconds > _RESTART:
            while (self._count - self._first - len(self._blocks[0][0])) * self._seconds > _LONGEST:
                self._first += len(self._blocks.popleft()[0])
            self._start_searches()
        costs = self._detector.scorer.costs(rows[:, : self._detector.model.front_end.dimension].copy())
        costs[:, DROP] = drop_costs(costs, self._margin)
        self._blocks.append((rows, costs))
        self._count += len(rows)
        settled = self._count - self._first - (0 if last else _SETTLED / self._seconds)
        found = []
        for number, search in enumerate(self._searches):
            search.advance(costs)
            path = search.complete_path()
            if path is None or not (arcs := search.space.arcs[path.arcs])["word"].any():
                continue
            for each in occurrences(ArcPath(arcs, path.ends)):
                spoken = np.flatnonzero(each.arcs["unit"] >= FIRST_SPEECH_UNIT)
                start, end = each.cut(int(spoken[0]), len(each.arcs)).start, int(each.ends[spoken[-1]])
                if end <= settled and self._first + (start + end) / 2 > self._reported[number]:
                    self._reported[number] = self._first + end
                    if np.diff(each.ends[spoken]).max(initial=0) * self._seconds <= LONGEST_PAUSE:
                        found.append(self._judged(number, each, start, end))
        return found

    def _judged(self, phrase: int, path: ArcPath, start: int, end: int) -> Detection:
        rows = np.concatenate([rows for rows, _ in self._blocks])
        pools = np.concatenate([costs[:, : SILENCE + 1] for _, costs in self._blocks])
        judgement = spotted(self._detector.compiler, self._detector.phrases[phrase], path, rows, pools)
        times = ((self._first + frame) * self._seconds for frame in (start, end))
        return Detection(phrase, next(times), next(times), judgement.match_score, fit(judgement.evidence))

    def _start_searches(self) -> None:
        detector = self._detector
        self._searches = [
            Search(space, detector.layout, detector.settings, lattice_beam=0.0) for space in detector.spaces
        ]
        for search in self._searches:
            for _, costs in self._blocks:
                search.advance(costs)
