"""Forced alignment of a transcript that may leave out some of the speech, or have words never said."""

import dataclasses
import math
import re

import numpy as np

from recognizer.alignment.formats import Span
from recognizer.alignment.paths import DROP, Aligner, sentence_network
from recognizer.compiler.compiler import Compiler
from recognizer.corpus.text import without_noise_marks
from recognizer.grammar.spoken import spoken_words
from recognizer.graph.network import Network, make_arcs
from recognizer.model import SILENCE
from recognizer.model.costs import cost_scale
from recognizer.support.errors import InputError

MAX_WORDS = 100_000
_OTHER_FORMATS = {
    "a Praat TextGrid": r"ooTextFile",
    "a subtitle file (SRT or WebVTT)": r"\d:\d\d[.,]\d{3} --> ",
    "JSON": r'\A\s*(\[\s*)?\{\s*"',
    "XML, such as an ELAN file": r"\A\s*<\?xml",
    "a ctm or stm file": r"\A(\s*;;.*)*\s*\S+ [AB12] (\S+ )?\d+\.\d+ \d+\.\d+ ",
}
# In units of the model's `contrast`, chosen on dev data.
DROP_MARGIN = 0.25  # for each frame of speech that the transcript lacks
DROP_ENTRY = 1.0  # for each such stretch
SKIP_COST = 3.0  # for each word that was not said
_LATE_COST = 0.3  # so that of two places where the first words fit, the earlier wins
_SAID = 0.02  # a word that scores less was squeezed in, since that cost less than skipping it
_ACTIVE_ARCS = 2000
_MOST_UNSAID_AT_START = 2000


def transcript_words(text: str) -> tuple[str, ...]:
    if kind := next((kind for kind, sign in _OTHER_FORMATS.items() if re.search(sign, text[:2000])), None):
        raise InputError(f"the transcript is {kind}; give its words as plain text")
    words = spoken_words(without_noise_marks(text))
    if not words:
        raise InputError("the transcript has no words")
    if len(words) > MAX_WORDS:
        raise InputError(f"the transcript has {len(words):,} words, over the limit of {MAX_WORDS:,}")
    return words


def align_words(compiler: Compiler, rows: np.ndarray, words: tuple[str, ...]) -> list[Span]:
    """One span for each word, in order; a word that was not said has no times."""
    model = compiler.model
    unit = cost_scale(model).contrast
    nats = unit / max(model.settings.language_weight, 1e-6)
    sentence = sentence_network(compiler, words)
    positions = _words_before(sentence)
    network = _forgiving(sentence, positions, nats)
    settings = model.settings.changed(
        beam=math.inf, max_active=_ACTIVE_ARCS, drop_cost=math.inf, word_penalty=0
    )
    aligner = Aligner(model, rows)
    [path] = aligner.best_paths([network], DROP_MARGIN * unit, settings)
    if path is None:
        raise InputError("the recording does not follow the transcript")

    labels = path.arcs["word"]
    skipped = labels == len(network.words) - 1
    entries = path.arcs["target"][(path.arcs["source"] == sentence.state_count) & (path.arcs["unit"] == 0)]
    first = int(positions[entries[0]]) if len(entries) else 0
    said = (first + np.flatnonzero(~skipped[labels > 0])).tolist()
    path.arcs["word"][skipped] = 0
    spans = [Span(word) for word in words]
    for position, span in zip(said, aligner.words(path, tuple(words[p] for p in said)), strict=True):
        if (span.score or 0) >= _SAID:
            spans[position] = span
    return spans


def _forgiving(network: Network, words_before: np.ndarray, nats: float) -> Network:
    """Between words, let a path drop frames or skip the next word. It may also start late, and stop early."""
    arcs, skipped_word = network.arcs, len(network.words)
    before, after, end = network.state_count + np.arange(3)
    pauses = arcs[arcs["unit"] == SILENCE]
    drops = make_arcs(pauses["source"], pauses["target"], DROP, 0, pauses["cost"] + DROP_ENTRY * nats)
    # A pause forgets the phones around it, so any word can follow the state that it leads to.
    states = np.unique(pauses["target"])
    positions = words_before[states]
    order = np.argsort(positions, kind="stable")
    by_position = np.split(states[order], np.flatnonzero(np.diff(positions[order])) + 1)
    late = states[(positions > 0) & (positions <= _MOST_UNSAID_AT_START)]
    skips = [
        make_arcs(0, before, cost=SKIP_COST * nats),
        make_arcs(before, late, cost=_LATE_COST * nats * np.log(words_before[late])),
        make_arcs(states, after, cost=SKIP_COST * nats),
        make_arcs([before, after], [before, after], DROP),
    ]
    for here, following in zip(by_position, by_position[1:], strict=False):
        # A skip takes a frame, or each frame would visit the whole transcript.
        skips += [make_arcs(here, end, DROP, 0, SKIP_COST * nats), make_arcs(end, following, 0, skipped_word)]
        end += 1
    final_costs = np.append(network.final_costs, np.full(end - network.state_count, np.inf, np.float32))
    final_costs[after] = 0
    joined = np.concatenate([arcs, drops, *skips])
    return dataclasses.replace(network, arcs=joined, final_costs=final_costs, words=[*network.words, ""])


def _words_before(network: Network) -> np.ndarray:
    """For each state of a sentence's network, how many words have ended on the way to it."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    links = np.unique(
        np.stack([network.arcs["source"], network.arcs["target"], network.arcs["word"] > 0]), axis=1
    )
    graph = csr_array((links[2] + 1e-9, (links[0], links[1])), shape=(network.state_count,) * 2)
    return np.rint(np.nan_to_num(dijkstra(graph, indices=0), posinf=0)).astype(np.int64)
