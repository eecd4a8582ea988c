"""Each rule as a small automaton whose arcs may call other rules.

Parsing, sampling and G all walk these. A state makes its arcs when it is first visited, so a parse
costs little even in a list of 100,000 phrases. Alternatives that begin alike share their first arcs.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from recognizer.grammar import tags
from recognizer.grammar.tree import Action, Choice, Node, Reference, Repeat, Rule, Sequence, Tagged
from recognizer.grammar.values import SlotValue
from recognizer.graph.acceptor import ANY_SPEECH
from recognizer.support.text import fold

OPEN = "open"  # a tagged span starts
CLOSE = "close"  # it ends, with these actions
VALUE = "value"  # a replaceable rule has matched this value
Event = tuple[str, Any]

# Items, how many of them are behind us, and the weight of this way through.
Tail = tuple[tuple[Any, ...], int, float]

# Too small to matter to the search, but among equally likely parses it picks the one listed first.
_ORDER_COST = 1e-12

RULE_END = ""  # in a first set: the rule may end here
# Past these a state has no first set, which bounds the sets' memory and the recursion that makes them.
_LARGEST_FIRST_SET, _DEEPEST_FIRST_SET = 500, 100
_LONGEST_SHARED = 16  # items


class Arcs(NamedTuple):
    """`words` is keyed by the folded word. Every arc is (label, target, cost)."""

    words: dict[str, list[tuple[str, "State", float]]]
    calls: list[tuple[str, "State", float]]
    empties: list[tuple[Event | None, "State", float]]


class State:
    """The place from which one of `tails` is to be matched, and after it `then`.

    A rule's end has no `then`. Threads may race to fill `arcs`: either result is a whole automaton.
    """

    __slots__ = ("tails", "then", "arcs", "absorbs", "earlier")

    def __init__(self, tails: list[Tail], then: "State | None", absorbs: str = "") -> None:
        self.tails = tails
        self.then = then
        self.absorbs = absorbs  # the GARBAGE or DICTATION just before it, which may take more words
        self.arcs: Arcs | None = None
        self.earlier: dict[tuple[int, ...], State] | None = None

    def expand(self) -> Arcs:
        if self.arcs is None:
            self.arcs = Arcs({}, [], []) if self.then is None else _make_arcs(self.tails, self.then)
        return self.arcs


class Networks:
    """The first and last state of each rule."""

    def __init__(self, rules: Mapping[str, Rule], values: Mapping[str, list[SlotValue]]) -> None:
        self._rules = rules
        self._values = values
        self._made: dict[str, tuple[State, State]] = {}
        self._first_sets: dict[State, frozenset[str] | None] = {}

    def __getitem__(self, name: str) -> tuple[State, State]:
        return self._made.get(name) or self._made.setdefault(name, self._make(name))

    def first_set(self, state: State, depth: int = 0) -> frozenset[str] | None:
        """The folded words that can come next in the state's rule. None stands for any word."""
        if state not in self._first_sets:
            self._first_sets[state] = None  # which is the answer for a state that leads back to itself
            if depth < _DEEPEST_FIRST_SET:
                self._first_sets[state] = self._find_first_set(state, depth + 1)
        return self._first_sets[state]

    def _find_first_set(self, state: State, depth: int) -> frozenset[str] | None:
        if state.then is None:
            return frozenset([RULE_END])
        words, calls, empties = state.expand()
        if state.absorbs or not ANY_SPEECH.isdisjoint(words) or len(words) > _LARGEST_FIRST_SET:
            return None
        found, onward = set(words), [target for _, target, _ in empties]
        for name, target, _ in calls:
            if (inner := self.first_set(self[name][0], depth)) is None:
                return None
            found |= inner - {RULE_END}
            if RULE_END in inner:
                onward.append(target)
        for target in onward:
            if (later := self.first_set(target, depth)) is None:
                return None
            found |= later
        return frozenset(found) if len(found) <= _LARGEST_FIRST_SET else None

    def _make(self, name: str) -> tuple[State, State]:
        end = State([], None)
        body = self._rules[name].body
        if name not in self._values:
            return _state_for(body, end), end
        tails = [((*value.words, (VALUE, value)), 0, math.exp(-value.cost)) for value in self._values[name]]
        kept = tuple(Action(tags.SLOT, slot) for slot in sorted(_slots_filled_by_all(body)))
        listed = State(tails, State([(((CLOSE, kept),), 0, 1.0)], end))
        return State([(((OPEN, None),), 0, 1.0)], listed), end


def _slots_filled_by_all(node: Node) -> set[str]:
    """The slots that the rule's own values fill, and that new values should go on filling."""
    if isinstance(node, Tagged):
        named = {
            action.name for action in node.actions if action.kind in (tags.SLOT, tags.LATEST, tags.FIXED)
        }
        return named | _slots_filled_by_all(node.item)
    if isinstance(node, Choice) and node.items:
        return set.intersection(*map(_slots_filled_by_all, node.items))
    if isinstance(node, Sequence) and node.items:
        return _slots_filled_by_all(node.items[-1])
    return set()


def _items(node: Node) -> tuple[Any, ...]:
    return node.items if isinstance(node, Sequence) else (node,)


def _shared(items: tuple[Any, ...], then: State, make: Callable[[], State]) -> State:
    """Alternatives that end in the very same nodes go through the same states."""
    if then.earlier is None:
        then.earlier = {}
    key = tuple(map(id, items))
    return then.earlier.get(key) or then.earlier.setdefault(key, make())


def _state_before(items: tuple[Any, ...], done: int, then: State) -> State:
    if len(items) - done > _LONGEST_SHARED:
        return State([(items, done, 1.0)], then)
    return _shared(items[done:], then, lambda: State([(items, done, 1.0)], then))


def _state_for(node: Node, then: State) -> State:
    if isinstance(node, Choice):
        return _shared((node, None), then, lambda: _choice(node, then))
    return _state_before(_items(node), 0, then)


def _choice(node: Choice, then: State) -> State:
    weights = node.weights or (1.0,) * len(node.items)
    state = State([(_items(item), 0, w) for item, w in zip(node.items, weights, strict=True) if w > 0], then)
    if node.absolute:
        arcs = Arcs({}, [], [])
        for tail in state.tails:
            _add_group(arcs, [tail], then, -math.log(tail[2]))
        state.arcs = arcs
    return state


def _make_arcs(tails: list[Tail], then: State) -> Arcs:
    groups: dict[Any, list[Tail]] = {}
    for number, tail in enumerate(tails):
        items, done, _ = tail
        head = items[done] if done < len(items) else None
        key = head if isinstance(head, str) else (head.rule,) if isinstance(head, Reference) else number
        groups.setdefault(key, []).append(tail)

    arcs = Arcs({}, [], [])
    log_total = math.log(sum(tail[2] for tail in tails) or 1)
    for order, group in enumerate(groups.values()):
        cost = max(log_total - math.log(sum(tail[2] for tail in group)), 0) + order * _ORDER_COST
        _add_group(arcs, group, then, cost)
    return arcs


def _add_group(arcs: Arcs, group: list[Tail], then: State, cost: float) -> None:
    items, done, _ = group[0]
    if done == len(items):
        arcs.empties.append((None, then, cost))
    elif len(group) == 1 and done + 1 == len(items):
        _add_arcs(arcs, items[done], then, cost)
    elif len(group) == 1:
        _add_arcs(arcs, items[done], _state_before(items, done + 1, then), cost)
    else:
        rest = State([(items, done + 1, weight) for items, done, weight in group], then)
        _add_arcs(arcs, items[done], rest, cost)


def _add_arcs(arcs: Arcs, item: Any, then: State, cost: float) -> None:
    if isinstance(item, str):
        if item in ANY_SPEECH:
            arcs.words[item] = [(item, State([((), 0, 1.0)], then, absorbs=item), cost)]
        else:
            arcs.words.setdefault(fold(item), []).append((item, then, cost))
    elif isinstance(item, Reference):
        arcs.calls.append((item.rule, then, cost))
    elif isinstance(item, tuple):
        arcs.empties.append((item, then, cost))
    elif isinstance(item, Tagged):
        closing = State([(((CLOSE, item.actions),), 0, 1.0)], then)
        arcs.empties.append(((OPEN, None), _state_for(item.item, closing), cost))
    elif isinstance(item, Repeat):
        arcs.empties.append((None, _shared((item, None), then, lambda: _repeat(item, then)), cost))
    else:
        arcs.empties.append((None, _state_for(item, then), cost))


def _repeat(repeat: Repeat, then: State) -> State:
    """Built from the last round backwards. Without a probability, each bounded count is as likely."""
    required = repeat.least
    if repeat.most is None:
        state = State([], then)
        body = _state_for(repeat.item, state)
        state.arcs = _fork(body, then, 0.5 if repeat.probability is None else repeat.probability)
        if required:
            state, required = body, required - 1
    else:
        state = then
        for left in range(1, repeat.most - repeat.least + 1):
            body, state = _state_for(repeat.item, state), State([], then)
            chance = left / (left + 1) if repeat.probability is None else repeat.probability
            state.arcs = _fork(body, then, chance)
    for _ in range(required):
        state = _state_for(repeat.item, state)
    return state


def _fork(again: State, leave: State, chance: float) -> Arcs:
    # In SRGS a repeat probability only biases the search: even 0 or 1 rules no count out.
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return Arcs({}, [], [(None, again, -math.log(chance)), (None, leave, _ORDER_COST - math.log1p(-chance))])
