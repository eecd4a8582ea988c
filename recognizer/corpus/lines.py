"""Files with an id and a text on each line: Kaldi's ``id text`` and NIST's and Sphinx's ``text (id)``."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from recognizer.support.errors import InputError

_TRN_ID = re.compile(r"\(\s*([^()]*?[^()\s])(?:\s+-?\d+(?:\.\d+)?)?\s*\)")  # Sphinx adds a score
_SPHINX_MARKUP = re.compile(r"</?s>|<sil>|(?<!\S)\+\+\S+\+\+(?!\S)|(?<=\S)\(\d+\)(?!\S)", re.IGNORECASE)
_LONGEST_ID = 1000


class Entry(NamedTuple):
    id: str
    text: str
    line: int


def content_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines that are neither blank nor NIST's ``;;`` comments."""
    for number, line in enumerate(text.split("\n"), 1):
        if (content := line.strip()) and not content.startswith(";;"):
            yield number, content


def id_first_entries(text: str) -> list[Entry]:
    entries = []
    for number, line in content_lines(text):
        name, *rest = line.split(None, 1)
        entries.append(Entry(name, rest[0] if rest else "", number))
    return entries


def _trn_id(line: str) -> re.Match[str] | None:
    opening = line.rfind("(", -_LONGEST_ID)
    return _TRN_ID.fullmatch(line, opening) if opening >= 0 else None


def looks_like_trn(text: str) -> bool:
    closing = [_trn_id(line) is not None for _, line in islice(content_lines(text), 1000)]
    return 2 * sum(closing) > len(closing)


def trn_entries(text: str, path: Path) -> list[Entry]:
    """Sentence marks, Sphinx's ++NOISE++ and its pronunciation numbers are not words."""
    entries = []
    for number, line in content_lines(text):
        if not (found := _trn_id(line)):
            raise InputError(
                "the line does not end with an id in brackets, as in `go left (a1)`", path, number
            )
        words = line[: found.start()]
        if "<" in words or "+" in words or "(" in words:
            words = _SPHINX_MARKUP.sub(" ", words)
        entries.append(Entry(found[1], " ".join(words.split()), number))
    return entries
