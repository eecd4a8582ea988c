"""The rule tree that every grammar format is read into. A word is a plain string."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple


class Action(NamedTuple):
    """One effect of a tag. `tags.py` makes these, and `meaning.py` carries them out."""

    kind: str
    name: str = ""
    value: str = ""
    line: int = 0


@dataclass(frozen=True, slots=True)
class Reference:
    rule: str
    line: int = 0


@dataclass(frozen=True, slots=True)
class Sequence:
    items: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Choice:
    """`weights` are scaled to sum to one, unless `absolute`. Without them the items are equally likely."""

    items: tuple["Node", ...]
    weights: tuple[float, ...] | None = None
    absolute: bool = False


@dataclass(frozen=True, slots=True)
class Repeat:
    """`probability` is the chance of one more round, once `least` are done. `most` may be unbounded."""

    item: "Node"
    least: int
    most: int | None
    probability: float | None = None


@dataclass(frozen=True, slots=True)
class Tagged:
    item: "Node"
    actions: tuple[Action, ...]


Node = str | Reference | Sequence | Choice | Repeat | Tagged
NULL = Sequence(())
VOID = Choice(())
TYPED_ONLY = "typed: "
"""Starts the name of a rule that is another way to type what can be said anyway. It is not in G."""


@dataclass(frozen=True)
class Rule:
    """`word_lines` gives the line on which each word first stands. It serves messages and is not stored."""

    name: str
    body: Node
    public: bool = False
    path: str | None = None
    line: int | None = None
    word_lines: dict[str, int] = field(default_factory=dict, compare=False, repr=False)


def sequence(items: Iterable[Node]) -> Node:
    found = tuple(items)
    return found[0] if len(found) == 1 else Sequence(found)


def choice(items: Iterable[Node], weights: Iterable[float | None] = ()) -> Node:
    """A missing weight counts as 1."""
    found, given = tuple(items), tuple(weights)
    if any(weight is not None for weight in given):
        return Choice(found, tuple(1.0 if weight is None else weight for weight in given))
    return found[0] if len(found) == 1 else Choice(found)


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Sequence | Choice):
        return node.items
    return (node.item,) if isinstance(node, Repeat | Tagged) else ()


def levels(node: Node) -> Iterator[list[Node]]:
    """The nodes at each depth, without recursion."""
    level = [node]
    while level:
        yield level
        level = [child for parent in level if not isinstance(parent, str) for child in children(parent)]


def references(node: Node) -> list[Reference]:
    return [found for level in levels(node) for found in level if isinstance(found, Reference)]


def words_in(node: Node) -> list[str]:
    return [found for level in levels(node) for found in level if isinstance(found, str)]


def substitute(node: Node, change: Callable[[str | Reference], Node]) -> Node:
    """The same tree with each word and reference changed."""
    if isinstance(node, str | Reference):
        return change(node)
    if isinstance(node, Sequence | Choice):
        return replace(node, items=tuple([substitute(item, change) for item in node.items]))
    return replace(node, item=substitute(node.item, change))


def node_to_json(node: Node) -> Any:
    match node:
        case Reference(rule, line):
            return ["rule", rule, line]
        case Sequence(items):
            return ["sequence", [node_to_json(item) for item in items]]
        case Choice(items, weights, absolute):
            return ["choice", [node_to_json(item) for item in items], weights and list(weights), absolute]
        case Repeat(item, least, most, probability):
            return ["repeat", node_to_json(item), least, most, probability]
        case Tagged(item, actions):
            return ["tagged", node_to_json(item), [list(action) for action in actions]]
    return node


def node_from_json(data: Any, upgrade: Callable[[tuple[Action, ...]], tuple[Action, ...]] = tuple) -> Node:
    if isinstance(data, str):
        return data
    kind = data[0]
    if kind == "sequence":
        return Sequence(tuple([node_from_json(item, upgrade) for item in data[1]]))
    if kind == "choice":
        return Choice(
            tuple([node_from_json(item, upgrade) for item in data[1]]),
            tuple(data[2]) if data[2] else None,
            data[3],
        )
    if kind == "repeat":
        return Repeat(node_from_json(data[1], upgrade), *data[2:])
    if kind == "tagged":
        return Tagged(node_from_json(data[1], upgrade), upgrade(tuple(Action(*action) for action in data[2])))
    return Reference(*data[1:])
