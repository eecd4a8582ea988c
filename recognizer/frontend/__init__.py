"""Front ends turn 16 kHz samples into the frames that templates are matched against."""

from recognizer.frontend.base import FrameStream, FrontEnd
from recognizer.frontend.loading import bundled_front_end, front_end_from_arrays

__all__ = ["FrameStream", "FrontEnd", "bundled_front_end", "front_end_from_arrays"]
