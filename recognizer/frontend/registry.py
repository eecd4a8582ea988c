"""Front ends by name. Nothing heavy is imported until one is made, so the command line can list them."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from recognizer.support.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from recognizer.frontend.base import FrontEnd


class _Entry(NamedTuple):
    module: str
    class_name: str
    bundled_model: str | None
    """The model that holds its trained weights. A front end without one starts `untrained`."""


FRONT_ENDS = {
    "mfcc": _Entry("mfcc", "MfccFrontEnd", None),
    "compact": _Entry("compact", "CompactFrontEnd", "compact"),
    "whisper": _Entry("whisper.front_end", "WhisperFrontEnd", "accurate"),
}


def front_end_from_arrays(name: str, arrays: "Mapping[str, np.ndarray]") -> "FrontEnd":
    return _class(name)(arrays)


@cache
def named_front_end(name: str) -> "FrontEnd":
    from recognizer.support.archive import read_section
    from recognizer.support.files import bundled

    kind, model = _class(name), FRONT_ENDS[name].bundled_model
    return kind(
        read_section(bundled("data", "models", f"{model}.model"), "front_end") if model else kind.untrained()
    )


def _class(name: str) -> "type[FrontEnd]":
    if name not in FRONT_ENDS:
        raise InputError(f"unknown front end {name!r}; there are {', '.join(FRONT_ENDS)}")
    entry = FRONT_ENDS[name]
    kind: type[FrontEnd] = getattr(import_module(f"recognizer.frontend.{entry.module}"), entry.class_name)
    return kind
