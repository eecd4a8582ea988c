"""What speaks for and against each word of a path, and each gap between its words.

A frame's *excess* is its cost above the background, which can say anything. Costs are in units of the model's
contrast, and sums are for frames of 20 ms, so that the evidence has one scale for all models.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recognizer.confidence.heard import Heard
from recognizer.model import FILLER, FIRST_SPEECH_UNIT, Model
from recognizer.model.costs import cost_scale, judged_costs
from recognizer.search.trace import DROPPED, Trace
from recognizer.support.jit import kernel

_KINDS = "is_word is_garbage is_weak is_free is_enrolled is_first is_last at_cut lost passed_over pause frames phones clarity softness gain background hesitation choice has_opinion tokens all_phones usual_excess all_gain all_clarity speech_background pause_background usual_surprise has_loop is_spotted is_aligned is_foreign"
_AGAINST = "excess worst_phone worst_stretch own_stretch sure_stretch audible_stretch unspoken left_out audible_left_out shortfall overrun loop_gain audible_loop_gain word_rival rival unfinished surprise onset_surprise differs transcript_gain tail_word soft_edge"
EVIDENCE = np.dtype([(name, "f4") for name in (_KINDS + " " + _AGAINST).split()])
AGAINST = frozenset(_AGAINST.split())
"""The evidence that can only speak against a word or gap."""

_FRAME_SECONDS = 0.02
_ALLOWANCE, _SURE_ALLOWANCE = 0.12, 0.7
_STILLEST = 0.6  # real pauses seldom cost less
_AUDIBLE = 1.5  # bels above the noise, from where a sound counts in full
_LEAST_GAIN = -2.0  # a transcript that fits far worse says no more for the path
_EDGE, _LONGEST_PAUSE, _LONGEST_STRETCH = 10, 10, 500  # frames


class Path(NamedTuple):
    """Link i has a unit, may end a word, and covers the frames from ``ends[i - 1]`` (or 0) to ``ends[i]``.

    A unit that covers none was lost beyond an edge of the audio.
    """

    units: np.ndarray
    words: np.ndarray
    ends: np.ndarray
    trace: Trace

    @property
    def spans(self) -> np.ndarray:
        return word_spans(self.units, self.words, self.ends)

    @property
    def edges(self) -> np.ndarray:
        """The frames at which its gaps and words begin, in turn, and the last gap ends."""
        return np.rint(np.concatenate([[0], self.spans.ravel(), self.ends[-1:]])).astype(np.int64)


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


def inputs(evidence: np.ndarray) -> np.ndarray:
    """(records, fields), as sign(x) log(1 + |x|): a large sum says little more than a fairly large one."""
    table = evidence.view(np.float32).reshape(len(evidence), -1)
    compressed: np.ndarray = np.copysign(np.log1p(np.abs(table)), table)
    return compressed


class Comparison:
    """A path beside the frames that it was found in. `evidence` has a record for each gap and word in turn.

    What needs a lattice, a grammar or a decoder is left at 0, for the caller to fill in.
    """

    def __init__(
        self,
        model: Model,
        heard: Heard,
        path: Path,
        garbage: np.ndarray | None = None,
        passable: np.ndarray | None = None,
    ) -> None:
        """`garbage` marks words. The gaps may pass over the frames that are `passable`."""
        self._model, self._heard, self.path, self._edges = model, heard, path, path.edges
        self._step = model.front_end.frame_seconds / _FRAME_SECONDS
        self.evidence = np.zeros(len(self._edges) - 1, EVIDENCE)
        lengths, owners = np.diff(path.ends, prepend=0), np.diff(self._edges)
        in_phone = np.repeat(path.units >= FIRST_SPEECH_UNIT, lengths)
        self._spoken = in_phone & (path.trace.rows != DROPPED)
        self._passed = np.zeros(len(heard), bool) if passable is None else passable & ~self._spoken
        covered = np.zeros(len(self.evidence), bool)
        if garbage is not None:  # which may be any speech, as may the gaps beside it
            covered[1::2] = garbage
            covered = np.convolve(covered, np.ones(3), "same") > 0
        self._counted = ~(np.repeat(covered, owners) | self._passed)
        self._costs = self._in_units(path.trace)
        self._excess = (self._costs - heard.background) * self._counted
        self._audibility = np.minimum(heard.clarity / _AUDIBLE, 1.0)
        self._add_kinds(lengths)
        self._add_fit(owners)
        self._add_gaps(np.repeat(path.units == FILLER, lengths))
        self._add_phones(lengths)

    def add_loop(self, loop: Trace) -> None:
        saved = self._saved(loop)
        self.evidence["has_loop"] = 1
        self.evidence["loop_gain"] = _maxima(_run_sums(saved), self._edges)
        audible = _run_sums(saved * np.maximum(self._audibility, 0.05))
        self.evidence["audible_loop_gain"] = _maxima(audible, self._edges)

    def add_cuts(self, cuts: Sequence[bool], tail: np.ndarray, loop: Trace | None) -> None:
        """Whether the audio was only trimmed to whole words, where the path takes it to be cut within one."""
        evidence, softness = self.evidence, self._heard.softness
        passed, reach = tail & self._passed & self._heard.is_speech, round(_EDGE / self._step)
        for is_cut, places, edge in zip(
            cuts, (slice(2), slice(-2, None)), (softness, softness[::-1]), strict=True
        ):
            evidence["at_cut"][places] += is_cut
            is_used = evidence["lost"][places] + [passed.any() and places.start is None, 0] > 0
            evidence["soft_edge"][places] = 3 * (edge[0] - edge[:reach].min()) * is_used
        if loop is not None:
            evidence["tail_word"][0] = max(self._step * (self._costs - self._in_units(loop))[passed].sum(), 0)

    def add_transcript(self, transcript: Trace | None, places: list[int]) -> None:
        """`places` are where it has other words. Those that adjoin share what it saves there."""
        differs = np.zeros(len(self.evidence), bool)
        differs[places] = True
        self.evidence["differs"] = differs
        if transcript is not None:
            differs[::2] |= np.convolve(differs, np.ones(3), "same")[::2] > 0
            saved = _sums(self._saved(transcript), self._edges)
            self.evidence["transcript_gain"] = _run_sums(np.where(differs, saved + 1e-4, 0)).clip(_LEAST_GAIN)

    def _in_units(self, trace: Trace) -> np.ndarray:
        return judged_costs(self._model, trace.rows, trace.costs) / cost_scale(self._model).contrast

    def _saved(self, other: Trace) -> np.ndarray:
        saved: np.ndarray = self._step * (self._costs - self._in_units(other)) * self._counted
        return saved

    def _add_kinds(self, lengths: np.ndarray) -> None:
        evidence, model, path = self.evidence, self._model, self.path
        evidence["is_word"][1::2] = evidence["is_first"][:2] = evidence["is_last"][-2:] = 1
        evidence["is_foreign"] = not model.language.startswith("en")
        if model.enrolled:
            evidence["is_enrolled"] = (
                _sums(1.0 * (path.trace.rows >= len(model.phone_templates.frames)), self._edges) > 0
            )
        lost = np.flatnonzero((path.units >= FIRST_SPEECH_UNIT) & (lengths == 0))
        np.add.at(evidence["lost"], 2 * np.searchsorted(np.flatnonzero(path.words), lost) + 1, 1)

    def _add_fit(self, owners: np.ndarray) -> None:
        evidence, heard, edges, step, excess = (
            self.evidence,
            self._heard,
            self._edges,
            self._step,
            self._excess,
        )
        per_frame, gains = evidence["is_word"] / np.maximum(owners, 1), heard.silence - self._costs
        evidence["frames"] = step * owners * evidence["is_word"]
        # Means are times ten, to be as large as the sums.
        evidence["excess"] = 10 * per_frame * _sums(excess, edges)
        evidence["gain"] = 10 * per_frame * _sums(gains, edges)
        evidence["background"] = 10 * per_frame * _sums(heard.background.astype(float), edges)
        evidence["clarity"] = per_frame * _sums(heard.clarity, edges)
        evidence["softness"] = (3 - _maxima(3 - heard.softness, edges)) * (owners > 0)
        over = step * (excess - _ALLOWANCE)
        evidence["own_stretch"] = _own_runs(over, edges)
        evidence["worst_stretch"] = _maxima(_best_runs(over), edges)
        evidence["sure_stretch"] = _maxima(
            _best_runs(step * (excess - _SURE_ALLOWANCE * heard.background)), edges
        )
        evidence["audible_stretch"] = _maxima(
            _best_runs(step * (excess * self._audibility - _ALLOWANCE)), edges
        )
        evidence["unspoken"] = step * _sums(1.0 * (self._spoken & (heard.silence <= heard.background)), edges)
        spoken = self._spoken / max(np.count_nonzero(self._spoken), 1)
        evidence["all_gain"], evidence["all_clarity"] = 10 * gains @ spoken, heard.clarity @ spoken
        evidence["speech_background"] = 10 * heard.background @ spoken
        if not self._spoken.all():
            evidence["pause_background"] = max(10 * heard.background[~self._spoken].mean(), _STILLEST)

    def _add_gaps(self, in_filler: np.ndarray) -> None:
        evidence, heard, edges, step = self.evidence, self._heard, self._edges, self._step
        speech_like = heard.silence - heard.background
        # A filler that runs on from the last word is more likely its last syllable.
        hesitates = in_filler.copy()
        hesitates[edges[-2] :] &= ~np.logical_and.accumulate(in_filler[edges[-2] :])
        unexplained = np.where(hesitates, np.minimum(speech_like, self._excess), speech_like)
        left_out = np.where(self._counted & ~self._spoken, step * (unexplained - _ALLOWANCE), -1.0)
        evidence["left_out"] = _own_runs(left_out, edges)
        evidence["audible_left_out"] = _own_runs(np.minimum(left_out, left_out * self._audibility), edges)
        evidence["hesitation"] = step * _sums(
            1.0 * (hesitates & (unexplained < 2 * _ALLOWANCE) & heard.is_speech), edges
        )
        evidence["passed_over"] = step * _sums(1.0 * (self._passed & heard.is_speech), edges)
        evidence["pause"][::2] = np.minimum(step * _sums(1.0 * ~heard.is_speech, edges)[::2], _LONGEST_PAUSE)

    def _add_phones(self, lengths: np.ndarray) -> None:
        evidence, path, starts = self.evidence, self.path, self._model.templates.template_starts
        bounds = np.append(0, path.ends).astype(np.int64)
        matched = _sums(1.0 * self._spoken, bounds)
        links = np.flatnonzero(matched)
        owners = np.searchsorted(self._edges, path.ends[links] - lengths[links] / 2, "right") - 1
        means = 10 * _sums(self._excess * self._spoken, bounds)[links] / matched[links]
        templates = np.searchsorted(starts, _maxima(1.0 * path.trace.rows, bounds)[links], "right") - 1
        beyond = self._step * (matched[links] - (starts[templates + 1] - starts[templates]))
        for name, values in (("phones", None), ("overrun", beyond.clip(0)), ("shortfall", (-beyond).clip(0))):
            evidence[name] = np.bincount(owners, values, len(evidence))
        np.maximum.at(evidence["worst_phone"], owners, means)
        own = np.sort(means[means != 0])
        evidence["all_phones"], evidence["usual_excess"] = (
            len(own),
            own[(len(own) - 1) // 2] if len(own) else 0,
        )


@kernel
def _sums(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(edges) - 1)
    for place in range(len(sums)):
        for frame in range(edges[place], edges[place + 1]):
            sums[place] += values[frame]
    return sums


@kernel
def _maxima(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Or 0, if that is more."""
    maxima = np.zeros(len(edges) - 1)
    for place in range(len(maxima)):
        for frame in range(edges[place], edges[place + 1]):
            maxima[place] = max(maxima[place], values[frame])
    return maxima


@kernel
def _own_runs(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Between each two edges, the highest sum over a run of frames, or 0."""
    best = np.zeros(len(edges) - 1)
    for place in range(len(best)):
        total = 0.0
        for frame in range(edges[place], edges[place + 1]):
            total = max(total, 0.0) + values[frame]
            best[place] = max(best[place], total)
    return best


@kernel
def _best_runs(values: np.ndarray) -> np.ndarray:
    """For each frame in a stretch, the stretch's sum; else 0. A stretch ends where its sum is highest."""
    sums, start = np.zeros(len(values)), 0
    while start < len(values):
        total, highest, end = 0.0, 0.0, start + 1
        for frame in range(start, min(start + _LONGEST_STRETCH, len(values))):
            total += values[frame]
            if total <= 0:
                break
            if total > highest:
                highest, end = total, frame + 1
        for frame in range(start, end):
            sums[frame] = highest
        start = end
    return sums


@kernel
def _run_sums(values: np.ndarray) -> np.ndarray:
    """For each value, the sum over the run of values other than 0 that it is in."""
    sums, start, total = np.zeros(len(values)), 0, 0.0
    for at in range(len(values) + 1):
        if at == len(values) or abs(values[at]) < 1e-5:
            for inner in range(start, at):
                sums[inner] = total
            start, total = at + 1, 0.0
        else:
            total += values[at]
    return sums
