"""A rule as a railroad diagram, in SVG."""

from typing import Any

import railroad

from recognizer.grammar import Grammar
from recognizer.grammar.tree import (
    NULL,
    Choice,
    Node,
    Reference,
    Repeat,
    Sequence,
    Tagged,
    choice,
    levels,
    sequence,
)
from recognizer.support.errors import InputError

_MOST_CHOICES, _MOST_NODES = 30, 20_000
_STYLE = """
path { stroke: #8892a0; stroke-width: 2; fill: none }
text { font: 14px ui-monospace, Menlo, Consolas, monospace; text-anchor: middle; fill: #17202b }
text.comment { font: italic 12px ui-monospace, Menlo, Consolas, monospace; fill: #7b8594 }
rect { stroke: #8892a0; stroke-width: 1.5; fill: #e6f0ff }
.non-terminal rect { fill: #fff3d1 }
rect.group-box { stroke-dasharray: 5 4; fill: none }
"""


def diagram(grammar: Grammar, rule: str) -> str:
    name = grammar.rule_name(rule)
    values = grammar.values.get(name)
    body = grammar.rules[name].body if values is None else choice(sequence(each.words) for each in values)
    if not isinstance(body, Choice) and sum(map(len, levels(body))) > _MOST_NODES:
        raise InputError(f"<{name}> is too large to draw")
    parts: list[str] = []
    railroad.Diagram(_item(body), type="simple").writeStandalone(parts.append, _STYLE)
    return "".join(parts)


def _item(node: Node) -> Any:
    match node:
        case str():
            return railroad.Terminal(node)
        case Reference(rule):
            return railroad.NonTerminal(f"<{rule}>")
        case Sequence(items) if items and all(isinstance(item, str) for item in items):
            return railroad.Terminal(" ".join(map(str, items)))
        case Sequence(items):
            return railroad.Sequence(*map(_item, items)) if items else railroad.Skip()
        case Choice(items):
            more = [railroad.Comment(f"and {len(items) - _MOST_CHOICES:,} more")] * (
                len(items) > _MOST_CHOICES
            )
            listed = sorted(items[:_MOST_CHOICES], key=lambda item: item != NULL)
            return railroad.Choice(0, *map(_item, listed), *more) if items else railroad.Comment("empty")
        case Repeat(item, least, most):
            counted = f"{least} to {most or 'any'} times" if least > 1 or (most or 0) > 1 else None
            inner = (
                _item(item)
                if most == 1
                else railroad.OneOrMore(_item(item), counted and railroad.Comment(counted))
            )
            return inner if least else railroad.Optional(inner)
        case Tagged(item, actions):
            label = ", ".join(filter(None, (action.name or action.value for action in actions)))
            return railroad.Group(_item(item), " ".join(label.split())[:30] or None)
