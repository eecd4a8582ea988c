"""What speaks for and against a best path: its phones against the background, its words against rivals."""

from typing import NamedTuple

import numpy as np

from recognizer.jit import kernel
from recognizer.lattice import Lattice
from recognizer.model import FIRST_SPEECH_UNIT
from recognizer.search.trace import DROPPED, Trace

# A short word's scores are noisy, so its averages count this many phones of the utterance's mean too.
_PRIOR_PHONES = 1.0
# In frames. A long phone can hide a wrong sound in its mean, but not in a stretch this short.
_STRETCH = 7
_MOST_CHOICE = 10.0  # nats


class Evidence(NamedTuple):
    """Costs are per frame. A phone's *excess* is its cost above the background, its *gain* below silence."""

    utterance: np.ndarray
    """The frames' mean excess; the phones' mean gain; the worst stretch's excess; the summed excess of
    frames that were dropped or left to pauses; the last word's gain; and the number of phones."""
    words: np.ndarray
    """For each word: mean excess, worst phone's excess, inverse number of phones, closeness of a rival,
    and how much choice the grammar leaves: the path's graph cost for a word."""


@kernel
def word_spans(units: np.ndarray, words: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(words, 2): the frames of each word on a path of links. Words that one sound stands for share it."""
    spans = np.zeros((np.count_nonzero(words), 2))
    count, group, start, end, heard = 0, 0, 0, 0, False
    for link in range(len(units)):
        if units[link] >= FIRST_SPEECH_UNIT:
            if not heard:
                heard, group, start = True, count, ends[link - 1] if link else 0
            end = ends[link]
        elif words[link]:
            count, heard = count + 1, False
            share = (end - start) / (count - group)
            for word in range(group, count):
                spans[word, 0] = start + share * (word - group)
                spans[word, 1] = start + share * (word - group + 1)
    return spans


def gather_evidence(
    lattice: Lattice,
    links: np.ndarray,
    trace: Trace,
    pools: tuple[np.ndarray, np.ndarray],
    judged: np.ndarray,
    margin_scale: float,
) -> Evidence:
    """`pools` are each frame's background and silence costs. Only the `judged` words count for the whole."""
    units, words, ends = (
        lattice.units[links],
        lattice.words[links],
        lattice.node_frames[lattice.targets[links]],
    )
    spans = word_spans(units, words, ends)
    utterance, scores = _phone_scores(units, ends, spans, judged, trace.rows != DROPPED, trace.costs, *pools)
    margins = _margins(
        lattice.sources,
        lattice.targets,
        lattice.units,
        lattice.words,
        lattice.link_costs(),
        lattice.node_frames,
        links,
        words[words > 0],
        (spans[:, 0] + spans[:, 1]) / 2,
    )
    scores[:, -2] = np.exp(-margins / margin_scale)
    scores[:, -1] = min(max(lattice.graph_costs[links].sum() / len(spans), 0), _MOST_CHOICE)
    return Evidence(utterance, scores)


@kernel
def _phone_scores(
    units: np.ndarray,
    ends: np.ndarray,
    spans: np.ndarray,
    judged: np.ndarray,
    matched: np.ndarray,
    costs: np.ndarray,
    background: np.ndarray,
    silence: np.ndarray,
) -> tuple:
    sums, worst, counts = np.zeros(len(spans)), np.zeros(len(spans)), np.zeros(len(spans))
    judged_excess, gains = np.zeros(len(costs)), np.zeros(len(spans))
    total = gain = unexplained = 0.0
    phones = judged_frames = word = 0
    for link in range(len(units)):
        start, end, spoken = ends[link - 1] if link else 0, ends[link], units[link] >= FIRST_SPEECH_UNIT
        while word < len(spans) - 1 and spans[word, 1] <= start:
            word += 1
        excess = below_silence = 0.0
        frames = 0
        for frame in range(start, end):
            if spoken and matched[frame]:
                excess += costs[frame] - background[frame]
                below_silence += silence[frame] - costs[frame]
                judged_excess[frame] = (costs[frame] - background[frame]) * judged[word]
                frames += 1
            else:
                unexplained += max(0.0, min(costs[frame], silence[frame]) - background[frame])
        if not frames:
            continue
        for sharer in range(word, len(spans)):
            if spans[sharer, 0] >= end:
                break
            sums[sharer] += excess / frames
            worst[sharer] = max(worst[sharer], excess / frames)
            gains[sharer] += below_silence / frames
            counts[sharer] += 1
        if judged[word]:
            total, gain, phones = total + excess / frames, gain + below_silence / frames, phones + 1
            judged_frames += frames

    phones = max(phones, 1)
    scores = np.zeros((len(spans), 5))
    for word in range(len(spans)):
        mean = (sums[word] + _PRIOR_PHONES * total / phones) / (counts[word] + _PRIOR_PHONES)
        scores[word, 0], scores[word, 1], scores[word, 2] = mean, worst[word], 1 / max(counts[word], 1)
    stretch = worst_stretch = 0.0
    for frame in range(len(costs)):
        stretch += judged_excess[frame] - (judged_excess[frame - _STRETCH] if frame >= _STRETCH else 0.0)
        worst_stretch = max(worst_stretch, stretch / _STRETCH)
    mean_excess = judged_excess.sum() / max(judged_frames, 1)
    last_gain = gains[-1] / max(counts[-1], 1)
    return np.array([mean_excess, gain / phones, worst_stretch, unexplained, last_gain, phones]), scores


@kernel
def _margins(
    sources: np.ndarray,
    targets: np.ndarray,
    units: np.ndarray,
    words: np.ndarray,
    costs: np.ndarray,
    node_frames: np.ndarray,
    best_links: np.ndarray,
    best_words: np.ndarray,
    middles: np.ndarray,
) -> np.ndarray:
    """For each best word, how much more the best path costs that has something else at the word's middle."""
    forward, backward = np.full(len(node_frames), np.inf), np.full(len(node_frames), np.inf)
    forward[0] = backward[-1] = 0.0
    # When the word in progress began, on the best path into each node.
    began = np.zeros(len(node_frames), np.int32)
    for link in range(len(sources)):
        source, target = sources[link], targets[link]
        if forward[source] + costs[link] < forward[target]:
            forward[target] = forward[source] + costs[link]
            between_words = words[link] or 0 < units[link] < FIRST_SPEECH_UNIT
            began[target] = node_frames[target] if between_words else began[source]
    on_best_path = np.zeros(len(sources), np.bool_)
    for link in best_links:
        on_best_path[link] = True
    margins = np.full(len(best_words), np.inf)
    for link in range(len(sources) - 1, -1, -1):
        source, target = sources[link], targets[link]
        backward[source] = min(backward[source], backward[target] + costs[link])
        if not on_best_path[link] and (words[link] or 0 < units[link] < FIRST_SPEECH_UNIT):
            regret = max(0.0, forward[source] + costs[link] + backward[target] - forward[-1])
            word = np.searchsorted(middles, began[source] if words[link] else node_frames[source])
            while word < len(middles) and middles[word] < node_frames[target]:
                if words[link] != best_words[word]:
                    margins[word] = min(margins[word], regret)
                word += 1
    return margins
