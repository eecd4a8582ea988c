"""The acoustic model and its file."""

from recognizer.model.enrolled import EnrolledWord
from recognizer.model.model import Model, load_model
from recognizer.model.phones import EDGE
from recognizer.model.settings import Settings, read_settings, write_settings
from recognizer.model.templates import FILLER, FIRST_SPEECH_UNIT, NO_UNIT, SILENCE, Template, Templates

__all__ = [
    "EDGE",
    "FILLER",
    "FIRST_SPEECH_UNIT",
    "NO_UNIT",
    "SILENCE",
    "EnrolledWord",
    "Model",
    "Settings",
    "Template",
    "Templates",
    "load_model",
    "read_settings",
    "write_settings",
]
