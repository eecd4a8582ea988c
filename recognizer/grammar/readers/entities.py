"""A home's named things. A sentence takes only those of some domains, so `name` is several rules."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlencode

from recognizer.grammar.readers.columns import heading_names
from recognizer.grammar.readers.lists import note_columns, read_list
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.values import SlotValue
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.tables import find_table
from recognizer.support.text import fold

ENTITIES = "name"
_PREFIX = f"{ENTITIES}?"
_TRAITS = ("domain", "device_class")


class Entity(NamedTuple):
    name: str
    domain: str
    device_class: str = ""


def entity_rule(required: Mapping[str, Any], excluded: Mapping[str, Any]) -> str:
    """The rule's name is its filter, so that a compiled graph keeps it: ``name?domain=fan``."""
    pairs = []
    for prefix, context in (("", required), ("not_", excluded)):
        for trait in _TRAITS:
            wanted = context.get(trait)
            wanted = wanted.get("value") if isinstance(wanted, dict) else wanted
            pairs += [
                (prefix + trait, each) for each in ([wanted] if isinstance(wanted, str) else wanted or ())
            ]
    return _PREFIX + urlencode(sorted(pairs))


def joined_rule(rule: str, before: str, after: str) -> str:
    """For a list with letters joined to each value, as in ``{name}'s``."""
    letters = urlencode({key: text for key, text in (("before", before), ("after", after)) if text})
    return f"{rule}{'&' if '?' in rule else '?'}{letters}" if letters else rule


def joined_values(rule: str, values: list[SlotValue]) -> list[SlotValue]:
    letters = parse_qs(rule.partition("?")[2])
    before, after = (letters.get(key, [""])[0] for key in ("before", "after"))
    if not (before or after):
        return values
    return [each._replace(words=spoken_words(before + " ".join(each.words) + after)) for each in values]


def entity_rules(rules: Iterable[str]) -> list[str]:
    return [rule for rule in rules if rule.startswith(_PREFIX)]


def names_for(rule: str, entities: Iterable[Entity]) -> list[str]:
    wanted = parse_qs(rule.removeprefix(_PREFIX))

    def suits(trait: str, value: str) -> bool:
        """A class that was not given may be any."""
        return not value or (
            value in wanted.get(trait, [value]) and value not in wanted.get(f"not_{trait}", ())
        )

    return sorted({each.name for each in entities if all(map(suits, _TRAITS, each[1:]))})


def as_entities(source: PathLike | Iterable[Any]) -> list[Entity]:
    """From a table with the columns name and domain, or from such tuples."""
    if isinstance(source, str | os.PathLike):
        return _read_entities(source)
    given = list(source)
    for each in given:
        if not isinstance(each, tuple | list) or len(each) not in (2, 3):
            raise InputError(f"a name is (name, domain) or (name, domain, device class), not {each!r}")
    return [Entity(*each) for each in given]


def _columns(cells: list[str]) -> dict[str, int]:
    names = ["domain" if name == "entity id" else name.replace(" ", "_") for name in heading_names(cells)]
    return {field: names.index(field) for field in Entity._fields if field in names}


def _read_entities(path: PathLike) -> list[Entity]:
    table = find_table(read_list(path, has_header=True), lambda cells: len(_columns(cells)))
    columns = _columns(table.header.cells) if table.header else {}
    if not table.header or not columns.keys() >= {"name", "domain"}:
        raise InputError(
            "the names need a header with the columns name and domain, as in `Desk lamp,light`", path
        )
    entities = []
    for line, cells in table.rows(path):
        if any(cells[len(table.header.cells) :]):
            raise InputError(
                "more cells than the header has; put quotes around a name with a comma", path, line
            )
        cells += [""] * len(table.header.cells)
        name, domain, device_class = (
            cells[columns[field]] if field in columns else "" for field in Entity._fields
        )
        if not (name and domain):
            raise InputError("each row needs a name and a domain, such as light", path, line)
        entities.append(
            Entity(name, *(fold(each).partition(".")[0].replace(" ", "_") for each in (domain, device_class)))
        )
    headed = {at for at, cell in enumerate(table.header.cells) if cell}
    note_columns(path, table.header, {field: [at] for field, at in columns.items()}, headed)
    return entities
