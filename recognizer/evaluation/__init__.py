"""Test set to report: error rates, their causes, and the settings that lower them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recognizer.evaluation.noise import Noise, add_noise
    from recognizer.evaluation.report import Report
    from recognizer.evaluation.runner import evaluate
    from recognizer.evaluation.scoring import Score, compare, score

__all__ = ["Noise", "Report", "Score", "add_noise", "compare", "evaluate", "score"]

# Loaded on first use, so that `decode` pays nothing for importing `formats`.
_HOMES = {
    "Noise": "noise",
    "add_noise": "noise",
    "Report": "report",
    "evaluate": "runner",
    "Score": "scoring",
    "compare": "scoring",
    "score": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
