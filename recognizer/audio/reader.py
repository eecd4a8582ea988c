"""Audio files, decoded by FFmpeg."""

import stat
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr
from av.audio.plane import AudioPlane

from recognizer.audio.headers import big_endian_wav, check_whole, short_wav
from recognizer.audio.samples import MAX_SECONDS, SAMPLE_RATE, Downmix, as_float, check_length, check_rate
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike

_SEGMENT_OVERSHOOT = 0.5  # seconds by which a segment may pass the end of its file, as in Kaldi
_SEEK_MARGIN = 1.0  # lossy decoders need some audio to settle after a seek

_OPEN_OPTIONS = {
    "protocol_whitelist": "file",
    # Playlists and concat scripts name other files and URLs, so only these demuxers may run.
    "format_whitelist": "wav,w64,flac,ogg,mp3,mov,matroska,nistsphere,aiff,au,caf,aac,amr,asf,wv",
    "max_probe_packets": "1",
}
# Before version 19, PyAV refuses a file with tags that are not UTF-8 unless it is told not to.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
_STATES_LENGTH = {"flac", "nistsphere", "aiff", "mov"}  # FFmpeg may only estimate the others'


def read_audio(
    path: PathLike, start: float | None = None, end: float | None = None, channel: int | None = None
) -> np.ndarray:
    """The whole file, or its part from `start` to `end` seconds. `channel` counts from 0."""
    blocks = list(_converted(path, start or 0.0, end, block_seconds=30.0, limit=MAX_SECONDS, channel=channel))
    return blocks[0] if len(blocks) == 1 else np.concatenate([np.zeros(0, np.float32), *blocks])


def stream_audio(path: PathLike) -> Iterator[np.ndarray]:
    """A file of any length, in blocks of about a quarter of a second."""
    return _converted(path, 0.0, None, block_seconds=0.25, limit=np.inf)


def _converted(
    path: PathLike,
    start: float,
    end: float | None,
    block_seconds: float,
    limit: float,
    channel: int | None = None,
) -> Iterator[np.ndarray]:
    downmix = Downmix()
    try:
        # Joined files can change their rate midway.
        for rate, run in groupby(_segment(Path(path), start, end, block_seconds, limit), lambda b: b[0]):
            blocks = (downmix(as_float(_picked(channels, channel))) for _, channels in run)
            yield from blocks if rate == SAMPLE_RATE else _resampled(blocks, rate)
    except InputError as error:
        raise InputError(error.cause, path) from error
    except av.FFmpegError as error:
        raise InputError(f"damaged audio ({error.strerror})", path) from error
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


def _picked(channels: np.ndarray, channel: int | None) -> np.ndarray:
    if channel is None or len(channels) == 1:  # a call's sides are often saved apart under the old labels
        return channels
    if not 0 <= channel < len(channels):
        raise InputError(f"it has channels 0 to {len(channels) - 1}, and no channel {channel}")
    return channels[channel : channel + 1]


def _resampled(blocks: Iterator[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1)
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def _segment(
    path: Path, start: float, end: float | None, block_seconds: float, limit: float
) -> Iterator[tuple[int, np.ndarray]]:
    """(rate, channels by samples) for each block from `start` to `end`, as the file stores them."""
    if not (0 <= start < np.inf and (end is None or start <= end < np.inf)):
        raise InputError(f"no segment can run from {start} to {end} s")
    if (start, end) == (0, None) and np.isfinite(limit) and (whole := short_wav(path)):
        check_rate(whole[0])
        check_length(whole[1].shape[1] / whole[0], limit)
        yield whole
        return
    with _open(path) as container:
        stream = container.streams.audio[0]
        kind = container.format.name.partition(",")[0]
        seekable = path.is_file()
        stated = float((stream.duration or 0) * (stream.time_base or 0))
        if seekable:
            check_whole(path, kind)
            check_length((stated if end is None else min(stated, end)) - start, limit)
        origin = stream.start_time or 0
        seek = seekable and 2 * _SEEK_MARGIN < start < stated
        if seek:
            container.seek(origin + int((start - _SEEK_MARGIN) / (stream.time_base or 1)), stream=stream)
        if end is not None:
            block_seconds = min(block_seconds, _SEEK_MARGIN)
        position = 0.0
        for stamp, rate, channels in _blocks(_frames(container, kind), block_seconds):
            if seek:
                position, seek = float((stamp - origin) * stream.time_base), False
            first = max(0, round((start - position) * rate))
            last = None if end is None else max(0, round((end - position) * rate))
            position += channels.shape[1] / rate
            check_length((position if end is None else min(position, end)) - start, limit)
            if (wanted := channels[:, first:last]).size:
                yield rate, wanted
            if end is not None and position >= end:
                return
        if kind in _STATES_LENGTH and position < stated - 0.2:  # encoders' padding explains less
            raise InputError(f"truncated: it holds {position:.2f} s of the {stated:.2f} s it promises")
        if start > position or (end is not None and end > position + _SEGMENT_OVERSHOOT):
            raise InputError(
                f"the segment reaches {end or start:g} s, but the audio ends at {position:.2f} s"
            )


def _open(path: Path) -> Any:
    try:
        status = path.stat()
    except ValueError as error:
        raise InputError("not a possible file name") from error
    if stat.S_ISDIR(status.st_mode):
        raise InputError("a folder, not an audio file")
    if stat.S_ISREG(status.st_mode) and status.st_size == 0:
        raise InputError("an empty file, not audio")
    if stat.S_ISREG(status.st_mode) and (raw := big_endian_wav(path)):
        samples, demuxer, options = raw
        return av.open(samples, "r", format=demuxer, container_options=options)
    try:
        container = av.open(f"file:{path.absolute()}", container_options=_OPEN_OPTIONS, **_ANY_TAGS)
    except av.FFmpegError as error:
        headerless = path.suffix.lower() in (".raw", ".pcm")
        raise InputError(
            "raw samples do not state their rate; convert the file to WAV"
            if headerless
            else "not audio in a known format (WAV, FLAC, MP3, Ogg, m4a, WebM, SPHERE, AIFF), or damaged"
        ) from error
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        container.close()
        raise InputError("holds no audio track that can be decoded")
    return container


def _frames(container: Any, kind: str) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    decoder = stream.codec_context
    decoder.thread_count = 1
    decoder.options = {"err_detect": "crccheck+explode"} if kind == "flac" else {}
    for packet in container.demux(stream):
        try:
            yield from decoder.decode(packet)
        except av.InvalidDataError:
            if kind != "mp3":  # tags sit between and after the frames of sound MP3 files
                raise


def _blocks(frames: Iterator[av.AudioFrame], seconds: float) -> Iterator[tuple[Any, int, np.ndarray]]:
    """(time stamp, rate, channels by samples). Frames are joined in C: each holds as little as 20 ms."""
    queue, stamp, size = None, None, 0.0
    for frame in frames:
        frame_stamp, frame.pts = frame.pts, None  # the queue refuses stamps that do not start at 0
        if queue is not None:
            try:
                queue.write(frame)
            except ValueError:  # another rate, sample format or layout
                yield stamp, *_drained(queue)
                queue = None
        if queue is None:
            if not frame.samples:
                continue
            check_rate(frame.sample_rate)
            queue, stamp, size = av.AudioFifo(), frame_stamp or 0, seconds * frame.sample_rate
            queue.write(frame)
        if queue.samples >= size:
            yield stamp, *_drained(queue)
            queue = None
    if queue is not None:
        yield stamp, *_drained(queue)


def _drained(queue: Any) -> tuple[int, np.ndarray]:
    frame = queue.read()
    count, form = frame.layout.nb_channels, frame.format
    sample_type = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}[
        form.packed.name
    ]
    if not form.is_planar:
        interleaved = np.frombuffer(frame.planes[0], sample_type, frame.samples * count)
        return frame.sample_rate, interleaved.reshape(-1, count).T
    planes: list[Any] = [AudioPlane(frame, channel) for channel in range(count)]
    return frame.sample_rate, np.stack([np.frombuffer(plane, sample_type, frame.samples) for plane in planes])
