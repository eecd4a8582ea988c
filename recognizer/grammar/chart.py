"""An Earley parser over the rules' networks, which keeps the likeliest derivation."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from recognizer.grammar import limits
from recognizer.grammar.network import RULE_END, Event, Networks, State
from recognizer.graph.acceptor import ANY_SPEECH, DICTATION, GARBAGE
from recognizer.support.errors import InputError
from recognizer.support.text import fold

WORD, FREE_WORD = "word", "free word"
ENTER = "enter"
LEAVE = "leave"

# A derivation as a linked list from its end: (earlier, event), or (earlier, rule, the rule's own trail).
Trail = tuple[Any, ...] | None
Call = tuple[str, int]  # a rule and the word at which it was entered
Derivation = tuple[float, str, list[Event]]  # its cost, its active rule, and what it does
Item = tuple[State, Call, float, Trail]

# They take a word only where no rule can.
_TAKERS = {DICTATION: (FREE_WORD, 900.0), GARBAGE: (WORD, 1000.0)}


class Chart(NamedTuple):
    """`derivations` are best first. `last_states` follow the words `matched`."""

    derivations: list[Derivation]
    matched: int
    last_states: Iterable[tuple[State, Call]]


def fill_chart(
    networks: Networks,
    active: Collection[str],
    words: Sequence[str],
    keep: int = 1,
    typed: bool = True,
    look_ahead: bool = True,
) -> Chart:
    """Finds up to `keep` derivations for each active rule. DICTATION takes any words, and in a `typed`
    sentence so does GARBAGE.

    Looking ahead is faster, but leaves out of `last_states` those that could not take the next word.
    """
    callers: dict[Call, list[Item]] = {(name, 0): [] for name in active}
    agenda: list[Item] = [(networks[name][0], (name, 0), 0.0, None) for name in active]
    steps, takers = 0, {name: way for name, way in _TAKERS.items() if typed or name == DICTATION}
    for position in range(len(words) + 1):
        given = words[position] if position < len(words) else None
        word = given if given is None or given in ANY_SPEECH else fold(given)
        seen: dict[tuple[State, Call], list[float]] = {}
        finished: dict[Call, list[tuple[float, Trail]]] = {}
        scanned: list[Item] = []
        for state, call, cost, trail in agenda:  # grows as it is read
            first = networks.first_set(state) if look_ahead else None
            if first is not None and word not in first and RULE_END not in first:
                continue
            best = seen.setdefault((state, call), [])
            if len(best) == keep:
                if cost >= max(best):
                    continue
                best.remove(max(best))
            best.append(cost)
            if steps + len(agenda) > limits.PARSE_STEPS:
                raise InputError(f"rule <{call[0]}> is too ambiguous to parse {len(words)} words")
            if state.then is None:
                finished.setdefault(call, []).append((cost, trail))
                for target, caller, paid, earlier in callers[call]:
                    agenda.append((target, caller, paid + cost, (earlier, call[0], trail)))
                continue
            spoken, calls, empties = state.arcs or state.expand()
            if spoken and word is not None:
                for spelling, target, extra in spoken.get(word, ()):
                    scanned.append((target, call, cost + extra, (trail, (WORD, spelling))))
                for taker, (kind, price) in takers.items() if word not in ANY_SPEECH else ():
                    for _, target, extra in spoken.get(taker, ()):
                        scanned.append((target, call, cost + extra + price, (trail, (kind, given))))
            if state.absorbs in takers and word is not None:
                kind, price = takers[state.absorbs]
                scanned.append((state, call, cost + price, (trail, (kind, given))))
            for event, target, extra in empties:
                agenda.append((target, call, cost + extra, (trail, event) if event else trail))
            for name, target, extra in calls:
                callee = (name, position)
                if callee not in callers:
                    callers[callee] = []
                    agenda.append((networks[name][0], callee, 0.0, None))
                callers[callee].append((target, call, cost + extra, trail))
                for inner_cost, inner in finished.get(callee, ()):  # it matched nothing, earlier on
                    agenda.append((target, call, cost + extra + inner_cost, (trail, name, inner)))
        if word is not None and not scanned:
            return Chart([], position, seen)
        steps += len(agenda)
        agenda = scanned
    found = [(round(cost, 13), name, trail) for name in active for cost, trail in finished.get((name, 0), ())]
    found.sort(key=lambda derivation: derivation[0])
    best_few = [
        (cost, name, _events((None, name, trail))) for cost, name, trail in found[: keep * len(active)]
    ]
    return Chart(best_few, len(words), seen)


def _events(trail: Trail) -> list[Event]:
    events: list[Event] = []
    outer: list[tuple[Trail, str]] = []
    while trail or outer:
        if not trail:
            trail, name = outer.pop()
            events.append((ENTER, name))
        elif len(trail) == 2:
            trail, event = trail
            events.append(event)
        else:
            earlier, name, trail = trail
            events.append((LEAVE, name))
            outer.append((earlier, name))
    return events[::-1]
