"""A grammar: its rules, which of them are active, and the values of those that are replaceable."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any

from recognizer.acceptor import Acceptor
from recognizer.errors import InputError
from recognizer.grammar.chart import fill_chart
from recognizer.grammar.expansion import build_acceptor
from recognizer.grammar.meaning import Parse, interpret
from recognizer.grammar.network import Event, Networks
from recognizer.grammar.paths import Paths
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import Rule, node_from_json, node_to_json
from recognizer.grammar.values import SlotValue, slot_values

FORMAT_VERSION = 1
_DERIVATIONS_KEPT = 8


@dataclass(frozen=True)
class Grammar:
    """Immutable. Rules of the main file go by their own names, imported ones as ``grammar.rule``."""

    rules: Mapping[str, Rule] = field(repr=False)
    active: tuple[str, ...]
    values: dict[str, list[SlotValue]] = field(default_factory=dict, repr=False)

    @property
    def path(self) -> str | None:
        return self.rules[self.active[0]].path

    def rule_name(self, name: str) -> str:
        """The rule that a user means by `name`, which may be written ``<name>`` or ``$name``."""
        name = name.strip().strip("<>").removeprefix("$")
        if name in self.rules:
            return name
        folded = name.casefold()
        found = [rule for rule in self.rules if f".{rule}".casefold().endswith(f".{folded}")]
        if len(found) == 1:
            return found[0]
        near = found or get_close_matches(name, self.rules) or list(self.rules)[:8]
        raise InputError(
            f"no rule is named <{name}>; there is {', '.join(f'<{n}>' for n in near)}", self.path
        )

    def with_active(self, rules: Iterable[str] | str) -> "Grammar":
        names = tuple(dict.fromkeys(map(self.rule_name, [rules] if isinstance(rules, str) else rules)))
        if not names:
            raise InputError("at least one rule must be active", self.path)
        return replace(self, active=names)

    def with_values(self, rule: str, values: Iterable[Any]) -> "Grammar":
        """Make `rule` replaceable and give it `values`: `SlotValue`s, or whatever `slot_values` takes."""
        if not (isinstance(values, list) and all(isinstance(value, SlotValue) for value in values)):
            values = slot_values(values)
        return replace(self, values=self.values | {self.rule_name(rule): list(values)})

    def acceptor(self, *, inline_values: bool = False) -> Acceptor:
        """G for the active rules. GARBAGE is a call, and so are replaceable rules unless inlined."""
        return build_acceptor(self.rules, self.active, self.values, inline_values)

    def parse(self, words: Sequence[str] | str) -> Parse | None:
        """The likeliest reading of `words`, or of a typed sentence; None if the grammar rejects it."""
        if isinstance(words, str):
            return self.parse(words.split()) or self.parse(spoken_words(words))
        found = fill_chart(self.networks, self.active, words).derivations
        return self._interpret(*found[0]) if found else None

    def explain_rejection(self, sentence: str) -> str:
        """Where a typed sentence leaves the grammar, and what could have come there."""
        words = spoken_words(sentence)
        chart = fill_chart(self.networks, self.active, words)
        expected = sorted({word for state, _ in chart.last_states for word in state.expand().words})
        options = ", ".join(expected[:12]) + (", ..." if len(expected) > 12 else "") or "nothing"
        place = f'after "{" ".join(words[: chart.matched])}"' if chart.matched else "at the start"
        found = f'"{words[chart.matched]}"' if chart.matched < len(words) else "the end"
        return f"{place} the grammar allows {options}, not {found}"

    def meanings(self, words: Sequence[str]) -> list[Parse]:
        """Readings that differ in intent or slots, among the likeliest few derivations."""
        distinct: dict[tuple[str, frozenset[tuple[str, str]]], Parse] = {}
        for derivation in fill_chart(self.networks, self.active, words, _DERIVATIONS_KEPT).derivations:
            parse = self._interpret(*derivation)
            distinct.setdefault((parse.intent, frozenset(parse.slots.items())), parse)
        return list(distinct.values())

    def _interpret(self, intent: str, events: list[Event]) -> Parse:
        try:
            return interpret(intent, events)
        except InputError as error:
            rule = self.rules[intent]
            raise InputError(f"under rule <{intent}>: {error.cause}", rule.path, rule.line) from None

    def sample(self, count: int, seed: int | None = None) -> list[str]:
        """Sentences drawn by weight."""
        paths = Paths(self.acceptor(inline_values=True))
        if paths.is_empty:
            raise InputError("the grammar has no sentence", self.path)
        return [" ".join(words) for words in islice(paths.samples(random.Random(seed)), count)]

    @cached_property
    def networks(self) -> Networks:
        return Networks(self.rules, self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, (self.rules, self.active, self.values)  # the networks are too deep to pickle

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "active": list(self.active),
            "rules": [
                [rule.name, node_to_json(rule.body), rule.public, rule.path, rule.line]
                for rule in self.rules.values()
            ],
            "values": {
                rule: [[" ".join(words), value, cost] for words, value, cost in values]
                for rule, values in self.values.items()
            },
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Grammar":
        if data["version"] != FORMAT_VERSION:
            raise InputError(f"grammar format {data['version']}, but this release reads {FORMAT_VERSION}")
        rules = {name: Rule(name, node_from_json(body), *rest) for name, body, *rest in data["rules"]}
        values = {
            rule: [SlotValue(tuple(words.split(" ")), value, cost) for words, value, cost in listed]
            for rule, listed in data["values"].items()
        }
        return cls(rules, tuple(data["active"]), values)
