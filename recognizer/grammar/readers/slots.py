"""Filling a grammar's rules from files or lists."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from recognizer.grammar.grammar import Grammar
from recognizer.grammar.readers.entities import ENTITIES, as_entities, entity_rules, names_for
from recognizer.grammar.readers.lists import read_values
from recognizer.grammar.values import SlotValue, slot_values
from recognizer.support.files import PathLike

Slots = Mapping[str, PathLike | Iterable[Any]]


def listed_values(source: PathLike | Iterable[Any]) -> list[SlotValue]:
    return read_values(source) if isinstance(source, str | os.PathLike) else slot_values(source)


def filled(grammar: Grammar, slots: Slots) -> Grammar:
    for name, source in slots.items():
        if name == ENTITIES and (rules := entity_rules(grammar.rules)):
            entities = as_entities(source)
            for rule in rules:
                grammar = grammar.with_values(rule, slot_values(names_for(rule, entities)))
        else:
            grammar = grammar.with_values(name, listed_values(source))
    return grammar
