"""Intent, slots and values from a derivation."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from recognizer.grammar import tags
from recognizer.grammar.chart import ENTER, FREE_WORD, WORD
from recognizer.grammar.network import CLOSE, OPEN, VALUE, Event
from recognizer.grammar.scripts import Engine, Runaway, TagError
from recognizer.grammar.tree import NULL, Action, Rule
from recognizer.graph.acceptor import GARBAGE
from recognizer.support.errors import InputError

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{0,9}[1-9])?")
_CALLEES_BLAMED = 50


@dataclass(frozen=True)
class Parse:
    """`words` are spelled as in the grammar. `tags` holds SRGS tags and any script, as text."""

    intent: str
    slots: dict[str, str]
    words: tuple[str, ...]
    tags: tuple[str, ...] = ()
    value: Any = None
    """What scripts or literal tags make of the whole sentence, as JSON has it.

    Without them it is None, or with `repeats` the slots of each round.
    """
    slot_words: dict[str, set[int]] = field(default_factory=dict, compare=False, repr=False)
    """For each slot, the places in `words` that its value rests on."""
    text: str = field(default="", compare=False)
    """The words as a transcript: without GARBAGE, and with names as their lists write them."""
    failure: InputError | None = field(default=None, compare=False, repr=False)
    """Of a tag that only looked like script, and so gave no value."""
    repeats: bool = field(default=False, compare=False, repr=False)
    """Whether slots were filled in turn more than once, so that `slots` does not show which go together."""
    free_words: tuple[int, ...] = field(default=(), compare=False, repr=False)
    """The places in `words` of those that DICTATION took."""


class _Piece(NamedTuple):
    """A word, or the value that stands for some words."""

    text: str
    is_value: bool = False
    is_number: bool = False


@dataclass
class _Match:
    """One use of a rule."""

    rule: Rule
    first_piece: int
    first_word: int
    end_word: int = 0
    callees: list["_Match"] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    """For the engine: its scripts and its callees' values, in order."""
    literal: str | None = None
    declared: bool = False
    script_kinds: set[str] = field(default_factory=set)
    value: Any = None
    handle: int | None = None
    from_tags: bool = False
    """Whether a tag or a list gave `value`, which otherwise is only the words."""
    read: bool = False
    """Whether its caller has taken its value."""

    @property
    def name(self) -> str:
        return self.rule.name.rpartition(".")[2]


def interpret(
    intent: str,
    events: list[Event],
    rules: Mapping[str, Rule],
    headers: Mapping[str, Sequence[Action]],
    lead_in: Sequence[str] = (),
) -> Parse:
    """`lead_in` are words before the sentence, which mean nothing and are not written."""
    with closing(Engine()) as engine:
        reader = _Reader(rules, headers, engine, lead_in)
        for kind, detail in events:
            reader.read(kind, detail)
    (root,) = reader.open[0].callees
    slots = {name: " ".join(text for _, text in parts) for name, parts in reader.slots.items()}
    value = root.value if reader.has_value and not reader.skipped_script else None
    # Properties that no caller took would be lost, so they are slots too. The root's come last, and win.
    for match in () if reader.skipped_script else reader.finished:
        if not match.read and isinstance(match.value, dict):
            for name, text in _flattened(match.value):
                slots[name] = text
                reader.slot_words[name] = reader.words_behind(name.rpartition(".")[2])
    # So would a list's value that no tag stores, which goes by the name of its rule.
    stored = set(slots)
    for match in reader.unclaimed:
        if not match.read and match.name not in stored:
            slots[match.name] = " ".join(filter(None, [slots.get(match.name), match.value]))
            reader.slot_words.setdefault(match.name, set()).update(range(match.first_word, match.end_word))
    if not slots and not (reader.skipped_script and reader.has_value):
        if reader.has_value and root.from_tags and not isinstance(value, dict):
            slots = dict(_flattened({intent: value}))
        elif len(reader.pieces) == 1 and reader.pieces[0].is_value:
            slots[intent] = reader.pieces[0].text
    covered = {name: reader.slot_words.get(name) or set(range(len(reader.words))) for name in slots}
    written = (reader.written.get(place, word) for place, word in enumerate(reader.words))
    text = " ".join(word for word in written if word not in ("", GARBAGE))
    text = re.sub(f" ?{tags.JOINER} ?", "", text) if reader.written else text
    rounds = _rounds(reader.fillings)
    value = value if reader.has_value else rounds or None
    words, repeats = tuple(reader.words), bool(rounds)
    return Parse(
        intent,
        slots,
        words,
        tuple(reader.tags),
        value,
        covered,
        text,
        reader.failure,
        repeats,
        tuple(reader.free_words),
    )


def _rounds(fillings: list[tuple[int, str, str]]) -> list[dict[str, str]]:
    """The slots of each round, where several are filled in turn more than once; else nothing."""
    rounds: list[dict[str, str]] = [{}]
    for name, run in groupby(sorted(fillings, key=itemgetter(0)), itemgetter(1)):
        if name in rounds[-1]:
            rounds.append({})
        rounds[-1][name] = " ".join(text for _, _, text in run)
    return rounds if len(rounds) > 1 else []


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string, number and truth value within `value`, as text, under its dotted name."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(inner, f"{name}.{key}" if name else str(key))
    elif value is not None:
        yield name, value if isinstance(value, str) else json.dumps(value)


class _Reader:
    def __init__(
        self,
        rules: Mapping[str, Rule],
        headers: Mapping[str, Sequence[Action]],
        engine: Engine,
        lead_in: Sequence[str],
    ) -> None:
        self._rules, self._headers, self._engine = rules, headers, engine
        self.words = list(lead_in)
        self.free_words: list[int] = []
        self.pieces: list[_Piece] = []
        self.tags: list[str] = []
        self.written = dict.fromkeys(range(len(lead_in)), "")
        self.open = [_Match(Rule("", NULL), 0, 0)]
        self.finished: list[_Match] = []
        self.spans: list[tuple[int, int]] = []  # where each open tag starts, in pieces and in words
        self.slots: dict[str, list[tuple[float, str]]] = {}  # each part with its first word
        self.slot_words: dict[str, set[int]] = {}
        self.fillings: list[tuple[int, str, str]] = []  # each with its first word and its slot
        self.unclaimed: list[_Match] = []  # of replaceable rules
        self.has_value = self.skipped_script = False
        self.failure: InputError | None = None
        self._scripts: list[tuple[str, range, list[_Match]]] = []  # each with its words and earlier callees

    def read(self, kind: str, detail: Any) -> None:
        match = self.open[-1]
        if kind in (WORD, FREE_WORD):
            self.free_words += [len(self.words)] * (kind == FREE_WORD)
            self.words.append(detail)
            if detail != GARBAGE:
                self.pieces.append(_Piece(detail))
        elif kind == OPEN:
            self.spans.append((len(self.pieces), len(self.words)))
        elif kind == CLOSE:
            span = self.spans.pop()
            for action in detail:
                self._act(action, *span)
        elif kind == VALUE:
            match.literal, match.end_word = detail.value, len(self.words)
            self.pieces[match.first_piece :] = [_Piece(detail.value, True)]
            self.unclaimed.append(match)
        elif kind == ENTER:
            self.open.append(_Match(self._rules[detail], len(self.pieces), len(self.words)))
        else:
            self._leave(self.open.pop())

    def _act(self, action: Action, start: int, first_word: int) -> None:
        match, covered = self.open[-1], range(first_word, len(self.words))
        if action.kind in (tags.SCRIPT, tags.LITERAL, tags.TEXT):
            self.tags.append(action.value)
        self.has_value |= action.kind in (tags.SCRIPT, tags.LITERAL, tags.DECLARED)
        if action.kind in (tags.SLOT, tags.LATEST):
            if not self.failure and (text := _slot_text(action, self.pieces[start:])):
                # Parts that follow each other add up. A part inside this one, or a fixed value, gives way.
                earlier = [part for part in self.slots.get(action.name, ()) if part[0] < first_word]
                self.slots[action.name] = [*earlier * (action.kind == tags.SLOT), (first_word, text)]
                self.slot_words.setdefault(action.name, set()).update(covered)
                self._filled(first_word, action.name, text)
            self.unclaimed = [listed for listed in self.unclaimed if listed.end_word <= first_word]
        elif action.kind == tags.FIXED:
            self.slots[action.name], self.slot_words[action.name] = [(math.inf, action.value)], set(covered)
            if covered:
                self._filled(first_word, action.name, action.value)
        elif action.kind == tags.WRITTEN and covered:
            spelling = action.value.replace(tags.ITS_VALUE, _text(self.pieces[start:]))
            self.written |= dict.fromkeys(covered, "") | {first_word: spelling or _text(self.pieces[start:])}
        elif action.kind == tags.WRITTEN:  # a sign that is not said goes with the word before it
            last = max((at for at in range(first_word) if self.written.get(at) != ""), default=None)
            if last is not None:
                self.written[last] = f"{self.written.get(last, self.words[last])} {action.value}"
        elif action.kind == tags.LITERAL:
            match.literal = action.value
        elif action.kind == tags.SCRIPT:
            match.steps.append({"code": action.value, "line": action.line, "text": self._said(match)})
            match.script_kinds.add(action.name)
            self._scripts.append((action.value, covered, match.callees[-_CALLEES_BLAMED:]))
        elif action.kind == tags.DECLARED:
            match.declared = True
        elif action.kind == tags.TEXT:
            self.skipped_script |= action.name == tags.NOT_RUN
        else:
            self.pieces[start:] = [
                _compute(action, [piece.text for piece in self.pieces[start:] if piece.is_value])
            ]

    def _filled(self, first_word: int, name: str, text: str) -> None:
        self.fillings = [each for each in self.fillings if each[1] != name or each[0] < first_word]
        self.fillings.append((first_word, name, text))

    def _leave(self, match: _Match) -> None:
        match.end_word, pieces = len(self.words), self.pieces[match.first_piece :]
        if match.literal is not None:
            match.value, match.from_tags = match.literal, True
        elif match.script_kinds:
            self._run_scripts(match)
        elif match.callees and (
            match.declared or (len(pieces) == 1 and match.callees[-1].handle is not None)
        ):
            last = match.callees[-1]  # SISR's default assignment
            match.value, match.handle, match.from_tags = last.value, last.handle, last.from_tags
            last.read = isinstance(last.value, dict)
        elif len(pieces) == 1 and pieces[0].is_value:
            match.value, match.from_tags = (
                json.loads(pieces[0].text) if pieces[0].is_number else pieces[0].text,
                True,
            )
        else:
            match.value = _text(pieces)
        is_plain = not isinstance(match.value, dict | list | None)
        if (
            match.from_tags
            and is_plain
            and (match.declared or match.handle is not None or match.literal is not None)
        ):
            text = dict(_flattened(match.value))[""]
            self.pieces[match.first_piece :] = [_Piece(text, True, not isinstance(match.value, str))]
        caller = self.open[-1]
        passed = {"value": match.value} if match.handle is None else {"handle": match.handle}
        caller.steps.append(
            {"rule": match.name, "number": len(caller.callees), "text": self._said(match), **passed}
        )
        caller.callees.append(match)
        self.finished.append(match)

    def _run_scripts(self, match: _Match) -> None:
        if self.failure:
            return
        header = self._headers.get(match.rule.path or "", ())
        try:
            outcome = self._engine.run(match.rule, header, tags.BARE_NAMES in match.script_kinds, match.steps)
        except TagError as error:
            if match.script_kinds != {tags.GUESSED} or isinstance(error, Runaway):
                raise
            self.failure, self.skipped_script = error, True
            return
        match.value, match.handle, match.from_tags = outcome.value, outcome.handle, True
        for number in outcome.read:
            match.callees[number].read = True

    def _said(self, match: _Match) -> str:
        return " ".join(word for word in self.words[match.first_word :] if word != GARBAGE)

    def words_behind(self, key: str) -> set[int]:
        """The words of the rules that statements about this property read, or else their tags' own."""
        places: set[int] = set()
        for code, covered, callees in self._scripts:
            for names in (set(re.findall(r"\w+", part)) for part in re.split(r"[;,\n]", code)):
                if key in names:
                    used = {callee.name: callee for callee in callees if callee.name in names}
                    spans = [range(callee.first_word, callee.end_word) for callee in used.values()]
                    places.update(*spans or [covered])
        return places


def _text(pieces: Iterable[_Piece]) -> str:
    return " ".join(piece.text for piece in pieces if piece.text)


def _slot_text(action: Action, pieces: list[_Piece]) -> str:
    if not action.value:
        return _text(pieces)
    formula, values = tags.formula(action.value), [piece.text for piece in pieces if piece.is_value]
    if values or formula.kind == tags.TEMPLATE:
        return _compute(formula, values).text
    if pieces:
        raise TagError(
            f"{{{action.name}={action.value}}} needs values, but {_text(pieces)!r} has none, such as {{=1}}"
        )
    return ""


def _compute(action: Action, values: list[str]) -> _Piece:
    if action.kind == tags.TEMPLATE:
        numbered = {f"${number}": value for number, value in enumerate(values[:9], 1)}
        text = (
            re.sub(r"\$[1-9]", lambda found: numbered.get(found[0], ""), action.value)
            if values
            else action.value
        )
        return _Piece(text, True, bool(_JSON_NUMBER.fullmatch(text)))
    if action.name in ("join", "pad"):
        return _Piece("".join(values).zfill(int(action.value or 0)), True)
    if not all(map(_NUMBER.fullmatch, values)):
        raise TagError(f"{action.name}() needs numbers, but its values are {', '.join(map(repr, values))}")
    numbers = map(Decimal, values)
    total = sum(numbers, Decimal(0)) if action.name == "sum" else math.prod(numbers, start=Decimal(1))
    return _Piece(f"{total.normalize():f}", True, True)


def parse_json(parse: Parse | None) -> dict[str, Any]:
    if parse is None:
        return {"status": "no_match", "text": "", "intent": None, "slots": {}, "value": None}
    fields = {"text": parse.text, "intent": parse.intent, "slots": parse.slots, "value": parse.value}
    return {"status": "match", **fields} | ({"tags": parse.tags} if parse.tags else {})
