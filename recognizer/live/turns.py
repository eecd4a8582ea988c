"""Where one turn of speech ends.

Two witnesses decide. `Activity` knows that someone speaks, even outside the grammar, but may take a noise
for speech. The search knows whether the words so far are a sentence, but may take strange speech for silence.
"""

from collections.abc import Iterator

import numpy as np

from recognizer.api.recognizer import Recognizer
from recognizer.api.utterance import Utterance
from recognizer.live.activity import Activity
from recognizer.live.blocks import BLOCK_SECONDS
from recognizer.live.history import History, gives_frames_at_once
from recognizer.live.turn import Endpointing, Turn, delayed
from recognizer.model import FIRST_SPEECH_UNIT, load_model
from recognizer.result import Result

# Seconds of audio kept before the first sound of speech, for the soft sounds that `Activity` misses.
_LEAD_IN = 1.0
# The search must have been in silence this long to agree that the speech has stopped.
_SETTLED = 0.2
# Less speech than this is reported only if it matches.
_LEAST_SPEECH = 0.2
# A turn that nears its greatest length ends at any gap this long.
_BREATH, _NEARLY_FULL = 0.1, 0.8
# A complete path counts as the leader if it is at most this many nats of the grammar behind.
_ENDING_NATS = 10.0
# How many of the latest pauses are tried as the start of a sentence.
_RESTARTS = 2
# The most audio that a stream takes at once.
_SOON = 2 * BLOCK_SECONDS
_TOLERANCE = 1e-6


class TurnFinder:
    def __init__(self, recognizer: Recognizer, endpointing: Endpointing) -> None:
        self.recognizer, self.endpointing = recognizer, endpointing
        model = recognizer.model
        self.activity = Activity(model if gives_frames_at_once(model) else load_model("compact"))
        self._history = History(model)
        self._begin_at(0.0)

    def partial(self) -> str:
        return self._utterance().partial() if self.activity.speech else ""

    def may_end_soon(self) -> bool:
        activity, limits = self.activity, self.endpointing
        if not activity.speech:
            return False
        quiet, length = activity.heard - activity.speech[-1][1], activity.heard - activity.speech[0][0]
        return quiet + _SOON >= limits.pause or length + _SOON >= _NEARLY_FULL * limits.longest

    def push(self, samples: np.ndarray, last: bool = False) -> list[Turn]:
        activity = self.activity
        self._history.add(samples, activity.push(samples, last))
        if not activity.speech:
            self._begin_at(max(self._start, activity.framed - _LEAD_IN))
            return []
        self._history.follow(self.recognizer, self._start)
        return self._close() if last else self._decide()

    def _decide(self) -> list[Turn]:
        activity, limits = self.activity, self.endpointing
        patience = max(limits.patience, limits.pause)
        length, stopped = activity.framed - activity.speech[0][0], activity.speech[-1][1]
        quiet = activity.heard - stopped + _TOLERANCE
        if length >= limits.longest:
            return self._close()
        if length >= _NEARLY_FULL * limits.longest and activity.framed - stopped >= _BREATH:
            return self._close()
        if quiet >= patience and not activity.speech_ahead():
            return self._close()
        untried = quiet >= limits.pause and stopped > self._tried
        if untried and not activity.speech_ahead() and (turns := self._at_pause(stopped)):
            return turns
        if length >= patience and activity.heard >= self._next_look:  # a noise may be hiding the pause
            silent = self._silence(self._utterance())
            if silent >= patience:
                return self._close(overlap=_SETTLED)
            self._next_look: float = activity.heard + patience - silent
        return []

    def _at_pause(self, stopped: float) -> list[Turn]:
        """End the turn if it is a sentence, or if the part after an earlier pause is."""
        whole = self._utterance()
        settled = self._silence(whole) + _TOLERANCE >= min(_SETTLED, self.activity.framed - stopped)
        if settled and (result := self._sentence(whole)):
            return self._finished([(self._start, result)])
        if not self._pauses or self._pauses[-1] < stopped:
            if parts := self._restarted(stopped):
                return self._finished(parts)
            self._pauses.append(self.activity.framed)
        if settled:
            self._tried = stopped
        return []

    def _close(self, overlap: float = 0.0) -> list[Turn]:
        result = self._utterance().finish()
        parts = None if self._matches(result) else self._restarted(self.activity.speech[-1][1])
        return self._finished(parts or [(self._start, result)], overlap)

    def _restarted(self, stopped: float) -> list[tuple[float, Result]] | None:
        """Speech outside the grammar must not swallow a sentence that follows it after a pause."""
        for pause in [pause for pause in self._pauses if pause < stopped][-_RESTARTS:]:
            if result := self._sentence(self._history.search(self.recognizer, pause)):
                before = self._history.search(self.recognizer, self._start, pause).finish()
                return [(self._start, before), (pause, result)]
        return None

    def _finished(self, parts: list[tuple[float, Result]], overlap: float = 0.0) -> list[Turn]:
        turns = list(self._turns(parts))
        self.activity.speech.clear()
        self._begin_at(self.activity.framed - overlap)
        return turns

    def _turns(self, parts: list[tuple[float, Result]]) -> Iterator[Turn]:
        ends = [start for start, _ in parts[1:]] + [np.inf]
        for (origin, result), until in zip(parts, ends, strict=True):
            spans = [span for span in self.activity.speech if origin < span[1] <= until]
            if not self._matches(result) and sum(end - start for start, end in spans) < _LEAST_SPEECH:
                continue
            result = delayed(result, origin)
            spans = [(word.start, word.end) for word in result.words] or spans
            yield Turn(spans[0][0], spans[-1][1], result, self.activity.heard, origin)

    def _begin_at(self, start: float) -> None:
        self._start = start
        self._history.forget(start)
        self._pauses: list[float] = []
        self._tried = 0.0
        self._next_look = 0.0

    def _utterance(self) -> Utterance:
        return self._history.until_now(self.recognizer, self._start)

    def _silence(self, utterance: Utterance) -> float:
        """For how long the leading path has been in a pause."""
        path = utterance.search.leading_path()
        if path is None:
            return np.inf
        spoken = path.ends[utterance.search.space.arcs["unit"][path.arcs] >= FIRST_SPEECH_UNIT]
        frames = path.ends[-1] - (spoken[-1] if len(spoken) else 0)
        return float(frames * self.recognizer.model.front_end.frame_seconds)

    def _sentence(self, utterance: Utterance) -> Result | None:
        """The result, if the leading path is a whole sentence that matches."""
        leading, complete = utterance.search.leading_path(), utterance.search.complete_path()
        margin = _ENDING_NATS * self.recognizer.model.settings.language_weight
        if leading is None or complete is None or complete.cost > leading.cost + margin:
            return None
        result = utterance.finish()
        return result if self._matches(result) else None

    def _matches(self, result: Result) -> bool:
        """Without rejection every result is a "match", but turns should still end in the same places."""
        return result.status == "match" and result.match_score >= self.recognizer.settings.threshold
