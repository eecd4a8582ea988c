"""Turns of keys in a stream. They end by the rules that turns of speech do, and at the end key."""

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.audio.tones import Key, ToneDetector
from recognizer.decoding.keypad import END_KEY, is_ended, key_result
from recognizer.decoding.recognizer import Recognizer
from recognizer.live.rules import first_rule
from recognizer.live.turn import Endpointing, Turn


class KeyTurns:
    def __init__(self) -> None:
        self._detector, self._origin, self._heard = ToneDetector(), 0.0, 0.0
        self.keys: list[Key] = []
        """Those of the turn in progress."""
        self._end_key_until = 0.0

    def push(
        self, samples: np.ndarray, recognizer: Recognizer, times: Endpointing, last: bool = False
    ) -> list[Turn]:
        self._heard += len(samples) / SAMPLE_RATE
        grammar, turns = recognizer.keypad, []
        if grammar is None:
            self._detector, self._origin, self.keys = ToneDetector(), self._heard, []
            return []

        def finish(rule: str) -> None:
            keys, self.keys = self.keys, []
            result = key_result(grammar, keys, recognizer.refusal())
            turns.append(Turn(keys[0].start, keys[-1].end, result, self._heard, keys[0].start, ended_by=rule))

        for key, start, end in self._detector.push(samples):
            # People press the end key from habit, also after the last key that is possible.
            if self.keys or key != END_KEY or self._origin + start > self._end_key_until:
                self.keys.append(Key(key, self._origin + start, self._origin + end))
                if is_ended(grammar, self.keys):
                    finish("end_key")
        if self.keys:
            pressed = [each.key for each in self.keys]
            silence, length = (
                self._heard - self._origin - self._detector.last_tone,
                self._heard - self.keys[0].start,
            )
            rule = first_rule(
                times, silence, length, lambda: grammar.accepts(pressed) and not grammar.continues(pressed)
            )
            if rule or last:
                finish(rule or "end_of_audio")
                self._end_key_until = self._heard + times.patience
        return turns
