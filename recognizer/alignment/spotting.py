"""Phrases among other talk: every occurrence, or one of each in a given order."""

import bisect
import math
import re
from collections.abc import Sequence

import numpy as np

from recognizer.alignment.formats import Span
from recognizer.alignment.paths import DROP, Aligner, sentence_network
from recognizer.compiler.graphs import Compiler
from recognizer.errors import InputError
from recognizer.files import PathLike
from recognizer.grammar.lists import list_lines, read_list
from recognizer.grammar.spoken import spoken_words
from recognizer.graph import Network, make_arcs
from recognizer.model import Settings
from recognizer.model.scales import yardstick

MAX_PHRASES = 1000
SPOT_THRESHOLD = Settings.threshold
STEP_THRESHOLD = 0.05  # lower, because a step is expected, and in its place
# What dropping a frame costs above the background, in units of the model's `contrast`.
# It only proposes candidates, so it is lenient: their phones' scores decide.
DROP_MARGIN = 0.2
LONGEST_PAUSE = 2.0  # seconds, between the words of a phrase
_PHRASES_AT_ONCE = 32
_LIST_MARK = re.compile(r"^(\d+[.)]|[-*•])\s+")


def read_phrase_list(path: PathLike) -> list[str]:
    """One phrase a line, in order. A list's numbers ("1.", "2)") and bullets are not spoken."""
    lines = (_LIST_MARK.sub("", line) for _, line in list_lines(read_list(path)))
    phrases = [" ".join(line.split()) for line in lines if spoken_words(line)]
    if not phrases:
        raise InputError("no phrases; write one on each line", path)
    return phrases


def find_occurrences(
    compiler: Compiler, frames: np.ndarray, phrases: Sequence[str], threshold: float = SPOT_THRESHOLD
) -> list[Span]:
    """In order of time. Occurrences of different phrases may overlap."""
    found = _candidates(compiler, frames, phrases, threshold)
    return sorted((span for spans in found.values() for span in spans), key=lambda span: span.start or 0)


def find_in_order(
    compiler: Compiler, frames: np.ndarray, steps: Sequence[str], threshold: float = STEP_THRESHOLD
) -> list[Span]:
    """One span for each step; one that was not said in its place has no times.

    This is two-sided Drop-DTW between the steps and their candidates: the chain of candidates, in order
    and not overlapping, whose log odds above the threshold add up to most.
    """
    candidates = _candidates(compiler, frames, steps, threshold)
    # The chains worth keeping, by end time; a later end is kept only for a higher gain.
    chains: list[tuple[float, float, dict[int, Span]]] = [(0.0, 0.0, {})]
    for step, phrase in enumerate(steps):
        ends, longer = [chain[0] for chain in chains], []
        for span in candidates[_key(phrase)]:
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
    return " ".join(spoken_words(phrase)).casefold()


def _candidates(
    compiler: Compiler, frames: np.ndarray, phrases: Sequence[str], threshold: float
) -> dict[str, list[Span]]:
    if not 0 < len(phrases) <= MAX_PHRASES:
        raise InputError(f"give from 1 to {MAX_PHRASES:,} phrases, not {len(phrases):,}")
    for phrase in phrases:
        if not _key(phrase):
            raise InputError(f"there is nothing to say in the phrase {phrase!r}")
    model = compiler.model
    distinct = list({_key(phrase): phrase for phrase in reversed(phrases)}.values())[::-1]
    settings = model.settings.changed(beam=math.inf, max_active=1 << 30, drop_cost=math.inf, word_penalty=0)
    aligner, margin = Aligner(model, frames), DROP_MARGIN * yardstick(model).contrast
    found: dict[str, list[Span]] = {_key(phrase): [] for phrase in distinct}
    for first in range(0, len(distinct), _PHRASES_AT_ONCE):
        batch = distinct[first : first + _PHRASES_AT_ONCE]
        networks = [_looped(sentence_network(compiler, spoken_words(p))) for p in batch]
        for phrase, path in zip(batch, aligner.best_paths(networks, margin, settings), strict=True):
            if path is None:
                continue
            entries, exits = (
                np.flatnonzero((path.arcs[end] == 0) & (path.arcs["unit"] == 0))
                for end in ("source", "target")
            )
            for entry, exit in zip(entries.tolist(), exits.tolist(), strict=True):
                occurrence = path.cut(entry, exit)
                if (score := aligner.score(occurrence)) < threshold:
                    continue
                words = aligner.words(occurrence, spoken_words(phrase))
                pauses = [(b.start or 0) - (a.end or 0) for a, b in zip(words, words[1:], strict=False)]
                if max(pauses, default=0) <= LONGEST_PAUSE:
                    found[_key(phrase)].append(
                        Span(phrase, words[0].start, words[-1].end, score, tuple(words))
                    )
    return found


def _looped(phrase: Network) -> Network:
    """A new start state that drops frames, and from which the phrase can be said any number of times."""
    arcs = phrase.arcs.copy()
    arcs["source"] += 1
    arcs["target"] += 1
    finals = np.flatnonzero(np.isfinite(phrase.final_costs))
    loop = [make_arcs(0, 0, DROP), make_arcs(0, 1), make_arcs(finals + 1, 0, cost=phrase.final_costs[finals])]
    final_costs = np.append(0, np.full(phrase.state_count, np.inf)).astype(np.float32)
    return Network(np.concatenate([arcs, *loop]), final_costs, phrase.words)
