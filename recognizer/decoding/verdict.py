"""From a finished search to a result: the hypotheses, how far the best can be trusted, and why not."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recognizer.confidence import rivals
from recognizer.confidence.evidence import Alignment, Pools, add_choice, gather_evidence, word_spans
from recognizer.confidence.judge import judge
from recognizer.decoding.decoder import Decoder, Meaning, Meanings
from recognizer.decoding.result import Alternative, FrameAlignment, Reason, Result, Word
from recognizer.graph.acceptor import GARBAGE
from recognizer.graph.lattice import Hypothesis, Lattice
from recognizer.model import Model, Settings
from recognizer.model.costs import cost_scale
from recognizer.search.trace import DROPPED, Trace, trace_path
from recognizer.search.viterbi import Search
from recognizer.support.runs import runs

# In seconds. Shorter drops are the closures of stops, and shorter gaps are within one interruption.
_SHORTEST_INTERRUPTION = 0.1
_RIVALS_PARSED = 10
# In units of the model's contrast.
_ODDS_SCALE = 0.35  # the margin that makes one hypothesis e times as likely as another
SPEECH_GAIN, _LEAST_SPEECH_SECONDS = 0.25, 0.1
_UNFINISHED = 1.5
_FITTING_EXCESS = 0.25  # for each frame of speech, with the graph's costs
# Below this match score the speech is outside the grammar, unless a rival within it explains the doubt.
_POSSIBLE = 0.15


class Heard(NamedTuple):
    """What is known of the frames whatever the grammar's search finds."""

    frames: np.ndarray
    pools: Pools
    loop: Trace | None
    meanings: Meanings

    def speech_frames(self, model: Model) -> int:
        gains = self.pools.silence - self.pools.background
        return int(np.count_nonzero(gains > SPEECH_GAIN * cost_scale(model).contrast))

    def has_speech(self, model: Model) -> bool:
        return self.speech_frames(model) * model.front_end.frame_seconds >= _LEAST_SPEECH_SECONDS


class Verdict:
    def __init__(self, decoder: Decoder, settings: Settings, heard: Heard, search: Search) -> None:
        self._decoder, self._model, self._settings, self._heard = decoder, decoder.model, settings, heard
        self._unit = cost_scale(decoder.model).contrast
        self._meaning = heard.meanings.of_other
        self._leading_cost = search.leading_cost
        self.lattice = search.lattice()
        self._hypotheses = _distinct_paths(self.lattice, settings.nbest) if self.lattice else []
        self._homophones: list[tuple[float, Meaning]] = []
        self._evidence: np.ndarray | None = None
        self.match_score = 0.0
        if self.lattice and any(word != GARBAGE for word in self._hypotheses[0].words):
            self._weigh(self.lattice, self._hypotheses[0])

    def stands_against(self, search: Search) -> bool:
        """Whether a wider search has found nothing better."""
        path = search.complete_path()
        return bool(self._hypotheses) and (path is None or path.cost > self._hypotheses[0].cost - 1e-2)

    def _weigh(self, lattice: Lattice, best: Hypothesis) -> None:
        model, settings, heard, links = self._model, self._settings, self._heard, best.links
        heard.meanings.of_best(best.words)
        units, ends = lattice.units[links], lattice.node_frames[lattice.targets[links]]
        trace = trace_path(heard.frames, model.templates, units, ends, settings.band, settings.drop_cost)
        self._path = Alignment(units, lattice.words[links], ends, trace)
        garbage = np.array([word == GARBAGE for word in best.words])
        evidence = self._evidence = gather_evidence(model, self._path, heard.pools, garbage, heard.loop)
        evidence["is_weak"][1::2] = [word in self._decoder.weak_words for word in best.words]
        add_choice(evidence, best.graph_cost)
        evidence["unfinished"] = max(best.cost - self._leading_cost, 0) / self._unit
        evidence["is_dictation"] = self._decoder.graph.grammar is None
        margins = rivals.word_margins(lattice, best, word_spans(units, self._path.words, ends)) / self._unit
        evidence["word_rival"][1::2] = np.exp(-margins / rivals.NEARNESS_SCALE) * ~garbage
        if self._decoder.graph.grammar:
            for margin, rival in self._rivals(lattice, best):
                places = rivals.differing_places(best.words, rival.words)
                share = (1 + math.exp(-margin / _ODDS_SCALE)) ** (1 / len(places)) - 1
                evidence["rival_odds"][places] = np.maximum(evidence["rival_odds"][places], share)
        self._judgement = judge(model, evidence)
        for place in np.flatnonzero(garbage).tolist():
            # The gaps on either side may hold any speech too.
            self._judgement.right[2 * place : 2 * place + 3] = 1
            self._judgement.harmless[[2 * place, 2 * place + 2]] = 1
            if not self._decoder.requires_garbage(best.words, place):
                self._judgement.harmless[2 * place + 1] = 1
        self.match_score = self._judgement.match_score

    def _rivals(self, lattice: Lattice, best: Hypothesis) -> Iterator[tuple[float, Hypothesis]]:
        """The near hypotheses that mean something else. Those that sound the same are no reason to refuse."""
        gist = self._decoder.gist
        for rival in lattice.nbest(1 + _RIVALS_PARSED, within=rivals.FAR * self._unit)[1:]:
            meaning, margin = self._meaning(rival.words), (rival.cost - best.cost) / self._unit
            if gist(meaning) == gist(self._meaning(best.words)):
                continue
            if rivals.sounds_the_same(best, rival):
                self._homophones.append((math.exp(best.graph_cost - rival.graph_cost), meaning))
            else:
                yield margin, rival

    def result(self) -> Result:
        name, settings = self._model.name, self._settings
        if self._evidence is None:
            reason = self._reason()
            return Result(
                "no_match",
                reason=reason,
                model=name,
                language=self._model.language,
                nbest=self._alternatives(0),
                lattice=self.lattice,
            )
        judgement, words = self._judgement, self._hypotheses[0].words
        meaning, path = self._meaning(words), self._path
        nbest = self._alternatives(judgement.confidence)
        spoken = path.units > 0
        excess = path.trace.costs - self._heard.pools.background
        common: dict = {
            "confidence": judgement.confidence,
            "match_score": self.match_score,
            "slot_confidences": {slot: self._slot_confidence(meaning, slot) for slot in meaning.slots},
            "nbest": nbest,
            "model": name,
            "language": self._model.language,
            "lattice": self.lattice,
            "alignment": FrameAlignment(path.units[spoken], path.ends[spoken], path.trace.rows, excess),
            "evidence": self._evidence,
        }
        if settings.reject and self.match_score < settings.threshold:
            reason = self._reason()
            doubtful = self._doubtful(meaning) if reason != "no_input" else []
            return Result("no_match", reason=reason, doubtful=doubtful, **common)
        if meaning.error:
            return Result("no_match", reason="tag_failed", error=meaning.error, **common)
        chances = [
            judgement.spoken * chance
            for word, chance in zip(words, judgement.right[1::2].tolist(), strict=True)
            if word != GARBAGE
        ]
        return Result(
            "match",
            meaning.text,
            intent=meaning.intent,
            slots=dict(meaning.slots),
            tags=meaning.tags,
            value=meaning.value,
            words=[
                Word(w.word, w.start, w.end, chance)
                for w, chance in zip(nbest[0].words, chances, strict=True)
            ],
            dropped=_interruptions(path.trace.rows == DROPPED, self._model.front_end.frame_seconds),
            **common,
        )

    def _slot_places(self, meaning: Meaning, slot: str) -> list[int]:
        """Its words, and the gaps beside them, where a word that belongs to it may have been left out."""
        return sorted({2 * word + side for word in meaning.slot_words[slot] for side in range(3)})

    def _slot_confidence(self, meaning: Meaning, slot: str) -> float:
        others = sum(odds for odds, other in self._homophones if other.slots.get(slot) != meaning.slots[slot])
        harmless = float(self._judgement.harmless[self._slot_places(meaning, slot)].prod())
        return self._judgement.spoken * harmless / (1 + others)

    def _doubtful(self, meaning: Meaning) -> list[str]:
        """The fewest slots, worst first, without which the rest would be a match."""
        harmless, left = self._judgement.harmless.copy(), list(meaning.slots)
        doubtful: list[str] = []
        spoken, threshold = self._judgement.spoken, self._settings.threshold
        while left and spoken * harmless.prod() < threshold:
            # A gap between two slots may belong to either, so both are asked for.
            chances = {slot: harmless[self._slot_places(meaning, slot)].prod() for slot in left}
            worst = [slot for slot in left if chances[slot] <= 1.5 * min(chances.values())]
            for slot in worst:
                harmless[self._slot_places(meaning, slot)] = 1
            doubtful, left = doubtful + worst, [slot for slot in left if slot not in worst]
        return (
            [slot for slot in meaning.slots if slot in doubtful]
            if spoken * harmless.prod() >= threshold
            else []
        )

    def _reason(self) -> Reason:
        heard, model = self._heard, self._model
        if not heard.has_speech(model) or (self._evidence is not None and self._judgement.spoken < 0.5):
            return "no_input"
        # The start of a sentence fits the speech well, and better than any whole one does.
        complete = self._hypotheses[0].cost if self._hypotheses else math.inf
        excess = (self._leading_cost - heard.pools.background.sum()) / heard.speech_frames(model)
        if complete - self._leading_cost > _UNFINISHED * self._unit and excess < _FITTING_EXCESS * self._unit:
            return "incomplete"
        if self._evidence is None or self.match_score >= _POSSIBLE:
            return "outside_grammar" if self._evidence is None else "unsure"
        alone = self._evidence.copy()
        alone["rival_odds"] = 0
        return "unsure" if judge(model, alone).match_score >= self._settings.threshold else "outside_grammar"

    def _alternatives(self, confidence: float) -> list[Alternative]:
        if self.lattice is None:
            return []
        lattice, best = self.lattice, self._hypotheses[0]
        odds = np.exp([(best.cost - each.cost) / (_ODDS_SCALE * self._unit) for each in self._hypotheses])
        # The others share what the best one leaves.
        odds[1:] *= min(confidence, (1 - confidence) / max(odds[1:].sum(), 1e-300))
        odds[0] = confidence
        alternatives = []
        for each, chance in zip(self._hypotheses, odds.tolist(), strict=True):
            links, meaning = each.links, self._meaning(each.words)
            spans = word_spans(
                lattice.units[links], lattice.words[links], lattice.node_frames[lattice.targets[links]]
            )
            seconds = (spans * self._model.front_end.frame_seconds).tolist()
            times = [span for span, word in zip(seconds, each.words, strict=True) if word != GARBAGE]
            words = [Word(word, *span) for word, span in zip(meaning.words, times, strict=True)]
            costs = each.acoustic_cost, each.graph_cost
            alternatives.append(
                Alternative(
                    meaning.text,
                    each.cost,
                    meaning.intent,
                    dict(meaning.slots),
                    words,
                    *costs,
                    meaning.tags,
                    chance,
                    meaning.value,
                )
            )
        return alternatives


def _distinct_paths(lattice: Lattice, count: int) -> list[Hypothesis]:
    """Two paths that differ only in where GARBAGE ran have one text."""
    for asked in (count, 4 * count, 16 * count):
        paths = lattice.nbest(asked)
        by_text: dict[tuple[str, ...], Hypothesis] = {}
        for path in paths:
            by_text.setdefault(tuple(word for word in path.words if word != GARBAGE), path)
        if len(by_text) >= count or len(paths) < asked:
            break
    return list(by_text.values())[:count]


def _interruptions(dropped: np.ndarray, seconds: float) -> list[tuple[float, float]]:
    least = round(_SHORTEST_INTERRUPTION / seconds)
    spans = [(first, last + 1) for first, last in runs(np.flatnonzero(dropped), gap=least)]
    return [(start * seconds, end * seconds) for start, end in spans if end - start >= least]
