"""What speaks for and against each word of a path, and each gap between its words.

A frame's *excess* is its cost above the background, which can say anything. Costs are in units of the model's
contrast, and sums are for frames of 20 ms, so that the evidence has one scale for all models.
"""

from typing import NamedTuple

import numpy as np

from recognizer.confidence.heard import CLEAR, Heard
from recognizer.model import FILLER, FIRST_SPEECH_UNIT, Model
from recognizer.model.costs import judged_costs
from recognizer.search.trace import DROPPED, Trace
from recognizer.support.jit import kernel

# Under the names that docs/rejection.md explains. These can only speak against a word or gap...
_AGAINST = {
    "excess": ("excess", "worst_phone", "worst_stretch", "own_stretch"),
    "speech left out": ("left_out",),
    "word loop": ("loop_gain",),
    "rivals": ("rival", "word_rival"),
    "trimmed edge": ("soft_edge", "tail_word"),
    "surprise": ("surprise", "onset_surprise"),
    "transcript": ("differs", "transcript_gain"),
}
# ...and these say how much of that is usual.
_CIRCUMSTANCES = {
    "place": ("is_word", "is_first", "is_last", "is_weak", "frames", "softness"),
    "task": ("is_garbage", "is_free", "is_enrolled", "is_spotted", "choice"),
    "gap": ("pause", "hesitation", "passed_over", "lost"),
    "recording": ("phones", "others_excess", "clarity", "gain", "background"),
    "usual surprise": ("has_opinion", "tokens", "usual_surprise"),
}
KINDS = _AGAINST | _CIRCUMSTANCES
EVIDENCE = np.dtype([(name, "f4") for names in KINDS.values() for name in names])
AGAINST = frozenset(name for names in _AGAINST.values() for name in names)
TIE = 5.0
"""`rival` is this times the square root of the rival's odds."""

_FRAME_SECONDS = 0.02
_ALLOWANCE = 0.12  # the excess of a frame that fits
_PRIOR_FRAMES = 15
_STILLEST = 0.6  # real pauses seldom cost less
_AUDIBLE = 1.5  # bels above the noise, from where a sound counts in full
_LEAST_GAIN = -2.0  # a transcript that fits far worse says no more for the path
_SHORTEST_TAIL, _EDGE, _LONGEST_PAUSE, _LONGEST_STRETCH = 4, 10, 10, 500  # frames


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

    def frames_of(self, words: np.ndarray) -> np.ndarray:
        return np.concatenate([np.arange(*span) for span in self.spans[words].astype(int)])


@kernel
def word_spans(units: np.ndarray, words: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(words, 2): the frames of each word on a path of links. Words that one sound stands for share it."""
    spans = np.zeros((len(words), 2))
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
    return spans[:count]


def inputs(evidence: np.ndarray) -> np.ndarray:
    """(records, fields), as sign(x) log(1 + |x|): a large sum says little more than a fairly large one."""
    table = evidence.view(np.float32).reshape(len(evidence), -1)
    compressed: np.ndarray = np.copysign(np.log1p(np.abs(table)), table)
    return compressed


def _others_mean(values: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """For each place, the mean over the others' frames. A few frames at 0 keep it low where there are few."""
    means: np.ndarray = (values @ frames - values * frames) / (frames.sum() - frames + _PRIOR_FRAMES)
    return means


class PathFit:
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
        blurred: np.ndarray | bool = False,
    ) -> None:
        """`garbage` marks words. Gaps may pass over `passable` frames, and `blurred` ones fit anything."""
        self._model, self._heard, self.path, self._edges = model, heard, path, path.edges
        self._step = model.front_end.frame_seconds / _FRAME_SECONDS
        self.evidence = np.zeros(len(self._edges) - 1, EVIDENCE)
        lengths, owners = np.diff(path.ends, prepend=0), np.diff(self._edges)
        in_phone = np.repeat(path.units >= FIRST_SPEECH_UNIT, lengths)
        self._spoken = in_phone & (path.trace.rows != DROPPED)
        self._passed = np.zeros(len(heard), bool) if passable is None else passable & ~self._spoken
        covered = np.zeros(len(self.evidence), bool)
        if garbage is not None:  # GARBAGE and the gaps beside it may hold any speech
            covered[1::2] = garbage
            covered = np.convolve(covered, np.ones(3), "same") > 0
        self._counted = ~(np.repeat(covered, owners) | self._passed | blurred)
        self._costs = self._in_units(path.trace)
        self._excess = (self._costs - heard.background) * self._counted
        self._add_kinds(lengths)
        self._add_fit(owners)
        self._add_gaps(np.repeat(path.units == FILLER, lengths))
        self._add_phones(lengths)

    def add_loop(self, loop: Trace) -> None:
        audibility = (self._heard.clarity / _AUDIBLE).clip(0.05, 1)
        self.evidence["loop_gain"] = _maxima(_run_sums(self._saved(loop) * audibility), self._edges)

    def add_cuts(self, tail: np.ndarray, loop: Trace | None) -> None:
        """Whether the audio was only trimmed to whole words, where the path takes it to be cut within one."""
        evidence, softness = self.evidence, self._heard.softness
        passed, reach = tail & self._passed & self._heard.is_speech, round(_EDGE / self._step)
        has_tail = self._step * np.count_nonzero(passed) >= _SHORTEST_TAIL
        for places, edge in ((slice(2), softness), (slice(-2, None), softness[::-1])):
            is_used = evidence["lost"][places] + [has_tail and places.start is None, 0] > 0
            evidence["soft_edge"][places] = 3 * (edge[0] - edge[:reach].min()) * is_used
        if loop is not None:
            evidence["tail_word"][0] = max(self._step * (self._costs - self._in_units(loop))[passed].sum(), 0)

    def add_transcript(self, transcript: Trace | None, places: list[int]) -> None:
        """`places` are where the transcript has other words. Adjoining ones share the cost that it saves."""
        differs = np.zeros(len(self.evidence), bool)
        differs[places] = True
        self.evidence["differs"] = differs
        if transcript is not None:
            # A word that the path lacks may lie in the words beside the gap, and a wrong one in the gaps.
            for side in (slice(1, None, 2), slice(0, None, 2)):
                differs[side] |= np.convolve(differs, np.ones(3), "same")[side] > 0
            saved = _sums(self._saved(transcript), self._edges)
            self.evidence["transcript_gain"] = _run_sums(np.where(differs, saved + 1e-4, 0)).clip(_LEAST_GAIN)

    def _in_units(self, trace: Trace) -> np.ndarray:
        return judged_costs(self._model, trace.rows, trace.costs)

    def _saved(self, other: Trace) -> np.ndarray:
        saved: np.ndarray = self._step * (self._costs - self._in_units(other)) * self._counted
        return saved

    def _add_kinds(self, lengths: np.ndarray) -> None:
        evidence, model, path = self.evidence, self._model, self.path
        evidence["is_word"][1::2] = evidence["is_first"][:2] = evidence["is_last"][-2:] = 1
        if model.enrolled:
            evidence["is_enrolled"] = (
                _sums(1.0 * (path.trace.rows >= len(model.phone_templates.frames)), self._edges) > 0
            )
        lost = np.flatnonzero((path.units >= FIRST_SPEECH_UNIT) & (lengths == 0))
        np.add.at(evidence["lost"], 2 * np.searchsorted(np.flatnonzero(path.words), lost) + 1, 1)

    def _add_fit(self, owners: np.ndarray) -> None:
        evidence, heard, edges = self.evidence, self._heard, self._edges
        evidence["frames"] = self._step * owners * evidence["is_word"]
        # Means are times ten, to be as large as the sums.
        evidence["excess"] = 10 * evidence["is_word"] / np.maximum(owners, 1) * _sums(self._excess, edges)
        evidence["others_excess"] = _others_mean(evidence["excess"], evidence["frames"])
        evidence["softness"] = (CLEAR - _maxima(CLEAR - heard.softness, edges)) * (owners > 0)
        over = self._step * (self._excess - _ALLOWANCE)
        evidence["own_stretch"] = _own_runs(over, edges)
        evidence["worst_stretch"] = _maxima(_best_runs(over), edges)
        spoken = self._spoken / max(np.count_nonzero(self._spoken), 1)
        evidence["gain"] = 10 * (heard.silence - self._costs) @ spoken
        evidence["clarity"] = heard.clarity @ spoken
        if not self._spoken.all():
            evidence["background"] = max(10 * heard.background[~self._spoken].mean(), _STILLEST)

    def _add_gaps(self, in_filler: np.ndarray) -> None:
        evidence, heard, edges, step = self.evidence, self._heard, self._edges, self._step
        speech_like = heard.silence - heard.background
        # A filler that runs on from the last word is more likely its last syllable.
        hesitates = in_filler.copy()
        hesitates[edges[-2] :] &= ~np.logical_and.accumulate(in_filler[edges[-2] :])
        unexplained = np.where(hesitates, np.minimum(speech_like, self._excess), speech_like)
        left_out = np.where(self._counted & ~self._spoken, step * (unexplained - _ALLOWANCE), -1.0)
        evidence["left_out"] = _own_runs(left_out, edges)
        evidence["hesitation"] = step * _sums(
            1.0 * (hesitates & (unexplained < 2 * _ALLOWANCE) & heard.is_speech), edges
        )
        passed = step * _sums(1.0 * (self._passed & heard.is_speech), edges)
        evidence["passed_over"] = np.minimum(passed, _LONGEST_PAUSE)
        evidence["pause"][::2] = np.minimum(step * _sums(1.0 * ~heard.is_speech, edges)[::2], _LONGEST_PAUSE)

    def _add_phones(self, lengths: np.ndarray) -> None:
        ends = self.path.ends
        bounds = np.append(0, ends).astype(np.int64)
        matched = _sums(1.0 * self._spoken, bounds)
        links = np.flatnonzero(matched)
        owners = np.searchsorted(self._edges, ends[links] - lengths[links] / 2, "right") - 1
        means = 10 * _sums(self._excess * self._spoken, bounds)[links] / matched[links]
        np.maximum.at(self.evidence["worst_phone"], owners, means)
        self.evidence["phones"] = np.count_nonzero(means)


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
