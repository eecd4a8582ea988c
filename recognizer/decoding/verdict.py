"""From a finished search to a result: the hypotheses, how far the best can be trusted, and why not."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from recognizer.confidence import margins
from recognizer.confidence.evidence import TIE, Path, PathFit, word_spans
from recognizer.confidence.heard import Heard
from recognizer.confidence.judge import Judgement, judge
from recognizer.confidence.opinion import Opinion
from recognizer.decoding.decoder import Decoder, Meaning, Meanings
from recognizer.decoding.leeway import Leeway
from recognizer.decoding.result import Alternative, FrameAlignment, LazyText, Reason, Result, Word
from recognizer.graph.acceptor import DICTATION, GARBAGE
from recognizer.graph.lattice import Hypothesis, Lattice
from recognizer.model import FIRST_SPEECH_UNIT, Settings
from recognizer.model.costs import cost_scale
from recognizer.search.trace import DROPPED, Trace, trace_path
from recognizer.search.viterbi import Search
from recognizer.support.runs import runs

# In seconds. Shorter drops are the closures of stops, and shorter gaps are within one interruption.
_SHORTEST_INTERRUPTION = 0.1
_RIVALS_PARSED = 10
_LONGEST_WEAK_FORM = 12  # frames of 20 ms
# In units of the model's contrast.
_ODDS_SCALE = 0.35  # the margin that makes one hypothesis e times as likely as another
_UNFINISHED = 1.5
_FITTING_EXCESS = 0.25  # for each frame of speech, with the graph's costs
_MOST_CHOICE = 5.0
_SILENCE_AS_RIVAL = 3 * TIE  # of a required GARBAGE or of free words, where nothing was said
# Below this match score the speech is outside the grammar, unless a rival within it explains the doubt.
_POSSIBLE = 0.15
_SURE_SLOT = 0.9


class Hearing(NamedTuple):
    """What is known of an utterance whatever the grammar's search finds."""

    heard: Heard
    leeway: Leeway
    loop: Trace | None
    meanings: Meanings
    opinions: dict[bytes, Opinion]
    """Keyed by the mask of frames that each ignores."""
    is_other_talk: bool = False
    """Then the evidence that is slow to gather is left out, and the transcript waits until it is read."""


class Verdict:
    def __init__(self, decoder: Decoder, settings: Settings, hearing: Hearing, search: Search) -> None:
        self._decoder, self._model, self._settings, self._hearing = decoder, decoder.model, settings, hearing
        self._heard, self._unit = hearing.heard, cost_scale(decoder.model).contrast
        self._meaning = hearing.meanings.of_other
        self._leading_cost = search.leading_cost
        self.has_speech = self._heard.has_speech()
        self.lattice = hearing.leeway.trimmed(search.lattice())
        self._hypotheses = _distinct_paths(self.lattice, settings.nbest) if self.lattice else []
        self.words = self._hypotheses[0].words if self._hypotheses else ()
        self.cost = self._hypotheses[0].cost if self._hypotheses else math.inf
        self._homophones: list[tuple[float, Meaning]] = []
        self._ignored = hearing.leeway.other_talk
        self._judgement: Judgement | None = None
        if self.lattice and set(self.words) - {GARBAGE} and DICTATION not in self.words:
            self._judgement = judge(self._model, self._evidence(self.lattice, self._hypotheses[0]))
        self.match_score = self._judgement.match_score if self._judgement else 0.0

    @property
    def opinion(self) -> Opinion | None:
        """The decoder's opinion of all frames but the background talk that the path passes over."""
        if not Opinion.is_possible(self._model, self._heard):
            return None
        opinions, key = self._hearing.opinions, self._ignored.tobytes()
        if key not in opinions:
            opinions[key] = Opinion(self._model, self._heard, self._decoder.vocabulary, self._ignored)
        return opinions[key]

    @property
    def may_be_dictation(self) -> bool:
        """Whether to try free words: not if the decoder heard the path's very words."""
        return self._judgement is None or bool(self._judgement.evidence["differs"].any())

    @property
    def is_made_up(self) -> bool:
        return bool(self.lattice and self._is_made_up(self.lattice, self._hypotheses[0]))

    def _is_made_up(self, lattice: Lattice, path: Hypothesis) -> bool:
        """Whether a path has free words, and a word lost beyond a cut. Such a path would fit any speech."""
        return (
            bool(self._meaning(path.words).free_words) and not np.diff(word_spans(*lattice.steps(path))).all()
        )

    @property
    def missed_a_sentence(self) -> bool:
        """Whether the decoder heard another sentence of the grammar."""
        grammar = self._decoder.graph.grammar
        differs = self._judgement and self._judgement.evidence["differs"].any()
        words = opinion.transcript().words if differs and (opinion := self.opinion) else []
        return bool(words and grammar and not self._decoder.has_any_speech and grammar.accepts(words))

    def stands_against(self, search: Search) -> bool:
        """Whether a wider search has found nothing better."""
        path = search.complete_path()
        return bool(self._hypotheses) and (path is None or path.cost > self.cost - 1e-2)

    def _evidence(self, lattice: Lattice, best: Hypothesis) -> np.ndarray:
        model, settings, hearing = self._model, self._settings, self._hearing
        leeway = hearing.leeway
        meaning, grammar = hearing.meanings.of_best(best.words), self._decoder.graph.grammar
        units, labels, ends = lattice.steps(best)
        trace = trace_path(
            self._heard.frames, model.templates, units, ends, settings.band, settings.drop_cost
        )
        self._path = Path(units, labels, ends, trace)
        garbage = np.array([word == GARBAGE for word in best.words])
        fit = PathFit(model, self._heard, self._path, garbage, leeway.passable, leeway.blurred)
        evidence, of_words = fit.evidence, fit.evidence[1::2]
        for place in np.flatnonzero(garbage).tolist():
            of_words["is_garbage"][place] = 1 + self._decoder.requires_garbage(best.words, place)
        is_short = of_words["frames"] <= _LONGEST_WEAK_FORM
        of_words["is_weak"] = is_short & [word in self._decoder.weak_words for word in best.words]
        evidence["is_free"][
            [2 * word + side for word in meaning.free_words for side in range(3)] if grammar else ...
        ] = 1
        evidence["choice"] = min(max(best.graph_cost / len(best.words), 0), _MOST_CHOICE)
        nearest = margins.word_margins(lattice, best, self._path.spans) / self._unit
        of_words["word_rival"] = np.exp(-nearest / margins.NEARNESS_SCALE) * ~garbage
        for margin, rival in self._rivals(lattice, best) if grammar and not hearing.is_other_talk else ():
            places = [
                at for at in margins.differing_places(best.words, rival.words) if not evidence["is_free"][at]
            ]
            nearness = TIE * math.exp(-margin / (2 * _ODDS_SCALE)) / max(len(places), 1) ** 0.5
            evidence["rival"][places] = np.maximum(evidence["rival"][places], nearness)
        for words in [*np.argwhere(of_words["is_garbage"] > 1), np.array(meaning.free_words, int)]:
            if len(words) and not self._heard.has_speech(self._path.frames_of(words)):
                of_words["rival"][words] = _SILENCE_AS_RIVAL
        if hearing.loop is not None:
            fit.add_loop(hearing.loop)
        if any(leeway.cuts):
            fit.add_cuts(leeway.tail, hearing.loop)
        if self._ignored.any():
            self._ignored = self._ignored & np.repeat(units < FIRST_SPEECH_UNIT, np.diff(ends, prepend=0))
        if self.has_speech and not hearing.is_other_talk and (opinion := self.opinion):
            opinion.add_evidence(fit, best.words)
        return evidence

    def _rivals(self, lattice: Lattice, best: Hypothesis) -> Iterator[tuple[float, Hypothesis]]:
        """The near hypotheses that mean something else. Those that sound the same are no reason to refuse."""
        gist, own = self._decoder.gist, self._meaning(best.words)
        for rival in lattice.nbest(1 + _RIVALS_PARSED, within=margins.FAR * self._unit)[1:]:
            meaning, margin = self._meaning(rival.words), (rival.cost - best.cost) / self._unit
            if DICTATION in rival.words or gist(meaning) == gist(own):
                continue
            if not own.free_words and self._is_made_up(lattice, rival):
                continue
            if margins.sounds_the_same(lattice, best, rival):
                self._homophones.append((math.exp(best.graph_cost - rival.graph_cost), meaning))
            else:
                yield margin, rival

    def result(self) -> Result:
        judgement, settings = self._judgement, self._settings
        common: dict[str, Any] = {
            "model": self._model.name,
            "language": self._model.language,
            "nbest": self._alternatives(judgement.confidence if judgement else 0),
            "lattice": self.lattice,
        }
        if judgement is None:
            return Result("no_match", reason=self._reason(), transcript=self._transcript(), **common)
        meaning, path = self._meaning(self.words), self._path
        spoken = (path.units > 0) & (np.diff(path.ends, prepend=0) > 0)
        excess = path.trace.costs - self._heard.background * self._unit
        chances = judgement.right[1::2][[word != GARBAGE for word in self.words]].tolist()
        words = [
            replace(w, confidence=chance) for w, chance in zip(common["nbest"][0].words, chances, strict=True)
        ]
        common |= {
            "best_words": words,
            "confidence": judgement.confidence,
            "match_score": self.match_score,
            "slot_confidences": {
                slot: self._slot_confidence(judgement, meaning, slot) for slot in meaning.slots
            },
            "alignment": FrameAlignment(path.units[spoken], path.ends[spoken], path.trace.rows, excess),
            "evidence": judgement.evidence,
            "explanation": _explanation(self.words, judgement),
        }
        if settings.reject and self.match_score < settings.threshold:
            reason = self._reason()
            doubtful = self._doubtful(judgement, meaning) if reason != "no_input" else []
            return Result(
                "no_match", reason=reason, doubtful=doubtful, transcript=self._transcript(), **common
            )
        if meaning.error:
            return Result(
                "no_match", reason="tag_failed", error=meaning.error, transcript=self._transcript(), **common
            )
        return Result(
            "match",
            meaning.text,
            intent=meaning.intent,
            slots=dict(meaning.slots),
            tags=meaning.tags,
            value=meaning.value,
            words=words,
            dropped=_interruptions(path.trace.rows == DROPPED, self._model.front_end.frame_seconds),
            garbage=self._garbage(),
            transcript=self._transcript() if GARBAGE in self.words else None,
            **common,
        )

    def _transcript(self) -> str | LazyText | None:
        if (opinion := self.opinion) is None:
            return None
        if self._hearing.is_other_talk:  # from a copy, since two threads may read it at once
            return LazyText(lambda: " ".join(copy.copy(opinion).transcript().words))
        return " ".join(opinion.transcript(self.words).words)

    def _garbage(self) -> list[Word]:
        """Each stretch that GARBAGE covered, with the words in it if there is a decoder."""
        edges, seconds, found = self._path.edges, self._model.front_end.frame_seconds, []
        for place in (2 * at + 1 for at, word in enumerate(self.words) if word == GARBAGE):
            said = opinion.words_within(edges[[place - 1, place + 2]]) if (opinion := self.opinion) else []
            found.append(Word(" ".join(said), edges[place] * seconds, edges[place + 1] * seconds))
        return found

    def _slot_places(self, judgement: Judgement, meaning: Meaning, slot: str) -> list[int]:
        """Its words; if they are in doubt, also the gaps beside them, where the rest of a word may be."""
        words = [2 * word + 1 for word in sorted(meaning.slot_words[slot])]
        sides = (-1, 0, 1) if judgement.harmless[words].prod() < _SURE_SLOT else (0,)
        return sorted({place + side for place in words for side in sides})

    def _slot_confidence(self, judgement: Judgement, meaning: Meaning, slot: str) -> float:
        others = sum(odds for odds, other in self._homophones if other.slots.get(slot) != meaning.slots[slot])
        return float(judgement.harmless[self._slot_places(judgement, meaning, slot)].prod()) / (1 + others)

    def _doubtful(self, judgement: Judgement, meaning: Meaning) -> list[str]:
        """The fewest slots in doubt without which the rest would be a match; none if there are no such."""
        harmless, doubtful = judgement.harmless.copy(), set()
        places = {slot: self._slot_places(judgement, meaning, slot) for slot in meaning.slots}
        for chance, slot in sorted((harmless[own].prod(), slot) for slot, own in places.items()):
            if chance < _SURE_SLOT and harmless.prod() < self._settings.threshold:
                harmless[places[slot]] = 1
                doubtful.add(slot)
        return [
            slot for slot in meaning.slots if slot in doubtful and harmless.prod() >= self._settings.threshold
        ]

    def _reason(self) -> Reason:
        if not self.has_speech or (not self._hearing.is_other_talk and self._transcript() == ""):
            return "no_input"
        # The start of a sentence fits the speech well, and better than any whole one does.
        excess = (
            self._leading_cost / self._unit - self._heard.background.sum()
        ) / self._heard.is_speech.sum()
        if self.cost - self._leading_cost > _UNFINISHED * self._unit and excess < _FITTING_EXCESS:
            return "incomplete"
        if self._judgement is None or self.match_score >= _POSSIBLE:
            return "outside_grammar" if self._judgement is None else "unsure"
        alone = self._judgement.evidence.copy()
        alone["rival"] = alone["word_rival"] = 0
        return (
            "unsure"
            if judge(self._model, alone).match_score >= self._settings.threshold
            else "outside_grammar"
        )

    def _alternatives(self, confidence: float) -> list[Alternative]:
        if self.lattice is None:
            return []
        lattice, best = self.lattice, self._hypotheses[0]
        odds = np.exp([(best.cost - each.cost) / (_ODDS_SCALE * self._unit) for each in self._hypotheses])
        # The others share what the best one leaves.
        odds[1:] *= min(confidence, (1 - confidence) / max(odds[1:].sum(), 1e-300))
        odds[0] = confidence
        alternatives: list[Alternative] = []
        for each, chance in zip(self._hypotheses, odds.tolist(), strict=True):
            meaning = self._meaning(each.words)
            seconds = (word_spans(*lattice.steps(each)) * self._model.front_end.frame_seconds).tolist()
            times = [span for span, word in zip(seconds, each.words, strict=True) if word != GARBAGE]
            has_room = each is best and self._settings.nbest > 1 and not meaning.error
            for extra, reading in [
                (0.0, meaning),
                *(self._decoder.other_meanings(each.words) if has_room else ()),
            ]:
                alternatives.append(
                    Alternative(
                        reading.text,
                        each.cost + extra * self._settings.language_weight,
                        reading.intent,
                        dict(reading.slots),
                        [Word(word, *span) for word, span in zip(reading.words, times, strict=True)],
                        each.acoustic_cost,
                        each.graph_cost + extra,
                        reading.tags,
                        chance * math.exp(-extra),
                        reading.value,
                    )
                )
        # Other meanings of the best words are kept, even at the expense of cheaper words.
        return sorted(alternatives[: self._settings.nbest], key=lambda each: each.cost)


def _distinct_paths(lattice: Lattice, count: int) -> list[Hypothesis]:
    """Two paths that differ only in where GARBAGE ran have one text."""
    for asked in (count, 4 * count, 16 * count):
        paths = lattice.nbest(asked)
        by_text: dict[tuple[str, ...], Hypothesis] = {}
        for path in paths:
            if not by_text or DICTATION not in path.words:
                by_text.setdefault(tuple(word for word in path.words if word != GARBAGE), path)
        if len(by_text) >= count or len(paths) < asked:
            break
    return list(by_text.values())[:count]


def _explanation(words: tuple[str, ...], judgement: Judgement) -> list[tuple[str, float]]:
    places = [each for word in words for each in ("", word)]
    return list(zip([*places, ""], judgement.harmless.tolist(), strict=True))


def _interruptions(dropped: np.ndarray, seconds: float) -> list[tuple[float, float]]:
    least = round(_SHORTEST_INTERRUPTION / seconds)
    spans = [(first, last + 1) for first, last in runs(np.flatnonzero(dropped), gap=least)]
    return [(start * seconds, end * seconds) for start, end in spans if end - start >= least]
