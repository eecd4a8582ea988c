"""Results as lines of NIST's trn and ctm files."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recognizer.decoding.result import Result


def trn_line(id: str, result: "Result | None") -> str:
    """``words (id)``. A rejected recording, or a failed one (None), has no words."""
    words = result.text.split() if result is not None else []
    return " ".join([*words, f"({id_field(id)})"])


def ctm_lines(id: str, result: "Result") -> list[str]:
    """``id channel start duration word confidence`` for each word; a phrase shares out its time."""
    lines = []
    for word in result.words if result.text else ():
        parts = word.word.split()
        for index, part in enumerate(parts):
            length = (word.end - word.start) / len(parts)
            start = word.start + index * length
            lines.append(f"{id_field(id)} 1 {start:.2f} {length:.2f} {part} {word.confidence:.3f}")
    return lines


def id_field(id: str) -> str:
    return re.sub(r"[\s()]", "_", id)
