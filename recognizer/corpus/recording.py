"""One entry of a corpus."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from recognizer.support.errors import InputError

_AUDIO_SUFFIXES = (".flac", ".wav", ".sph", ".opus", ".mp3", ".ogg", ".m4a", ".WAV", ".nist", ".raw")


@dataclass(frozen=True, slots=True)
class Recording:
    """A stretch of audio and its labels. None means not labelled; an empty `text` means "reject this"."""

    id: str
    audio: Path
    text: str | None = None
    speaker: str | None = None
    intent: str | None = None
    slots: dict[str, str] | None = None
    start: float | None = None
    end: float | None = None
    channel: int | None = None
    """From 0; None for all channels together."""
    alternatives: str | None = None
    """A reference with sclite's ``{ a / b }``, of which `text` has the first."""
    language: str | None = None
    rules: tuple[str, ...] = ()
    """The grammar's rules that are active for it, if not the usual ones."""


def locate(name: str, folders: Sequence[Path], suffixes: Sequence[str] = ("",)) -> Path:
    """The first such file in `folders`, else the likeliest name, so that reading it reports the fault."""
    spellings = dict.fromkeys((name, name.replace("\\", "/")))
    candidates = [
        folder / (spelling + suffix) for folder in folders for spelling in spellings for suffix in suffixes
    ]
    return next((path for path in candidates if os.path.lexists(path)), candidates[0])


def locate_stem(stem: str, folders: Sequence[Path]) -> Path:
    return locate(stem, folders, (*_AUDIO_SUFFIXES, ""))


def refuse_repeats(ids_and_lines: Iterable[tuple[str, int | None]], path: Path) -> None:
    seen: set[str] = set()
    for name, line in ids_and_lines:
        if name in seen:
            raise InputError(f"the id {name!r} is repeated", path, line)
        seen.add(name)


def segment_times(start: object, end: object, path: Path, line: int) -> tuple[float | None, float | None]:
    first, last = seconds(start, path, line), seconds(end, path, line)
    if last is not None and last <= (first or 0):
        raise InputError(f"the segment ends at {last:g} s, which is not after its start", path, line)
    return first, last


def seconds(value: object, path: Path, line: int) -> float | None:
    if value is None or value == "":
        return None
    try:
        number = float(str(value))
    except ValueError:
        number = -1.0
    if not 0 <= number < float("inf"):
        raise InputError(f"{value!r} is not a time in seconds, such as 12.5", path, line)
    return number
