"""Offline recognizer for speech that follows a grammar."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recognizer.api.recognizer import Recognizer
    from recognizer.errors import InputError
    from recognizer.live import Stream
    from recognizer.model import Model, Settings, load_model
    from recognizer.result import Alternative, Result, Word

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
    "Alternative": "result",
    "InputError": "errors",
    "Model": "model",
    "Recognizer": "api.recognizer",
    "Result": "result",
    "Settings": "model",
    "Stream": "live",
    "Word": "result",
    "load_model": "model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
