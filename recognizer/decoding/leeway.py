"""Where a path need not follow the audio: beyond an edge that cuts speech, and over other people's talk."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from recognizer.confidence.heard import CLEAR, Heard, around, lasting
from recognizer.graph.lattice import Lattice
from recognizer.model import FILLER, FIRST_SPEECH_UNIT, SILENCE, Model
from recognizer.model.costs import cost_scale
from recognizer.search.scoring import BACKGROUND

# In seconds: how much may be lost beyond an edge, and the longest tail of a word before the sentence.
_LOST, _TAIL = 0.16, 0.3
_BLURRED = 0.06  # seconds
# In units of the model's contrast, for 20 ms. Speech that is lost costs more the softer the edge is, since a
# recording that was trimmed to its words starts and ends softly.
_LOST_COST, _LOUD_EDGE, _COST_OF_A_BEL, _PASSING_COST = 0.03, 1.0, 0.12, 0.2
# Within `_NEAR` seconds of nearly every word, a talker comes within `_OWN` bels of their own peak.
_NEAR, _OWN = 0.24, 1.3


class Leeway:
    """Beyond a cut, the search gets frames that every sound fits alike.

    So the lattice holds each sentence that the lost part could have begun or ended, at about the same cost.
    """

    def __init__(self, model: Model, heard: Heard) -> None:
        seconds, speech = heard.frame_seconds, heard.is_speech
        self._unit, self._count, self._softness = cost_scale(model).contrast, len(heard), heard.softness
        self._step = seconds / 0.02
        blurred = round(_BLURRED / seconds)
        is_loud = [bool(heard.softness[edge] <= _LOUD_EDGE) for edge in (0, -1)]
        self.cuts = tuple(
            bool(edge[: blurred + 1].any() if loud else edge[:2].all())
            for edge, loud in zip((speech, speech[::-1]), is_loud, strict=True)
        )
        """Whether the start, and whether the end, lies within speech."""
        self._before, self._after = (round(_LOST / seconds) * cut for cut in self.cuts)
        levels = lasting((CLEAR - heard.softness) * speech, seconds)
        self.other_talk = around(levels, round(_NEAR / seconds)).max(axis=1) < levels.max() - _OWN
        """The frames in which the loudest talker is not speaking, if anybody else is."""
        self.other_talk &= heard.has_speech(self.other_talk)
        self.blurred = np.zeros(len(heard), bool)
        """The frames beside a loud cut, which the front end has taken for a word's start or end."""
        for is_cut, loud, order in zip(self.cuts, is_loud, (1, -1), strict=True):
            self.blurred[::order][:blurred] |= is_cut and loud
        self.tail = np.arange(len(heard)) < round(_TAIL / seconds) * self.cuts[0]
        self.passable = self.other_talk | self.tail

    def __bool__(self) -> bool:
        return any(self.cuts) or bool(self.passable.any())

    def costs(self, blocks: Iterable[np.ndarray], beyond: bool = True) -> Iterator[np.ndarray]:
        """The audio's cost matrices, changed to allow for other talk, and perhaps for what lies `beyond`."""
        start = 0
        for block in blocks:
            if beyond and self._before and not start:
                yield self._lost(self._before, block.shape[1], 0)
            span, start = slice(start, start + len(block)), start + len(block)
            passable, blurred = self.passable[span], self.blurred[span]
            if passable.any() or blurred.any():
                block = block.copy()
                alike = block[blurred, BACKGROUND, None] + _LOST_COST * self._step * self._unit
                block[blurred, FIRST_SPEECH_UNIT:] = np.minimum(block[blurred, FIRST_SPEECH_UNIT:], alike)
                passing = block[passable, BACKGROUND] + _PASSING_COST * self._unit
                block[passable, SILENCE] = np.minimum(block[passable, SILENCE], passing)
            if tail := np.count_nonzero(self.tail[span]):  # apart, since it is searched with other beams
                yield block[:tail]
            if tail < len(block):
                yield block[tail:]
            if beyond and self._after and start == self._count:
                yield self._lost(self._after, block.shape[1], -1)

    def is_near_cut(self, frame: int) -> bool:
        """Whether a frame, counted with the added ones, is where all sentences still fit about alike."""
        near_start = self.cuts[0] and frame < self._before + np.count_nonzero(self.tail)
        return bool(near_start or frame >= self._before + self._count)

    def trimmed(self, lattice: Lattice | None) -> Lattice | None:
        """With the audio's count of frames in place of the search's."""
        return lattice and replace(
            lattice, node_frames=(lattice.node_frames - self._before).clip(0, self._count)
        )

    def _lost(self, count: int, columns: int, edge: int) -> np.ndarray:
        cost = _LOST_COST + _COST_OF_A_BEL * max(self._softness[edge] - _LOUD_EDGE, 0)
        block = np.full((count, columns), cost * self._step * self._unit, np.float32)
        block[:, [BACKGROUND, SILENCE]], block[:, FILLER] = 0, self._unit
        return block
