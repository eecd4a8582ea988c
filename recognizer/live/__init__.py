"""Live audio: a stream of samples in, one result for each turn of speech out."""

from recognizer.live.stream import Stream, segment_file
from recognizer.live.turn import Endpointing, Turn

__all__ = ["Endpointing", "Stream", "Turn", "segment_file"]
