"""Forced alignment of a transcript that may leave out some of the speech, or have words never said."""

import dataclasses
import math

import numpy as np

from recognizer.alignment.formats import Span
from recognizer.alignment.paths import DROP, Aligner, sentence_network
from recognizer.compiler.graphs import Compiler
from recognizer.errors import InputError
from recognizer.grammar.spoken import spoken_words
from recognizer.graph import Network, make_arcs
from recognizer.model import SILENCE
from recognizer.model.scales import yardstick

MAX_WORDS = 100_000
# In units of the model's `contrast`, chosen on dev data.
DROP_MARGIN = 0.25  # for each frame of speech that the transcript lacks
DROP_ENTRY = 1.0  # for each such stretch
SKIP_COST = 3.0  # for each word that was not said
_ACTIVE_ARCS = 2000


def transcript_words(text: str) -> tuple[str, ...]:
    words = spoken_words(text)
    if not words:
        raise InputError("the transcript has no words")
    if len(words) > MAX_WORDS:
        raise InputError(f"the transcript has {len(words):,} words, over the limit of {MAX_WORDS:,}")
    return words


def align_words(compiler: Compiler, frames: np.ndarray, words: tuple[str, ...]) -> list[Span]:
    """One span for each word, in order; a word that was not said has no times."""
    model = compiler.model
    unit = yardstick(model).contrast
    nats = unit / max(model.settings.language_weight, 1e-6)
    network = _forgiving(sentence_network(compiler, words), nats)
    settings = model.settings.changed(
        beam=math.inf, max_active=_ACTIVE_ARCS, drop_cost=math.inf, word_penalty=0
    )
    aligner = Aligner(model, frames)
    [path] = aligner.best_paths([network], DROP_MARGIN * unit, settings)
    if path is None:
        raise InputError("the recording does not follow the transcript")

    labels = path.arcs["word"]
    skipped = labels == len(network.words) - 1
    said = np.flatnonzero(~skipped[labels > 0]).tolist()
    path.arcs["word"][skipped] = 0
    spans = [Span(word) for word in words]
    for position, span in zip(said, aligner.words(path, tuple(words[p] for p in said)), strict=True):
        spans[position] = span
    return spans


def _forgiving(network: Network, nats: float) -> Network:
    """Between words, let a path drop frames or skip the next word."""
    arcs, skipped_word, end = network.arcs, len(network.words), network.state_count
    pauses = arcs[arcs["unit"] == SILENCE]
    drops = make_arcs(pauses["source"], pauses["target"], DROP, 0, pauses["cost"] + DROP_ENTRY * nats)
    # A pause forgets the phones around it, so any word can follow the state that it leads to.
    states = np.unique(pauses["target"])
    positions = _words_before(network)[states]
    order = np.argsort(positions, kind="stable")
    by_position = np.split(states[order], np.flatnonzero(np.diff(positions[order])) + 1)
    skips = []
    for here, following in zip(by_position, by_position[1:], strict=False):
        # A skip takes a frame, or each frame would visit the whole transcript.
        skips += [make_arcs(here, end, DROP, 0, SKIP_COST * nats), make_arcs(end, following, 0, skipped_word)]
        end += 1
    final_costs = np.append(network.final_costs, np.full(end - network.state_count, np.inf, np.float32))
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
