"""Sentence templates, which hassil has parsed, as rules. Templates work on letters, and rules on words."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice, permutations, product
from typing import Any

import hassil
from hassil.numbers import get_rbnf_engine
from hassil.sample import sample_expression
from hassil.util import remove_punctuation
from unicode_rbnf.engine import RbnfError

from recognizer.grammar import tags
from recognizer.grammar.readers.entities import ENTITIES, entity_rule, joined_rule
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import (
    NULL,
    TYPED_ONLY,
    VOID,
    Action,
    Choice,
    Node,
    Reference,
    Rule,
    Sequence,
    Tagged,
    choice,
    sequence,
)
from recognizer.graph.acceptor import DICTATION
from recognizer.language import ENGLISH, base_of, row_for
from recognizer.support.errors import InputError
from recognizer.support.units import UNITS

FROM_THE_HOME = (ENTITIES, "area", "floor")
_MOST_NUMBERS, _MOST_PERMUTED, _MOST_PARTS = 10_000, 6, 1_000_000
_MOST_SAYINGS, _TYPED_WEIGHT = 64, 1e-6
_SIGNS = {"%": ("percent",), "°": ("degrees", "degree")}
_LIST = "\0"  # on both sides of a list's number, among letters
_NO_BLANK = Tagged(NULL, (Action(tags.WRITTEN, value=tags.JOINER),))
# Letters that are still to be joined to what follows, and the ways to say the whole words before them.
_Open = dict[str, Node]


class Converter:
    """`rules` gathers those of the lists that sentences use. `enter` says which block they are in."""

    def __init__(self, intents: hassil.Intents, path: str) -> None:
        self._intents, self._path = intents, path
        self._is_english = base_of(intents.language) == ENGLISH.code
        self._has_blanks = row_for(intents.language).blanks and not intents.settings.ignore_whitespace
        self.rules: dict[str, Rule] = {}
        self.wildcards: list[str] = []
        self.empty_lists: list[str] = []
        """Those of the last sentence that have no value for it."""
        self._parts = 0
        self._references: list[hassil.ListReference] = []

    def enter(self, data: hassil.IntentData, name: str) -> None:
        self._data, self._block_name = data, name

    def sentence(self, expression: hassil.Expression) -> Node:
        self.empty_lists = []
        return self._words(expression)

    def rule(self, name: str, body: Node) -> Reference:
        self.rules[name] = Rule(name, body, False, self._path)
        return Reference(name)

    def _words(self, expression: hassil.Expression) -> Node:
        ways = self._convert(expression, "").items()
        return self._merged(self._text(" ", open_letters, before) for open_letters, before in ways).get(
            "", VOID
        )

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > _MOST_PARTS:
            raise InputError(f"the templates unfold into more than the limit of {_MOST_PARTS:,} parts")

    def _convert(self, expression: hassil.Expression, letters: str) -> _Open:
        self._count(1)
        match expression:
            case hassil.TextChunk():
                return self._piece(expression.original_text.replace(_LIST, ""), letters)
            case hassil.Alternative() if _is_blank_or_hyphen(expression):
                return self._text(" ", letters, NULL)
            case hassil.Alternative():
                return self._merged(self._convert(item, letters) for item in expression.items)
            case hassil.Permutation():
                if len(expression.items) > _MOST_PERMUTED:
                    raise InputError(f"a permutation has more than the limit of {_MOST_PERMUTED} parts")
                return self._merged(self._in_turn(order, letters) for order in permutations(expression.items))
            case hassil.Group():
                return self._in_turn(expression.items, letters)
            case hassil.RuleReference():
                name = expression.rule_name
                if not (
                    rule := self._data.expansion_rules.get(name) or self._intents.expansion_rules.get(name)
                ):
                    raise InputError(f"the expansion rule <{name}> is not defined")
                return self._convert(rule.expression, letters)
        assert isinstance(expression, hassil.ListReference)
        self._references.append(expression)
        return self._piece(f"{_LIST}{len(self._references) - 1}{_LIST}", letters)

    def _piece(self, text: str, letters: str) -> _Open:
        """Where blanks do not part words, each piece is a word. The transcript has them joined again."""
        if self._has_blanks or not text:
            return self._text(text, letters, NULL) if text else {letters: NULL}
        before = _NO_BLANK if letters and not text[0].isspace() else NULL
        return {"" if text[-1].isspace() else tags.JOINER: self._text(f"{text} ", "", before)[""]}

    def _in_turn(self, items: Iterable[hassil.Expression], letters: str) -> _Open:
        done: Node = NULL
        ways: _Open = {letters: NULL}
        for item in items:
            ways = self._merged(
                {left: _then(before, node) for left, node in self._convert(item, open_letters).items()}
                for open_letters, before in ways.items()
            )
            if len(ways) == 1:  # so that what is behind us is not copied for each way ahead
                ((open_letters, node),) = ways.items()
                done, ways = _then(done, node), {open_letters: NULL}
        return {left: _then(done, node) for left, node in ways.items()}

    def _merged(self, ways: Iterable[_Open]) -> _Open:
        options = defaultdict(list)
        for way in ways:
            for letters, node in way.items():
                options[letters].append(node)
        return {letters: self._any_of(nodes) if nodes[1:] else nodes[0] for letters, nodes in options.items()}

    def _any_of(self, nodes: list[Node]) -> Node:
        """G has a copy of a list for each use, so ways that start with one share it.

        In ``{n}(%| percent)`` the sign is said as the other way is, so it is only for typing.
        """
        sayings = {node: _sayings(node) for node in nodes}
        plain = {_items(node) for node in nodes}
        endings: dict[Node, list[Node]] = defaultdict(list)
        typed: list[Node] = []
        for node, said in sayings.items():
            first, *rest = _items(node) or [node]
            if _items(node) not in said and said <= plain:
                typed.append(self.rule(f"{TYPED_ONLY}{len(self.rules)}", node))
            elif isinstance(first, Tagged) and isinstance(first.item, Reference):
                endings[first].append(sequence(rest))
            else:
                endings[node].append(NULL)
        return _or_typed(choice(_then(first, choice(rest)) for first, rest in endings.items()), typed)

    def _text(self, text: str, letters: str, before: Node) -> _Open:
        *whole, left = re.split(r"\s", letters + text)
        for token in filter(None, whole):
            before = _then(before, self._token(token))
        return {left: before}

    def _token(self, token: str) -> Node:
        """What stands between two blanks: letters, a list, or lists with letters joined to them."""
        first, *rest = token.split(_LIST)
        if not rest:
            typed: list[Node] = (
                [self.rule(TYPED_ONLY + first, first)] if first in _SIGNS and self._is_english else []
            )
            return _or_typed(self._plain(first), typed)
        references = [self._references[int(number)] for number in rest[::2]]
        endings = [*rest[1:-1:2], rest[-1].rstrip(".,?!;:")]
        is_number = isinstance(self._found(references[0])[0], hassil.RangeSlotList)
        is_one_word = re.match(r"(st|nd|rd|th|['’]?s)$" if is_number else r"[\w'’]", endings[0])
        if len(references) == 1 and (first or not endings[0] or is_one_word):
            return self._list(references[0], first, endings[0])
        # A sign or a unit, as in {n}%, is said as a word of its own, which keeps the list one rule.
        parts = [self._plain(first, f"{first}{tags.JOINER}")] * bool(first)
        for number, (reference, ending) in enumerate(zip(references, endings, strict=True), 1):
            written = f"{tags.JOINER}{ending}{tags.JOINER * (number < len(references))}"
            parts += [
                self._list(reference),
                *[self._plain(ending, written, is_number)] * (written != tags.JOINER),
            ]
        if len(references) > 1 or not self._found(references[0])[0]:
            return sequence(parts)
        return _or_typed(sequence(parts), [self._list(references[0], "", endings[0], TYPED_ONLY)])

    def _found(self, reference: hassil.ListReference) -> tuple[hassil.SlotList | None, str]:
        """The list, or None for one whose values come later; and a name for its rule."""
        name, data = reference.list_name, self._data
        found: hassil.SlotList | None
        if name in data.slot_lists:
            found, rule = data.slot_lists[name], f"{name} of {self._block_name}"
        elif inline := reference.get_inline_range():
            found, rule = hassil.RangeSlotList(None, *inline), f"range {name}"
        elif name in self._intents.slot_lists or name in FROM_THE_HOME:
            found, rule = self._intents.slot_lists.get(name), name
        else:
            raise InputError(f"the list {{{name}}} is not defined; add it under `lists:`")
        if isinstance(found, hassil.TextSlotList):
            values = [value for value in found.values if self._suits(value.context or {})]
            if len(values) < len(found.values):
                found, rule = hassil.TextSlotList(name, values), f"{name} of {self._block_name}"
            self.empty_lists += [name] * (not values)
        elif not isinstance(found, hassil.RangeSlotList):
            is_entity = name == ENTITIES and found is None
            found, rule = (
                None,
                entity_rule(data.requires_context, data.excludes_context) if is_entity else name,
            )
        return found, f"{rule}?" if rule in self._intents.intents else rule

    def _list(
        self, reference: hassil.ListReference, before: str = "", after: str = "", kind: str = ""
    ) -> Node:
        """With the letters `before` and `after` joined to each value."""
        found, rule = self._found(reference)
        if (rule := kind + joined_rule(rule, before, after)) not in self.rules:
            if isinstance(found, hassil.RangeSlotList):
                self.rule(rule, self._numbers(found, rule, before, after))
            elif isinstance(found, hassil.TextSlotList):
                self.rule(
                    rule, choice(node for each in found.values for node in self._value(each, before, after))
                )
            elif self._is_wildcard(reference.list_name) and not (before or after):
                self.wildcards.append(self.rule(rule, DICTATION).rule)
            else:
                self.rule(rule, VOID)
        actions = [Action(tags.LATEST, reference.slot_name)] * (not reference.is_capture)
        if found is None and reference.list_name in FROM_THE_HOME:
            actions.insert(0, Action(tags.WRITTEN, value=before + tags.ITS_VALUE + after))
        return Tagged(Reference(rule), tuple(actions)) if actions else Reference(rule)

    def _is_wildcard(self, name: str) -> bool:
        return isinstance(
            (self._intents.slot_lists | self._data.slot_lists).get(name), hassil.WildcardSlotList
        )

    def _value(self, value: hassil.TextSlotValue, before: str, after: str) -> Iterator[Node]:
        """One with no `out` stands for the words that were said."""
        if not (before or after):
            if (words := self._words(value.text_in)) != NULL:
                yield words if value.value_out is None else _standing_for(words, value.value_out)
            return
        lists = self._intents.slot_lists | self._data.slot_lists
        rules = self._intents.expansion_rules | self._data.expansion_rules
        for text in islice(sample_expression(value.text_in, lists, rules), _MOST_PARTS):
            self._count(10)
            said = " ".join(text.split())
            yield _standing_for(
                self._phrase(before + text + after), said if value.value_out is None else value.value_out
            )

    def _numbers(self, numbers: hassil.RangeSlotList, rule: str, before: str, after: str) -> Node:
        """In digits, which the lexicon can read out in several ways, unless the range forbids them."""
        if (numbers.stop - numbers.start) // numbers.step >= _MOST_NUMBERS:
            raise InputError(f"a range has more than the limit of {_MOST_NUMBERS:,} numbers")
        spoken, typed, values = [], [], list(numbers.get_numbers())
        self._count(len(values) * bool(before or after))
        for value in values:
            in_words = _number_words(value, numbers.words_language or self._intents.language) * numbers.words
            forms = [
                self._phrase(before + text + after)
                for text in [slot_text(value)] * numbers.digits + [*in_words]
            ]
            meant = value * (1 if numbers.multiplier is None else numbers.multiplier)
            spoken.append(_standing_for(forms[0], meant))
            typed += [_standing_for(form, meant) for form in forms[1:]]
        weights = tuple(0.2 if value % 1 else 1 for value in values)
        return _or_typed(Choice(tuple(spoken), weights), [self.rule(TYPED_ONLY + rule, choice(typed))])

    def _phrase(self, text: str) -> Node:
        return sequence(map(self._plain, text.split()))

    def _plain(self, token: str, written: str = "", is_unit: bool = False) -> Node:
        return _plain(token, written, is_unit, self._is_english)

    def _suits(self, context: Mapping[str, Any]) -> bool:
        data = self._data
        return bool(
            hassil.check_required_context(data.requires_context, dict(context), allow_missing_keys=True)
            and hassil.check_excluded_context(data.excludes_context, dict(context))
        )


def _is_blank_or_hyphen(alternative: hassil.Alternative) -> bool:
    """As in ``{n}( |-)minute``. They are said alike, and a typed hyphen passes for a blank."""
    chunks = (item.items if isinstance(item, hassil.Sequence) else [item] for item in alternative.items)
    return [[getattr(chunk, "text", None) for chunk in own] for own in chunks] in (
        [[" "], ["-"]],
        [["-"], [" "]],
    )


@cache
def _number_words(number: float, language: str) -> tuple[str, ...]:
    """Those that hassil takes for it."""
    try:
        forms = get_rbnf_engine(language).format_number(number)
    except (ValueError, RbnfError):  # CLDR lacks the language
        return ()
    written = [forms.text, *forms.text_by_ruleset.values()]
    return tuple(dict.fromkeys(text.replace("-", " ") for text in written))


@cache
def _plain(token: str, written: str, is_unit: bool, is_english: bool) -> Node:
    """Letters as the words that are said for them. The transcript keeps what hassil will look for."""
    words = choice(_SIGNS[token]) if is_english and token in _SIGNS else sequence(spoken_words(token))
    if is_english and is_unit and token.lower() in UNITS:
        words = choice([words, *(sequence(name.split()) for name in UNITS[token.lower()])])
    if not written and (
        token in _SIGNS or "".join(spoken_words(token)) not in (token, remove_punctuation(token))
    ):
        written = token
    return Tagged(words, (Action(tags.WRITTEN, value=written),)) if written else words


def _standing_for(words: Node, value: Any) -> Node:
    return Tagged(words, (Action(tags.TEMPLATE, value=slot_text(value)),))


def slot_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _items(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, Sequence) else (node,)


def _then(first: Node, second: Node) -> Node:
    return sequence(_items(first) + _items(second))


def _or_typed(spoken: Node, typed: list[Node]) -> Node:
    """Ways to type it take no probability from the way to say it, and lose any tie with it."""
    return Choice((spoken, *typed), (1.0, *[_TYPED_WEIGHT] * len(typed)), absolute=True) if typed else spoken


def _sayings(node: Node) -> set[tuple[Node, ...]]:
    """The words of a run of words, lists and signs. Anything else stands for itself."""
    if isinstance(node, Sequence):
        return {sum(parts, ()) for parts in islice(product(*map(_sayings, node.items)), _MOST_SAYINGS)}
    if isinstance(node, Choice) and node.absolute:
        return _sayings(node.items[0])
    if isinstance(node, Tagged) and not isinstance(node.item, Reference):
        return {(word,) for word in node.item.items} if isinstance(node.item, Choice) else _sayings(node.item)
    return {(node,)}
