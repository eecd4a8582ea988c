"""Live audio: a stream of samples in, one result for each turn of speech out."""

from recognizer.live.stream import Stream, segment_file
from recognizer.live.turn import Endpointing, Turn
from recognizer.live.wake import WakePhrases

__all__ = ["WakePhrases", "Endpointing", "Stream", "Turn", "segment_file"]
