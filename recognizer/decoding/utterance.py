"""One utterance's search: frames in as they come, and wider beams where the first ones were not enough."""

import math
from collections.abc import Iterator

import numpy as np

from recognizer.confidence.evidence import Pools
from recognizer.decoding.decoder import Decoder, Meanings
from recognizer.decoding.levels import without_clicks, without_quiet_talk
from recognizer.decoding.result import Result
from recognizer.decoding.verdict import SPEECH_GAIN, Heard, Verdict
from recognizer.graph.acceptor import GARBAGE
from recognizer.model import SILENCE, Settings
from recognizer.model.costs import cost_scale
from recognizer.search.scoring import BACKGROUND
from recognizer.search.trace import Trace, trace_path
from recognizer.search.viterbi import Search
from recognizer.support.errors import InputError

# Frames in one matrix product: enough to run at full speed, few enough to stay in the cache.
_BLOCK = 192
# Costs are kept for searching again, up to this many. Beyond that they are computed again.
_COSTS_KEPT = 8_000_000
# A path that is less sure than this may be the best of what the beams left, and is searched for again.
_SURE = 0.95
_WIDER_BEAM, _MORE_ACTIVE = 2.5, 12
# The widest count beam that is ever tried, which bounds the memory of a search that finds no path.
_MOST_ACTIVE = 200_000
# The word loop has no dead ends, so narrow beams do.
_LOOP_BEAM, _LOOP_ACTIVE = 0.5, 60
_FITTING_EXCESS = 0.15  # of the model's contrast, for each frame of speech


class Utterance:
    """Feed it frames as they come, then `finish`. One thread at a time may use it."""

    def __init__(self, decoder: Decoder, settings: Settings) -> None:
        self._decoder, self._settings = decoder, settings
        self.search = decoder.search(settings)
        self._frames: list[np.ndarray] = []
        self._powers: list[np.ndarray] = []
        self._costs: list[np.ndarray] = []
        self._pools: list[np.ndarray] = []
        self._cost_count = 0
        self._meanings = Meanings(decoder)

    def advance(self, frames: np.ndarray) -> None:
        """`frames` may have their powers as one more column. Without them the speech counts as clear."""
        dimension = self._decoder.model.front_end.dimension
        frames = np.asarray(frames, np.float32)
        if frames.ndim != 2 or frames.shape[1] - dimension not in (0, 1) or not np.isfinite(frames).all():
            raise InputError(f"frames must be finite, with shape (count, {dimension}) or one more column")
        self._powers.append(frames[:, dimension:].flatten())
        for start in range(0, len(frames), _BLOCK):
            block = frames[start : start + _BLOCK, :dimension].copy()
            costs = self._decoder.scorer.costs(block)
            self.search.advance(costs)
            self._frames.append(block)
            self._pools.append(costs[:, : SILENCE + 1].copy())
            self._cost_count += costs.size
            if self._cost_count <= _COSTS_KEPT:
                self._costs.append(costs)

    def partial(self) -> str:
        """The words that the leading path has finished so far."""
        path, space = self.search.leading_path(), self._decoder.space
        labels = [] if path is None else space.arcs["word"][path.arcs].tolist()
        return " ".join(space.words[label] for label in labels if label and space.words[label] != GARBAGE)

    def _is_speech(self) -> np.ndarray:
        """For each frame so far."""
        pools, unit = np.concatenate(self._pools), cost_scale(self._decoder.model).contrast
        speech: np.ndarray = pools[:, SILENCE] - pools[:, BACKGROUND] > SPEECH_GAIN * unit
        return speech

    def fits(self, first: int, last: int) -> bool:
        """Whether the leading path has words for most of the speech in these frames, and they fit it."""
        model, path = self._decoder.model, self.search.leading_path()
        if path is None:
            return False
        units, frames = self._decoder.space.arcs["unit"][path.arcs], np.concatenate(self._frames)
        # The last unit is not finished, so it cannot be warped.
        costs = trace_path(frames, model.templates, units[:-1], path.ends[:-1], np.inf).costs
        pools = np.concatenate(self._pools)[: path.ends[-2] if len(units) > 1 else 0][first:last]
        speech = self._is_speech()[first:][: len(pools)]
        excess = (costs[first:][: len(pools)] - pools[:, BACKGROUND])[speech]
        return bool(speech.any() and excess.mean() < _FITTING_EXCESS * cost_scale(model).contrast)

    def finish(self) -> Result:
        """The result for the frames so far. More may follow."""
        model = self._decoder.model
        if not self._frames:
            return Result("no_match", reason="no_input", model=model.name, language=model.language)
        frames, powers = np.concatenate(self._frames), np.concatenate(self._powers)
        has_powers = len(powers) == len(frames)
        if has_powers:
            powers = without_clicks(powers, model.front_end.frame_seconds)
        verdict = self._verdict(frames, powers if has_powers else None)
        # The usual threshold, so that a match score does not depend on the one that cuts it.
        if has_powers and verdict.match_score < Settings.threshold:
            alone = without_quiet_talk(model, frames, powers, self._is_speech())
            if alone is not None:
                again = Utterance(self._decoder, self._settings)
                again._meanings = self._meanings
                again.advance(np.column_stack([alone, powers]))
                if (second := again._verdict(alone, powers)).match_score >= Settings.threshold:
                    return second.result()
        return verdict.result()

    def _verdict(self, frames: np.ndarray, powers: np.ndarray | None) -> Verdict:
        decoder, settings, pools = self._decoder, self._settings, np.concatenate(self._pools).T.copy()
        heard = Heard(
            frames, Pools(pools[BACKGROUND], pools[SILENCE], powers), self._loop_trace(frames), self._meanings
        )
        verdict = Verdict(decoder, settings, heard, self.search)
        for number, wider in enumerate(_wider_settings(settings)):
            if verdict.lattice is not None and (
                number or verdict.match_score >= _SURE or not heard.has_speech(decoder.model)
            ):
                break
            search = self._searched(decoder.search(wider, settings.beam))
            if not verdict.stands_against(search):
                verdict = Verdict(decoder, settings, heard, search)
        return verdict

    def _searched(self, search: Search) -> Search:
        for number, block in enumerate(self._frames):
            search.advance(
                self._costs[number] if number < len(self._costs) else self._decoder.scorer.costs(block)
            )
        return search

    def _loop_trace(self, frames: np.ndarray) -> Trace | None:
        decoder, settings = self._decoder, self._settings
        if decoder.loop is None:
            return None
        usual = decoder.model.settings
        narrow = usual.changed(
            beam=_LOOP_BEAM * usual.beam, max_active=_LOOP_ACTIVE, drop_cost=settings.drop_cost
        )
        search = self._searched(Search(decoder.loop, decoder.layout(settings.band), narrow, lattice_beam=0.0))
        if (path := search.complete_path()) is None:
            return None
        units = decoder.loop.arcs["unit"][path.arcs]
        return trace_path(
            frames, decoder.model.templates, units, path.ends, settings.band, settings.drop_cost
        )


def _wider_settings(settings: Settings) -> Iterator[Settings]:
    """The first is for a doubtful path. The others are tried only while no complete path survives."""
    active = max(min(_MORE_ACTIVE * settings.max_active, _MOST_ACTIVE), settings.max_active)
    yield settings.changed(beam=_WIDER_BEAM * settings.beam, max_active=active)
    yield settings.changed(beam=math.inf, max_active=active)
    if not settings.reject:
        yield settings.changed(beam=math.inf, max_active=max(_MOST_ACTIVE, active), band=math.inf)
