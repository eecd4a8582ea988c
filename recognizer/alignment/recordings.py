"""Recordings of any length as frames."""

from collections.abc import Iterator

import numpy as np

from recognizer.audio import SAMPLE_RATE, prepare_samples, stream_audio
from recognizer.decoding.frames import HeardStream, heard_frames
from recognizer.frontend.base import FrontEnd
from recognizer.model import Model
from recognizer.support.files import PathLike

Audio = PathLike | np.ndarray


def recording_rows(audio: Audio, model: Model, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
    """The rows of `heard_frames`. If the front end streams, a file's samples are never all in memory."""
    blocks = _sample_blocks(audio, sample_rate)
    if not model.front_end.streams:
        return heard_frames(model, np.concatenate(list(blocks)))
    stream = HeardStream(model.front_end)
    return np.concatenate([*map(stream.push, blocks), stream.push(np.zeros(0, np.float32), last=True)])


def frame_blocks(audio: Audio, front_end: FrontEnd, sample_rate: int = SAMPLE_RATE) -> Iterator[np.ndarray]:
    stream = front_end.stream()
    yield from map(stream.push, _sample_blocks(audio, sample_rate))
    yield stream.finish()


def recording_frames(audio: Audio, front_end: FrontEnd, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
    """Shape ``(frames, dimension)``, ready for `recognizer.dtw`."""
    return np.concatenate(list(frame_blocks(audio, front_end, sample_rate)))


def _sample_blocks(audio: Audio, sample_rate: int) -> Iterator[np.ndarray]:
    """Ten seconds or so at a time."""
    size = 10 * SAMPLE_RATE
    if isinstance(audio, np.ndarray):
        samples = prepare_samples(audio, sample_rate)
        chunks = iter(np.split(samples, range(size, len(samples), size)))
    else:
        chunks = stream_audio(audio)
    waiting = [np.zeros(0, np.float32)]
    for chunk in chunks:
        if sum(map(len, waiting)) >= size:
            yield np.concatenate(waiting)
            waiting = []
        waiting.append(chunk)
    yield np.concatenate(waiting)
