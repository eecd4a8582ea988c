"""The `Stream` class."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from recognizer.audio import SAMPLE_RATE, stream_audio
from recognizer.decoding.recognizer import Recognizer
from recognizer.live.blocks import Blocks, Chunk
from recognizer.live.endpointer import Endpointer
from recognizer.live.keys import KeyTurns
from recognizer.live.turn import Endpointing, Turn
from recognizer.live.wake import WakePhrases
from recognizer.live.woken import WokenEndpointer
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike


class Stream:
    """Finds and recognises the turns of speech in audio that comes a chunk at a time.

    A chunk is an array of floats (full scale 1) or integers, with shape (samples,) or (samples, channels),
    or bytes in the `encoding` s16le, mulaw or alaw. One thread at a time may use a stream; any number of
    streams may share a recognizer. With `wake` phrases, only what follows one of them is a turn.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        sample_rate: float = SAMPLE_RATE,
        channels: int = 1,
        endpointing: Endpointing | None = None,
        wake: str | Iterable[str] | WakePhrases = (),
        encoding: str = "s16le",
    ) -> None:
        self._blocks, self._keys = Blocks(sample_rate, channels, encoding), KeyTurns()
        self._recognizer, self._endpointing = recognizer, endpointing or Endpointing()
        self._endpointer: Endpointer | WokenEndpointer
        if wake:
            phrases = (
                wake
                if isinstance(wake, WakePhrases)
                else WakePhrases(wake, recognizer.model, recognizer.graph.lexicon)
            )
            self._endpointer = WokenEndpointer(recognizer, self._endpointing, phrases)
        else:
            self._endpointer = Endpointer(recognizer, self._endpointing)
        self._found: deque[Turn] = deque()
        self._finished = False

    @property
    def recognizer(self) -> Recognizer:
        """Set it to change the grammar, slots or settings. A turn that has begun is searched again."""
        return self._recognizer

    @recognizer.setter
    def recognizer(self, recognizer: Recognizer) -> None:
        if not recognizer.model.front_end.same_as(self.recognizer.model.front_end):
            raise InputError("a stream cannot change to a model with another front end; start a new stream")
        self._recognizer = recognizer
        self._endpointer.use(recognizer, self._endpointing)

    @property
    def endpointing(self) -> Endpointing:
        """Setting it, like setting `recognizer`, starts the wait for input again."""
        return self._endpointing

    @endpointing.setter
    def endpointing(self, endpointing: Endpointing) -> None:
        self._endpointing = endpointing
        self._endpointer.use(self._recognizer, endpointing)

    @property
    def seconds(self) -> float:
        """The stream's clock: how much audio it has worked through."""
        return self._endpointer.heard

    @property
    def in_turn(self) -> bool:
        """Whether speech or keys have begun that have no result yet. It is true within 0.3 s."""
        return bool(self._keys.keys) or self._endpointer.in_turn(self._blocks.waiting)

    def partial(self) -> str:
        """The words of the turn so far. They may change, and the turn may still be rejected."""
        return " ".join(each.key for each in self._keys.keys) or self._endpointer.partial()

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
            self._found += self._hear(self._blocks.rest(), last=True)
            yield from self._advance()

    def _advance(self) -> Iterator[Turn]:
        while True:
            while self._found:  # kept here, so that a caller who breaks out of a loop loses none
                yield self._found.popleft()
            if (
                block := self._blocks.take(
                    1 if self._recognizer.keypad else self._endpointer.blocks_at_once()
                )
            ) is None:
                return
            self._found += self._hear(block)

    def _hear(self, samples: np.ndarray, last: bool = False) -> list[Turn]:
        """Keys are surer than speech, so they end a turn of speech, which then has no result."""
        keyed = self._keys.push(samples, self._recognizer, self._endpointing, last)
        if keyed or self._keys.keys:
            self._endpointer.skip(samples)
            return keyed
        return self._endpointer.push(samples, last)


def segment_file(
    recognizer: Recognizer,
    path: PathLike,
    endpointing: Endpointing | None = None,
    wake: str | Iterable[str] | WakePhrases = (),
) -> Iterator[Turn]:
    """The turns in a recording of any length."""
    return Stream(recognizer, endpointing=endpointing, wake=wake).turns(stream_audio(path))
