"""Home Assistant's sentence templates, which hassil parses, as a rule for each intent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import permutations
from pathlib import Path
from typing import Any

from recognizer.grammar import limits, tags
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.readers.entities import ENTITIES, entity_rule
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import (
    NULL,
    VOID,
    Action,
    Choice,
    Node,
    Reference,
    Repeat,
    Rule,
    Sequence,
    Tagged,
    choice,
    sequence,
)
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_text

try:
    import hassil
    import yaml
except ImportError as error:
    raise InputError(
        "sentence templates need an extra: in the project's folder, pip install '.[serve]'"
    ) from error

BUNDLED = "home-assistant"
_FROM_THE_HOME = (ENTITIES, "area", "floor")
_MOST_NUMBERS, _MOST_PERMUTED, _MOST_PARTS = 10_000, 6, 1_000_000
_SKIP_WORDS, _SKIP_CHANCE = "skip words", 0.1
_AFTER_LIST = "\0"  # what follows is joined to a list's value
# Letters that are still to be joined to what follows, and the ways to say the whole words before them.
_Open = dict[str, Node]


def read_templates(files: Iterable[PathLike] = (), with_bundled: bool = False) -> Grammar:
    """The sentences of YAML files, and perhaps all of Home Assistant's English ones.

    As in Home Assistant, the files may use the bundled lists and expansion rules either way.
    """
    import home_assistant_intents

    merged = home_assistant_intents.get_intents("en") or {}
    if not with_bundled:
        merged = {**merged, "intents": {}}
    paths = list(map(str, files))
    for path in paths:
        hassil.merge_dict(merged, _read_yaml(path))
    blamed = paths[0] if len(paths) == 1 else str(Path(paths[0]).parent) if paths else BUNDLED
    try:
        return _Converter(hassil.Intents.from_dict(merged), blamed).grammar()
    except InputError as error:
        raise InputError(error.cause, blamed) from error
    except RecursionError as error:
        raise InputError("an expansion rule refers to itself, or is nested too deeply", blamed) from error
    except (
        hassil.errors.HassilError,
        hassil.parser.ParseError,
        AssertionError,
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"not valid sentence templates ({type(error).__name__}: {error})", blamed) from error


def template_files(folder: PathLike) -> list[Path]:
    """Those in the folder, and in its `en`, as Home Assistant's custom_sentences has them."""
    files = sorted(
        file
        for place in ("", "en")
        for kind in ("*.yaml", "*.yml")
        for file in Path(folder, place).glob(kind)
    )
    if not files:
        raise InputError("no .yaml file is in this folder", folder)
    return files


def _read_yaml(path: str) -> dict[str, Any]:
    try:
        content = yaml.load(read_text(path, limits.GRAMMAR_BYTES), _WordsLoader)
    except yaml.MarkedYAMLError as error:
        raise InputError(
            f"not valid YAML: {error.problem}", path, error.problem_mark and error.problem_mark.line + 1
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError("not valid YAML", path) from error
    if not isinstance(content, dict) or not content.keys() & {
        "intents",
        "lists",
        "expansion_rules",
        "skip_words",
        "responses",
    }:
        raise InputError("sentence templates need `intents:`, `lists:` or `expansion_rules:`", path)
    return content


class _WordsLoader(yaml.SafeLoader):
    """To YAML 1.1, the words on, off, yes and no are truth values."""

    def truth_or_word(self, node: Any) -> bool | str:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)


_WordsLoader.add_constructor("tag:yaml.org,2002:bool", _WordsLoader.truth_or_word)


class _Converter:
    """Templates work on letters, as in ``light[s]``, and rules on words."""

    def __init__(self, intents: "hassil.Intents", path: str) -> None:
        self._intents, self._path = intents, path
        self._rules: dict[str, Rule] = {}
        self._parts = 0

    def grammar(self) -> Grammar:
        skipped: Node = NULL
        if self._intents.skip_words:
            words = choice(sequence(spoken_words(phrase)) for phrase in self._intents.skip_words)
            skipped = Repeat(self._rule(_SKIP_WORDS, words), 0, 2, _SKIP_CHANCE)
        ending = [
            phrase
            for phrase in self._intents.skip_words
            if not re.match(r"(?i)(can|could|would) you$|i('d)? ", phrase)
        ]
        after = (
            Repeat(choice(sequence(spoken_words(phrase)) for phrase in ending), 0, 1, _SKIP_CHANCE)
            if ending
            else NULL
        )
        active = []
        for name, intent in self._intents.intents.items():
            blocks = [self._block(name, number, data) for number, data in enumerate(intent.data)]
            self._rules[name] = Rule(name, sequence([skipped, choice(blocks), after]), True, self._path)
            active.append(name)
        if not active:
            raise InputError("no sentences; they stand under `intents:`")
        return Grammar(self._rules, tuple(active))

    def _rule(self, name: str, body: Node) -> Reference:
        self._rules[name] = Rule(name, body, False, self._path)
        return Reference(name)

    def _block(self, intent: str, number: int, data: "hassil.IntentData") -> Node:
        self._data, self._block_name = data, f"{intent} {number + 1}"
        body = choice(self._words(sentence.expression) for sentence in data.sentences)
        fixed = tuple(Action(tags.FIXED, slot, _slot_text(value)) for slot, value in data.slots.items())
        # The fixed slots come first, so that one which is also said gives way.
        return sequence([Tagged(NULL, fixed), body]) if fixed else body

    def _words(self, expression: "hassil.Expression") -> Node:
        return _merged(
            self._text(" ", open_letters, before)
            for open_letters, before in self._convert(expression, "").items()
        ).get("", VOID)

    def _convert(self, expression: "hassil.Expression", letters: str) -> _Open:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise InputError(f"the templates unfold into more than the limit of {_MOST_PARTS:,} parts")
        match expression:
            case hassil.TextChunk():
                return self._text(expression.original_text, letters, NULL)
            case hassil.Alternative():
                return _merged(self._convert(item, letters) for item in expression.items)
            case hassil.Permutation():
                if len(expression.items) > _MOST_PERMUTED:
                    raise InputError(f"a permutation has more than the limit of {_MOST_PERMUTED} parts")
                return _merged(self._in_turn(order, letters) for order in permutations(expression.items))
            case hassil.Group():
                return self._in_turn(expression.items, letters)
            case hassil.RuleReference():
                rules = self._intents.expansion_rules | self._data.expansion_rules
                if expression.rule_name not in rules:
                    raise InputError(f"the expansion rule <{expression.rule_name}> is not defined")
                return self._convert(rules[expression.rule_name].expression, letters)
        assert isinstance(expression, hassil.ListReference)
        before = self._text(" ", letters, NULL)
        return {_AFTER_LIST: _then(before[""], self._list(expression))} if before else {}

    def _in_turn(self, items: Iterable["hassil.Expression"], letters: str) -> _Open:
        done: Node = NULL
        ways: _Open = {letters: NULL}
        for item in items:
            ways = _merged(
                {left: _then(before, node) for left, node in self._convert(item, open_letters).items()}
                for open_letters, before in ways.items()
            )
            if len(ways) == 1:  # so that what is behind us is not copied for each way ahead
                ((open_letters, node),) = ways.items()
                done, ways = _then(done, node), {open_letters: NULL}
        return {left: _then(done, node) for left, node in ways.items()}

    @staticmethod
    def _text(text: str, letters: str, before: Node) -> _Open:
        *whole, left = re.split(r"\s", letters + text)
        words: list[str] = []
        for token in whole:
            # What is joined to a value, such as % or 's, is only written. There is another way to say it.
            if (token.startswith(_AFTER_LIST) and token != _AFTER_LIST) or token in ("%", "°"):
                return {}
            words += spoken_words(token.removeprefix(_AFTER_LIST))
        return {left: _then(before, sequence(words))}

    def _list(self, reference: "hassil.ListReference") -> Node:
        name, data = reference.list_name, self._data
        found: hassil.SlotList | None
        if inline := reference.get_inline_range():
            found, rule = hassil.RangeSlotList(None, *inline), f"range {name}"
        elif name in data.slot_lists:
            found, rule = data.slot_lists[name], f"{name} of {self._block_name}"
        else:
            found, rule = self._intents.slot_lists.get(name), name
        if isinstance(found, hassil.TextSlotList):
            values = [value for value in found.values if self._suits(value.context or {})]
            rule = rule if len(values) == len(found.values) else f"{name} of {self._block_name}"
            if rule not in self._rules:
                self._rule(
                    rule, choice(_standing_for(self._words(each.text_in), each.value_out) for each in values)
                )
        elif isinstance(found, hassil.RangeSlotList):
            if rule not in self._rules:
                self._rule(rule, _numbers(found))
        else:  # a wildcard, or a list of the home's
            rule = entity_rule(data.requires_context, data.excludes_context) if name == ENTITIES else name
            self._rule(rule, VOID)
        actions = [Action(tags.WRITTEN)] * (name in _FROM_THE_HOME) + [
            Action(tags.SLOT, reference.slot_name)
        ] * (not reference.is_capture)
        return Tagged(Reference(rule), tuple(actions)) if actions else Reference(rule)

    def _suits(self, context: Mapping[str, Any]) -> bool:
        data = self._data
        return bool(
            hassil.check_required_context(data.requires_context, dict(context), allow_missing_keys=True)
            and hassil.check_excluded_context(data.excludes_context, dict(context))
        )


def _numbers(numbers: "hassil.RangeSlotList") -> Node:
    """In digits, which the lexicon can read out and Home Assistant always understands."""
    if (numbers.stop - numbers.start) // numbers.step >= _MOST_NUMBERS:
        raise InputError(f"a range has more than the limit of {_MOST_NUMBERS:,} numbers")
    values = [value for value in numbers.get_numbers() if value <= numbers.stop]
    spoken = (_standing_for(_slot_text(value), value * (numbers.multiplier or 1)) for value in values)
    return Choice(tuple(spoken), tuple(0.2 if value % 1 else 1 for value in values))


def _standing_for(words: Node, value: Any) -> Node:
    return Tagged(words, (Action(tags.TEMPLATE, value=_slot_text(value)),))


def _slot_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _then(first: Node, second: Node) -> Node:
    return sequence(
        item for node in (first, second) for item in (node.items if isinstance(node, Sequence) else [node])
    )


def _merged(ways: Iterable[_Open]) -> _Open:
    options = defaultdict(list)
    for way in ways:
        for letters, node in way.items():
            options[letters].append(node)
    return {letters: choice(dict.fromkeys(nodes)) for letters, nodes in options.items()}
