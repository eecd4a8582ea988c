"""Front ends by name, from a model's arrays or from the bundled files."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module

import numpy as np

from recognizer.archive import read_archive, write_archive
from recognizer.errors import InputError
from recognizer.files import PathLike, bundled
from recognizer.frontend.base import FrontEnd

_KIND, _VERSION = "front end", 1
_CLASSES = {"mfcc": "MfccFrontEnd", "compact": "CompactFrontEnd", "whisper": "WhisperFrontEnd"}
_BUNDLED = ("compact", "whisper")


def front_end_from_arrays(name: str, arrays: Mapping[str, np.ndarray]) -> FrontEnd:
    if name not in _CLASSES:
        raise InputError(f"unknown front end {name!r}; there are {', '.join(_CLASSES)}")
    kind = getattr(import_module(f"recognizer.frontend.{name}"), _CLASSES[name])
    front_end: FrontEnd = kind.from_arrays(arrays)
    return front_end


def read_front_end(path: PathLike) -> FrontEnd:
    header, arrays = read_archive(path, _KIND, _VERSION)
    return front_end_from_arrays(header["name"], arrays)


def write_front_end(path: PathLike, front_end: FrontEnd) -> None:
    write_archive(path, _KIND, _VERSION, {"name": front_end.name}, front_end.arrays())


@cache
def bundled_front_end(name: str) -> FrontEnd:
    if name not in _BUNDLED:
        raise InputError(f"no bundled front end {name!r}; there are {', '.join(_BUNDLED)}")
    return read_front_end(bundled("data", "front_ends", f"{name}.npz"))
