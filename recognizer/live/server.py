"""Speech to text and wake words over the Wyoming protocol, which Home Assistant speaks.

The client says where an utterance ends, so each one is decoded whole, as a file would be.
"""

import asyncio
import contextlib
import math
import os
import signal
import socket
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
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
from recognizer.grammar.scripts import TagError
from recognizer.language import closest_code
from recognizer.live.announce import announced
from recognizer.live.blocks import Blocks
from recognizer.live.handover import Handover, Handovers
from recognizer.live.wake import WakeListener, WakePhrases
from recognizer.support.errors import InputError

_FAREWELL_SECONDS = 1.0
_BLOCKS_AT_ONCE = 2


@dataclass(frozen=True)
class Limits:
    clients: int = 64
    utterance_seconds: float = 60.0
    event_bytes: int = 4 << 20
    waiting_seconds: float = 120.0
    """How long a connection may go without finishing an utterance."""


class _Refusal(Exception):
    """Ends one connection, with an error event."""

    def __init__(self, code: str, text: str) -> None:
        self.event = Error(text, code).event()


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
            raise _Refusal("too-large", f"an event may hold {self._limit:,} bytes")
        return await self._reader.readexactly(count)


class _Audio:
    """A client's audio, at 16 kHz whatever it came as."""

    def __init__(self, first: AudioChunk, limit: float = math.inf) -> None:
        self._format = first.rate, first.width, first.channels
        if not all(type(number) is int for number in self._format) or not 1 <= first.width <= 4:
            raise InputError("rate, width and channels must be whole numbers, and width from 1 to 4")
        self.blocks, self._limit = Blocks(first.rate, first.channels), limit
        self._converter = AudioChunkConverter(width=2)
        self.pieces: list[np.ndarray] = []
        self._bytes = 0

    def add(self, chunk: AudioChunk) -> None:
        if (chunk.rate, chunk.width, chunk.channels) != self._format:
            raise InputError("the audio changed its format within an utterance")
        if chunk.width != 2 and len(chunk.audio) % chunk.width:
            raise InputError("a chunk ends within a sample")
        self._bytes += len(chunk.audio)
        if self._bytes > self._limit * chunk.rate * chunk.width * chunk.channels:
            raise _Refusal("too-long", f"an utterance may last {self._limit:g} s")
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


class Server:
    """A recognizer for each language, of which the first is the default. `report` is told of refusals."""

    def __init__(
        self,
        recognizers: Sequence[Recognizer],
        limits: Limits | None = None,
        report: Callable[[str], object] = lambda message: None,
        wake: WakePhrases | None = None,
        falls_back: bool = False,
    ) -> None:
        """If it `falls_back`, the transcript of a refusal is what the decoder heard."""
        self._wake, self._falls_back = wake, falls_back
        self._recognizers, self._report = {each.language: each for each in recognizers}, report
        self._limits = limits or Limits()
        self._clients, self._handovers = 0, Handovers()
        self._decoders = asyncio.Semaphore(os.cpu_count() or 1)

    def use(self, recognizer: Recognizer) -> None:
        """In place of the one for its language, from the next utterance on."""
        self._recognizers[recognizer.language] = recognizer

    def _recognizer_for(self, language: object) -> Recognizer:
        if not self._recognizers:
            raise _Refusal("no-grammar", "this service only detects wake phrases")
        code = closest_code(str(language), self._recognizers) if language else next(iter(self._recognizers))
        if code is None:
            raise _Refusal(
                "no-language", f"this service has {', '.join(self._recognizers)}, not {language!r:.40}"
            )
        return self._recognizers[code]

    async def start(self, host: str = "127.0.0.1", port: int = 10300) -> asyncio.Server:
        for recognizer in self._recognizers.values():
            recognizer.warm_up()
        try:
            return await asyncio.start_server(self._serve, host, port)
        except OSError as error:
            cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
            raise InputError(f"cannot listen on {host} port {port}: {cause}") from error

    def run(
        self,
        host: str,
        port: int,
        alongside: Callable[[], Coroutine] | None = None,
        client: str | None = None,
    ) -> None:
        """Serve until SIGINT or SIGTERM. `alongside` goes on meanwhile. The host `client` should find us."""

        async def main() -> None:
            stop, listener = asyncio.Event(), await self.start(host, port)
            for number in (signal.SIGINT, signal.SIGTERM):
                with contextlib.suppress(NotImplementedError):  # Windows
                    asyncio.get_running_loop().add_signal_handler(number, stop.set)
            address, bound = listener.sockets[0].getsockname()[:2]
            self._report(f"listening on tcp://{f'[{address}]' if ':' in address else address}:{bound}")
            helper = asyncio.create_task(alongside()) if alongside else None
            async with announced(address, bound, self._report, client):
                await stop.wait()
            if helper:
                helper.cancel()
            listener.close()

        asyncio.run(main())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients += 1
        try:
            try:
                await self._converse(_BoundedReader(reader, self._limits.event_bytes), writer)
            except _Refusal as refusal:
                self._report(f"refused a client: {refusal.event.data['text']}")
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    await async_write_event(refusal.event, writer)
                    writer.write_eof()
                    # Closing with audio unread would reset the connection, and the error would be lost.
                    while await reader.read(1 << 16):
                        await asyncio.sleep(0)
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            writer.transport.abort()  # the client has gone or will not stop, or the server is stopping
        finally:
            self._clients -= 1
            writer.close()

    async def _converse(self, reader: _BoundedReader, writer: asyncio.StreamWriter) -> None:
        limits = self._limits
        if self._clients > limits.clients:
            raise _Refusal("busy", f"{limits.clients} clients are connected already")
        while not reader.ended:
            try:
                async with asyncio.timeout(limits.waiting_seconds) as deadline:
                    if utterance := await self._hear(reader, writer, deadline):
                        samples, start, language = utterance
                        recognizer = self._recognizer_for(language)
                        async with self._decoders:
                            result = await asyncio.to_thread(_decode, recognizer, samples, start)
                        await async_write_event(self._transcript(result), writer)
            except TimeoutError:
                raise _Refusal("timeout", f"no utterance ended in {limits.waiting_seconds:g} s") from None
            except TagError as error:
                raise _Refusal("bad-tag", str(error)) from error
            except InputError as error:
                raise _Refusal("bad-audio", str(error)) from error

    async def _hear(
        self, reader: _BoundedReader, writer: asyncio.StreamWriter, deadline: asyncio.Timeout
    ) -> tuple[np.ndarray, float, object] | None:
        """Answer events until an utterance is whole: its samples, when its command starts, and its language.

        None if the client leaves, or wanted wake phrases.
        """
        recording, waking, handover, language = None, None, None, None
        peer = (writer.get_extra_info("peername") or [""])[0]
        keep, nothing = partial(self._handovers.keep, peer), np.zeros(0, np.float32)
        try:
            while event := await _read_event(reader):
                if Describe.is_type(event.type):
                    await async_write_event(self._info().event(), writer)
                elif Ping.is_type(event.type):
                    await async_write_event(Pong(Ping.from_event(event).text).event(), writer)
                elif Transcribe.is_type(event.type):
                    language = event.data.get("language")
                elif Detect.is_type(event.type):
                    if self._wake is None:
                        raise _Refusal("no-wake", "this service was started without --wake")
                    waking = _Waking(self._wake, event.data.get("names"), keep)
                elif AudioStart.is_type(event.type):
                    recording = None
                    if self._wake and not self._recognizers:
                        waking = waking or _Waking(self._wake, None, keep)
                elif AudioChunk.is_type(event.type):
                    if not event.data.keys() >= {"rate", "width", "channels"}:
                        raise InputError("an audio chunk must state its rate, width and channels")
                    chunk = AudioChunk.from_event(event)
                    if not (recording or waking):
                        handover = handover or self._handovers.claim(peer)
                    recording = recording or _Audio(
                        chunk, math.inf if waking else self._limits.utterance_seconds
                    )
                    recording.add(chunk)
                    if waking and recording.pieces:
                        deadline.reschedule(asyncio.get_running_loop().time() + self._limits.waiting_seconds)
                        await waking.hear(recording.taken(), writer)
                elif AudioStop.is_type(event.type):
                    samples = recording.taken(last=True) if recording else nothing
                    if waking:
                        await waking.hear(samples, writer, last=True)
                        recording = None
                        break
                    handover = handover if recording else self._handovers.claim(peer)
                    return *(await handover.joined(samples) if handover else (samples, 0.0)), language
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
        model = AsrModel(
            "grammar", credit, True, "The sentences of one grammar", release, list(self._recognizers)
        )
        asr = (
            [AsrProgram(name, credit, True, "Offline speech recognition", release, [model])]
            if self._recognizers
            else []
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
    raise _Refusal("bad-event", "not a Wyoming event")
