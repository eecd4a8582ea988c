"""Filling a grammar's rules from files or lists."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from recognizer.grammar.grammar import Grammar
from recognizer.grammar.readers.entities import ENTITIES, as_entities, entity_rules, joined_values, names_for
from recognizer.grammar.readers.lists import read_values
from recognizer.grammar.values import SlotValue, slot_values
from recognizer.support.files import PathLike

Slots = Mapping[str, PathLike | Iterable[Any]]


def listed_values(source: PathLike | Iterable[Any], rule: str) -> list[SlotValue]:
    return read_values(source, rule) if isinstance(source, str | os.PathLike) else slot_values(source)


def rules_of_list(grammar: Grammar, name: str) -> list[str]:
    """A template's list may be several rules, and may be named like an intent."""
    variants = [rule for rule in grammar.rules if rule.startswith(f"{name}?")]
    return variants + [name] * (name in grammar.rules and not (variants and grammar.rules[name].public))


def filled(grammar: Grammar, slots: Slots) -> Grammar:
    for name, source in slots.items():
        if name == ENTITIES and (rules := entity_rules(grammar.rules)):
            entities = as_entities(source)
            for rule in rules:
                grammar = grammar.with_values(
                    rule, joined_values(rule, slot_values(names_for(rule, entities)))
                )
        else:
            values = listed_values(source, name)
            for rule in rules_of_list(grammar, name) or [name]:
                grammar = grammar.with_values(rule, joined_values(rule, values))
    return grammar
