"""Finding the turns in a stream: when the talker began and stopped, and the result when a rule ends one."""

from collections.abc import Iterator

import numpy as np

from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.result import Result
from recognizer.decoding.utterance import Utterance
from recognizer.frontend.registry import named_front_end
from recognizer.live.activity import Activity
from recognizer.live.blocks import BLOCK_SECONDS
from recognizer.live.history import History
from recognizer.live.rules import first_rule
from recognizer.live.turn import Endpointing, Turn, delayed
from recognizer.model import FIRST_SPEECH_UNIT, load_model

# All in seconds.
_LEAD_IN = 1.0  # audio kept before the first speech, for the soft sounds that `Activity` misses
_SETTLED = 0.2  # for which the search must have been in silence, to agree that the speech has stopped
_LEAST_SPEECH = 0.2  # less is reported only if it matches
_SOFT_START, _SOFT_ENDING = 0.3, 0.4  # what a talker may say before first being loud, and after last being so
# A complete path counts as the leader if it is at most this many nats of the grammar behind.
_ENDING_NATS = 10.0
# How many of the latest pauses are tried as the start of a sentence.
_RESTARTS = 2
# The misfit below which speech follows the grammar, and that above which it is not worth encoding at a pause.
_FITTING, _OTHER_TALK = 0.15, 0.35

Parts = list[tuple[float, Result]]
"""The results of a turn, each with the time from which it was searched."""


class Endpointer:
    def __init__(self, recognizer: Recognizer, endpointing: Endpointing, origin: float = 0.0) -> None:
        self._recognizer, self._endpointing = recognizer, endpointing
        model = recognizer.model
        listener = model if model.front_end.streams else load_model("compact")
        self.activity = Activity(listener, origin)
        self._frames = History(origin, listener.front_end.frame_seconds)
        self._samples = None if listener is model else History(origin)
        self._history = self._samples or self._frames
        # The compact network was taught the accurate one's frames, so they fit its templates well enough to
        # follow a turn as it goes. The result is from the model's own.
        follows = listener is model or model.front_end.same_as(named_front_end("whisper"))
        self._running = self._frames if follows else self._history
        self._talker = self._tried_rise = 0.0
        self._idle_since = origin
        self._begin_at(origin)

    @property
    def recognizer(self) -> Recognizer:
        return self._recognizer

    def use(self, recognizer: Recognizer, endpointing: Endpointing) -> None:
        """The wait for input starts again."""
        self._recognizer, self._endpointing, self._idle_since = recognizer, endpointing, self.heard
        self._tried = 0.0

    @property
    def heard(self) -> float:
        return self.activity.heard

    @property
    def _has_talker(self) -> bool:
        return bool(self.activity.speech) and (
            not self._talker or self.activity.loudness.last_loud >= self._start
        )

    def in_turn(self, coming: np.ndarray) -> bool:
        """Whether the talker has begun. `coming` are samples that have not been pushed yet."""
        if self._talker:
            return self._has_talker
        return self.activity.has_begun(coming)

    def partial(self) -> str:
        return self._followed().partial() if self._has_talker else ""

    def blocks_at_once(self) -> int:
        """Two blocks take much less time together than apart, and add no delay unless a turn may end."""
        activity, soon = self.activity, 2 * BLOCK_SECONDS
        if not self._has_talker:
            return 2
        silence = activity.heard - min(activity.speech[-1][1], activity.loudness.last_loud + _SOFT_ENDING)
        return 1 if first_rule(self._endpointing, silence + soon, self._length + soon, lambda: True) else 2

    def after_wake(self, samples: np.ndarray, end: float) -> None:
        """Hear a wake phrase that ends at `end`. What follows is a turn only if it is about as loud."""
        self._hear(samples)
        self._talker, self._idle_since = self.activity.loudness.peak, end
        self._begin_after(end)

    def skip(self, samples: np.ndarray) -> None:
        """Drop these samples and the speech so far, and start the wait for input again."""
        self._hear(np.zeros_like(samples), afresh=True)
        self._begin_after(self.activity.framed)
        self._idle_since = self.heard

    def push(self, samples: np.ndarray, last: bool = False) -> list[Turn]:
        self._hear(samples, afresh=last)
        if not self._has_talker:
            return self._wait()
        if self._samples is None:  # as the frames come, so that asking for partial results changes nothing
            self._utterance()
        if last:
            return self._close("end_of_audio")
        return self._new_talker() or (self._decide() if self._has_talker else [])

    def _hear(self, samples: np.ndarray, afresh: bool = False) -> None:
        self._frames.add(self.activity.push(samples, afresh))
        if self._samples:
            self._samples.add(samples)

    def _wait(self) -> list[Turn]:
        self._begin_after(max(self._start, self.activity.framed - _LEAD_IN))
        rule = first_rule(self._endpointing, self.heard - self._idle_since, None)
        if rule is None or self.activity.speech_ahead():
            return []
        since, self._idle_since = self._idle_since, self.heard
        return [Turn(since, self.heard, self.recognizer.refusal(), self.heard, since, ended_by=rule)]

    def _new_talker(self) -> list[Turn]:
        """Someone far louder begins a turn, unless they go on with the sentence."""
        onset = self.activity.loudness.rise(self.activity.framed, self.activity.frame_seconds)
        if not onset or onset <= max(self._start + 2 * _SOFT_START, self._tried_rise):
            return []
        self._tried_rise = onset
        if self._follows_grammar(self._start, onset):
            return []
        if self._talker:  # it was other talk, between the wake phrase and the command
            self._begin_after(onset - _SOFT_START)
            return []
        return self._close("new_talker", onset - _SOFT_START)

    @property
    def _length(self) -> float:
        return self.activity.framed - self.activity.speech[0][0]

    def _other_talk_since(self) -> float | None:
        """Softer speech is the talker's only if it goes on with the sentence, as a lowered voice does."""
        activity = self.activity
        since = activity.loudness.last_loud + _SOFT_ENDING
        if (
            since > self._start + _SOFT_ENDING
            and activity.framed - activity.loudness.last_loud >= self._endpointing.pause
            and sum(end - start for start, end in activity.speech_between(since)) >= _LEAST_SPEECH
            and not self._follows_grammar(since, activity.framed)
        ):
            return since
        return None

    def _decide(self) -> list[Turn]:
        activity, until = self.activity, self._other_talk_since()
        stopped = activity.speech[-1][1] if until is None else activity.loudness.last_loud
        silence = activity.heard - stopped
        # The frames lag behind the audio, so they alone do not show that the silence has lasted until now.
        would_end = first_rule(self._endpointing, silence, self._length, lambda: stopped > self._tried)
        if would_end and until is None and activity.speech_ahead():
            silence = 0.0
        parts: Parts = []

        def is_sentence() -> bool:
            parts.extend(self._sentence_at_pause(stopped, until) if stopped > self._tried else ())
            return bool(parts)

        if (rule := first_rule(self._endpointing, silence, self._length, is_sentence)) is None:
            return []
        return self._finished(rule, parts, until) if parts else self._close(rule, until)

    def _follows_grammar(self, start: float, end: float) -> bool:
        seconds = self.recognizer.model.front_end.frame_seconds
        frames = (round((time - self._start) / seconds) for time in (start, end))
        return self._followed().misfit(*frames) < _FITTING

    def _sentence_at_pause(self, stopped: float, until: float | None) -> Parts:
        """The turn if it is a sentence, or its parts if what follows an earlier pause is."""
        if until is not None:
            self._tried = stopped
            result = self._sentence(self._start, until)
            return [(self._start, result)] if result else []
        if self._silence(self._followed()) + 1e-6 >= min(_SETTLED, self.activity.framed - stopped):
            self._tried = stopped
            if result := self._sentence(self._start):
                return [(self._start, result)]
        if self._pauses and self._pauses[-1] >= stopped:
            return []
        self._pauses.append(self.activity.framed)
        return self._restarted(stopped)

    def _close(self, rule: str, until: float | None = None) -> list[Turn]:
        """The turn is searched up to `until`, where the next may begin. That is now by default."""
        result = self._searched(self._history, self._start, until).finish()
        parts = [] if until or self._matches(result) else self._restarted(self.activity.speech[-1][1])
        return self._finished(rule, parts or [(self._start, result)], until)

    def _restarted(self, stopped: float) -> Parts:
        """Speech outside the grammar must not swallow a sentence that follows it after a pause."""
        for pause in [pause for pause in self._pauses if pause < stopped][-_RESTARTS:]:
            if result := self._sentence(pause):
                return [
                    (self._start, self._searched(self._history, self._start, pause).finish()),
                    (pause, result),
                ]
        return []

    def _finished(self, rule: str, parts: Parts, until: float | None) -> list[Turn]:
        turns = list(self._turns(rule, parts, until or np.inf))
        self._begin_after(until or self.activity.framed)
        if until is None and not self._talker:  # so that a loud talker does not hide a quiet one who is next
            self._hear(np.zeros(0, np.float32), afresh=True)
        if turns:
            self._idle_since = self.heard
        return turns

    def _turns(self, rule: str, parts: Parts, last: float) -> Iterator[Turn]:
        ends = [start for start, _ in parts[1:]] + [last]
        for (origin, result), until in zip(parts, ends, strict=True):
            spans = self.activity.speech_between(origin, until)
            if not self._matches(result) and sum(end - start for start, end in spans) < _LEAST_SPEECH:
                continue
            result = delayed(result, origin)
            spans = [(word.start, word.end) for word in result.words] or spans
            yield Turn(spans[0][0], spans[-1][1], result, self.activity.heard, origin, ended_by=rule)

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
        self._tried = self._tried_rise = 0.0

    def _searched(self, history: History, start: float, end: float | None = None) -> Utterance:
        if start == self._start and end is None:
            return history.until_now(self.recognizer, start)
        return history.search(self.recognizer, start, end)

    def _utterance(self) -> Utterance:
        return self._searched(self._history, self._start)

    def _followed(self) -> Utterance:
        return self._searched(self._running, self._start)

    def _silence(self, utterance: Utterance) -> float:
        """For how long the leading path has been in a pause."""
        search = utterance.search()
        if (path := search.leading_path()) is None:
            return np.inf
        spoken = path.ends[search.space.arcs["unit"][path.arcs] >= FIRST_SPEECH_UNIT]
        frames = path.ends[-1] - (spoken[-1] if len(spoken) else 0)
        return float(frames * self.recognizer.model.front_end.frame_seconds)

    def _sentence(self, start: float, end: float | None = None) -> Result | None:
        """The result, if the leading path between these times is a whole sentence that matches."""
        followed, is_costly = self._searched(self._running, start, end), self._running is not self._history
        if followed.may_be_other_talk() or (is_costly and followed.misfit() > _OTHER_TALK):
            return None
        utterance = self._searched(self._history, start, end) if is_costly else followed
        search = utterance.search()
        leading, complete = search.leading_path(), search.complete_path()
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
