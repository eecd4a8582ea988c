"""Tables as people type them and spreadsheets save them. Every reader of a table starts here."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from recognizer.support.errors import InputError
from recognizer.support.files import PathLike

SEPARATORS = "\t;,|"  # on a tie the first wins, since cells often hold commas
_HEADER_WITHIN, _ROWS_SAMPLED, _CHARACTERS_SAMPLED = 30, 200, 1_000_000
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?(?=\n)')  # Excel's

Headings = Callable[[list[str]], int]
"""How many of these cells are headings that the caller knows; 0 if they are no header."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        return sum(map(bool, self.cells))


class Table(NamedTuple):
    text: str
    separator: str
    header: Row | None
    comment: re.Pattern[str] | None = None

    def rows(self, path: PathLike | None, quoted: bool = True) -> Iterator[Row]:
        """The rows below the header, without empty ones, comments and repeats of the header."""
        for row in _split(self, path, quoted):
            if self.header is None or row.cells != self.header.cells:
                yield row


def find_table(
    text: str,
    headings: Headings = lambda cells: 0,
    comment: re.Pattern[str] | None = None,
    separators: str = SEPARATORS,
) -> Table:
    """The separator is the one that gives the best header, or else the most rows of one width.

    A title may stand above the header. Lines that `comment` matches are left out.
    """
    if declared := _DECLARED_SEPARATOR.match(text):
        text, separators = text[declared.end() :], declared[1]

    def fit(separator: str) -> tuple[tuple[int, bool, float], Table]:
        rows = _first_rows(Table(text[:_CHARACTERS_SAMPLED], separator, None, comment))
        known, header = _best_header(rows[:_HEADER_WITHIN], headings)
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        share = max(widths.values(), default=0) / max(len(rows), 1)
        evenness = share if share >= 0.5 else 0.49 * (separator == ",")
        return (known, bool(header and len(header.cells) > 1), evenness), Table(
            text, separator, header, comment
        )

    return max(map(fit, separators), key=lambda found: found[0])[1]


def _best_header(rows: list[Row], headings: Headings) -> tuple[int, Row | None]:
    best: tuple[int, Row | None] = (0, None)
    first_wide = next((index for index, row in enumerate(rows) if row.width > 1), 0)
    for index, row in enumerate(rows):
        # One heading such as "name" may well be a value, unless it stands where a header would.
        at_top = index <= first_wide + 1 if row.width > 1 else index < (1 if first_wide else 3)
        if (known := headings(row.cells)) > best[0] and (known > 1 or at_top):
            best = known, row
    return best


def _first_rows(table: Table) -> list[Row]:
    """Each line alone, so that a fault further down cannot hide the header."""
    rows = []
    for number, line in islice(enumerate(io.StringIO(table.text), 1), 10 * _ROWS_SAMPLED):
        if line.strip() and not (table.comment and table.comment.match(line)):
            rows.append(Row(number, [cell.strip() for cell in next(_reader([line], table))]))
    return [row for row in rows if row.width][:_ROWS_SAMPLED]


def _reader(
    lines: list[str] | Iterator[str], table: Table, quoted: bool = True, strict: bool = False
) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(table.text)))
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=table.separator, skipinitialspace=True, quoting=quoting, strict=strict)


def _split(table: Table, path: PathLike | None, quoted: bool) -> Iterator[Row]:
    record: list[tuple[int, str]] = []

    def lines() -> Iterator[str]:
        for number, line in islice(
            enumerate(io.StringIO(table.text), 1), table.header.line if table.header else 0, None
        ):
            if record or not (table.comment and table.comment.match(line)):
                record.append((number, line))
                yield line.strip() if table.separator == " " else line

    for cells in _reader(lines(), table, quoted):
        if len(record) > 1 or (quoted and record[0][1].count('"') % 2):
            try:  # a stray quotation mark would swallow the cells or rows after it
                list(_reader([line for _, line in record], table, strict=True))
            except csv.Error as error:
                raise InputError(
                    "a quotation mark is never closed, or is misplaced", path, record[0][0]
                ) from error
        # A lone "" is how a missing value is saved.
        if any(stripped := [cell.strip() for cell in cells]) or record[0][1].strip() == '""':
            yield Row(record[0][0], stripped)
        record.clear()
