"""Dynamic time warping for any numeric series.

A series is an array of shape ``(frames,)`` or ``(frames, dimensions)``. In every function the first
series, `a`, runs down the rows of the cost matrix and the second, `b`, along its columns.
"""

from recognizer.dtw.coarse import fast_dtw
from recognizer.dtw.costs import METRICS, cost_matrix
from recognizer.dtw.drop import SoftAlignment, drop_dtw, soft_drop_dtw
from recognizer.dtw.nearest import Nearest, TemplateClassifier
from recognizer.dtw.reading import read_series
from recognizer.dtw.steps import STEP_PATTERNS, Step, StepPattern
from recognizer.dtw.warping import Alignment, distance, dtw, find_matches, linear_stretch

__all__ = [
    "METRICS",
    "STEP_PATTERNS",
    "Alignment",
    "Nearest",
    "SoftAlignment",
    "Step",
    "StepPattern",
    "TemplateClassifier",
    "cost_matrix",
    "distance",
    "drop_dtw",
    "dtw",
    "fast_dtw",
    "find_matches",
    "linear_stretch",
    "read_series",
    "soft_drop_dtw",
]
