"""One utterance, from frames to a result."""

import dataclasses
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from recognizer.acceptor import GARBAGE
from recognizer.errors import InputError
from recognizer.lattice import Lattice, Path
from recognizer.model import SILENCE, Settings
from recognizer.model.scales import judged_costs
from recognizer.result import Alignment, Alternative, Result, Word
from recognizer.runs import runs
from recognizer.search.confidence import judge
from recognizer.search.evidence import gather_evidence, word_spans
from recognizer.search.scoring import BACKGROUND
from recognizer.search.trace import DROPPED, trace_path
from recognizer.search.viterbi import Search

if TYPE_CHECKING:
    from recognizer.api.recognizer import Recognizer

# Frames in one matrix product: enough to run at full speed, few enough to stay in the cache.
_BLOCK = 192
# A rival word is close while it costs less than this many nats of the grammar more.
_RIVAL_NATS = 4.0
# The widest count beam that is ever tried, which bounds the memory of a search that finds no path.
_MOST_ACTIVE = 200_000
# In seconds. Shorter drops are the closures of stops, and shorter gaps are within one interruption.
_SHORTEST_INTERRUPTION = 0.1


class Utterance:
    """Feed it frames as they come, then `finish`. One thread at a time may use it."""

    def __init__(self, recognizer: "Recognizer") -> None:
        self._recognizer = recognizer
        self.search = Search(recognizer.space, recognizer.layout, recognizer.settings)
        self._frames: list[np.ndarray] = []
        self._pools: list[np.ndarray] = []

    def advance(self, frames: np.ndarray) -> None:
        dimension = self._recognizer.model.front_end.dimension
        frames = np.ascontiguousarray(frames, np.float32)
        if frames.ndim != 2 or frames.shape[1] != dimension or not np.isfinite(frames).all():
            raise InputError(f"frames must be finite, with shape (count, {dimension})")
        for start in range(0, len(frames), _BLOCK):
            block = frames[start : start + _BLOCK]
            costs = self._recognizer.scorer.costs(block)
            self.search.advance(costs)
            self._frames.append(block.copy())
            self._pools.append(costs[:, : SILENCE + 1].copy())

    def partial(self) -> str:
        """The words that the leading path has finished so far."""
        path, space = self.search.leading_path(), self._recognizer.space
        labels = [] if path is None else space.arcs["word"][path.arcs].tolist()
        return " ".join(space.words[label] for label in labels if label and space.words[label] != GARBAGE)

    def finish(self) -> Result:
        lattice = self._lattice() if self._frames else None
        if lattice is None:
            return Result("no_match")
        recognizer, settings = self._recognizer, self._recognizer.settings
        paths = _distinct_paths(lattice, settings.nbest)
        nbest = [self._alternative(lattice, path) for path in paths]
        best, links = nbest[0], paths[0].links
        if not best.words:
            return Result("no_match", nbest=nbest, lattice=lattice)

        units, ends = lattice.units[links], lattice.node_frames[lattice.targets[links]]
        frames, pools = np.concatenate(self._frames), np.concatenate(self._pools).T.copy()
        trace = trace_path(frames, recognizer.model.templates, units, ends, settings.band, settings.drop_cost)
        trace = trace._replace(costs=judged_costs(recognizer.model, trace.rows, trace.costs))
        judged = np.array([word != GARBAGE for word in paths[0].words])
        rival_scale = _RIVAL_NATS * recognizer.model.settings.language_weight
        evidence = gather_evidence(
            lattice, links, trace, (pools[BACKGROUND], pools[SILENCE]), judged, rival_scale
        )
        evidence = evidence._replace(words=evidence.words[judged])
        judgement = judge(evidence, recognizer.model.calibration)
        rejected = Result(
            "no_match",
            confidence=judgement.confidence,
            match_score=judgement.match_score,
            nbest=nbest,
            lattice=lattice,
            alignment=Alignment(
                units[units > 0], ends[units > 0], trace.rows, trace.costs - pools[BACKGROUND]
            ),
            evidence=evidence,
        )
        if settings.reject and judgement.match_score < settings.threshold:
            return rejected
        confidences = judgement.word_confidences.tolist()
        return dataclasses.replace(
            rejected,
            status="match",
            text=best.text,
            intent=best.intent,
            slots=best.slots,
            tags=best.tags,
            words=[
                Word(w.word, w.start, w.end, sure) for w, sure in zip(best.words, confidences, strict=True)
            ],
            dropped=_interruptions(trace.rows == DROPPED, recognizer.model.front_end.frame_seconds),
        )

    def _lattice(self) -> Lattice | None:
        recognizer = self._recognizer
        lattice = self.search.lattice()
        for settings in _wider_settings(recognizer.settings):
            if lattice is not None:
                break
            search = Search(recognizer.space, recognizer.layout, settings, recognizer.settings.beam)
            for block in self._frames:
                search.advance(recognizer.scorer.costs(block))
            lattice = search.lattice()
        return lattice

    def _alternative(self, lattice: Lattice, path: Path) -> Alternative:
        links, seconds = path.links, self._recognizer.model.front_end.frame_seconds
        spans = word_spans(
            lattice.units[links], lattice.words[links], lattice.node_frames[lattice.targets[links]]
        )
        meaning = self._recognizer.interpret(path.words)
        times = [
            span for span, word in zip((spans * seconds).tolist(), path.words, strict=True) if word != GARBAGE
        ]
        words = [Word(word, *span) for word, span in zip(meaning.words, times, strict=True)]
        costs = path.acoustic_cost, path.graph_cost
        return Alternative(
            meaning.text, path.cost, meaning.intent, meaning.slots, words, *costs, meaning.tags
        )


def _wider_settings(settings: Settings) -> Iterator[Settings]:
    """What to try when no complete path survived."""
    yield settings.changed(beam=3 * settings.beam, max_active=2 * settings.max_active)
    yield settings.changed(beam=math.inf, max_active=4 * settings.max_active)
    if not settings.reject:
        yield settings.changed(
            beam=math.inf, max_active=max(_MOST_ACTIVE, settings.max_active), band=math.inf
        )


def _distinct_paths(lattice: Lattice, count: int) -> list[Path]:
    """Two paths that differ only in where GARBAGE ran have one text."""
    for asked in (count, 4 * count, 16 * count):
        paths = lattice.nbest(asked)
        by_text: dict[tuple[str, ...], Path] = {}
        for path in paths:
            by_text.setdefault(tuple(word for word in path.words if word != GARBAGE), path)
        if len(by_text) >= count or len(paths) < asked:
            break
    return list(by_text.values())[:count]


def _interruptions(dropped: np.ndarray, seconds: float) -> list[tuple[float, float]]:
    least = round(_SHORTEST_INTERRUPTION / seconds)
    spans = [(first, last + 1) for first, last in runs(np.flatnonzero(dropped), gap=least)]
    return [(start * seconds, end * seconds) for start, end in spans if end - start >= least]
