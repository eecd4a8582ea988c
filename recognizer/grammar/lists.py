"""Lists of values in files: plain text, or a table as a spreadsheet saves it."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from recognizer.errors import InputError
from recognizer.files import PathLike, read_text
from recognizer.grammar import limits
from recognizer.grammar.values import Entry, SlotValue, weigh

Row = tuple[int, list[str]]

_HEADINGS = {
    "spoken": ("spoken", "spoken form", "spoken value", "say", "phrase", "words", "text", "name"),
    "value": ("value", "returned", "returned value", "return", "return value", "written", "id"),
    "weight": ("weight", "count", "probability"),
}
_ROLES = {heading: role for role, headings in _HEADINGS.items() for heading in headings}
_SEPARATORS = "\t;,|"  # on a tie the first wins: values often hold commas
_SURE_HEADINGS = ("spoken", "spoken form", "name", "value", "phrase")
_ROWS_SEARCHED = 20
_COMMENT = re.compile(r"#(?:[\s#]|$)")


def read_values(path: PathLike) -> list[SlotValue]:
    """A ``.csv`` or ``.tsv`` table of spoken form, value and weight, or text with one value a line."""
    text = read_list(path)
    is_table = Path(path).suffix.lower() in (".csv", ".tsv")
    rows = _table_rows(text, path) if is_table else list(_text_rows(text))
    values = weigh(_entries(rows, path, is_table), path)
    if not values:
        raise InputError("no values; write one on each line", path)
    return values


def read_list(path: PathLike) -> str:
    text = read_text(path, limits.LIST_BYTES)
    if "\0" in text:
        raise InputError("not a text file; save it as UTF-8 text or CSV", path)
    if text.count("\n") > 2 * limits.VALUES:
        raise InputError(f"more than the limit of {limits.VALUES:,} values", path)
    return text.replace("\N{NO-BREAK SPACE}", " ")


def list_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without the empty ones and the comments."""
    for number, line in enumerate(text.split("\n"), 1):
        if (stripped := line.strip()) and not _COMMENT.match(stripped):
            yield number, stripped


def _text_rows(text: str) -> Iterator[Row]:
    for number, line in list_lines(text):
        yield number, [cell.strip() for cell in line.split("\t") if cell.strip()]


def _table_rows(text: str, path: PathLike) -> list[Row]:
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's way to name the separator
        return list(_split(text[declared.end() - 1 :], declared[1], path))
    return list(_split(text, max(_SEPARATORS, key=lambda separator: _fit(text, separator)), path))


def _split(text: str, separator: str, path: PathLike | None) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any("\n" in cell for cell in cells) and text.count('"') % 2:
                raise InputError("a quotation mark is never closed", path, line)
            if any(cells) and not _COMMENT.match(cells[0]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"not a valid table: {error}", path, line) from error


def _fit(text: str, separator: str) -> tuple[bool, float]:
    """How well `separator` splits the first rows: into a header, and into rows of one width."""
    try:
        rows = list(islice(_split(text, separator, None), 10 * _ROWS_SEARCHED))
    except InputError:
        rows = []
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    share = max(widths.values(), default=0) / max(len(rows), 1)
    has_header = any(len(cells) > 1 and _columns(cells) for _, cells in rows[:_ROWS_SEARCHED])
    return has_header, share if share > 0.5 else 0.5 * (separator == ",")


def _columns(cells: list[str]) -> dict[str, int]:
    """Each role's column, if these cells are a header."""
    names = [" ".join(cell.casefold().replace("_", " ").split()) for cell in cells]
    columns = {}
    for role, headings in _HEADINGS.items():
        if found := [names.index(heading) for heading in headings if heading in names]:
            columns[role] = found[0]
    is_header = len(columns) > 1 or any(name in _SURE_HEADINGS for name in names)
    if not is_header or not columns.keys() & {"spoken", "value"}:
        return {}
    others = [column for column, name in enumerate(names) if name and column not in columns.values()]
    return {"spoken": others[0]} | columns if others else columns


def _layout(rows: list[Row], path: PathLike, is_table: bool) -> tuple[dict[str, int], list[Row]]:
    """The columns, and the rows below any title and header."""
    widths = [sum(map(bool, cells)) for _, cells in rows]
    first_wide = next((index for index, width in enumerate(widths) if width > 1), 0)
    for index, (_, cells) in enumerate(rows[:_ROWS_SEARCHED]):
        columns = _columns(cells)
        # A lone heading such as "name" may well be a value, unless it stands where a header would.
        at_top = (
            index <= first_wide + 1 if widths[index] > 1 else is_table and index < (1 if first_wide else 3)
        )
        if columns and (at_top or sum(cell.casefold() in _ROLES for cell in cells) > 1):
            if widths[index] == 1:
                _refuse_wider(rows[index + 1 :], len(cells), path)
            return columns, [row for row in rows[index + 1 :] if row[1] != cells]
    if (
        is_table
        and first_wide
        and min(widths[first_wide:]) > 1
        and rows[first_wide][0] > rows[first_wide - 1][0] + 1
    ):
        rows = rows[first_wide:]  # a title, and an empty row below it
    used = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
    if len(used) > len(_HEADINGS):
        line = next(line for line, cells in rows if any(cells[used[len(_HEADINGS)] :]))
        raise InputError("more than three columns; add a header: spoken, value, weight", path, line)
    return dict(zip(_HEADINGS, used, strict=False)), rows


def _refuse_wider(rows: list[Row], width: int, path: PathLike) -> None:
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError("more cells than the header has; put quotes around the value", path, line)


def _entries(rows: list[Row], path: PathLike, is_table: bool) -> Iterator[Entry]:
    columns, rows = _layout(rows, path, is_table)
    places = [columns.get(role) for role in _HEADINGS]
    picked = [["" if at is None or at >= len(cells) else cells[at] for at in places] for _, cells in rows]
    has_commas = any("," in weight for *_, weight in picked)
    total = 0.0
    for (line, _), (spoken, value, cell) in zip(rows, picked, strict=True):
        if has_commas and re.fullmatch(r"[1-9]\d{0,2}[,.]\d{3}", cell):
            raise InputError(
                f"the weight {cell} can be read in two ways; leave out thousands marks", path, line
            )
        weight = _weight(cell, path, line)
        is_total = (
            cell and line == rows[-1][0] and spoken.casefold() == "total" and math.isclose(weight, total)
        )
        total += weight
        if not is_total:
            yield Entry(spoken or value, value or spoken, weight, line)


def _weight(cell: str, path: PathLike, line: int) -> float:
    try:
        return float(cell.replace(",", ".")) if cell else 1.0
    except ValueError:
        cause = f"the weight {cell!r} is not a number; the columns are spoken, value, weight"
        raise InputError(cause, path, line) from None
