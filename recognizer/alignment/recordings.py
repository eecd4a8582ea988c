"""Recordings of any length as frames."""

from collections.abc import Iterator

import numpy as np

from recognizer.audio import SAMPLE_RATE, prepare_samples, stream_audio
from recognizer.frontend.base import FrontEnd
from recognizer.support.files import PathLike

Audio = PathLike | np.ndarray


def frame_blocks(audio: Audio, front_end: FrontEnd, sample_rate: int = SAMPLE_RATE) -> Iterator[np.ndarray]:
    """Ten seconds or so at a time, so that a file's samples are never all in memory."""
    size = 10 * SAMPLE_RATE
    if isinstance(audio, np.ndarray):
        samples = prepare_samples(audio, sample_rate)
        chunks = iter(np.split(samples, range(size, len(samples), size)))
    else:
        chunks = stream_audio(audio)
    stream, waiting = front_end.stream(), [np.zeros(0, np.float32)]
    for chunk in chunks:
        if sum(map(len, waiting)) >= size:
            yield stream.push(np.concatenate(waiting))
            waiting = []
        waiting.append(chunk)
    yield np.concatenate([stream.push(np.concatenate(waiting)), stream.finish()])


def recording_frames(audio: Audio, front_end: FrontEnd, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
    """Shape ``(frames, dimension)``, ready for `recognizer.dtw`."""
    return np.concatenate(list(frame_blocks(audio, front_end, sample_rate)))
