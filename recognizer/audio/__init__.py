"""Audio from a local file or an array, as float32 mono at 16 kHz."""

from recognizer.audio.reader import read_audio, stream_audio
from recognizer.audio.samples import MAX_SECONDS, SAMPLE_RATE, prepare_samples

__all__ = ["MAX_SECONDS", "SAMPLE_RATE", "prepare_samples", "read_audio", "stream_audio"]
