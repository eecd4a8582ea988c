"""Which rules call each other, and whether a finite automaton can express it."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from recognizer.grammar.tree import Node, Reference, Repeat, Rule, Sequence, children, references
from recognizer.support.errors import InputError


def call_groups(
    rules: Mapping[str, Rule], roots: Iterable[str], skip: Collection[str] = ()
) -> list[list[str]]:
    """The rules that `roots` reach, callees first, grouped where they call each other (Tarjan).

    The bodies of the rules in `skip` are not entered.
    """

    def callees(name: str) -> Iterator[str]:
        return iter(() if name in skip else [found.rule for found in references(rules[name].body)])

    groups: list[list[str]] = []
    lowest: dict[str, int] = {}
    unplaced: list[str] = []
    path: list[tuple[str, int, Iterator[str]]] = [("", -1, iter(roots))]
    placed = len(rules)
    while True:
        name, index, waiting = path[-1]
        callee = next(waiting, None)
        if callee is not None and callee not in lowest:
            lowest[callee] = len(unplaced)
            path.append((callee, len(unplaced), callees(callee)))
            unplaced.append(callee)
            continue
        if callee is None:
            path.pop()
            if not path:
                return groups
            if lowest[name] == index:
                groups.append(unplaced[index:])
                lowest.update(dict.fromkeys(groups[-1], placed))
                del unplaced[index:]
            callee = name
        if len(path) > 1:
            caller = path[-1][0]
            lowest[caller] = min(lowest[caller], lowest[callee])


def centre_recursions(rules: Mapping[str, Rule], groups: Iterable[list[str]]) -> Iterator[InputError]:
    """One error for each group that would need a stack.

    A lone rule may call itself first or last in any mix. Several rules must all do one or all the other.
    """
    for group in groups:
        calls = _recursive_calls(rules, group)
        faulty = [call for call in calls if call[2] and call[3]]
        if not faulty and len(group) > 1 and any(call[2] for call in calls):
            faulty = [call for call in calls if call[3]]
        if faulty:
            rule, reference = faulty[0][:2]
            through = "" if reference.rule == rule.name else f" through <{reference.rule}>"
            cause = (
                f"rule <{rule.name}> refers to itself{through} with words on both sides: "
                "centre recursion is not finite-state"
            )
            yield InputError(cause, rule.path, reference.line or rule.line)


def is_left_recursive(rules: Mapping[str, Rule], group: list[str]) -> bool:
    return any(after for *_, after in _recursive_calls(rules, group))


def _recursive_calls(rules: Mapping[str, Rule], group: list[str]) -> list[tuple[Rule, Reference, bool, bool]]:
    members = set(group)
    return [
        (rules[name], reference, before, after)
        for name in group
        for reference, before, after in _placed_references(rules[name].body, False, False)
        if reference.rule in members
    ]


def _placed_references(node: Node, before: bool, after: bool) -> Iterator[tuple[Reference, bool, bool]]:
    """Each reference, and whether anything in its rule can be said before it and after it."""
    if isinstance(node, Reference):
        yield node, before, after
    elif isinstance(node, Sequence):
        spoken = [index for index, item in enumerate(node.items) if _can_speak(item)]
        for index in spoken:
            if not isinstance(node.items[index], str):
                yield from _placed_references(
                    node.items[index], before or index > spoken[0], after or index < spoken[-1]
                )
    else:
        loops = isinstance(node, Repeat) and (node.most is None or node.most > 1)
        for child in children(node):
            yield from _placed_references(child, before or loops, after or loops)


def _can_speak(node: Node) -> bool:
    return isinstance(node, str | Reference) or any(map(_can_speak, children(node)))
