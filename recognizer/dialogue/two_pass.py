"""Decoding twice, where one part of a sentence tells which vocabulary the rest is drawn from."""

from collections.abc import Callable

import numpy as np

from recognizer.audio import SAMPLE_RATE
from recognizer.decoding.recognizer import Audio, Recognizer, Slots
from recognizer.decoding.result import Alternative, Result
from recognizer.support.errors import InputError

# Several word strings often mean the same, so more are asked for than there are to be candidates.
_STRINGS_PER_CANDIDATE = 10


class TwoPass:
    """`first` finds candidates, `values` gives the slot values they call for, and `second` decides.

    The candidates are the first pass's best hypotheses that differ in intent or slots, best first.
    The first pass never rejects. The front end runs once. Nothing changes, so threads can share it.
    """

    def __init__(
        self,
        first: Recognizer,
        second: Recognizer,
        values: Callable[[list[Alternative]], Slots],
        candidates: int = 5,
    ) -> None:
        if not first.model.front_end.same_as(second.model.front_end):
            raise InputError("both passes decode the same frames, so they must use models with one front end")
        if not 1 <= candidates <= 100:
            raise InputError(f"candidates must be from 1 to 100, not {candidates}")
        self.first = first.with_settings(nbest=_STRINGS_PER_CANDIDATE * candidates, reject=False)
        self.second = second
        self.values = values
        self.candidate_count = candidates

    def decode(self, audio: Audio, sample_rate: int = SAMPLE_RATE) -> Result:
        return self.decode_frames(self.first.frames(audio, sample_rate))

    def decode_frames(self, frames: np.ndarray) -> Result:
        found = self.candidates(frames)
        slots = self.values(found) if found else {}
        return self.second.with_slots(slots).decode_frames(frames) if slots else Result("no_match")

    def candidates(self, frames: np.ndarray) -> list[Alternative]:
        distinct: dict[object, Alternative] = {}
        for found in self.first.decode_frames(frames).nbest:
            distinct.setdefault((found.intent, frozenset(found.slots.items()) or found.text), found)
        return list(distinct.values())[: self.candidate_count]
