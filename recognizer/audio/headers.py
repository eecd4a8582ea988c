"""Where FFmpeg is silently wrong (cut WAV and Ogg files, big-endian WAV) or slow (short WAV)."""

import io
import os
import struct
import wave
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from recognizer.support.errors import InputError
from recognizer.support.files import read_bytes

_PIPED_WAV_SIZE = 0x7FFF0000  # a writer that cannot seek back claims no data, or about 2 or 4 GB
_SHORT_WAV_BYTES = 1 << 20
_LONGEST_OGG_PAGE = 65307
_RAW_DEMUXERS = {  # by format tag and bits
    (1, 8): "u8",
    (1, 16): "s16be",
    (1, 24): "s24be",
    (1, 32): "s32be",
    (3, 32): "f32be",
    (3, 64): "f64be",
    (6, 8): "alaw",
    (7, 8): "mulaw",
}


def check_whole(path: Path, kind: str) -> None:
    """Refuse a file that ends before its container does."""
    if kind in ("wav", "ogg"):
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            missing = (_wav_end(file) if kind == "wav" else _ogg_end(file, size)) - size
        if missing > 0:
            raise InputError(f"truncated: at least {missing} bytes are missing at its end")


def big_endian_wav(path: Path) -> tuple[BinaryIO, str, dict[str, str]] | None:
    """For a RIFX file: its samples, and the raw demuxer and options that read them."""
    with path.open("rb", buffering=0) as start:
        if start.read(4) != b"RIFX":
            return None
    check_whole(path, "wav")
    file = io.BytesIO(read_bytes(path))
    chunks = {name: file.read(size) for name, size in _wav_chunks(file)}
    try:
        tag, channels, rate, _, _, bits = struct.unpack_from(">HHIIHH", chunks[b"fmt "])
        options = {"sample_rate": str(rate), "ch_layout": f"{channels}C"}
        return io.BytesIO(chunks[b"data"]), _RAW_DEMUXERS[tag, bits], options
    except (KeyError, struct.error) as error:
        raise InputError("a kind of big-endian WAV that cannot be read; convert it to plain WAV") from error


def short_wav(path: Path) -> tuple[int, np.ndarray] | None:
    """(rate, channels by samples) of a whole 16-bit WAV. FFmpeg takes ten times as long over an utterance."""
    if path.suffix.lower() != ".wav" or not os.path.isfile(path):  # noqa: PTH113 (Path raises for some names)
        return None
    with suppress(wave.Error, EOFError, RuntimeError), path.open("rb") as file, wave.open(file) as wav:
        channels, width, rate, count, *_ = wav.getparams()
        size = channels * width * count
        if width == 2 and 0 < size <= _SHORT_WAV_BYTES and len(data := wav.readframes(count)) == size:
            return rate, np.frombuffer(data, np.int16).reshape(count, channels).T
    return None


def _wav_chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and size, with `file` at the start of its body."""
    order = ">" if file.read(12).startswith(b"RIFX") else "<"
    while len(header := file.read(8)) == 8:
        name, size = struct.unpack(f"{order}4sI", header)
        body = file.tell()
        yield name, size
        file.seek(body + size + size % 2)


def _wav_end(file: BinaryIO) -> int:
    """Where the header says that the samples end; 0 if it does not say."""
    long_size = 0
    for name, size in _wav_chunks(file):
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data":
            return file.tell() + (long_size or size) if long_size or size < _PIPED_WAV_SIZE else 0
    return 0


def _ogg_end(file: BinaryIO, size: int) -> int:
    """Where the last page ends. The end-of-stream flag is no test: many voice recorders never set it."""
    offset = file.seek(max(0, size - _LONGEST_OGG_PAGE))
    tail = file.read()
    page = tail.rfind(b"OggS\0")
    if page < 0:
        return 0
    table = page + 27
    segments = tail[table - 1] if table <= len(tail) else 0
    return offset + table + segments + sum(tail[table : table + segments])
