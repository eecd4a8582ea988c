"""Lists of values in files: plain text, or a table as a spreadsheet saves it."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from recognizer.grammar import limits
from recognizer.grammar.values import Entry, SlotValue, weigh
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_text
from recognizer.support.tables import Row, Table, find_table
from recognizer.support.text import fold

_HEADINGS = {
    "spoken": ("spoken", "spoken form", "spoken value", "say", "phrase", "words", "text", "name", "contact"),
    "value": (
        "value",
        "returned",
        "returned value",
        "return",
        "return value",
        "written",
        "id",
        "code",
        "number",
        "phone",
    ),
    "weight": ("weight", "count", "probability"),
}
_KNOWN_HEADINGS = "; ".join(" or ".join(headings) for headings in _HEADINGS.values())
# Words that make a header alone. The others could as well be values.
_SURE_HEADINGS = ("spoken", "spoken form", "name", "value", "phrase", "id")
_OTHER_HEADINGS = re.compile(
    r"(?i)\b(names?|items?|titles?|labels?|e-?mail|address|descriptions?|keys?|sku|price|numbers?|codes?|id|type|category)\b"
)
_COMMENT = re.compile(r"\s*#(?:[\s#]|$)")


def read_values(path: PathLike) -> list[SlotValue]:
    """A ``.csv`` or ``.tsv`` table of spoken form, value and weight, or text with one value a line."""
    text = read_list(path, has_header=True)
    table = find_table(text, _known_headings, _COMMENT)
    if Path(path).suffix.lower() in (".csv", ".tsv") or (table.header and table.header.width > 1):
        rows = [row for row in table.rows(path) if row.width]
        columns, rows = (
            _by_header(table.header, rows, path) if table.header else _by_position(table, rows, path)
        )
    else:
        cells = (
            (number, filter(None, map(str.strip, line.split("\t")))) for number, line in list_lines(text)
        )
        rows = [Row(number, list(found)) for number, found in cells]
        columns = _used_columns(rows, path)
    values = weigh(_entries(columns, rows, path), path)
    if not values:
        raise InputError("no values; write one on each line", path)
    return values


def read_list(path: PathLike, has_header: bool = False) -> str:
    text = read_text(path, limits.LIST_BYTES)
    if "\0" in text:
        raise InputError("not a text file; save it as UTF-8 text or CSV", path)
    if (
        text.count("\n") > limits.VALUES
        and len(re.findall(r"(?m)^[ \t]*[^#\s]", text)) > limits.VALUES + has_header
    ):
        raise InputError(f"more than the limit of {limits.VALUES:,} values", path)
    return text.replace("\N{NO-BREAK SPACE}", " ")


def list_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without the empty ones and the comments."""
    for number, line in enumerate(text.split("\n"), 1):
        if (stripped := line.strip()) and not _COMMENT.match(stripped):
            yield number, stripped


def heading_names(cells: list[str]) -> list[str]:
    return [" ".join(fold(cell).replace("_", " ").split()) for cell in cells]


def _named_columns(cells: list[str]) -> dict[str, int]:
    names, columns = heading_names(cells), {}
    for role, headings in _HEADINGS.items():
        if found := [names.index(heading) for heading in headings if heading in names]:
            columns[role] = found[0]
    return columns


def _known_headings(cells: list[str]) -> int:
    columns = _named_columns(cells)
    is_header = len(columns) > 1 or any(name in _SURE_HEADINGS for name in heading_names(cells))
    return len(columns) if is_header and columns.keys() & {"spoken", "value"} else 0


def _by_header(header: Row, rows: list[Row], path: PathLike) -> tuple[dict[str, int], list[Row]]:
    for line, cells in rows:
        if any(cells[len(header.cells) :]):
            raise InputError(
                "more cells than the header has; put quotes around a value that holds a comma", path, line
            )
    columns = _named_columns(header.cells)
    others = [column for column, name in enumerate(header.cells) if name and column not in columns.values()]
    if "spoken" not in columns and len(others) > 1:
        cause = f"which column is spoken? Head it with one of: {', '.join(_HEADINGS['spoken'])}"
        raise InputError(cause, path, header.line)
    return {"spoken": others[0]} | columns if others else columns, rows


def _by_position(table: Table, rows: list[Row], path: PathLike) -> tuple[dict[str, int], list[Row]]:
    first_wide = next((index for index, row in enumerate(rows) if row.width > 1), 0)
    if (
        first_wide
        and min(row.width for row in rows[first_wide:]) > 1
        and rows[first_wide].line > rows[first_wide - 1].line + 1
    ):
        rows = rows[first_wide:]  # a title, and an empty row below it
    columns = _used_columns(rows, path)
    if len(columns) > 1:
        _refuse_doubtful(table, rows, columns, path)
    return columns, rows


def _used_columns(rows: list[Row], path: PathLike) -> dict[str, int]:
    used = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
    if len(used) > len(_HEADINGS):
        line = next(line for line, cells in rows if any(cells[used[len(_HEADINGS)] :]))
        raise InputError("more than three columns; add a header: spoken, value, weight", path, line)
    return dict(zip(_HEADINGS, used, strict=False))


def _refuse_doubtful(table: Table, rows: list[Row], columns: dict[str, int], path: PathLike) -> None:
    """A table without a known header may have an unknown one, ids first, or commas within its values."""
    wide = [row for row in rows if row.width > 1]
    pairs = [
        [[*row.cells, *[""] * columns["value"]][columns[role]] for role in ("spoken", "value")]
        for row in wide
    ]
    advice = f"add a header with known headings ({_KNOWN_HEADINGS})"
    coded = [[bool(re.search(r"[\d@]", cell)) for cell in pair] for pair in pairs]
    unlike_the_rest = len(pairs) > 1 and any(
        not first and all(rest) for first, *rest in zip(*coded, strict=True)
    )
    if wide and (unlike_the_rest or any(map(_OTHER_HEADINGS.fullmatch, pairs[0]))):
        raise InputError(
            f"is {table.separator.join(wide[0].cells)!r} a header? If so, rename it; if not, {advice}",
            path,
            wide[0].line,
        )
    if wide and all(spoken.isdecimal() and not value.isdecimal() for spoken, value in pairs):
        raise InputError(
            f"is the number in the first column spoken or returned? To say which, {advice}",
            path,
            wide[0].line,
        )
    if table.separator == ",":
        lines = table.text.split("\n")
        for row, (_, value) in zip(wide, pairs, strict=True):
            reads_as_text = not re.search(r"[\d@_]", value) and (len(wide) < len(rows) or value.istitle())
            if reads_as_text and f"{row.cells[columns['spoken']]}, " in lines[row.line - 1]:
                cause = f"is {lines[row.line - 1].strip()!r} one value? If so, quote it; if not, {advice}"
                raise InputError(cause, path, row.line)


def _entries(columns: dict[str, int], rows: list[Row], path: PathLike) -> Iterator[Entry]:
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
        is_total = cell and line == rows[-1][0] and fold(spoken) == "total" and math.isclose(weight, total)
        total += weight
        if not is_total:
            yield Entry(spoken or value, value or spoken, weight, line)


def _weight(cell: str, path: PathLike, line: int) -> float:
    try:
        return float(cell.replace(",", ".")) if cell else 1.0
    except ValueError:
        cause = f"the weight {cell!r} is not a number; the columns are spoken, value, weight"
        raise InputError(cause, path, line) from None
