"""A second opinion on a path, from Whisper's decoder: how likely its words are, and what it hears itself."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress, islice, pairwise, product
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from recognizer.compiler.vocabulary import Vocabulary
from recognizer.confidence.evidence import PathFit, word_spans
from recognizer.confidence.heard import Heard
from recognizer.confidence.margins import differing_places
from recognizer.frontend.base import Transcriber
from recognizer.graph.acceptor import GARBAGE
from recognizer.graph.network import Network, make_arcs
from recognizer.model import FILLER, SILENCE, Model
from recognizer.model.costs import judged_costs
from recognizer.search.scoring import Scorer
from recognizer.search.trace import Trace, trace_path
from recognizer.search.viterbi import Search, SearchSpace
from recognizer.support.errors import InputError
from recognizer.support.text import fold

_DOUBT = 1.0  # nats. Where no word is more surprising, the transcript would be the path's words.
_TOKENS_A_SECOND, _SPARE_TOKENS = 25, 3
_INVENTED = 0.2  # a word with less speech than this among its frames was not said
_HALF_A_WORD, _LEFT_OUT = 0.15, 1.5  # seconds
_LEAST_HEARD = 4  # frames of 20 ms
_MOST_SOUNDS = 64
_FILLER_COST = 5.0
_POOR_GAIN = 0.35  # of the words over silence, in units of the model's contrast


class Transcript(NamedTuple):
    words: list[str]
    middles: np.ndarray
    """Each word's frame; NaN where it could not be placed."""
    trace: Trace | None

    def within(self, spans: np.ndarray) -> np.ndarray:
        """For each word, whether its middle is in one of these spans of frames."""
        starts, ends = spans.reshape(-1, 2).T[:, :, None]
        inside: np.ndarray = ((starts <= self.middles) & (self.middles <= ends)).any(axis=0)
        return inside


class Opinion:
    """What the decoder makes of one utterance. It runs only when it is asked something."""

    def __init__(
        self, model: Model, heard: Heard, vocabulary: Vocabulary, ignored: np.ndarray | None = None
    ) -> None:
        """The decoder does not get the frames that are `ignored`."""
        self._model, self._heard = model, heard
        self._vocabulary = replace(vocabulary, guessed={})  # so that its guesses are not kept for ever
        places = heard.states[:, 0]
        self._kept = np.diff(places, prepend=-1) != 0  # silence that was not encoded repeats one frame
        if ignored is not None:
            self._kept &= ~ignored
        self._bounds = [0, *(np.flatnonzero(np.diff(places) < 0) + 1).tolist(), len(heard)]
        self._transcript: Transcript | None = None

    @staticmethod
    def is_possible(model: Model, heard: Heard) -> bool:
        return model.has_decoder and heard.states.shape[1] > 0

    @cached_property
    def _windows(self) -> list[tuple[slice, Transcriber]]:
        spans = (slice(*pair) for pair in pairwise(self._bounds))
        return [(span, self._transcriber(span)) for span in spans if self._kept[span].any()]

    def _transcriber(self, span: slice) -> Transcriber:
        states = self._heard.states[self._kept_in(span), 1:]
        return self._model.front_end.transcriber(states, self._model.language)

    def add_evidence(self, fit: PathFit, words: Sequence[str]) -> None:
        """For a path with these `words`. The transcript is consulted only if they surprise the decoder."""
        evidence, spans = fit.evidence, fit.path.spans
        middles = spans.mean(axis=1)
        # The decoder cannot judge an enrolled word by its spelling, nor a word that was cut off.
        lost = np.flatnonzero((evidence["lost"] > 0) & (evidence["frames"].cumsum() <= _LEAST_HEARD))
        is_known = evidence["is_enrolled"] == 0
        is_known[: lost.max(initial=-1) + 1] = False
        # Each with the frame of its middle, and its place in the evidence; 0 for what GARBAGE covered.
        said: list[tuple[str, float, int]] = []
        for place, word in enumerate(words):
            if word == GARBAGE:
                said += [(each, middles[place], 0) for each in self.words_within(spans[place], words)]
            else:
                said.append((word, middles[place], 2 * place + 1))
        for span, transcriber in self._windows:
            own = [each for each in said if span.start <= min(each[1], len(self._heard) - 1) < span.stop]
            surprises = transcriber.surprises([word for word, *_ in own])
            if surprises is None:
                continue
            for at, (word, _, place) in enumerate(own):
                if place and is_known[place] and not any(map(str.isdigit, word)):  # it may write no digits
                    evidence["has_opinion"][place - 1 : place + 1] = 1
                    evidence["surprise"][place], evidence["tokens"][place] = (
                        surprises.words[at],
                        surprises.tokens[at],
                    )
                    evidence["onset_surprise"][place - 1 : place + 1] = surprises.onsets[at]
            if span.stop == len(self._heard) and evidence["has_opinion"][-2]:
                evidence["has_opinion"][-1], evidence["onset_surprise"][-1] = 1, surprises.onsets[-1]
        judged = np.flatnonzero(evidence["has_opinion"][1::2]) * 2 + 1
        if len(judged):
            evidence["usual_surprise"] = np.log1p(evidence["surprise"][judged]).mean()
        has_digits = len(judged) < np.count_nonzero(is_known[1::2])
        if has_digits or max(evidence["surprise"].max(), evidence["onset_surprise"].max()) > _DOUBT:
            transcript = self.transcript(words)
            places = self._differing(words, spans, transcript)
            fit.add_transcript(transcript.trace, [at for at in places if is_known[at]])

    def _differing(self, words: Sequence[str], spans: np.ndarray, transcript: Transcript) -> list[int]:
        """The places in the evidence where the transcript has other words, apart from those under GARBAGE."""
        is_garbage = np.array([word == GARBAGE for word in words])
        said = np.flatnonzero(~is_garbage).tolist()
        theirs = compress(transcript.words, ~transcript.within(spans[is_garbage]))
        ours = [fold(words[at]) for at in said]
        places = [2 * at + side for at in said for side in (0, 1)] + [2 * len(words)]
        return [places[at] for at in differing_places(ours, self._respelled(list(map(fold, theirs)), ours))]

    def _respelled(self, theirs: list[str], ours: list[str]) -> list[str]:
        """With our words for those that sound the same, such as "28" for "twenty eight"."""
        respelled, our_end, their_end = [], 0, 0
        for our_start, their_start, size in Levenshtein.editops(ours, theirs).as_matching_blocks():
            own, other = ours[our_end:our_start], theirs[their_end:their_start]
            respelled += own if own and other and self._sounds(own) & self._sounds(other) else other
            our_end, their_end = our_start + size, their_start + size
            respelled += ours[our_start:our_end]
        return respelled

    def _sounds(self, words: Sequence[str]) -> set[tuple[int, ...]]:
        with suppress(InputError):
            ways = product(*map(self._vocabulary.plain_phones, words))
            return {sum(way, ()) for way in islice(ways, _MOST_SOUNDS)}
        return set()

    def words_within(self, span: np.ndarray, expected: Sequence[str] = ()) -> list[str]:
        transcript = self.transcript(expected)
        return list(compress(transcript.words, transcript.within(span)))

    def transcript(self, expected: Sequence[str] = ()) -> Transcript:
        """In lower case, without words that lie on silence. The `expected` ones only save time."""
        if self._transcript is None:
            draft = [word for word in expected if word != GARBAGE]
            windows = self._windows if self._heard.has_speech(self._kept) else []
            words = [word for each in windows for word in self._words(*each, draft)]
            self._transcript = self._completed(self._placed(words))
        return self._transcript

    def _kept_in(self, span: slice) -> np.ndarray:
        return span.start + np.flatnonzero(self._kept[span])

    def _words(self, span: slice, transcriber: Transcriber, draft: Sequence[str] = ()) -> list[str]:
        if not self._heard.has_speech(frames := self._kept_in(span)):
            return []
        most_tokens = _SPARE_TOKENS + int(_TOKENS_A_SECOND * self._heard.speech_seconds(frames))
        return [word.lower() for word in transcriber.transcript(most_tokens, draft)]

    def _completed(self, first: Transcript) -> Transcript:
        """Whisper may pass over a hard phrase, or stop at one. Such a stretch is then transcribed alone."""
        words = list(first.words)
        for gap in list(self._left_out(first))[::-1] if first.trace else ():
            at = 1 + np.flatnonzero(first.middles < gap.start).max(initial=-1)
            words[at:at] = self._words(gap, self._transcriber(gap))
        return first if words == first.words else self._placed(words)

    def _left_out(self, transcript: Transcript) -> Iterator[slice]:
        """The long stretches of speech without a word, in windows that have some words."""
        middles, margin = transcript.middles, round(_HALF_A_WORD / self._heard.frame_seconds)
        for span, _ in self._windows:
            said = middles[(span.start <= middles) & (middles < span.stop)].astype(int)
            gaps = map(slice, [span.start, *said + margin], [*(said - margin).clip(0), span.stop])
            for gap in gaps if len(said) else ():
                if self._heard.speech_seconds(self._kept_in(gap)) > _LEFT_OUT:
                    yield gap

    def _placed(self, words: list[str]) -> Transcript:
        model, heard, middles = self._model, self._heard, np.full(len(words), np.nan)
        network, _, sayable = self.network(words)
        templates = replace(model.templates, background=model.templates.background[:1])
        space, scorer = SearchSpace.of(network), Scorer(templates, network.arcs["unit"])
        settings = model.settings.changed(beam=np.inf, max_active=200)
        search = Search(space, scorer.layout(settings.band), settings, lattice_beam=0.0)
        search.advance(scorer.costs(heard.frames))
        if not sayable or (path := search.complete_path()) is None:
            return Transcript(words, middles, None)
        units, labels = (np.ascontiguousarray(space.arcs[name][path.arcs]) for name in ("unit", "word"))
        spans = word_spans(units, labels, path.ends.astype(np.int32))
        middles[sayable], speech = spans.mean(axis=1), heard.silence > heard.background
        invented = {
            at
            for at, span in zip(sayable, spans.astype(int), strict=True)
            if speech[slice(*span)].mean() < _INVENTED
        }
        kept = [at for at in range(len(words)) if at not in invented]
        trace = trace_path(heard.frames, templates, units, path.ends, settings.band, settings.drop_cost)
        if self._is_noise(trace):
            return Transcript([], middles[:0], None)
        return Transcript([words[at] for at in kept], middles[kept], trace)

    def _is_noise(self, trace: Trace) -> bool:
        """Whisper writes whole sentences for noise. They fit it hardly better than silence does."""
        heard, speech = self._heard, self._heard.is_speech & self._kept
        costs = judged_costs(self._model, trace.rows, trace.costs)
        return bool((heard.silence - costs)[speech].mean() < _POOR_GAIN and heard.is_faint(speech))

    def network(self, words: Sequence[str]) -> tuple[Network, list[int], list[int]]:
        """The words in order; the states before and after each; and which of them could be pronounced."""
        arcs: list[tuple[int, int, int, int, float]] = []
        between, sayable, count = [0], [], 1
        for at, word in enumerate(words):
            chains = []
            with suppress(InputError):
                chains = self._vocabulary.chains(word)
            if not chains:
                continue
            end, count = count, count + 2
            for units in chains:
                states = [between[-1], *range(count, count + len(units) - 1), end]
                arcs += zip(states[:-1], states[1:], units, [0] * len(units), [0.0] * len(units), strict=True)
                count += len(units) - 1
            arcs.append((end, end + 1, 0, at + 1, 0.0))
            between.append(end + 1)
            sayable.append(at)
        arcs += [
            (state, state, *pause)
            for state in between
            for pause in ((SILENCE, 0, 1.0), (FILLER, 0, _FILLER_COST))
        ]
        final_costs = np.where(np.arange(count) == between[-1], 0, np.inf).astype(np.float32)
        return Network(make_arcs(*zip(*arcs, strict=True)), final_costs, ["", *words]), between, sayable
