"""Speech to text and wake words over the Wyoming protocol, which Home Assistant speaks.

The client says where an utterance ends, so each one is decoded whole, as a file would be.
"""

import asyncio
import math
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import cast

import numpy as np
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.result import Result
from recognizer.live.blocks import Blocks
from recognizer.live.wake import WakeListener, WakePhrases
from recognizer.service.catalog import Catalog, Choice
from recognizer.service.handover import Handover, Handovers
from recognizer.service.limits import Refusal
from recognizer.service.sessions import Session, Sessions
from recognizer.support.errors import InputError

_FAREWELL_SECONDS = 1.0
_BLOCKS_AT_ONCE = 2


class _BoundedReader:
    """The package reads as many bytes as an event claims to have."""

    def __init__(self, reader: asyncio.StreamReader, limit: int) -> None:
        self._reader, self._limit = reader, limit
        self.ended = False

    async def readline(self) -> bytes:
        line = await self._reader.readline()
        self.ended = not line
        return line

    async def readexactly(self, count: int) -> bytes:
        if count > self._limit:
            raise Refusal("too-large", f"an event may hold {self._limit:,} bytes")
        return await self._reader.readexactly(count)


class _Audio:
    """A client's audio, at 16 kHz whatever it came as."""

    def __init__(self, first: AudioChunk) -> None:
        self._format = first.rate, first.width, first.channels
        if not all(type(number) is int for number in self._format) or not 1 <= first.width <= 4:
            raise InputError("rate, width and channels must be whole numbers, and width from 1 to 4")
        self.blocks = Blocks(first.rate, first.channels)
        self._converter = AudioChunkConverter(width=2)
        self.pieces: list[np.ndarray] = []
        self._bytes = 0

    def add(self, chunk: AudioChunk, check_length: Callable[[float], None]) -> None:
        if (chunk.rate, chunk.width, chunk.channels) != self._format:
            raise InputError("the audio changed its format within an utterance")
        if chunk.width != 2 and len(chunk.audio) % chunk.width:
            raise InputError("a chunk ends within a sample")
        self._bytes += len(chunk.audio)
        check_length(self._bytes / math.prod(self._format))
        self.blocks.add(self._converter.convert(chunk).audio)
        while (block := self.blocks.take(_BLOCKS_AT_ONCE)) is not None:
            self.pieces.append(block)

    def taken(self, last: bool = False) -> np.ndarray:
        """The whole blocks that have come since the last call; with `last`, everything."""
        pieces, self.pieces = [*self.pieces, *([self.blocks.rest()] if last else [])], []
        return np.concatenate(pieces)


def _wake_name(phrase: str) -> str:
    return "_".join(phrase.lower().split())


class _Waking:
    """One client's wait for a wake phrase: any, or one of `names`."""

    def __init__(self, phrases: WakePhrases, names: object, keep: Callable[[Handover], object]) -> None:
        self._listener, self._keep = WakeListener(phrases), keep
        self.handover: Handover | None = None
        self._names = {
            name for name in map(_wake_name, phrases.phrases) if isinstance(names, list) and name in names
        }

    async def hear(self, samples: np.ndarray, writer: asyncio.StreamWriter, last: bool = False) -> None:
        if self.handover:
            self.handover.add(samples)
        for woke in await asyncio.to_thread(self._listener.push, samples, last):
            if not self._names or _wake_name(woke.phrase) in self._names:
                self.handover = Handover(self._listener.audio, woke)
                self._keep(self.handover)
                await async_write_event(
                    Detection(_wake_name(woke.phrase), round(1000 * woke.end)).event(), writer
                )
        if last and not self.handover:
            await async_write_event(NotDetected().event(), writer)


class Wyoming:
    def __init__(
        self, catalog: Catalog, sessions: Sessions, wake: WakePhrases | None, falls_back: bool
    ) -> None:
        self._catalog, self._sessions, self._handovers = catalog, sessions, Handovers()
        self._wake, self._falls_back = wake, falls_back

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            try:
                with self._sessions.opened() as session:
                    bounded = _BoundedReader(reader, self._sessions.limits.message_bytes)
                    while not bounded.ended:
                        await self._converse(bounded, writer, session)
            except Refusal as refusal:
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    await async_write_event(Error(str(refusal), refusal.code).event(), writer)
                    writer.write_eof()
                    # Closing with audio unread would reset the connection, and the error would be lost.
                    while await reader.read(1 << 16):
                        await asyncio.sleep(0)
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            writer.transport.abort()  # the client has gone or will not stop, or the server is stopping
        finally:
            writer.close()

    async def _converse(self, reader: _BoundedReader, writer: asyncio.StreamWriter, session: Session) -> None:
        async with self._sessions.patience() as deadline:
            if utterance := await self._hear(reader, writer, deadline, session):
                samples, start, choice = utterance
                recognizer = await self._catalog.recognizer(choice)
                # In one job, since reading `heard` may run the decoder.
                reply = await self._sessions.whole(
                    lambda: self._transcript(_decode(recognizer, samples, start))
                )
                await async_write_event(reply, writer)
        session.in_turn = False

    async def _hear(
        self,
        reader: _BoundedReader,
        writer: asyncio.StreamWriter,
        deadline: asyncio.Timeout,
        session: Session,
    ) -> tuple[np.ndarray, float, Choice] | None:
        """Answer events until an utterance is whole: its samples, when its command starts, and its grammar.

        None if the client leaves, or wanted wake phrases.
        """
        recording, waking, handover, choice = None, None, None, Choice()
        peer = (writer.get_extra_info("peername") or [""])[0]
        keep, nothing = partial(self._handovers.keep, peer), np.zeros(0, np.float32)
        try:
            while event := await _read_event(reader):
                if Describe.is_type(event.type):
                    await async_write_event(self._info().event(), writer)
                elif Ping.is_type(event.type):
                    await async_write_event(Pong(Ping.from_event(event).text).event(), writer)
                elif Transcribe.is_type(event.type):
                    name, language = event.data.get("name"), event.data.get("language")
                    grammar = [name] if name in self._catalog.names else []
                    choice = Choice(grammar=grammar, language=str(language) if language else None)
                elif Detect.is_type(event.type):
                    if self._wake is None:
                        raise Refusal("no-wake", "this service was started without --wake")
                    waking = _Waking(self._wake, event.data.get("names"), keep)
                elif AudioStart.is_type(event.type):
                    recording = None
                    if self._wake and not self._catalog.served:
                        waking = waking or _Waking(self._wake, None, keep)
                elif AudioChunk.is_type(event.type):
                    if not event.data.keys() >= {"rate", "width", "channels"}:
                        raise InputError("an audio chunk must state its rate, width and channels")
                    chunk = AudioChunk.from_event(event)
                    if not (recording or waking):
                        self._sessions.check_running()
                        session.in_turn = True
                        handover = handover or self._handovers.claim(peer)
                    recording = recording or _Audio(chunk)
                    recording.add(chunk, (lambda seconds: None) if waking else self._sessions.check_length)
                    if waking and recording.pieces:
                        idle = self._sessions.limits.idle_seconds
                        deadline.reschedule(asyncio.get_running_loop().time() + idle)
                        await waking.hear(recording.taken(), writer)
                elif AudioStop.is_type(event.type):
                    samples = recording.taken(last=True) if recording else nothing
                    if waking:
                        await waking.hear(samples, writer, last=True)
                        recording = None
                        break
                    handover = handover if recording else self._handovers.claim(peer)
                    return *(await handover.joined(samples) if handover else (samples, 0.0)), choice
                await asyncio.sleep(0)  # reading from a full buffer would never let other clients in
        finally:
            if waking and waking.handover:
                waking.handover.end(recording.taken(last=True) if recording else nothing)
        return None

    def _transcript(self, result: Result) -> Event:
        text = result.heard if self._falls_back and result.status != "match" else result.text
        event = Transcript(text or "", language=result.language).event()
        fields = result.to_json()
        event.data |= {
            name: fields[name] for name in ("status", "reason", "confidence", "intent", "slots", "heard")
        }
        return event

    def _info(self) -> Info:
        name, release, credit = "recognizer", version("recognizer"), Attribution("recognizer", "")
        models = [
            AsrModel(each, credit, True, "The sentences of a grammar", release, self._catalog.languages(each))
            for each in self._catalog.names
        ]
        asr = (
            [AsrProgram(name, credit, True, "Offline speech recognition", release, models)] if models else []
        )
        wake = self._wake
        words = (
            [
                WakeModel(_wake_name(each), credit, True, each, release, [wake.language], each)
                for each in wake.phrases
            ]
            if wake
            else []
        )
        return Info(
            asr=asr, wake=[WakeProgram(name, credit, True, "Wake phrases", release, words)] if words else []
        )


def _decode(recognizer: Recognizer, samples: np.ndarray, start: float) -> Result:
    """What comes before `start` is a wake phrase, which only the front end hears."""
    if not start:
        return recognizer.decode(samples)
    return recognizer.decode_frames(
        recognizer.frames(samples)[round(start / recognizer.model.front_end.frame_seconds) :]
    )


async def _read_event(reader: _BoundedReader) -> Event | None:
    try:
        event = await async_read_event(cast(asyncio.StreamReader, reader))
    except (AttributeError, KeyError, TypeError, RecursionError):  # JSON, but not of an event's shape
        event = None
    if reader.ended or (event and isinstance(event.type, str) and isinstance(event.data, dict)):
        return event
    raise Refusal("bad-event", "not a Wyoming event")
