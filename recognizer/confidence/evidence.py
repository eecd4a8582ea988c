"""What speaks for and against each word of a best path, and each gap between its words.

A frame's *excess* is its cost above the background, which can say anything. Its *gain* is how far its cost
is below that of silence. Costs are in units of the model's contrast, and sums are for frames of 20 ms, so
that the evidence has one scale for all models.
"""

from typing import NamedTuple

import numpy as np

from recognizer.model import FILLER, FIRST_SPEECH_UNIT, Model
from recognizer.model.costs import cost_scale, judged_costs
from recognizer.search.trace import DROPPED, Trace
from recognizer.support.jit import inlined, kernel

# Each is kept as sign(x) log(1 + |x|), since a large sum says little more than a fairly large one.
EVIDENCE = np.dtype(
    [
        (name, "f4")
        for name in (
            # Of one word or gap.
            "is_word",
            "is_garbage",  # a GARBAGE that the grammar requires
            "is_weak",  # such as "a" or "of", which speakers and listeners both pass over
            "is_first",
            "is_last",
            "is_enrolled",
            "frames",  # of a word. The length of a pause says nothing.
            "phones",
            "mean_excess",
            "worst_phone",  # the highest mean excess of a phone
            "worst_stretch",  # the highest sum of excess, less an allowance, over a run that touches it
            "own_stretch",  # the same within it
            "sure_stretch",  # the same, allowing more where the frames are unlike any typical sound
            "audible_stretch",  # the same, allowing more where the sound is hardly above the noise
            "audible_left_out",  # `left_out`, with that allowance
            "audible_loop_gain",  # `loop_gain`, likewise
            "clarity",  # a word's mean level above the noise, in bels
            "softness",  # how far its loudest frame is below the utterance's, in bels
            "mean_gain",
            "unspoken",  # frames of a word that are nearer to silence than to any speech
            "left_out",  # how much nearer its worst unspoken run is to speech than to silence or "um"
            "hesitation",  # frames of speech that the filler fits
            "mean_background",
            "shortfall",  # template frames that were skipped
            "overrun",  # frames beyond the templates' lengths
            "loop_gain",  # how much cheaper the word loop is in the best run that touches it
            "own_loop_gain",
            "word_rival",  # how near a path with another word here comes, from 0 to 1
            "rival_odds",  # its share of the odds that a path with another meaning is the right one
            # Of the whole utterance.
            "all_phones",
            "all_excess",
            "usual_excess",  # the median over its phones
            "all_gain",
            "all_clarity",
            "speech_background",
            "pause_background",
            "choice",  # the graph's cost for a word, in nats
            "unfinished",  # how much cheaper the best path that is no whole sentence is
            "has_loop",
            "is_dictation",
            "is_spotted",  # the path is a stretch of a longer recording
        )
    ]
)
AGAINST = frozenset(
    [
        "mean_excess",
        "worst_phone",
        "worst_stretch",
        "own_stretch",
        "sure_stretch",
        "audible_stretch",
        "audible_left_out",
        "audible_loop_gain",
        "unspoken",
        "left_out",
        "shortfall",
        "overrun",
        "loop_gain",
        "own_loop_gain",
        "word_rival",
        "rival_odds",
        "unfinished",
    ]
)
"""The evidence that can only speak against a word or gap."""
RIVALRY = frozenset({"word_rival", "rival_odds", "choice"})
"""The evidence that depends on what else the grammar has, and so cannot tell whether the speech is in it."""
_FRAME_SECONDS = 0.02
_ALLOWANCE, _SURE_ALLOWANCE = 0.12, 0.7
_CUT_FRAMES, _CUT_WEIGHT = 4, 0.25
_MOST_CHOICE = 10.0
# Real pauses seldom cost less. The silence that is put in place of quiet talk costs nothing.
_STILLEST = 0.6
# In bels above the noise: where a sound counts in full, and the most that is told apart.
_AUDIBLE, _CLEAR = 1.5, 3.0


class Alignment(NamedTuple):
    """Link i has a unit, may end a word, and covers the frames from ``ends[i - 1]`` (or 0) to ``ends[i]``."""

    units: np.ndarray
    words: np.ndarray
    ends: np.ndarray
    trace: Trace


class Pools(NamedTuple):
    """Each frame's cost against the nearest sound of any kind, and against silence; and its power."""

    background: np.ndarray
    silence: np.ndarray
    powers: np.ndarray | None = None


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
    model: Model, path: Alignment, pools: Pools, garbage: np.ndarray | None = None, loop: Trace | None = None
) -> np.ndarray:
    """One record for each gap and word in turn: the words are ``[1::2]``. `garbage` marks words.

    The fields that need a lattice or a grammar are left at 0.
    """
    spans = word_spans(path.units, path.words, path.ends)
    edges = np.rint(np.concatenate([[0], spans.ravel(), path.ends[-1:]])).astype(np.int64)
    costs = judged_costs(model, path.trace.rows, path.trace.costs)
    saved = np.zeros(len(costs)) if loop is None else costs - judged_costs(model, loop.rows, loop.costs)
    evidence = np.zeros(len(edges) - 1, EVIDENCE)
    if garbage is not None:
        evidence["is_garbage"][1::2] = garbage
    evidence["has_loop"] = loop is not None
    unit, step = cost_scale(model).contrast, model.front_end.frame_seconds / _FRAME_SECONDS
    _measure(
        evidence,
        edges,
        path.units,
        path.ends,
        path.trace.rows,
        costs / unit,
        pools.background / unit,
        pools.silence / unit,
        saved / unit,
        np.zeros(len(costs), "f") if pools.powers is None else pools.powers,
        model.templates.template_starts,
        step,
    )
    if model.enrolled:
        enrolled = np.append(0, np.cumsum(path.trace.rows >= len(model.phone_templates.frames)))
        evidence["is_enrolled"] = np.diff(enrolled[edges]) > 0
    return evidence


def add_choice(evidence: np.ndarray, graph_cost: float) -> None:
    evidence["choice"] = min(max(graph_cost / (len(evidence) // 2), 0), _MOST_CHOICE)


def inputs(evidence: np.ndarray) -> np.ndarray:
    """(records, fields)"""
    table = evidence.view(np.float32).reshape(len(evidence), -1)
    compressed: np.ndarray = np.copysign(np.log1p(np.abs(table)), table)
    return compressed


@inlined
def _best_runs(values: np.ndarray) -> np.ndarray:
    """For each frame, the highest sum over a run of frames that includes it, or 0."""
    best, total = np.empty(len(values)), 0.0
    for frame in range(len(values)):
        total = best[frame] = max(total, 0.0) + values[frame]
    total = 0.0
    for frame in range(len(values) - 1, -1, -1):
        best[frame] = max(best[frame] + max(total, 0.0), 0.0)
        total = max(total, 0.0) + values[frame]
    return best


@inlined
def _run_sums(values: np.ndarray) -> np.ndarray:
    """For each frame, the sum over the run of values other than 0 that it is in."""
    sums, start = np.zeros(len(values)), 0
    for frame in range(len(values) + 1):
        if frame == len(values) or abs(values[frame]) < 1e-5:
            total = 0.0
            for inner in range(start, frame):
                total += values[inner]
            for inner in range(start, frame):
                sums[inner] = total
            start = frame + 1
    return sums


@inlined
def _edge_weights(units: np.ndarray, ends: np.ndarray, step: float) -> np.ndarray:
    """For each frame. A short phone at either end of the audio has probably been cut off, and counts less."""
    weights = np.ones(ends[-1])
    for link in range(len(units)):
        start, end = ends[link - 1] if link else 0, ends[link]
        at_edge = start == 0 or end == len(weights)
        if at_edge and units[link] >= FIRST_SPEECH_UNIT and step * (end - start) <= _CUT_FRAMES:
            weights[start:end] = _CUT_WEIGHT
    return weights


@inlined
def _clarities(powers: np.ndarray, silent_frames: int) -> np.ndarray:
    """Each frame's level above the quietest tenth; or above less, where that tenth would be speech."""
    floor = np.sort(powers)[min(len(powers) // 10, silent_frames // 2)]
    clarities = np.full(len(powers), _CLEAR)
    for frame in range(len(powers) if floor > 0 else 0):
        clarities[frame] = min(np.log10(max(powers[frame] / floor, 1.0)), _CLEAR)
    return clarities


@kernel
def _measure(
    evidence: np.ndarray,
    edges: np.ndarray,
    units: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    costs: np.ndarray,
    background: np.ndarray,
    silence: np.ndarray,
    loop_gains: np.ndarray,
    powers: np.ndarray,
    template_starts: np.ndarray,
    step: float,
) -> None:
    count = len(costs)
    excess, over, sure = np.zeros(count), np.zeros(count), np.zeros(count)
    owners, weights = np.zeros(count, np.int64), _edge_weights(units, ends, step)
    clarities, audible = _clarities(powers, int(np.count_nonzero(silence <= background))), np.zeros(count)
    shares = np.minimum(clarities / _AUDIBLE, 1.0)
    for index in range(len(evidence)):
        for frame in range(edges[index], edges[index + 1]):
            owners[frame] = index
            if evidence[index].is_garbage:  # which may be any speech
                loop_gains[frame] = 0.0
            else:
                excess[frame] = costs[frame] - background[frame]
                excess[frame] = min(excess[frame], excess[frame] * weights[frame])
            over[frame] = step * (excess[frame] - _ALLOWANCE)
            sure[frame] = step * (excess[frame] - _SURE_ALLOWANCE * background[frame])
            audible[frame] = step * (excess[frame] * shares[frame] - _ALLOWANCE)
    audible_stretches = _best_runs(audible)
    audible_loop = _run_sums(loop_gains * np.maximum(shares, 0.05))
    stretches, sure_stretches, loop_runs = _best_runs(over), _best_runs(sure), _run_sums(loop_gains)

    left_out, phone_excess, phones = np.full(count, -1.0), np.zeros(len(units)), 0
    spoken_frames = pause_frames = all_excess = all_gain = speech_background = pause_background = (
        all_clarity
    ) = 0.0
    for link in range(len(units)):
        start, end, spoken = ends[link - 1] if link else 0, ends[link], units[link] >= FIRST_SPEECH_UNIT
        if start == end:
            continue
        # A filler that runs on from the last word is more likely its last syllable.
        hesitates = units[link] == FILLER and start != edges[-2]
        matched, total, row = 0, 0.0, -1
        for frame in range(start, end):
            own, speech_like = evidence[owners[frame]], silence[frame] - background[frame]
            if spoken and rows[frame] != DROPPED:
                matched, total, row = matched + 1, total + excess[frame], rows[frame]
                own.unspoken += step * (speech_like <= 0)
                all_gain += silence[frame] - costs[frame]
                speech_background += background[frame]
                all_clarity += clarities[frame]
            else:
                unexplained = min(speech_like, excess[frame]) if hesitates else speech_like
                left_out[frame] = step * (unexplained - _ALLOWANCE)
                own.hesitation += step * (hesitates and unexplained < 2 * _ALLOWANCE < speech_like)
                pause_background += background[frame]
                pause_frames += 1
        if matched:
            template = np.searchsorted(template_starts, row, "right") - 1
            beyond = matched - (template_starts[template + 1] - template_starts[template])
            own = evidence[owners[(start + end) // 2]]
            own.phones += 1
            own.worst_phone = max(own.worst_phone, 10 * total / matched)
            own.overrun += step * max(beyond, 0)
            own.shortfall += step * max(-beyond, 0)
            spoken_frames += matched
            if not own.is_garbage:
                phone_excess[phones], phones, all_excess = total / matched, phones + 1, all_excess + total

    # Means are times ten, to be as large as the sums.
    peak = powers.max()
    per_spoken = 10 / max(spoken_frames, 1)
    usual = np.sort(phone_excess[: max(phones, 1)])[max(phones - 1, 0) // 2]
    for index in range(len(evidence)):
        own, start, end = evidence[index], edges[index], edges[index + 1]
        own.is_word, own.is_first, own.is_last = index % 2, index < 2, index >= len(evidence) - 2
        own.frames, per_frame = step * (end - start) * own.is_word, 10 * own.is_word / max(end - start, 1)
        run = left_out_run = audible_run = loudest = 0.0
        for frame in range(start, end):
            own.mean_excess += per_frame * excess[frame]
            own.mean_gain += per_frame * (silence[frame] - costs[frame])
            own.mean_background += per_frame * background[frame]
            run = max(run, 0.0) + over[frame]
            own.own_stretch = max(own.own_stretch, run)
            left_out_run = max(left_out_run, 0.0) + left_out[frame]
            own.left_out = max(own.left_out, left_out_run)
            own.worst_stretch = max(own.worst_stretch, stretches[frame])
            own.sure_stretch = max(own.sure_stretch, sure_stretches[frame])
            own.audible_stretch = max(own.audible_stretch, audible_stretches[frame])
            own.audible_loop_gain = max(own.audible_loop_gain, step * audible_loop[frame])
            audible_run = max(audible_run, 0.0) + min(left_out[frame], left_out[frame] * shares[frame])
            own.audible_left_out = max(own.audible_left_out, audible_run)
            own.clarity += per_frame / 10 * clarities[frame]
            loudest = max(loudest, powers[frame])
            own.loop_gain = max(own.loop_gain, step * loop_runs[frame])
            own.own_loop_gain += step * loop_gains[frame]
        own.all_clarity = per_spoken / 10 * all_clarity
        own.softness = min(np.log10((peak + 1e-20) / (loudest + 1e-20)), 3.0) if end > start else 0.0
        own.all_phones, own.usual_excess = phones, 10 * usual
        own.all_excess, own.all_gain = per_spoken * all_excess, per_spoken * all_gain
        own.speech_background = per_spoken * speech_background
        own.pause_background = max(10 * pause_background / pause_frames, _STILLEST) if pause_frames else 0.0
