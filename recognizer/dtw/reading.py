"""Series and cost matrices from .npy files and from tables of text."""

import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recognizer.dtw.costs import as_numbers
from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE, PathLike, read_bytes, read_text
from recognizer.support.tables import Row, find_table
from recognizer.support.text import fold

SUFFIXES = (".npy", ".csv", ".tsv", ".txt", ".dat")
MAX_TEXT_BYTES = 128 * MEGABYTE

_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?|nan)", re.IGNORECASE)
_MISSING = re.compile(r"n/?a|null|none|[?-]|#[A-Z/0]+[!?]|#N/A", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![,;\t]|[A-Z/0]+[!?]|N/A)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_CLOCK_NAME = re.compile(r"(t|time(stamp)?|seconds?|secs?|ms|date|index|frame|sample|id|#|)([ _]*[(\[_].*)?")


@dataclass(frozen=True, eq=False)
class Columns:
    """`values` has shape ``(frames, dimensions)``. `ignored` names the columns of times or text left out."""

    values: np.ndarray
    names: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    sideways: bool = False
    """Whether it is one bare row of text, which as a series means a number a frame."""

    @property
    def series(self) -> np.ndarray:
        return self.values.T if self.sideways else self.values

    def ordered_like(self, names: Sequence[str]) -> "Columns":
        """With its columns in the order of `names`, if those are the names that it has."""
        if sorted(names) != sorted(set(self.names)) or len(names) != self.values.shape[1]:
            return self
        return Columns(self.values[:, [self.names.index(name) for name in names]], tuple(names), self.ignored)


def read_series(path: PathLike, columns: Sequence[str] = ()) -> np.ndarray:
    """A frame from each row of the file; a file of one row is a series of single numbers.

    `columns` are names from the header or positions from 1. By default all columns of numbers are used,
    except a rising one with a name such as ``time`` or ``index``.
    """
    return read_columns(path, columns).series


def read_columns(path: PathLike, columns: Sequence[str] = ()) -> Columns:
    if _is_npy(path):
        values = _read_npy(path)
        return Columns(
            values[:, [_position(name, [], values.shape[1], path) for name in columns] or slice(None)]
        )
    header, rows, delimiter = _read_rows(path)
    width = max(len(header), *(len(cells) for _, cells in rows))
    names = header + [""] * (width - len(header))
    for _, cells in rows:
        cells.extend([""] * (width - len(cells)))
    if columns:
        chosen = [_position(name, header, width, path) for name in columns]
    else:
        chosen = [c for c in range(width) if any(_NUMBER.fullmatch(cells[c]) for _, cells in rows)]
    numbers = {c: _numbers(rows, c, delimiter, path) for c in chosen}
    if columns:
        return Columns(np.stack([numbers[c] for c in chosen], axis=1))
    clocks = [c for c in chosen if header and _is_clock(names[c], numbers[c])]
    used = [c for c in chosen if c not in clocks] or chosen
    ignored = [c for c in range(width) if c not in used and any(cells[c] for _, cells in rows)]
    values = np.stack([numbers[c] for c in used], axis=1)
    titles = tuple(fold(names[c]) for c in used if names[c])
    return Columns(
        values, titles, tuple(names[c] or str(c + 1) for c in ignored), len(rows) == 1 and not header
    )


def _is_npy(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npy"


def _read_npy(path: PathLike) -> np.ndarray:
    content = io.BytesIO(read_bytes(path))
    try:
        array = np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError("not a .npy file of numbers, or a damaged one", path) from error
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"the array is empty or has more than two axes: its shape is {array.shape}", path)
    return as_numbers(array, str(path)).reshape(len(array), -1)


def _read_rows(path: PathLike) -> tuple[list[str], list[Row], str]:
    """The header, if there is one, the numbered rows below it, and their delimiter. Titles are skipped."""
    text = unicodedata.normalize("NFKC", read_text(path, MAX_TEXT_BYTES)).replace("\N{MINUS SIGN}", "-")
    # The last line of numbers is surely no title, and blanks separate cells only if nothing else does.
    last = next(
        (line for line in reversed(text.split("\n")) if re.search(r"\d", line) and not _COMMENT.match(line)),
        "",
    )
    unquoted = re.sub(r'"[^"]*"', "", last)
    table = find_table(
        text, comment=_COMMENT, separators=next((mark for mark in "\t;|," if mark in unquoted), " ")
    )
    rows, delimiter = list(table.rows(path)), table.separator
    if not any(_NUMBER.fullmatch(cell) for _, cells in rows for cell in cells):
        raise InputError("the series is empty: the file has no numbers", path)
    first = _first_data_row(rows)
    width = max(len(cells) for _, cells in rows[first:])
    header = rows[first - 1][1] if first else []
    if first > 1 and width > 1 and sum(map(bool, rows[first - 2][1])) >= width:
        header = rows[first - 2][1]  # the row below it gives the units
    if delimiter == "," and len(header) == 1 and width == 2 and not re.search(r"\d\.\d", text):
        cause = "one column name above two columns; with decimal commas, end each line with a semicolon"
        raise InputError(cause, path, rows[first - 1][0])
    if len(header) < width or (delimiter == " " and len(header) > width):
        header = [" ".join(header)] if width == 1 else []
    return header, rows[first:], delimiter


def _first_data_row(rows: list[Row]) -> int:
    """Data begins at the first row that has a number, and no words, in the table's columns of numbers."""
    tail = [cells for _, cells in rows[len(rows) // 2 :][-50:]]
    numeric = {c for cells in tail for c, cell in enumerate(cells) if _NUMBER.fullmatch(cell)}
    for index, (_, cells) in enumerate(rows):
        found = [cell for c, cell in enumerate(cells) if c in numeric and cell]
        if cells == [""] or (found and all(map(_MISSING.fullmatch, found))):
            return index
        titled = len(cells) > max(map(len, tail)) and not all(map(_NUMBER.fullmatch, cells))
        numbered = len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]  # as pandas writes it
        complete = all(map(_NUMBER.fullmatch, found)) or sum(map(bool, cells)) == sum(map(bool, tail[-1]))
        if any(map(_NUMBER.fullmatch, found)) and complete and not titled and not numbered:
            return index
    return next(index for index, (_, cells) in enumerate(rows) if any(map(_NUMBER.fullmatch, cells)))


def _numbers(rows: list[Row], column: int, delimiter: str, path: PathLike) -> np.ndarray:
    for line, cells in rows:
        cell = cells[column]
        if not _NUMBER.fullmatch(cell) or cell.lower().endswith("nan"):
            found = repr(cell[:40]) if cell else "nothing"
            raise InputError(f"column {column + 1} holds {found} where a number is needed", path, line)
    with_commas = [(line, cells[column]) for line, cells in rows if "," in cells[column]]
    if with_commas and delimiter != ";" and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in with_commas):
        line, cell = with_commas[0]
        raise InputError(
            f"the comma in {cell} could mark decimals or thousands; write it without", path, line
        )
    return np.array([float(cells[column].replace(",", ".")) for _, cells in rows])


def _is_clock(name: str, values: np.ndarray) -> bool:
    return bool(_CLOCK_NAME.fullmatch(fold(name))) and bool((np.diff(values) >= 0).all())


def _position(name: str, header: list[str], width: int, path: PathLike) -> int:
    folded = [fold(title) for title in header]
    if fold(str(name).strip()) in folded:
        return folded.index(fold(str(name).strip()))
    if str(name).isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    known = f"{', '.join(header)}, or " if header else ""
    raise InputError(f"no column {name!r}; choose from {known}1 to {width}", path)
