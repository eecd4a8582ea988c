"""The `Stream` class."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from recognizer.api.recognizer import Recognizer
from recognizer.audio import SAMPLE_RATE, stream_audio
from recognizer.errors import InputError
from recognizer.files import PathLike
from recognizer.frontend import FrontEnd
from recognizer.live.blocks import Blocks, Chunk
from recognizer.live.turn import Endpointing, Turn
from recognizer.live.turns import TurnFinder


class Stream:
    """Finds and recognises the turns of speech in audio that comes a chunk at a time.

    A chunk is an array of floats (full scale 1) or integers, with shape (samples,) or (samples, channels),
    or bytes of 16-bit little-endian samples. One thread at a time may use a stream; any number of streams
    may share a recognizer.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        sample_rate: float = SAMPLE_RATE,
        channels: int = 1,
        endpointing: Endpointing | None = None,
    ) -> None:
        self._blocks = Blocks(sample_rate, channels)
        self._finder = TurnFinder(recognizer, endpointing or Endpointing())
        self._found: deque[Turn] = deque()
        self._finished = False

    @property
    def recognizer(self) -> Recognizer:
        """Set it to change the grammar, slots or settings. A turn that has begun is searched again."""
        return self._finder.recognizer

    @recognizer.setter
    def recognizer(self, recognizer: Recognizer) -> None:
        if not _same(recognizer.model.front_end, self.recognizer.model.front_end):
            raise InputError("a stream cannot change to a model with another front end; start a new stream")
        self._finder.recognizer = recognizer

    @property
    def seconds(self) -> float:
        """The stream's clock: how much audio it has worked through."""
        return self._finder.activity.heard

    @property
    def in_turn(self) -> bool:
        """Whether speech has begun that has no result yet."""
        return bool(self._finder.activity.speech)

    def partial(self) -> str:
        """The words of the turn so far. They may change, and the turn may still be rejected."""
        return self._finder.partial()

    def push(self, chunk: Chunk) -> list[Turn]:
        """The turns that this audio completes, usually none."""
        return list(self._push(chunk))

    def finish(self) -> list[Turn]:
        """End the audio, and with it the turn in progress."""
        return list(self._finish())

    def turns(self, chunks: Iterable[Chunk]) -> Iterator[Turn]:
        """Push every chunk, then finish. No audio after a turn is searched until the next is asked for."""
        for chunk in chunks:
            yield from self._push(chunk)
        yield from self._finish()

    def _push(self, chunk: Chunk) -> Iterator[Turn]:
        if self._finished:
            raise InputError("this stream has finished; start a new one")
        self._blocks.add(chunk)
        return self._advance()

    def _finish(self) -> Iterator[Turn]:
        yield from self._advance()
        if not self._finished:
            self._finished = True
            self._found += self._finder.push(self._blocks.rest(), last=True)
            yield from self._advance()

    def _advance(self) -> Iterator[Turn]:
        while True:
            while self._found:  # kept here, so that a caller who breaks out of a loop loses none
                yield self._found.popleft()
            # Two blocks at once take much less time, and delay nothing until a turn is about to end.
            if (block := self._blocks.take(1 if self._finder.may_end_soon() else 2)) is None:
                return
            self._found += self._finder.push(block)


def segment_file(
    recognizer: Recognizer, path: PathLike, endpointing: Endpointing | None = None
) -> Iterator[Turn]:
    """The turns in a recording of any length."""
    return Stream(recognizer, endpointing=endpointing).turns(stream_audio(path))


def _same(one: FrontEnd, other: FrontEnd) -> bool:
    if one is other:
        return True
    ours, theirs = one.arrays(), other.arrays()
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)
