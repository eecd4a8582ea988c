"""One utterance's search: frames in as they come, and wider beams where the first ones were not enough."""

import math
from collections.abc import Iterator

import numpy as np

from recognizer.confidence.heard import Heard, is_speech
from recognizer.confidence.opinion import Opinion
from recognizer.decoding.decoder import Decoder, Meanings
from recognizer.decoding.dictation import proposals
from recognizer.decoding.leeway import Leeway
from recognizer.decoding.other_talk import fits_no_sentence, may_be_other_talk
from recognizer.decoding.result import Result
from recognizer.decoding.verdict import Hearing, Verdict
from recognizer.graph.acceptor import ANY_SPEECH
from recognizer.model import SILENCE, Model, Settings
from recognizer.model.costs import cost_scale
from recognizer.search.scoring import BACKGROUND
from recognizer.search.trace import Trace, trace_path
from recognizer.search.viterbi import Search, SearchSpace
from recognizer.support.errors import InputError

# Frames in one matrix product: enough to run at full speed, few enough to stay in the cache.
_BLOCK = 192
# Costs are kept for searching again, up to this many. Beyond that they are computed again.
_COSTS_KEPT = 8_000_000
# A path that is less sure than this may be the best of what the beams left, and is searched for again.
# A large grammar needs more certainty, since more of its wrong sentences fit fairly well.
_SURE, _SURE_OF_MANY, _MANY_ARCS = 0.7, 0.95, 5000
_HOPELESS = 0.01  # a match score that no further evidence would raise to a match
_RIVALS = 4.0  # in units of the model's contrast: how far behind the best path a second search keeps others
_WIDER_BEAM, _MORE_ACTIVE = 2.5, 12
# The widest count beam that is ever tried, which bounds the memory of a search that finds no path.
_MOST_ACTIVE = 200_000
_ACTIVE_FOR_A_MISSED_SENTENCE = 20_000
# The word loop has no dead ends, so narrow beams do.
_LOOP_BEAM, _LOOP_ACTIVE = 0.5, 60


class Utterance:
    """Feed it frames as they come, then `finish`. One thread at a time may use it."""

    def __init__(self, decoder: Decoder, settings: Settings) -> None:
        self._decoder, self._settings = decoder, settings
        self._search: Search | None = None
        self._unsearched: list[np.ndarray] = []
        self._frames: list[np.ndarray] = []
        self._rows: list[np.ndarray] = []
        self._costs: list[np.ndarray] = []
        self._pools: list[np.ndarray] = []
        self._cost_count = 0
        self._meanings = Meanings(decoder)

    def advance(self, frames: np.ndarray) -> None:
        """`frames` are rows of `Recognizer.frames`. With fewer of their columns it has less evidence."""
        front_end, frames = self._decoder.model.front_end, np.asarray(frames, np.float32)
        dimension, most = front_end.dimension, front_end.dimension + 1 + front_end.state_width
        if (
            frames.ndim != 2
            or frames.shape[1] not in (dimension, dimension + 1, most)
            or not np.isfinite(frames).all()
        ):
            raise InputError(f"frames must be finite, with shape (count, {most}) or (count, {dimension})")
        self._rows.append(frames.copy())
        for start in range(0, len(frames), _BLOCK):
            block = frames[start : start + _BLOCK, :dimension].copy()
            costs = self._decoder.scorer.costs(block)
            self._unsearched.append(costs)
            self._frames.append(block)
            self._pools.append(costs[:, : SILENCE + 1].copy())
            self._cost_count += costs.size
            if self._cost_count <= _COSTS_KEPT:
                self._costs.append(costs)
            else:
                self.search()

    def search(self) -> Search:
        """The search of the frames so far. It runs late, since audio with `Leeway` needs a different one."""
        self._search = self._search or self._decoder.search(self._settings)
        for costs in self._unsearched:
            self._search.advance(costs)
        self._unsearched.clear()
        return self._search

    def partial(self) -> str:
        """The words that the leading path has finished so far."""
        path, space = self.search().leading_path(), self._decoder.space
        labels = [] if path is None else space.arcs["word"][path.arcs].tolist()
        return " ".join(
            space.words[label] for label in labels if label and space.words[label] not in ANY_SPEECH
        )

    def misfit(self, first: int = 0, last: int | None = None) -> float:
        """The leading path's mean excess over the speech in these frames; the model's contrast is 1."""
        model, path = self._decoder.model, self.search().leading_path()
        if path is None:
            return math.inf
        units, frames = self._decoder.space.arcs["unit"][path.arcs], np.concatenate(self._frames)
        # The last unit is not finished, so it cannot be warped.
        costs = trace_path(frames, model.templates, units[:-1], path.ends[:-1], np.inf).costs
        pools = np.concatenate(self._pools)[: path.ends[-2] if len(units) > 1 else 0][first:last]
        speech = is_speech(model, pools)
        excess = (costs[first:][: len(pools)] - pools[:, BACKGROUND])[speech]
        return float(excess.mean() / cost_scale(model).contrast) if speech.any() else math.nan

    def may_be_other_talk(self, search: Search | None = None) -> bool:
        """Whether the leading path has fitted badly for seconds, in a grammar that has no place for that."""
        decoder = self._decoder
        if not self._pools or decoder.graph.grammar is None or decoder.has_any_speech:
            return False
        return may_be_other_talk(decoder.model, search or self.search(), np.concatenate(self._pools))

    def finish(self, opinions: dict[bytes, Opinion] | None = None) -> Result:
        """The result for the frames so far. Searches of the same frames may share `opinions`."""
        decoder, model = self._decoder, self._decoder.model
        if not self._frames:
            return refusal(model)
        width = min(rows.shape[1] for rows in self._rows)
        heard = Heard.of(
            model, np.concatenate([rows[:, :width] for rows in self._rows]), np.concatenate(self._pools)
        )
        leeway = Leeway(model, heard)
        hearing = Hearing(heard, leeway, None, self._meanings, {} if opinions is None else opinions)
        search = self._first_search(leeway, decoder.space)
        if self._is_other_talk(hearing, search):
            verdict = self._verdict(hearing._replace(is_other_talk=True), search)
            if verdict.match_score < min(_HOPELESS, self._settings.threshold):
                return verdict.result()
        hearing = hearing._replace(loop=self._loop_trace(heard, leeway))
        verdict = self._verdict(hearing, search)
        if decoder.dictates and verdict.may_be_dictation:
            space = decoder.with_dictation(proposals(verdict.opinion, verdict.words))
            free = self._verdict(hearing, self._first_search(leeway, space))
            if not (free.is_made_up and verdict.match_score > free.match_score):
                verdict = free
        return verdict.result()

    def _is_other_talk(self, hearing: Hearing, first: Search) -> bool:
        """Faint sounds are left to the decoder, since they may be noise."""
        decoder, heard = self._decoder, hearing.heard
        if not self._settings.reject or not self.may_be_other_talk(first) or not heard.has_speech():
            return False
        if heard.is_faint(heard.is_speech):
            return False
        wide = decoder.search(_wider(self._settings), 0.0)
        return fits_no_sentence(decoder.model, wide, hearing.leeway.costs(self._cost_blocks()))

    def _verdict(self, hearing: Hearing, first: Search) -> Verdict:
        decoder, settings, leeway, space = self._decoder, self._settings, hearing.leeway, first.space
        verdict = Verdict(decoder, settings, hearing, first)
        sure = _SURE_OF_MANY if decoder.graph.grammar and len(space.arcs) > _MANY_ARCS else _SURE
        margin = settings.beam if settings.nbest > 1 else _RIVALS * cost_scale(decoder.model).contrast

        def again(verdict: Verdict, wider: Settings) -> Verdict:
            search = decoder.search(wider, settings.beam, space)
            search.advance_below(verdict.cost + margin, lambda: leeway.costs(self._cost_blocks()))
            return verdict if verdict.stands_against(search) else Verdict(decoder, settings, hearing, search)

        def is_in_doubt(verdict: Verdict) -> bool:
            return verdict.match_score < sure and verdict.has_speech and not hearing.is_other_talk

        wider = _wider(settings)
        if verdict.lattice is None or is_in_doubt(verdict):
            verdict = again(verdict, wider)
        if verdict.lattice is None:
            verdict = again(verdict, wider.changed(beam=math.inf))
        elif is_in_doubt(verdict) and verdict.missed_a_sentence:
            active = max(wider.max_active, _ACTIVE_FOR_A_MISSED_SENTENCE)
            verdict = again(verdict, wider.changed(beam=math.inf, max_active=active))
        if verdict.lattice is None and not settings.reject:
            active = max(wider.max_active, _MOST_ACTIVE)
            verdict = again(verdict, wider.changed(beam=math.inf, max_active=active, band=math.inf))
        return verdict

    def _first_search(self, leeway: Leeway, space: SearchSpace) -> Search:
        if not leeway and space is self._decoder.space:
            return self.search()
        settings, wider = self._settings, _wider(self._settings)
        search = self._decoder.search(wider if leeway.cuts[0] else settings, settings.beam, space)
        for costs in leeway.costs(self._cost_blocks()):
            # Narrow beams would lose rivals there.
            search.use_beams(wider if leeway.is_near_cut(search.frame) else settings)
            search.advance(costs)
        return search

    def _cost_blocks(self) -> Iterator[np.ndarray]:
        for number, block in enumerate(self._frames):
            yield self._costs[number] if number < len(self._costs) else self._decoder.scorer.costs(block)

    def _loop_trace(self, heard: Heard, leeway: Leeway) -> Trace | None:
        decoder, settings = self._decoder, self._settings
        if decoder.loop is None:
            return None
        usual = decoder.model.settings
        narrow = usual.changed(
            beam=_LOOP_BEAM * usual.beam,
            max_active=_LOOP_ACTIVE,
            drop_cost=settings.drop_cost,
            band=settings.band,
        )
        search = decoder.search(narrow, 0.0, decoder.loop)
        for costs in leeway.costs(self._cost_blocks(), beyond=False):
            search.advance(costs)
        if (path := search.complete_path()) is None:
            return None
        units, ends = decoder.loop.arcs["unit"][path.arcs], path.ends
        return trace_path(
            heard.frames, decoder.model.templates, units, ends, settings.band, settings.drop_cost
        )


def refusal(model: Model) -> Result:
    """For audio in which nobody spoke."""
    heard = "" if model.has_decoder else None
    return Result("no_match", reason="no_input", model=model.name, language=model.language, transcript=heard)


def _wider(settings: Settings) -> Settings:
    active = max(min(_MORE_ACTIVE * settings.max_active, _MOST_ACTIVE), settings.max_active)
    return settings.changed(beam=min(_WIDER_BEAM * settings.beam, 1e30), max_active=active)
