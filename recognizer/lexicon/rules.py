"""Phonological rules and their file format, which docs/pronunciation.md describes."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from recognizer.lexicon.entries import Pronunciation
from recognizer.lexicon.expressions import expand
from recognizer.lexicon.labels import SILENCE_PHONE
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike

FORMAT_VERSION = "1"
MAX_RULES = 10_000
ITSELF = "_"
SPOKEN = "="

_RULE = re.compile(r"\{([^{}]*)\}([^{}]*)\{([^{}]*)\}\s*=>(.*)")
_DECLARATION = re.compile(r"(class|label|allophone)\s+([^\s:]+)\s*:(.*)")
_BOUNDARY = {"#": True, "-": False}


@dataclass(frozen=True)
class Context:
    """One side of a rule: the neighbouring label, and whether a word boundary lies between.

    With no `labels` any neighbour will do. ``=sh`` stands for the phone just spoken, whatever its label was.
    """

    labels: frozenset[str] = frozenset()
    boundary: bool | None = None

    def matches(self, names: Iterable[str], boundary: bool) -> bool:
        return self.boundary in (None, boundary) and not (self.labels and self.labels.isdisjoint(names))


@dataclass(frozen=True)
class Rule:
    left: Context
    label: str
    right: Context
    alternatives: tuple[Pronunciation, ...]


@dataclass(frozen=True)
class RuleSet:
    """Each label of a phone string is rewritten by the first rule that matches it, or else stays plain.

    `plain` gives the phones of each finer label, and `allophones` the fallback phones of each allophone.
    """

    rules: tuple[Rule, ...] = ()
    plain: dict[str, tuple[str, ...]] = field(default_factory=dict)
    allophones: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def inputs(self) -> frozenset[str]:
        """The finer labels. One of them may also be the name of an allophone, as ``ax`` is."""
        return frozenset(self.plain)

    def plain_phones(self, labels: Iterable[str]) -> tuple[str, ...]:
        return tuple(phone for label in labels for phone in self.plain.get(label, (label,)))

    def with_rules_of(self, other: "RuleSet", rename: Callable[[str], str]) -> "RuleSet":
        """`other` is over another alphabet, whose phones get new names."""

        def renamed(name: str) -> str:
            if name.startswith(SPOKEN):
                return SPOKEN + renamed(name[1:])
            return name if name == SILENCE_PHONE else rename(name)

        def context(side: Context) -> Context:
            return Context(frozenset(map(renamed, side.labels)), side.boundary)

        added = (
            Rule(
                context(rule.left),
                renamed(rule.label),
                context(rule.right),
                tuple(Pronunciation(tuple(map(renamed, phones)), cost) for phones, cost in rule.alternatives),
            )
            for rule in other.rules
        )
        return RuleSet((*self.rules, *added), self.plain, self.allophones)

    def written_phones(self) -> set[str]:
        """Every phone that a rule, a finer label or a fallback can put out."""
        strings = [variant.phones for rule in self.rules for variant in rule.alternatives]
        return set().union(*strings, *self.plain.values(), *self.allophones.values())


def parse_rules(text: str, path: PathLike | None = None) -> RuleSet:
    rules: list[Rule] = []
    declared: dict[str, dict[str, tuple[str, ...]]] = {"class": {}, "label": {}, "allophone": {}}
    for number, raw in enumerate(text.lower().split("\n"), 1):
        line = raw.partition("//")[0].strip().rstrip(";")
        try:
            if not line or line.startswith("#"):
                continue
            if line.split()[0] == "version":
                if line.split()[1:] != [FORMAT_VERSION]:
                    raise InputError(f"this release reads rule files of version {FORMAT_VERSION}")
            elif match := _DECLARATION.fullmatch(line):
                kind, name, members = match.groups()
                _declare(declared[kind], kind, name, _names(members, declared["class"]))
            elif match := _RULE.fullmatch(line):
                rules += _rules(match, declared["class"])
            else:
                raise InputError("expected {left} phone {right} => alternatives, or a declaration")
            if len(rules) > MAX_RULES:
                raise InputError(f"more than the limit of {MAX_RULES} rules")
        except InputError as error:
            raise InputError(error.cause, path, number) from None
    return RuleSet(tuple(rules), declared["label"], declared["allophone"])


def _declare(table: dict[str, tuple[str, ...]], kind: str, name: str, members: tuple[str, ...]) -> None:
    if name in table:
        raise InputError(f"{kind} {name} is declared twice")
    if (kind == "class") != name.startswith("$"):
        raise InputError("the name of a class, and no other, starts with $")
    if not members and kind != "allophone":
        raise InputError(f"{kind} {name} has no phones")
    table[name] = tuple(dict.fromkeys(members)) if kind == "class" else members


def _names(text: str, classes: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    names: list[str] = []
    for name in text.replace(",", " ").split():
        if name.startswith("$") and name not in classes:
            raise InputError(f"class {name} is not declared above this line")
        if name in _BOUNDARY:
            raise InputError(f"{name} goes between the braces and the phone, as in {{}} t {name} {{y}}")
        names += classes.get(name, (name,))
    return tuple(names)


def _rules(match: re.Match[str], classes: dict[str, tuple[str, ...]]) -> list[Rule]:
    """One rule for each phone that the line rewrites."""
    left, middle, right = _names(match[1], classes), match[2].split(), _names(match[3], classes)
    left_boundary = _BOUNDARY[middle.pop(0)] if middle and middle[0] in _BOUNDARY else None
    right_boundary = _BOUNDARY[middle.pop()] if middle and middle[-1] in _BOUNDARY else None
    if len(middle) != 1:
        raise InputError("a rule rewrites one phone or one class")
    if not match[4].strip():
        raise InputError("nothing follows =>; write () to delete the phone")
    if any(name.startswith(SPOKEN) for name in right):
        raise InputError("a spoken phone (=phone) can only be a left context")
    variants = expand(match[4])
    if any(phone.startswith("$") or phone == "#" for variant in variants for phone in variant.phones):
        raise InputError("only phones can follow =>")

    rules = []
    for label in _names(middle[0], classes):
        if label == SILENCE_PHONE:
            raise InputError("silence cannot be rewritten")
        before = Context(frozenset(_with_label(left, label)), left_boundary)
        after = Context(frozenset(_with_label(right, label)), right_boundary)
        alternatives = tuple(Pronunciation(_with_label(phones, label), cost) for phones, cost in variants)
        rules.append(Rule(before, label, after, alternatives))
    return rules


def _with_label(names: tuple[str, ...], label: str) -> tuple[str, ...]:
    return tuple(label if name == ITSELF else name for name in names)
