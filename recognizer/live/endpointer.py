"""Endpointing: where one turn of speech ends.

Voice activity detection finds speech outside the grammar too, but may take a noise for speech. The search
knows whether the words so far are a sentence, but may take strange speech for silence. So both are used.
"""

from collections.abc import Iterator

import numpy as np

from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.result import Result
from recognizer.decoding.utterance import Utterance
from recognizer.frontend.registry import named_front_end
from recognizer.live.activity import Activity
from recognizer.live.blocks import BLOCK_SECONDS
from recognizer.live.history import History
from recognizer.live.turn import Endpointing, Turn, delayed
from recognizer.model import FIRST_SPEECH_UNIT, load_model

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
# Seconds of soft sounds that a talker may make before first being loud, and after last being so.
_SOFT_START, _SOFT_ENDING = 0.3, 0.4
_TOLERANCE = 1e-6


class Endpointer:
    def __init__(self, recognizer: Recognizer, endpointing: Endpointing, origin: float = 0.0) -> None:
        self._recognizer, self.endpointing = recognizer, endpointing
        model = recognizer.model
        listener = model if model.front_end.streams else load_model("compact")
        self.activity = Activity(listener, origin)
        self._frame_seconds = listener.front_end.frame_seconds
        self._frames = History(origin, self._frame_seconds)
        self._samples = None if listener is model else History(origin)
        self._history = self._samples or self._frames
        # The compact network was taught the accurate one's frames, so they fit its templates well enough to
        # follow a turn as it goes. The result is from the model's own.
        follows = listener is model or model.front_end.same_as(named_front_end("whisper"))
        self._running = self._frames if follows else self._history
        self._talker = 0.0
        self._idle_since = origin
        self._tried = self._tried_rise = self._tried_end = self._next_look = 0.0
        self._begin_at(origin)

    @property
    def recognizer(self) -> Recognizer:
        return self._recognizer

    @recognizer.setter
    def recognizer(self, recognizer: Recognizer) -> None:
        self._recognizer, self._idle_since = recognizer, self.heard

    @property
    def heard(self) -> float:
        return self.activity.heard

    @property
    def in_turn(self) -> bool:
        heard_talker = not self._talker or self.activity.loudness.last_loud >= self._start
        return bool(self.activity.speech) and heard_talker

    def partial(self) -> str:
        return self._followed().partial() if self.in_turn else ""

    def blocks_at_once(self) -> int:
        """Two at once are much quicker than in turn, and delay nothing until a turn is about to end."""
        activity, limits = self.activity, self.endpointing
        if not self.in_turn:
            return 2
        quiet = activity.heard - min(activity.speech[-1][1], activity.loudness.last_loud + _SOFT_ENDING)
        length = activity.heard - activity.speech[0][0]
        return 1 if quiet + _SOON >= limits.pause or length + _SOON >= _NEARLY_FULL * limits.longest else 2

    def after_wake(self, samples: np.ndarray, end: float) -> None:
        """Hear a wake phrase that ends at `end`. What follows is a turn only if it is about as loud."""
        self._hear(samples)
        self._talker, self._idle_since = self.activity.loudness.peak, end
        self._begin_after(end)

    def push(self, samples: np.ndarray, last: bool = False) -> list[Turn]:
        self._hear(samples, afresh=last)
        if self.in_turn:
            if (
                self._samples is None
            ):  # as the frames come, so that asking for partial results changes nothing
                self._utterance()
            return self._close() if last else self._decide()
        self._begin_after(max(self._start, self.activity.framed - _LEAD_IN))
        if (
            self.endpointing.no_input is None
            or self.heard + _TOLERANCE < self._idle_since + self.endpointing.no_input
            or self.activity.speech_ahead()
        ):
            return []
        since, self._idle_since = self._idle_since, self.heard
        result = Result(
            "no_match", reason="no_input", model=self.recognizer.model.name, language=self.recognizer.language
        )
        return [Turn(since, self.heard, result, self.heard, since)]

    def _hear(self, samples: np.ndarray, afresh: bool = False) -> None:
        self._frames.add(self.activity.push(samples, afresh))
        if self._samples:
            self._samples.add(samples)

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
        if (in_talk := self._in_talk(patience)) is not None:
            return in_talk
        if length >= patience and activity.heard >= self._next_look:  # a noise may be hiding the pause
            silent = self._silence(self._followed())
            if silent >= patience:
                return self._close(until=activity.framed - _SETTLED)
            self._next_look = activity.heard + patience - silent
        return []

    def _in_talk(self, patience: float) -> list[Turn] | None:
        """Where the room is never silent, a turn begins and ends with its talker's level."""
        loudness, now = self.activity.loudness, self.activity.framed
        onset = loudness.rise(now, self._frame_seconds)
        if onset and onset > max(self._start + 2 * _SOFT_START, self._tried_rise):
            self._tried_rise = onset
            if not self._follows_grammar(self._start, onset):
                if self._talker:  # it was other talk, between the wake phrase and the command
                    self._begin_after(onset - _SOFT_START)
                    return []
                return self._close(until=onset - _SOFT_START, hearing_until=onset - _SOFT_START)
        end = loudness.last_loud + _SOFT_ENDING
        softer = sum(last - first for first, last in self.activity.speech_between(end))
        if (
            softer < _LEAST_SPEECH  # too little to tell other talk from the rest of the sentence
            or end <= self._start + _SOFT_ENDING
            or now - loudness.last_loud < self.endpointing.pause
        ):
            return None
        if now - loudness.last_loud >= patience and not self._follows_grammar(end, now):
            return self._close(until=end, hearing_until=end)
        if end > self._tried_end and not self._follows_grammar(end, now):
            self._tried_end = end
            if result := self._sentence(self._history.search(self.recognizer, self._start, end)):
                return self._finished([(self._start, result)], until=end)
        return None

    def _follows_grammar(self, start: float, end: float) -> bool:
        """Whether the speech between these times goes on with a sentence, as a lowered voice does."""
        first, last = (
            round((time - self._start) / self.recognizer.model.front_end.frame_seconds)
            for time in (start, end)
        )
        return self._followed().fits(first, last)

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

    def _close(self, until: float | None = None, hearing_until: float | None = None) -> list[Turn]:
        """The next turn may begin at `until`. The search stops at `hearing_until`. Both default to now."""
        if hearing_until:
            return self._finished(
                [(self._start, self._history.search(self.recognizer, self._start, hearing_until).finish())],
                until,
            )
        result = self._utterance().finish()
        parts = None if self._matches(result) else self._restarted(self.activity.speech[-1][1])
        return self._finished(parts or [(self._start, result)], until)

    def _restarted(self, stopped: float) -> list[tuple[float, Result]] | None:
        """Speech outside the grammar must not swallow a sentence that follows it after a pause."""
        for pause in [pause for pause in self._pauses if pause < stopped][-_RESTARTS:]:
            if result := self._sentence(self._history.search(self.recognizer, pause)):
                before = self._history.search(self.recognizer, self._start, pause).finish()
                return [(self._start, before), (pause, result)]
        return None

    def _finished(self, parts: list[tuple[float, Result]], until: float | None = None) -> list[Turn]:
        turns = list(self._turns(parts, until or np.inf))
        self._begin_after(until or self.activity.framed)
        if until is None and not self._talker:  # so that a loud talker does not hide a quiet one who is next
            self._hear(np.zeros(0, np.float32), afresh=True)
        if turns:
            self._idle_since = self.heard
        return turns

    def _turns(self, parts: list[tuple[float, Result]], last: float) -> Iterator[Turn]:
        ends = [start for start, _ in parts[1:]] + [last]
        for (origin, result), until in zip(parts, ends, strict=True):
            spans = self.activity.speech_between(origin, until)
            if not self._matches(result) and sum(end - start for start, end in spans) < _LEAST_SPEECH:
                continue
            result = delayed(result, origin)
            spans = [(word.start, word.end) for word in result.words] or spans
            yield Turn(spans[0][0], spans[-1][1], result, self.activity.heard, origin)

    def _begin_after(self, start: float) -> None:
        self.activity.speech = [
            (max(first, start), last) for first, last in self.activity.speech if last > start + _SETTLED
        ]
        self.activity.loudness.forget(start, self._talker)
        self._begin_at(start)

    def _begin_at(self, start: float) -> None:
        self._start = start
        for history in {self._frames, self._history}:
            history.forget(start)
        self._pauses: list[float] = []
        self._tried = self._tried_rise = self._tried_end = self._next_look = 0.0

    def _utterance(self) -> Utterance:
        return self._history.until_now(self.recognizer, self._start)

    def _followed(self) -> Utterance:
        return self._running.until_now(self.recognizer, self._start)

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
        return (
            result.status == "match" or bool(result.error)
        ) and result.match_score >= self.recognizer.settings.threshold
