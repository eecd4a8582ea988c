"""Where live audio comes from: a pipe or a microphone."""

import io
import queue
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from recognizer.audio import SAMPLE_RATE
from recognizer.live.blocks import BLOCK_SECONDS
from recognizer.support.errors import InputError

_READ_SIZE = 1 << 16
_FILE_SIGNATURES = (b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04", b"FORM", b"NIST", b"RF64", b"\x1aE\xdf\xa3")
# By format tag and bits. The `wave` module reads only the first, and its extensible form from Python 3.12 on.
_WAV_ENCODINGS, _EXTENSIBLE = {(1, 16): "s16le", (6, 8): "alaw", (7, 8): "mulaw"}, 0xFFFE
_TELEPHONE_RATE = 8000
_LARGEST_CHUNK = 1 << 24
_BACKLOG_SECONDS = 60
_STALL_SECONDS = 10


class Source(NamedTuple):
    chunks: Iterator[bytes]
    """With the channels in turn."""
    sample_rate: float
    channels: int
    encoding: str = "s16le"


def read_pipe(
    pipe: io.BufferedReader, sample_rate: float | None = None, channels: int = 1, encoding: str = "s16le"
) -> Source:
    """Raw samples. Recorders write a WAV header unless told not to; if there is one, it gives the format."""
    first = pipe.read(4)
    if first in _FILE_SIGNATURES:
        raise InputError("this is an audio file, not raw samples; `decode --segment` reads files", "stdin")
    if first == b"RIFF":
        sample_rate, channels, encoding = _wav_format(pipe)
        first = b""

    def chunks() -> Iterator[bytes]:
        yield first
        while chunk := pipe.read1(_READ_SIZE):
            yield chunk

    return Source(
        chunks(), sample_rate or (SAMPLE_RATE if encoding == "s16le" else _TELEPHONE_RATE), channels, encoding
    )


def _wav_format(pipe: io.BufferedReader) -> tuple[int, int, str]:
    """Read up to the first sample. The lengths in a piped header mean nothing."""
    is_wav, form = pipe.read(8)[4:] == b"WAVE", b""
    while is_wav and len(header := pipe.read(8)) == 8:
        name, size = struct.unpack("<4sI", header)
        if name == b"data" and len(form) >= 16:
            tag, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", form)
            tag = int.from_bytes(form[24:26], "little") if tag == _EXTENSIBLE else tag
            if encoding := _WAV_ENCODINGS.get((tag, bits)):
                return rate, channels, encoding
        if name == b"data" or size > _LARGEST_CHUNK:
            break
        body = pipe.read(size + size % 2)
        form = body if name == b"fmt " else form
    raise InputError(
        "a WAV header that is damaged, or not for plain 16-bit, mu-law or A-law samples", "stdin"
    )


def open_microphone(
    device: str | None, sample_rate: float | None, channels: int, warn: Callable[[str], object]
) -> Source:
    """`device` is a number or part of a name. The default rate is the device's own."""
    try:
        import sounddevice
    except ImportError as error:
        raise InputError(
            "a microphone needs an extra: in the project's folder, pip install '.[microphone]'"
        ) from error
    except OSError as error:
        raise InputError("a microphone needs the PortAudio library (Debian: libportaudio2)") from error

    backlog: queue.Queue[bytes] = queue.Queue(round(_BACKLOG_SECONDS / BLOCK_SECONDS))
    lost = threading.Event()

    def record(samples: Any, count: int, time: Any, status: Any) -> None:
        if status.input_overflow or backlog.full():
            lost.set()
        if not backlog.full():
            backlog.put(bytes(samples))

    chosen = int(device) if device and device.isdecimal() else device
    try:
        rate = sample_rate or sounddevice.query_devices(chosen, "input")["default_samplerate"]
        recorder = sounddevice.RawInputStream(
            rate, round(rate * BLOCK_SECONDS), chosen, channels, "int16", callback=record
        )
        recorder.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"no microphone ({cause}); `python -m sounddevice` lists the devices") from error

    def chunks() -> Iterator[bytes]:
        with closing(recorder):
            while True:
                try:
                    yield backlog.get(timeout=_STALL_SECONDS)
                except queue.Empty:
                    raise InputError("the microphone has stopped giving audio") from None
                if lost.is_set():
                    lost.clear()
                    warn("some audio was lost, because it came faster than it was read")

    return Source(chunks(), rate, channels)
