"""Lists of values in files: plain text, or a table as a spreadsheet saves it."""

import logging
import math
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from recognizer.grammar import limits
from recognizer.grammar.readers.columns import (
    ROLES,
    Columns,
    Headings,
    ValueFile,
    header_in_doubt,
    is_number,
    numbered_columns,
)
from recognizer.grammar.values import Entry, SlotValue, weigh
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_text
from recognizer.support.tables import Row, Table, find_table
from recognizer.support.text import fold

_COMMENT = re.compile(r"\s*#(?:[\s#]|$)")
_COLUMNS_NAMED = 8


def read_values(source: PathLike, rule: str = "") -> list[SlotValue]:
    """A ``.csv`` or ``.tsv`` table of spoken form, value and weight, or text with one value a line.

    The columns may be named after the file's name. The name of the `rule` is one more known heading.
    """
    path, named = file = ValueFile.of(source)
    text, headings = read_list(path, has_header=True), Headings(rule, named)
    is_table = Path(path).suffix.lower() in (".csv", ".tsv") or bool(named)
    table = find_table(text, (lambda cells: 0) if named and file.by_number else headings.count, _COMMENT)
    if table.header and not _is_header(table, headings, is_table, path):
        table = table._replace(header=None)
    if is_table or table.header:
        rows = [row for row in table.rows(path) if row.width]
    else:
        rows = [Row(number, re.split(r" *\t\s*", line)) for number, line in list_lines(text)]
    if not rows:
        raise InputError("no values; write one on each line", path)
    rows = rows if table.header or not is_table else _below_title(rows)
    used = {column for _, cells in rows for column, cell in enumerate(cells) if cell}
    if table.header:
        _refuse_overflow(table.header, rows, path)
        columns = headings.columns(table.header, used, path)
    elif named and not file.by_number:
        first = max(rows[:5], key=lambda row: row.width)
        columns = headings.columns(first, used, path)  # which says what is missing
    elif named:
        columns = numbered_columns(named, max(used) + 1, path)
    else:
        columns = _in_order(rows, sorted(used), table.separator if is_table else None, path)
    values = weigh(_entries(columns, rows, path), path)
    if not values:
        raise InputError("no values; write one on each line", path)
    if is_table or len(used) > 1:
        note_columns(path, table.header, columns, used)
    if (
        "value" in columns
        and (lacking := [row.line for row in rows if not _picked(row, columns["value"])])
        and is_table
    ):
        cause = (
            f"{len(lacking):,} rows have no value, from line {lacking[0]} on, and return their spoken form"
        )
        logging.getLogger("recognizer").warning(f"note: {path}: {cause}")
    return values


def note_columns(path: PathLike, header: Row | None, columns: Columns, used: set[int]) -> None:
    """The command line shows how every table was read. Python shows it if columns were left out."""

    def name(at: int) -> str:
        return repr(header.cells[at]) if header and header.cells[at] else f"column {at + 1}"

    parts = [f"{role} = {' + '.join(map(name, own))}" for role, own in columns.items()]
    if unused := sorted(used.difference(*columns.values())):
        more = f" and {len(unused) - _COLUMNS_NAMED} more" * (len(unused) > _COLUMNS_NAMED)
        parts.append(f"not used: {', '.join(map(name, unused[:_COLUMNS_NAMED]))}{more}")
    how = f"the header is line {header.line}" if header else "no header"
    level = logging.WARNING if unused else logging.INFO
    logging.getLogger("recognizer").log(level, f"note: {path}: {how}; {'; '.join(parts)}")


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


def _is_header(table: Table, headings: Headings, is_table: bool, path: PathLike) -> bool:
    """One known word further down is a value, unless a title explains the rows above it."""
    assert table.header
    line, cells = table.header
    if headings.count(cells) > 1 or not is_table:
        return table.header.width > 1
    above = list(takewhile(lambda row: row.line < line, table._replace(header=None).rows(path)))
    above = [row for row in above if row.width]
    return not above or above[-1].line < line - 1 or all(row.width < table.header.width for row in above)


def _below_title(rows: list[Row]) -> list[Row]:
    """Without a header, a title is narrower than every row below it, and an empty row sets it apart."""
    first = next((index for index, row in enumerate(rows) if row.width > 1), 0)
    is_title = (
        first and min(row.width for row in rows[first:]) > 1 and rows[first].line > rows[first - 1].line + 1
    )
    return rows[first:] if is_title else rows


def _refuse_overflow(header: Row, rows: list[Row], path: PathLike) -> None:
    for line, cells in rows:
        if any(cells[len(header.cells) :]):
            raise InputError(
                "more cells than the header has; put quotes around a value that holds a comma", path, line
            )


def _in_order(rows: list[Row], used: list[int], separator: str | None, path: PathLike) -> Columns:
    """For a file with no known heading. A text file has no `separator`."""
    if len(used) > len(ROLES):
        line = next(line for line, cells in rows if any(cells[used[len(ROLES)] :]))
        raise header_in_doubt(rows[0], separator or " ", path, f"more than three columns (line {line}): ")
    columns = {role: [at] for role, at in zip(ROLES, used, strict=False)}
    first, *rest = (_picked(row, columns.get("value", [])) for row in rows)
    if separator:
        is_clear = is_number(first) and all(re.search(r"[\d@]", value) for value in rest if value)
    else:
        is_clear = not (first and rest and not is_number(first) and all(map(is_number, rest)))
    if not is_clear:
        raise header_in_doubt(rows[0], separator or " ", path)
    return columns


def _picked(row: Row, columns: list[int]) -> str:
    return " ".join(row.cells[at] for at in columns if at < len(row.cells) and row.cells[at])


def _entries(columns: Columns, rows: list[Row], path: PathLike) -> Iterator[Entry]:
    places = [columns.get(role, []) for role in ROLES]
    picked = [[_picked(row, own) for own in places] for row in rows]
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
