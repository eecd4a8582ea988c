"""The parameters of the search and of rejection, and the file that `tune` saves them in."""

import dataclasses
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE, PathLike, read_text, write_text

FORMAT_VERSION = 1
MAX_NBEST = 1000


@dataclass(frozen=True)
class Settings:
    """Costs are in the model's own units, so each model carries its defaults."""

    language_weight: float = 1.0
    word_penalty: float = 0.0
    beam: float = math.inf
    """A path dies when it costs this much more than the best one."""
    max_active: int = 2000
    """The most arcs that stay alive from one frame to the next."""
    band: float = 1.0
    """A factor on each template's radius; infinity removes the band."""
    drop_cost: float = math.inf
    """What dropping a frame costs beyond matching it to silence; infinity forbids it."""
    threshold: float = 0.7
    """The least `match_score` of a match."""
    nbest: int = 1
    reject: bool = True

    def __post_init__(self) -> None:
        ranges = {
            "language_weight": (0, 1e6),
            "word_penalty": (-1e6, 1e6),
            "beam": (0, math.inf),
            "max_active": (1, math.inf),
            "band": (0, math.inf),
            "drop_cost": (0, math.inf),
            "threshold": (0, 1),
            "nbest": (1, MAX_NBEST),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if not isinstance(value, int | float) or not low <= value <= high:
                raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}")
        for name in ("max_active", "nbest"):
            if not isinstance(getattr(self, name), int):
                raise InputError(f"{name} must be a whole number")

    def changed(self, **changes: Any) -> "Settings":
        known = [field.name for field in dataclasses.fields(self)]
        for name in changes:
            if name not in known:
                raise InputError(f"unknown setting {name!r}; the settings are {', '.join(known)}")
        return dataclasses.replace(self, **changes)


def write_settings(path: PathLike, settings: Mapping[str, Any]) -> None:
    # JSON has no infinity.
    stored = {name: None if value == math.inf else value for name, value in settings.items()}
    write_text(path, json.dumps({"version": FORMAT_VERSION, "settings": stored}, indent=2) + "\n")


def read_settings(path: PathLike) -> dict[str, Any]:
    text = read_text(path, MEGABYTE)
    try:
        content = json.loads(text)
        version, stored = content["version"], content["settings"].items()
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}", path, error.lineno) from error
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError('a settings file needs "version" and "settings"', path) from error
    if version != FORMAT_VERSION:
        raise InputError(f"settings format {version}, but this release reads format {FORMAT_VERSION}", path)
    settings = {name: math.inf if value is None else value for name, value in stored}
    try:
        Settings().changed(**settings)
    except InputError as error:
        raise InputError(error.cause, path) from error
    return settings
