"""The search with a unit that drops any frame; and its path as timed words and phones."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognizer.alignment.formats import Span
from recognizer.compiler.compiler import Compiler
from recognizer.confidence.evidence import Path, PathFit, word_spans
from recognizer.confidence.heard import Heard
from recognizer.confidence.judge import Judgement, judge
from recognizer.confidence.opinion import Opinion
from recognizer.graph.acceptor import AcceptorBuilder
from recognizer.graph.network import Network
from recognizer.model import FILLER, FIRST_SPEECH_UNIT, SILENCE, Model, Settings
from recognizer.search.scoring import BACKGROUND, Scorer
from recognizer.search.trace import trace_path
from recognizer.search.viterbi import Search, SearchSpace

# Here the filler stands for any frame that is left out. It costs what silence does, or the background
# plus a margin if that is less: Drop-DTW's drop cost, frame by frame.
DROP = FILLER
_BLOCK = 256
_SURROUNDINGS = 2.0  # seconds on each side of a stretch, which tell the levels of the noise and the talker
_WORTH_AN_OPINION = 0.01


def sentence_network(compiler: Compiler, words: tuple[str, ...]) -> Network:
    """Every way to say these words in this order, with pauses but no fillers."""
    builder = AcceptorBuilder()
    for position, word in enumerate(words):
        builder.arc(position, builder.state(), builder.word(word))
    builder.final(len(words))
    network = compiler.network(builder.build())
    return dataclasses.replace(network, arcs=network.arcs[network.arcs["unit"] != FILLER])


@dataclass(frozen=True, eq=False)
class ArcPath:
    """``arcs[i]`` covers the frames from ``ends[i - 1]`` (or `start`) up to ``ends[i]``."""

    arcs: np.ndarray
    ends: np.ndarray
    start: int = 0

    @property
    def units(self) -> np.ndarray:
        return np.where(self.arcs["unit"] == DROP, SILENCE, self.arcs["unit"]).astype(np.int32)

    def cut(self, first: int, last: int) -> "ArcPath":
        return ArcPath(
            self.arcs[first:last], self.ends[first:last], int(self.ends[first - 1]) if first else self.start
        )


def drop_costs(costs: np.ndarray, margin: float) -> np.ndarray:
    dropped: np.ndarray = np.minimum(costs[:, BACKGROUND] + margin, costs[:, SILENCE])
    return dropped


def fitted(model: Model, path: ArcPath, rows: np.ndarray, costs: np.ndarray) -> tuple[PathFit, Heard]:
    """A stretch of a path through `rows`, without the pauses at its edges. `costs` has those of the pools."""
    path = path.cut(
        int(np.argmax(path.units >= FIRST_SPEECH_UNIT)), int(np.flatnonzero(path.arcs["word"])[-1]) + 1
    )
    reach = round(_SURROUNDINGS / model.front_end.frame_seconds)
    near = slice(max(path.start - reach, 0), int(path.ends[-1]) + reach)
    ends = (path.ends - path.start).astype(np.int32)
    heard = Heard.of(model, rows[near], costs[near])[path.start - near.start :][: ends[-1]]
    trace = trace_path(heard.frames, model.templates, path.units, ends, model.settings.band)
    # Words that one sound stands for, such as an enrolled phrase, count as one long word.
    words, word_ends = path.arcs["word"].copy(), np.flatnonzero(path.arcs["word"])
    words[word_ends[1:][np.diff(np.cumsum(path.units >= FIRST_SPEECH_UNIT)[word_ends]) == 0]] = 0
    return PathFit(model, heard, Path(path.units, words, ends, trace)), heard


def spotted(
    compiler: Compiler,
    words: Sequence[str],
    path: ArcPath,
    rows: np.ndarray,
    costs: np.ndarray,
    least: float = _WORTH_AN_OPINION,
) -> Judgement:
    """For a path with these `words`. The decoder is asked only if it scores `least` without."""
    model = compiler.model
    fit, heard = fitted(model, path, rows, costs)
    evidence = fit.evidence
    evidence["is_spotted"] = 1
    judgement = judge(model, evidence)
    if (
        judgement.match_score >= least
        and Opinion.is_possible(model, heard)
        and len(evidence) == 2 * len(words) + 1
    ):
        Opinion(model, heard, compiler.vocabulary).add_evidence(fit, words)
        return judge(model, evidence)
    return judgement


class Aligner:
    """Finds the best paths of one recording through networks that may use `DROP`."""

    def __init__(self, model: Model, rows: np.ndarray) -> None:
        """`rows` are those of `heard_frames`."""
        self.model, self.rows = model, rows
        self.pools = np.zeros((len(rows), SILENCE + 1), np.float32)

    def best_paths(self, networks: list[Network], margin: float, settings: Settings) -> list[ArcPath | None]:
        units = np.concatenate([network.arcs["unit"] for network in networks])
        scorer = Scorer(self.model.templates, units)
        layout = scorer.layout(settings.band)
        searches = [
            Search(SearchSpace.of(network), layout, settings, lattice_beam=0.0) for network in networks
        ]
        for start in range(0, len(self.rows), _BLOCK):
            costs = scorer.costs(self.rows[start : start + _BLOCK, : self.model.front_end.dimension].copy())
            self.pools[start : start + _BLOCK] = costs[:, : SILENCE + 1]
            costs[:, DROP] = drop_costs(costs, margin)
            for search in searches:
                search.advance(costs)
        paths = [search.complete_path() for search in searches]
        return [
            path and ArcPath(s.space.arcs[path.arcs], path.ends)
            for s, path in zip(searches, paths, strict=True)
        ]

    def word_evidence(self, path: ArcPath) -> np.ndarray:
        """For the stretch of one word that the transcript has here."""
        return fitted(self.model, path, self.rows, self.pools)[0].evidence

    def words(self, path: ArcPath, spellings: tuple[str, ...]) -> list[Span]:
        """The path must end one word for each of `spellings`. Words that one sound stands for share it."""
        units, labels = path.units, np.ascontiguousarray(path.arcs["word"])
        times = word_spans(units, labels, (path.ends - path.start).astype(np.int32)) + path.start
        starts = np.append(path.start, path.ends[:-1])
        spans: list[Span] = []
        first = 0
        for last in (np.flatnonzero(labels) + 1).tolist():
            if (units[first:last] >= FIRST_SPEECH_UNIT).any():
                sound, score = (
                    range(first, last),
                    judge(self.model, self.word_evidence(path.cut(first, last))).confidence,
                )
            start, end = times[len(spans)]
            phones = tuple(
                Span(name, self._seconds(max(start, starts[arc])), self._seconds(min(end, path.ends[arc])))
                for arc in sound
                if units[arc] >= FIRST_SPEECH_UNIT and starts[arc] < end and path.ends[arc] > start
                if (name := self.model.unit_phones[units[arc]])
            )
            spans.append(Span(spellings[len(spans)], self._seconds(start), self._seconds(end), score, phones))
            first = last
        return spans

    def _seconds(self, frame: float) -> float:
        return round(float(frame) * self.model.front_end.frame_seconds, 3)
