"""A grammar: its rules, which of them are active, and the values of those that are replaceable."""

import json
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any

from recognizer.grammar import tags
from recognizer.grammar.chart import FREE_WORD, Derivation, fill_chart
from recognizer.grammar.expansion import build_acceptor
from recognizer.grammar.meaning import Parse, interpret
from recognizer.grammar.network import Event, Networks
from recognizer.grammar.recursion import call_groups
from recognizer.grammar.scripts import TagError
from recognizer.grammar.spoken import respelled, spoken_words
from recognizer.grammar.tree import (
    TYPED_ONLY,
    VOID,
    Action,
    Node,
    Reference,
    Rule,
    Tagged,
    levels,
    node_from_json,
    node_to_json,
    substitute,
    words_in,
)
from recognizer.grammar.values import SlotValue, slot_values
from recognizer.grammar.walks import Walks
from recognizer.graph.acceptor import Acceptor
from recognizer.language import ENGLISH, Language, base_of, row_for
from recognizer.support.errors import InputError
from recognizer.support.text import fold

FORMAT_VERSION = 3
_DERIVATIONS_KEPT = 8


@dataclass(frozen=True)
class Grammar:
    """Immutable. Rules of the main file go by their own names, imported ones as ``grammar.rule``."""

    rules: Mapping[str, Rule] = field(repr=False)
    active: tuple[str, ...]
    values: dict[str, list[SlotValue]] = field(default_factory=dict, repr=False)
    headers: dict[str, list[Action]] = field(default_factory=dict, repr=False)
    """For each file, the scripts that stand above its rules."""
    lead_ins: tuple[tuple[str, ...], ...] = field(default=(), repr=False)
    """Phrases that may come before any sentence, such as wake words. They are left out of its text."""
    notes: tuple[InputError, ...] = field(default=(), compare=False, repr=False)
    """What was left out of it as it was read, and why. They are not stored."""
    language: str | None = None
    """The code of the one that it declares."""
    word_languages: Mapping[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    """For the folded words that are marked with other languages, their codes. An empty one is its own."""
    wildcards: tuple[str, ...] = ()
    """The rules that are sentence templates' lists of any words."""
    mode: str = "voice"
    """Or "dtmf", where the words are a telephone's keys."""
    is_borrowed: bool = False
    """True for Home Assistant's sentences in another language than English, which the user cannot mend.

    Words that cannot be said are then left out, and the limit on size does not hold.
    """

    @property
    def path(self) -> str | None:
        return self.rules[self.active[0]].path

    def rule_name(self, name: str) -> str:
        """The rule that a user means by `name`, which may be written ``<name>`` or ``$name``."""
        name = name.strip().strip("<>").removeprefix("$")
        if name in self.rules:
            return name
        folded = fold(name)
        found = [rule for rule in self.rules if fold(f".{rule}").endswith(f".{folded}")]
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
        name = self.rule_name(rule)
        marked = self._with_languages_of(name, values) if self.word_languages else {}
        return replace(self, values=self.values | {name: list(values)}, word_languages=marked)

    def _with_languages_of(self, rule: str, values: list[SlotValue]) -> dict[str, tuple[str, ...]]:
        """New values are in the language that all the rule's own words are marked with, if there is one."""
        marked = dict(self.word_languages)
        own = [set(marked.get(fold(word), ())) - {""} for word in words_in(self.rules[rule].body)]
        codes = set.intersection(*own) if own else set()
        plain = {fold(word) for each in self.rules.values() for word in words_in(each.body)} if codes else ()
        for word in {fold(word) for value in values for word in value.words}:
            if codes or word in marked:
                marked[word] = tuple(sorted({*marked.get(word, [""] * (word in plain)), *(codes or [""])}))
        return marked

    def with_lead_ins(self, phrases: Iterable[str], language: str | None = None) -> "Grammar":
        """A phrase's first word is often lost, so each may also come without it.

        They may be said as `language` has them, as well as in the grammar's own.
        """
        said = [words[lost:] for words in map(spoken_words, phrases) for lost in (0, 1) if words[lost:]]
        marked = dict(self.word_languages)
        if language and base_of(language) != base_of(self.language or ENGLISH.code):
            for word in (fold(word) for words in said for word in words):
                marked[word] = tuple(sorted({"", language, *marked.get(word, ())}))
        return replace(self, lead_ins=tuple(dict.fromkeys([*self.lead_ins, *said])), word_languages=marked)

    def without_word(self, word: str) -> "Grammar":
        """The grammar less every sentence that has this word."""
        unwanted = fold(word)

        def kept(leaf: str | Reference) -> Node:
            return VOID if isinstance(leaf, str) and fold(leaf) == unwanted else leaf

        rules = {name: replace(rule, body=substitute(rule.body, kept)) for name, rule in self.rules.items()}
        values = {
            name: [value for value in listed if unwanted not in map(fold, value.words)]
            for name, listed in self.values.items()
        }
        return replace(self, rules=rules, values=values)

    def without_wildcards(self) -> "Grammar":
        """They are then empty until they are given values."""
        emptied = {name: replace(self.rules[name], body=VOID) for name in self.wildcards}
        return replace(self, rules={**self.rules, **emptied}, wildcards=()) if emptied else self

    @property
    def unfilled(self) -> list[str]:
        """The rules in use that are empty until they are given values."""
        used = (name for group in call_groups(self.rules, self.active, self.values) for name in group)
        empty = (name for name in used if self.rules[name].body == VOID and name not in self.values)
        return sorted({name.partition("?")[0] for name in empty if not name.startswith(TYPED_ONLY)})

    @cached_property
    def has_tags(self) -> bool:
        """Whether a sentence means more than its words."""
        nodes = (node for rule in self.rules.values() for level in levels(rule.body) for node in level)
        return bool(self.values) or any(
            isinstance(node, Tagged) and node.actions[0].kind != tags.DECLARED for node in nodes
        )

    def acceptor(self, *, inline_values: bool = False) -> Acceptor:
        """G for the active rules. GARBAGE is a call, and so are replaceable rules unless inlined.

        Inlined, it has the grammar's own sentences and no more: no lead-ins.
        """
        lead_ins = () if inline_values else self.lead_ins
        return build_acceptor(
            self.rules, self.active, self.values, inline_values, lead_ins, not self.is_borrowed
        )

    def parse(self, words: Sequence[str] | str) -> Parse | None:
        """The likeliest reading of `words`, or of a typed sentence; None if the grammar rejects it."""
        if isinstance(words, str) and self.mode == "dtmf":
            words = re.findall(r"[^\s-]", words.replace("star", "*").replace("pound", "#"))
        if isinstance(words, str):
            broken = re.sub(r"(?<=\w)-(?=\w)", " ", words)
            forms = dict.fromkeys([tuple(words.split()), spoken_words(words), spoken_words(broken)])
            if found := next(filter(None, map(self.parse, forms)), None):
                return found
            language = row_for(self.language or ENGLISH.code)
            if language.capitals or language.compounds:
                return self.parse(respelled(spoken_words(broken), self._spellings(language), language))
            return None
        lead_in, derivations = self._derivations(words)
        return self._interpret(*derivations[0][1:], lead_in) if derivations else None

    def _derivations(self, words: Sequence[str], keep: int = 1) -> tuple[Sequence[str], list[Derivation]]:
        """After a lead-in, if the words are no sentence with it, or if free words would take it."""
        found = [
            (lead_in, derivations)
            for lead_in, rest in self._openings(words)
            if (derivations := fill_chart(self.networks, self.active, rest, keep).derivations)
        ]
        return min(
            found, key=lambda each: sum(event[0] == FREE_WORD for event in each[1][0][2]), default=((), [])
        )

    def _spellings(self, language: Language) -> dict[str, str]:
        words = [word for rule in self.rules.values() for word in words_in(rule.body)]
        words += (word for values in self.values.values() for value in values for word in value.words)
        return {language.fold(word): word for word in words}

    def _openings(self, words: Sequence[str]) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
        for lead_in in ((), *self.lead_ins):
            if list(map(fold, words[: len(lead_in)])) == list(map(fold, lead_in)):
                yield lead_in, words[len(lead_in) :]

    def accepts(self, words: Sequence[str], typed: bool = True) -> bool:
        """Whether this is a sentence; no tag is run. Unless it is `typed`, GARBAGE stands only for itself."""
        return any(
            fill_chart(self.networks, self.active, rest, typed=typed).derivations
            for _, rest in self._openings(words)
        )

    def continues(self, words: Sequence[str]) -> bool:
        """Whether a word can follow these."""
        chart = fill_chart(self.networks, self.active, words, look_ahead=False)
        return chart.matched == len(words) and any(state.expand().words for state, _ in chart.last_states)

    def explain_rejection(self, sentence: str) -> str:
        """Where a typed sentence leaves the grammar, and what could have come there."""
        words = spoken_words(sentence)
        chart = fill_chart(self.networks, self.active, words, look_ahead=False)
        expected = sorted({word for state, _ in chart.last_states for word in state.expand().words})
        options = ", ".join(expected[:12]) + (", ..." if len(expected) > 12 else "") or "nothing"
        place = f'after "{" ".join(words[: chart.matched])}"' if chart.matched else "at the start"
        found = f'"{words[chart.matched]}"' if chart.matched < len(words) else "the end"
        return f"{place} the grammar allows {options}, not {found}"

    def meanings(self, words: Sequence[str]) -> list[tuple[float, Parse]]:
        """Readings that differ in intent or slots, among the likeliest few derivations, with their costs."""
        distinct: dict[tuple[str, frozenset[tuple[str, str]]], tuple[float, Parse]] = {}
        lead_in, derivations = self._derivations(words, _DERIVATIONS_KEPT)
        for cost, intent, events in derivations:
            parse = self._interpret(intent, events, lead_in)
            distinct.setdefault((parse.intent, frozenset(parse.slots.items())), (cost, parse))
        return list(distinct.values())

    def _interpret(self, intent: str, events: list[Event], lead_in: Sequence[str] = ()) -> Parse:
        try:
            return interpret(intent, events, self.rules, self.headers, lead_in)
        except InputError as error:
            if error.path:
                raise
            rule = self.rules[intent]
            raise TagError(f"under rule <{intent}>: {error.cause}", rule.path, rule.line) from None

    def sample(self, count: int, seed: int | None = None) -> list[str]:
        """Sentences drawn by weight."""
        paths = Walks(self.acceptor(inline_values=True))
        if paths.is_empty:
            raise InputError("the grammar has no sentence", self.path)
        return [" ".join(words) for words in islice(paths.samples(random.Random(seed)), count)]

    @cached_property
    def networks(self) -> Networks:
        return Networks(self.rules, self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_text, (
            json.dumps(self.to_json()),
        )  # the networks, and some trees, are too deep to pickle

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "headers": self.headers,
            "lead_ins": self.lead_ins,
            "language": self.language,
            "word_languages": self.word_languages,
            "wildcards": self.wildcards,
            "mode": self.mode,
            "is_borrowed": self.is_borrowed,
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
        if data["version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"grammar format {data['version']}, but this release reads {FORMAT_VERSION}")
        upgrade = tags.from_format_1 if data["version"] == 1 else tuple
        headers = {path: [Action(*tag) for tag in listed] for path, listed in data.get("headers", {}).items()}
        rules = {
            name: Rule(name, node_from_json(body, upgrade), *rest) for name, body, *rest in data["rules"]
        }
        values = {
            rule: [SlotValue(tuple(words.split(" ")), value, cost) for words, value, cost in listed]
            for rule, listed in data["values"].items()
        }
        return cls(
            rules,
            tuple(data["active"]),
            values,
            headers,
            lead_ins=tuple(map(tuple, data.get("lead_ins", ()))),
            word_languages={word: tuple(codes) for word, codes in data.get("word_languages", {}).items()},
            wildcards=tuple(data.get("wildcards", ())),
            **{name: data[name] for name in ("language", "mode", "is_borrowed") if name in data},
        )


def _from_text(text: str) -> Grammar:
    return Grammar.from_json(json.loads(text))
