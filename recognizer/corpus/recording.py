"""One entry of a corpus."""

from dataclasses import dataclass
from pathlib import Path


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
