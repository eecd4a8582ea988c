"""Which columns of a table of values are spoken, returned and weighed. docs/slots.md states the rule."""

import os
import re
from typing import NamedTuple

from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.tables import Row
from recognizer.support.text import fold

ROLES = ("spoken", "value", "weight")
# The first heading of a role wins over any other. Of two others, neither does.
_HEADINGS = {
    "spoken": ("spoken", "spoken form", "spoken value", "say", "phrase", "words", "text", "name", "contact"),
    "value": (
        *("value", "returned", "returned value", "return", "return value", "written"),
        *("id", "code", "number", "phone"),
    ),
    "weight": ("weight", "count", "probability"),
}
_ROLE = "(?:spoken|value|weight)="
_HOW = "name the columns after the file's name, as in "

Columns = dict[str, list[int]]
"""Each role's columns, counted from 0. Several are joined with blanks."""


class ValueFile(NamedTuple):
    path: PathLike
    named: dict[str, str]
    """The columns that the user gave for each role."""

    @classmethod
    def of(cls, source: PathLike) -> "ValueFile":
        """From FILE, or from FILE:spoken=COLUMN+COLUMN,value=COLUMN,weight=COLUMN."""
        found = re.fullmatch(rf"(.+?):({_ROLE}.*)", os.fspath(source))
        if not found or os.path.lexists(source):
            return cls(source, {})
        pairs = (part.partition("=")[::2] for part in re.split(rf",\s*(?={_ROLE})", found[2]))
        return cls(found[1], {role: columns.strip() for role, columns in pairs})

    @property
    def by_number(self) -> bool:
        """Columns that are given by number have no header."""
        return all(re.fullmatch(r"[\d+ ]+", columns) for columns in self.named.values())


def heading_names(cells: list[str]) -> list[str]:
    return [" ".join(fold(cell).replace("_", " ").split()) for cell in cells]


def is_number(cell: str) -> bool:
    """Or a short code, or an e-mail address: what no heading is."""
    return bool(
        re.fullmatch(r"\S+@\S+", cell) or (re.search(r"\d", cell) and not re.search(r"[^\W\d]{3}", cell))
    )


class Headings:
    """The headings that are known for one rule's values."""

    def __init__(self, rule: str, named: dict[str, str]) -> None:
        [own] = heading_names([rule.strip("<>[]$ ").rpartition(".")[2]])
        self._own = {own, f"{own}s", own.removesuffix("s")} - {"", "s"}
        self._named = named

    def count(self, cells: list[str]) -> int:
        """How many of them a row has."""
        names = heading_names(cells)
        if self._named:
            return sum(all(part in names for part in _parts(each, names)) for each in self._named.values())
        found = self._found(names)
        return 0 if any(map(is_number, cells)) or found.keys() == {"weight"} else len(found)

    def _found(self, names: list[str]) -> Columns:
        found = {
            role: [at for at, name in enumerate(names) if name in known] for role, known in _HEADINGS.items()
        }
        if not found["spoken"]:
            taken = found["value"] + found["weight"]
            found["spoken"] = [at for at, name in enumerate(names) if name in self._own and at not in taken]
        return {role: [at for at in own if names[at] == role] or own for role, own in found.items() if own}

    def columns(self, header: Row, used: set[int], path: PathLike) -> Columns:
        """`used` are the columns that hold anything."""
        names = heading_names(header.cells)
        if self._named:
            return {
                role: [_place(part, header, path) for part in _parts(each, names)]
                for role, each in self._named.items()
            }
        found = self._found(names)
        others = sorted(used.difference(*found.values()))
        is_spoken_sure = "spoken" not in found or names[found["spoken"][0]].startswith("spoken")
        has_more_names = not is_spoken_sure and any("name" in names[at] for at in others)  # such as a surname
        if has_more_names or ("spoken" not in found and len(others) > 1):
            raise _doubt("which column is spoken?", header, path)
        if len(others) == 1 and (missing := [role for role in ROLES[:2] if role not in found]):
            found[missing[0]] = [others.pop()]
        if others and "value" not in found:
            raise _doubt("which column is returned?", header, path)
        for role, own in found.items():
            if len(own) > 1:
                raise _doubt(
                    f"is {header.cells[own[0]]!r} or {header.cells[own[1]]!r} the {role} column?",
                    header,
                    path,
                )
        return found


def numbered_columns(named: dict[str, str], width: int, path: PathLike) -> Columns:
    columns = {role: [int(number) - 1 for number in re.findall(r"\d+", each)] for role, each in named.items()}
    if not all(own and all(0 <= at < width for at in own) for own in columns.values()):
        raise InputError(f"its columns are numbered from 1 to {width}", path)
    return columns


def header_in_doubt(first: Row, separator: str, path: PathLike, first_words: str = "") -> InputError:
    cells, name = list(filter(None, first.cells)), os.path.basename(path)  # noqa: PTH119 (it may be a str)
    numbers = [str(at + 1) for at, cell in enumerate(first.cells) if cell]
    if_so, if_not = (",".join(map("=".join, zip(ROLES[:2], each, strict=False))) for each in (cells, numbers))
    cause = f"is {separator.join(cells)[:80]!r} a header? If so, {_HOW}'{name}:{if_so}'"
    cause += f"; if not, as in '{name}:{if_not}'"
    whole = f"; and if each row is one name, as in '{name}:spoken={'+'.join(numbers[:3])}'" * (len(cells) > 1)
    return InputError(first_words + cause + whole, path, first.line)


def _parts(columns: str, names: list[str]) -> list[str]:
    [whole] = heading_names([columns])
    return [whole] if whole in names else heading_names(columns.split("+"))


def _place(name: str, header: Row, path: PathLike) -> int:
    if (count := heading_names(header.cells).count(name)) != 1:
        cause = f"{count or 'no'} columns are headed {name!r}; the headings are {_listed(header)}"
        raise InputError(cause, path, header.line)
    return heading_names(header.cells).index(name)


def _doubt(question: str, header: Row, path: PathLike) -> InputError:
    example = f"'{os.path.basename(path)}:spoken=COLUMN+COLUMN,value=COLUMN'"  # noqa: PTH119
    return InputError(
        f"{question} To say which, {_HOW}{example}. The headings are {_listed(header)}", path, header.line
    )


def _listed(header: Row) -> str:
    return ", ".join(filter(None, header.cells))[:1500]
