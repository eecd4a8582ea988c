"""Intent, slots and values from a derivation."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from recognizer.acceptor import GARBAGE
from recognizer.errors import InputError
from recognizer.grammar import tags
from recognizer.grammar.chart import ENTER, WORD
from recognizer.grammar.network import CLOSE, OPEN, VALUE, Event
from recognizer.grammar.tree import Action

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")


@dataclass(frozen=True)
class Parse:
    """`words` are spelled as in the grammar. `tags` holds SRGS tags and any script, as text."""

    intent: str
    slots: dict[str, str]
    words: tuple[str, ...]
    tags: tuple[str, ...] = ()


class _Piece(NamedTuple):
    """A word, or the value that stands for some words."""

    text: str
    is_value: bool = False


@dataclass
class _Frame:
    """A rule being matched: where its pieces start, its result, and what its callees stood for."""

    rule: str
    start: int
    result: str | None = None
    callees: dict[str, tuple[_Piece, ...]] = field(default_factory=dict)


def interpret(intent: str, events: list[Event]) -> Parse:
    reader = _Reader()
    for kind, detail in events:
        reader.read(kind, detail)
    slots = {name: " ".join(text for _, text in parts) for name, parts in reader.slots.items()}
    # A value that no tag stores would be lost, so it goes by the name of its rule.
    unclaimed: dict[str, list[str]] = {}
    for _, rule, value in reader.unclaimed:
        unclaimed.setdefault(rule, []).append(value)
    slots |= {rule: " ".join(values) for rule, values in unclaimed.items() if rule not in slots}
    if not slots and len(reader.pieces) == 1 and reader.pieces[0].is_value:
        slots[intent] = reader.pieces[0].text
    return Parse(intent, slots, tuple(reader.words), tuple(reader.tags))


class _Reader:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.pieces: list[_Piece] = []
        self.tags: list[str] = []
        self.frames = [_Frame("", 0)]
        self.spans: list[tuple[int, int]] = []  # where each open tag starts, in pieces and in words
        self.slots: dict[str, list[tuple[float, str]]] = {}  # each part with its first word
        self.unclaimed: list[tuple[int, str, str]] = []  # last word, rule and value, from replaceable rules

    def read(self, kind: str, detail: Any) -> None:
        if kind == WORD:
            self.words.append(detail)
            if detail != GARBAGE:
                self.pieces.append(_Piece(detail))
        elif kind == OPEN:
            self.spans.append((len(self.pieces), len(self.words)))
        elif kind == CLOSE:
            span = self.spans.pop()
            for action in detail:
                self.act(action, *span)
        elif kind == VALUE:
            frame = self.frames[-1]
            self.pieces[frame.start :] = [_Piece(detail.value, True)]
            self.unclaimed.append((len(self.words) - 1, frame.rule, detail.value))
        elif kind == ENTER:
            self.frames.append(_Frame(detail.rpartition(".")[2], len(self.pieces)))
        else:
            frame = self.frames.pop()
            if frame.result is not None:
                self.pieces[frame.start :] = [_Piece(frame.result, True)]
            callees = self.frames[-1].callees
            callees[frame.rule] = callees[""] = tuple(self.pieces[frame.start :])

    def act(self, action: Action, start: int, first_word: int) -> None:
        kind, name, value = action
        frame = self.frames[-1]
        if kind == tags.SLOT:
            if covered := _text(self.pieces[start:]):
                # Parts that follow each other add up. A part inside this one, or a fixed value, gives way.
                earlier = [part for part in self.slots.get(name, ()) if part[0] < first_word]
                self.slots[name] = [*earlier, (first_word, covered)]
            self.unclaimed = [entry for entry in self.unclaimed if entry[0] < first_word]
        elif kind == tags.FIXED:
            self.slots[name] = [(math.inf, value)]
        elif kind == tags.RESULT:
            frame.result = value
        elif kind == tags.TEXT:
            self.tags.append(value)
        elif kind == tags.COPY:
            if value in frame.callees:
                copied = _text(frame.callees[value])
                self.act(Action(tags.FIXED if name else tags.RESULT, name, copied), start, first_word)
                self.unclaimed = [entry for entry in self.unclaimed if entry[2] != copied or not name]
        else:
            values = [piece.text for piece in self.pieces[start:] if piece.is_value]
            if kind != tags.INHERIT:
                self.pieces[start:] = [_Piece(_compute(action, values), True)]
            elif frame.result is None and values:
                frame.result = values[-1]


def _text(pieces: Iterable[_Piece]) -> str:
    return " ".join(piece.text for piece in pieces if piece.text)


def _compute(action: Action, values: list[str]) -> str:
    if action.kind == tags.TEMPLATE:
        numbered = {f"${number}": value for number, value in enumerate(values[:9], 1)}
        return (
            re.sub(r"\$[1-9]", lambda found: numbered.get(found[0], ""), action.value)
            if values
            else action.value
        )
    if action.name == "join":
        return "".join(values)
    if action.name == "pad":
        return "".join(values).zfill(int(action.value))
    if not all(map(_NUMBER.fullmatch, values)):
        raise InputError(f"{action.name}() needs numbers, but its values are {', '.join(map(repr, values))}")
    numbers = map(Decimal, values)
    total = sum(numbers, Decimal(0)) if action.name == "sum" else math.prod(numbers, start=Decimal(1))
    return f"{total.normalize():f}"
