"""Phones in context, and the units that they are tied to."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from recognizer.model.templates import Templates

EDGE = "#"


class PhoneSet(NamedTuple):
    phones: tuple[str, ...] = (EDGE,)
    """Entry 0 is `EDGE`."""
    contexts: np.ndarray = np.zeros((1, 1, 1), np.int16)
    """``contexts[left, phone, right]`` is a unit, by indices into `phones`; 0 where there is none."""

    def only(self, kept: Iterable[bool]) -> "PhoneSet":
        indices = np.union1d(0, np.flatnonzero(list(kept)))
        return PhoneSet(
            tuple(self.phones[i] for i in indices), self.contexts[np.ix_(indices, indices, indices)]
        )

    def beside(self, other: "PhoneSet") -> "PhoneSet":
        """No word may have phones of both."""
        if len(self.phones) == 1 or len(other.phones) == 1:
            return max(self, other, key=lambda each: len(each.phones))
        phones = self.phones + other.phones[1:]
        contexts = np.zeros((len(phones),) * 3, np.result_type(self.contexts, other.contexts))
        for part in (self, other):
            indices = list(map(phones.index, part.phones))
            contexts[np.ix_(indices, indices, indices)] = part.contexts
        return PhoneSet(phones, contexts)

    def frames_of(self, sounds: Sequence[str], templates: Templates) -> np.ndarray:
        """Those of every template in some `sounds`, which are phones with blanks between, each said alone."""
        units = set()
        for phones in (f"{EDGE} {sound} {EDGE}".split() for sound in sounds):
            if set(phones) <= set(self.phones):
                indices = list(map(self.phones.index, phones))
                units.update(self.contexts[indices[:-2], indices[1:-1], indices[2:]].tolist())
        found = [template.frames for unit in sorted(units - {0}) for template in templates.unit(unit)]
        return np.concatenate([templates.frames[:0], *found])
