"""Acceptors in OpenFst's text format. Each state becomes a right-recursive rule."""

import math
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from recognizer.grammar import limits
from recognizer.grammar.readers.source import Source, decode_declared
from recognizer.grammar.recursion import call_groups
from recognizer.grammar.tree import NULL, Choice, Node, Reference, Rule, Sequence
from recognizer.support.errors import InputError
from recognizer.support.files import read_text

RULE = "sentence"
_BINARY_MAGIC = (2125659606).to_bytes(4, "little")
_EMPTY = re.compile(r"<eps>|<epsilon>|@0@|</?s>|#\d+")  # with Kaldi's disambiguation symbols
_LARGEST_COST = 500.0


class _Entry(NamedTuple):
    """An arc, or with no target a final state. `labels` are the input and any output label."""

    source: int
    target: int | None
    labels: list[str]
    cost: float
    line: int


def read_openfst(content: bytes, path: Path) -> Source:
    if content.startswith(_BINARY_MAGIC):
        raise InputError("a binary FST; convert it to text with fstprint", path)
    lines = enumerate(decode_declared(content, None, path).split("\n"), 1)
    rows = [(number, line.split()) for number, line in lines if line.strip()]
    # A fourth column is a weight, unless the file shows that it has output labels.
    has_outputs = any(len(row) == 5 or (len(row) == 4 and not _is_number(row[3])) for _, row in rows)
    arcs = [row for _, row in rows if len(row) > 2]
    has_outputs |= all(len(row) == 4 and row[2] == row[3] for row in arcs)
    entries = [_entry(row, 2 if has_outputs else 1, path, number) for number, row in rows]
    if not any(entry.target is None for entry in entries):
        raise InputError("no state is final", path, len(rows) or 1)
    symbols = _symbols(path, entries) if arcs and all(row[2].isdecimal() for row in arcs) else None

    source = Source(path, "fst", path.stem, roots=[RULE])
    ways: dict[int, list[tuple[Node, _Entry]]] = defaultdict(list)
    for entry in entries:
        ways[entry.source].append((_expansion(entry, symbols, path), entry))
        if entry.target is not None:
            ways.setdefault(entry.target, [])
    source.define(RULE, Reference(_rule(entries[0].source)), True, entries[0].line, {})
    for state, found in ways.items():
        weights = tuple(math.exp(-entry.cost) for _, entry in found)
        words = {
            str(node.items[0]): at.line for node, at in found if isinstance(node, Sequence) and node.items
        }
        body = Choice(tuple(node for node, _ in found), weights, absolute=True)
        source.define(_rule(state), body, False, found[0][1].line if found else 1, words)
    _check_empty_cycles(ways, source)
    return source


def _rule(state: int) -> str:
    return f"state_{state}"


def _is_number(text: str) -> bool:
    try:
        return not math.isnan(float(text))
    except ValueError:
        return False


def _entry(row: list[str], label_count: int, path: Path, line: int) -> _Entry:
    states, width = (1, 1) if len(row) <= 2 else (2, 2 + label_count)
    numbered = all(re.fullmatch(r"[0-9]{1,12}", cell) for cell in row[:states])
    if not numbered or len(row) - width not in (0, 1) or not all(map(_is_number, row[width:])):
        raise InputError("expected `from to word [cost]` or `state [cost]`", path, line)
    cost = float(row[width]) if len(row) > width else 0.0
    if cost != math.inf and abs(cost) > _LARGEST_COST:
        raise InputError(f"the cost {cost:g} is past the limit of ±{_LARGEST_COST:g}", path, line)
    return _Entry(int(row[0]), int(row[1]) if states == 2 else None, row[2:width], cost, line)


def _symbols(path: Path, entries: list[_Entry]) -> dict[str, str]:
    own = path.with_name(f"{path.name.partition('.')[0]}.syms")
    table = next((file for file in (own, path.with_name("words.txt")) if file.is_file()), None)
    if table is None:
        cause = f"the labels are numbers; print them as words, or put the symbol table in {own.name}"
        raise InputError(cause, path, entries[0].line)
    rows = map(str.split, read_text(table, limits.LIST_BYTES).split("\n"))
    return {row[1]: row[0] for row in rows if len(row) == 2} | {"0": "<eps>"}


def _expansion(entry: _Entry, symbols: dict[str, str] | None, path: Path) -> Node:
    if entry.target is None:
        return NULL
    try:
        names = [label if symbols is None else symbols[label] for label in entry.labels]
    except KeyError as error:
        raise InputError(f"the symbol table has no label {error}", path, entry.line) from None
    words = {None if _EMPTY.fullmatch(name) else name for name in names}
    if len(words) > 1:
        cause = "input and output differ, so this is no acceptor; use fstproject"
        raise InputError(cause, path, entry.line)
    word, onward = words.pop(), Reference(_rule(entry.target), entry.line)
    return onward if word is None else Sequence((word, onward))


def _check_empty_cycles(ways: dict[int, list[tuple[Node, _Entry]]], source: Source) -> None:
    """Going round such a cycle could lower the cost for ever."""
    empty = {
        _rule(state): Rule(_rule(state), Choice(tuple(n for n, _ in found if isinstance(n, Reference))))
        for state, found in ways.items()
    }
    group_of = {name: number for number, group in enumerate(call_groups(empty, empty)) for name in group}
    for state, found in ways.items():
        for node, entry in found:
            if (
                isinstance(node, Reference)
                and entry.cost < 0
                and group_of[node.rule] == group_of[_rule(state)]
            ):
                source.report("a negative cost on a cycle of epsilon arcs", entry.line)
