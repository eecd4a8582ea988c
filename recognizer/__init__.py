"""Offline recognizer for speech that follows a grammar."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recognizer.decoding.recognizer import Recognizer
    from recognizer.decoding.result import Alternative, Result, Word
    from recognizer.live import Stream
    from recognizer.model import Model, Settings, load_model
    from recognizer.support.errors import InputError

__all__ = [
    "Alternative",
    "InputError",
    "Model",
    "Recognizer",
    "Result",
    "Settings",
    "Stream",
    "Word",
    "load_model",
]

# Imported on first use, so that `recognizer --help` and the small tools start at once.
_HOMES = {
    "Alternative": "decoding.result",
    "InputError": "support.errors",
    "Model": "model",
    "Recognizer": "decoding.recognizer",
    "Result": "decoding.result",
    "Settings": "model",
    "Stream": "live",
    "Word": "decoding.result",
    "load_model": "model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
