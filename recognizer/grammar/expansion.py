"""From rules to G, by writing out each call of a rule."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from recognizer.grammar import limits, tree
from recognizer.grammar.network import Networks, State
from recognizer.grammar.recursion import call_groups, is_left_recursive
from recognizer.grammar.tree import TYPED_ONLY, Choice, Node, Reference, Repeat, Rule, Tagged, children
from recognizer.grammar.values import SlotValue
from recognizer.graph.acceptor import ANY_SPEECH, EPSILON, Acceptor, AcceptorBuilder
from recognizer.support.errors import InputError

# One written-out copy of a group of rules: the rule it was entered by, and the state of G it returns to.
Copy = tuple[str, int]


def build_acceptor(
    rules: Mapping[str, Rule],
    active: Collection[str],
    values: Mapping[str, list[SlotValue]],
    inline: bool,
    lead_ins: Sequence[Sequence[str]] = (),
    limited: bool = True,
) -> Acceptor:
    """The rules in `values` are calls, or with `inline` are written out as their values."""
    groups, known = call_groups(rules, active, values), dict[object, Node]()
    rules = {
        name: replace(rules[name], body=_words_only(rules[name].body, known))
        for group in groups
        for name in group
    }
    if limited:
        _check_size(
            rules, groups, active, {name: len(listed) if inline else 1 for name, listed in values.items()}
        )
    left_recursive = {name for group in groups if is_left_recursive(rules, group) for name in group}
    return _Expansion(Networks(rules, values), groups, () if inline else values, left_recursive).run(
        active, lead_ins
    )


def _words_only(node: Node, known: dict[object, Node]) -> Node:
    """Without tags, and with equal nodes made one, so that `Networks` can share their states."""
    key: object = node
    if isinstance(node, Tagged):
        return _words_only(node.item, known)
    if isinstance(node, Reference):
        key = node = Reference(node.rule)
    elif isinstance(node, Repeat):
        node = replace(node, item=_words_only(node.item, known))
        key = id(node.item), node.least, node.most, node.probability
    elif isinstance(node, Choice):
        node = replace(node, items=tuple([_words_only(item, known) for item in node.items]))
        key = Choice, node.weights, node.absolute, *map(id, node.items)
    elif not isinstance(node, str):
        parts = [_words_only(item, known) for item in node.items]
        items = [
            item for part in parts for item in (part.items if isinstance(part, tree.Sequence) else [part])
        ]
        node, key = tree.sequence(items), (tree.Sequence, *map(id, items))
    return known.setdefault(key, node)


def _check_size(
    rules: Mapping[str, Rule], groups: list[list[str]], active: Collection[str], replaceable: dict[str, int]
) -> None:
    sizes = dict(replaceable)

    def size(node: Node) -> int:
        if isinstance(node, str):
            return 1
        if isinstance(node, Reference):
            return 1 + sizes.get(node.rule, 1) * (not node.rule.startswith(TYPED_ONLY))
        inner = sum(map(size, children(node)))
        if isinstance(node, Repeat):
            return (inner + 2) * (max(node.least, 1) if node.most is None else node.most) + 1
        return max(inner, 1)

    def refuse(name: str) -> InputError:
        cause = (
            f"rule <{name}> takes the grammar past the limit of {limits.ARCS:,} arcs; "
            "use fewer repeats, or give long lists as slot values"
        )
        return InputError(cause, rules[name].path, rules[name].line)

    for group in groups:
        if group[0] not in replaceable:
            total = sum(size(rules[name].body) for name in group)
            if total > limits.ARCS:
                raise refuse(group[0])
            sizes.update(dict.fromkeys(group, total))
    if sum(sizes[name] for name in active) > limits.ARCS:
        raise refuse(max(active, key=sizes.__getitem__))


class _Expansion:
    """Calls that return to the same state share a copy.

    Within a group of recursive rules a call is an arc to the callee's start and one back from its end.
    That forgets who called, which changes nothing unless the recursion is in the centre.
    """

    def __init__(
        self,
        networks: Networks,
        groups: list[list[str]],
        replaceable: Collection[str],
        left_recursive: set[str],
    ) -> None:
        self.networks = networks
        self.left_recursive = left_recursive
        self.replaceable = replaceable
        self.group_of = {name: number for number, group in enumerate(groups) for name in group}
        self.builder = AcceptorBuilder(prefers_capitals=True)
        self.numbers: dict[tuple[State, Copy], int] = {}
        # A state, its copy, its number, and its cost from the rule's start while nothing has been said.
        self.waiting: list[tuple[State, Copy, int, float | None]] = []

    def run(self, active: Collection[str], lead_ins: Sequence[Sequence[str]]) -> Acceptor:
        builder, start = self.builder, 0
        builder.final(final := builder.state())
        if lead_ins:
            builder.arc(0, start := builder.state())
        for words in lead_ins:
            states = [0, *(builder.state() for _ in words[1:]), start]
            for source, target, word in zip(states, states[1:], words, strict=False):
                builder.arc(source, target, builder.word(word), 0.0 if source else math.log(len(lead_ins)))
        for name in active:
            self.call(start, name, final, math.log(len(active)))
        for entry in self.waiting:  # grows as it is read
            self.write(*entry)
        return self.builder.build()

    def number(self, state: State, copy: Copy, lead: float | None = None) -> int:
        number = self.numbers.get((state, copy))
        if number is None:
            number = self.numbers[state, copy] = self.builder.state()
            self.waiting.append((state, copy, number, lead))
        return number

    def call(self, source: int, name: str, target: int, cost: float) -> None:
        if name in self.replaceable:
            self.builder.arc(source, target, self.builder.call(name), cost)
        else:
            self.builder.arc(source, self.number(self.networks[name][0], (name, target), 0.0), EPSILON, cost)

    def write(self, state: State, copy: Copy, source: int, lead: float | None) -> None:
        builder = self.builder
        entered, returns_to = copy
        if state is self.networks[entered][1]:
            builder.arc(source, returns_to)
        words, calls, empties = state.expand()
        for spellings in words.values():
            for word, target, cost in spellings:
                label = builder.call(word) if word in ANY_SPEECH else builder.word(word)
                builder.arc(source, self.number(target, copy), label, cost)
        for _, target, cost in empties:
            builder.arc(
                source, self.number(target, copy, None if lead is None else lead + cost), EPSILON, cost
            )
        for name, target, cost in calls:
            if name.startswith(TYPED_ONLY):
                continue
            if self.group_of[name] != self.group_of[entered]:
                self.call(source, name, self.number(target, copy), cost)
                continue
            start, end = self.networks[name]
            way_in, way_back = cost, 0.0
            if lead is not None and name in self.left_recursive:
                way_in, way_back = 0.0, lead + cost  # a path need not take the way in, so it pays later
            builder.arc(source, self.number(start, copy, 0.0), EPSILON, way_in)
            builder.arc(self.number(end, copy), self.number(target, copy), EPSILON, way_back)
