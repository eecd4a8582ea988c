"""Phrases among other talk: every occurrence, or one of each in a given order."""

import bisect
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.alignment.formats import Span
from recognizer.alignment.paths import DROP, Aligner, ArcPath, sentence_network, spotted
from recognizer.compiler.compiler import Compiler
from recognizer.grammar.readers.lists import list_lines, read_list
from recognizer.grammar.readers.phrases import without_threshold
from recognizer.grammar.spoken import spoken_words
from recognizer.graph.network import Network, make_arcs
from recognizer.model import Model, Settings
from recognizer.model.costs import cost_scale
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.text import fold

MAX_PHRASES = 1000
SPOT_THRESHOLD = Settings.threshold
STEP_THRESHOLD = 0.05  # lower, because a step is expected, and in its place
# What dropping a frame costs above the background, in units of the model's `contrast`.
# It only proposes candidates, so it is lenient: their match scores decide.
DROP_MARGIN = 0.2
LONGEST_PAUSE = 2.0  # seconds, between the words of a phrase
_PHRASES_AT_ONCE = 32
_LIST_MARK = re.compile(r"^(\d+[.)]|[-*•])\s+")


class _Candidate(NamedTuple):
    span: Span
    fit: float


def fit(evidence: np.ndarray) -> float:
    """How much cheaper some words are than dropping their frames. Unlike a score, it does not level off."""
    words = evidence[1::2]
    return float(words["frames"] @ (DROP_MARGIN - words["excess"] / 10))


def read_phrase_list(path: PathLike) -> list[str]:
    """One phrase a line, in order. A list's numbers ("1.", "2)") and bullets are not spoken."""
    lines = (_LIST_MARK.sub("", without_threshold(line)) for _, line in list_lines(read_list(path)))
    phrases = [" ".join(line.split()) for line in lines if spoken_words(line)]
    if not phrases:
        raise InputError("no phrases; write one on each line", path)
    return phrases


def find_occurrences(
    compiler: Compiler, rows: np.ndarray, phrases: Sequence[str], threshold: float = SPOT_THRESHOLD
) -> list[Span]:
    """In order of time. Where phrases put different words at one place, only the best fit counts."""
    found = [each for listed in _candidates(compiler, rows, phrases, threshold).values() for each in listed]
    taken: dict[int, list[Span]] = defaultdict(list)  # the words kept so far, under each second they touch
    kept = []
    for span, _ in sorted(found, key=lambda each: -each.fit):
        seconds = range(int(span.start or 0), int(span.end or 0) + 1)
        if not any(_clash(word, other) for at in seconds for other in taken[at] for word in span.parts):
            kept.append(span)
            for at in seconds:
                taken[at] += span.parts
    return sorted(kept, key=lambda span: span.start or 0)


def _clash(word: Span, other: Span) -> bool:
    (start, end), (other_start, other_end) = ((each.start or 0, each.end or 0) for each in (word, other))
    shared = min(end, other_end) - max(start, other_start)
    return shared > min(end - start, other_end - other_start) / 2 and fold(word.text) != fold(other.text)


def find_in_order(
    compiler: Compiler, rows: np.ndarray, steps: Sequence[str], threshold: float = STEP_THRESHOLD
) -> list[Span]:
    """One span for each step; one that was not said in its place has no times.

    This is two-sided Drop-DTW between the steps and their candidates: the chain of candidates, in order
    and not overlapping, whose log odds above the threshold add up to most.
    """
    candidates = _candidates(compiler, rows, steps, threshold)
    # The chains worth keeping, by end time; a later end is kept only for a higher gain.
    chains: list[tuple[float, float, dict[int, Span]]] = [(0.0, 0.0, {})]
    for step, phrase in enumerate(steps):
        ends, longer = [chain[0] for chain in chains], []
        for span, _ in candidates[_key(phrase)]:
            _, gain, chosen = chains[bisect.bisect_right(ends, span.start or 0) - 1]
            gain += _log_odds(span.score or 0) - _log_odds(threshold)
            longer.append((span.end or 0, gain, chosen | {step: span}))
        merged, chains = sorted(chains + longer, key=lambda chain: chain[:2]), []
        for chain in merged:
            if not chains or chain[1] > chains[-1][1]:
                chains.append(chain)
    return [chains[-1][2].get(step, Span(phrase)) for step, phrase in enumerate(steps)]


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-12) / (1 - probability + 1e-12))


def _key(phrase: str) -> str:
    return fold(" ".join(spoken_words(phrase)))


def _candidates(
    compiler: Compiler, rows: np.ndarray, phrases: Sequence[str], threshold: float
) -> dict[str, list[_Candidate]]:
    if not 0 < len(phrases) <= MAX_PHRASES:
        raise InputError(f"give from 1 to {MAX_PHRASES:,} phrases, not {len(phrases):,}")
    for phrase in phrases:
        if not _key(phrase):
            raise InputError(f"there is nothing to say in the phrase {phrase!r}")
    model = compiler.model
    distinct = list({_key(phrase): phrase for phrase in reversed(phrases)}.values())[::-1]
    aligner, found = Aligner(model, rows), dict[str, list[_Candidate]]()
    for phrase, paths in zip(
        distinct, candidate_paths(compiler, aligner, list(map(spoken_words, distinct))), strict=True
    ):
        found[_key(phrase)] = []
        for path in paths:
            judgement = spotted(compiler, spoken_words(phrase), path, rows, aligner.pools)
            if (score := judgement.match_score) >= threshold:
                words = aligner.words(path, spoken_words(phrase))
                pauses = [(b.start or 0) - (a.end or 0) for a, b in zip(words, words[1:], strict=False)]
                if max(pauses, default=0) <= LONGEST_PAUSE:
                    found[_key(phrase)].append(
                        _Candidate(
                            Span(phrase, words[0].start, words[-1].end, score, tuple(words)),
                            fit(judgement.evidence),
                        )
                    )
    return found


def spotting_settings(model: Model) -> Settings:
    return model.settings.changed(beam=math.inf, max_active=1 << 30, drop_cost=math.inf, word_penalty=0)


def candidate_paths(
    compiler: Compiler, aligner: Aligner, phrases: Sequence[tuple[str, ...]]
) -> list[list[ArcPath]]:
    """For each phrase, the stretches that it fits better than dropping them does."""
    model = compiler.model
    settings = spotting_settings(model)
    margin, found = DROP_MARGIN * cost_scale(model).contrast, []
    for first in range(0, len(phrases), _PHRASES_AT_ONCE):
        networks = [
            looped(sentence_network(compiler, words)) for words in phrases[first : first + _PHRASES_AT_ONCE]
        ]
        found += [
            occurrences(path) if path else [] for path in aligner.best_paths(networks, margin, settings)
        ]
    return found


def occurrences(path: ArcPath) -> list[ArcPath]:
    entries, exits = (
        np.flatnonzero((path.arcs[end] == 0) & (path.arcs["unit"] == 0)) for end in ("source", "target")
    )
    return [path.cut(entry, exit) for entry, exit in zip(entries.tolist(), exits.tolist(), strict=True)]


def looped(phrase: Network) -> Network:
    """A new start state that drops frames, and from which the phrase can be said any number of times."""
    arcs = phrase.arcs.copy()
    arcs["source"] += 1
    arcs["target"] += 1
    finals = np.flatnonzero(np.isfinite(phrase.final_costs))
    loop = [make_arcs(0, 0, DROP), make_arcs(0, 1), make_arcs(finals + 1, 0, cost=phrase.final_costs[finals])]
    final_costs = np.append(0, np.full(phrase.state_count, np.inf)).astype(np.float32)
    return Network(np.concatenate([arcs, *loop]), final_costs, phrase.words)
