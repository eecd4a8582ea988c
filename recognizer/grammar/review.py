"""The faults that can be found in a grammar without a model."""

import random
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from recognizer.grammar import tags
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.meaning import Parse
from recognizer.grammar.recursion import call_groups
from recognizer.grammar.scripts import syntax_errors
from recognizer.grammar.tree import Rule, Tagged, levels
from recognizer.grammar.walks import Walks
from recognizer.support.errors import InputError

_SEARCH_STEPS = 3_000_000
_SHARED_SENTENCES = 2000
_SAMPLED_SENTENCES = 200
_EXAMPLES_OF_A_KIND = 3


class Finding(NamedTuple):
    """An "error" stops the grammar from being used. A "warning" does not."""

    severity: str
    kind: str
    message: str
    path: str | None = None
    line: int | None = None

    @classmethod
    def from_error(cls, error: InputError) -> "Finding":
        return cls(
            "error", "invalid", error.cause, None if error.path is None else str(error.path), error.line
        )

    @classmethod
    def warning(cls, kind: str, message: str, rule: Rule) -> "Finding":
        return cls("warning", kind, message, rule.path, rule.line)

    def __str__(self) -> str:
        return str(InputError(f"{self.severity}: {self.message}", self.path, self.line))


def used_rules(grammar: Grammar) -> list[Rule]:
    groups = call_groups(grammar.rules, grammar.active, grammar.values)
    used = {name for group in groups for name in group}
    return [rule for name, rule in grammar.rules.items() if name in used]


def unused_rules(grammar: Grammar) -> Iterator[Finding]:
    roots = [*grammar.active, *(name for name, rule in grammar.rules.items() if rule.public)]
    used = {name for group in call_groups(grammar.rules, roots) for name in group}
    for name, rule in grammar.rules.items():
        if name not in used and rule.path == grammar.path:
            yield Finding.warning("unused", f"rule <{name}> is never used", rule)


def omissions(grammar: Grammar) -> Iterator[Finding]:
    for note in grammar.notes:
        yield Finding.from_error(note)._replace(severity="warning", kind="left out")


def tag_faults(grammar: Grammar) -> Iterator[Finding]:
    """Scripts that cannot run, and tags that are not run."""
    placed = [(path, action) for path, actions in grammar.headers.items() for action in actions]
    for rule in grammar.rules.values():
        tagged = (node for level in levels(rule.body) for node in level if isinstance(node, Tagged))
        placed += [(rule.path or "", action) for node in tagged for action in node.actions]
    scripts = [(path, action) for path, action in placed if action.kind == tags.SCRIPT]
    faults = syntax_errors([action.value for _, action in scripts]) if scripts else []
    for (path, action), fault in zip(scripts, faults, strict=True):
        if fault:
            yield Finding("error", "tag", f"the tag is no valid ECMAScript: {fault}", path, action.line)
    for path, action in placed:
        if action.kind == tags.TEXT and action.name == tags.NOT_RUN:
            message = (
                f"the tag {action.value[:40]!r} is in no format that is run, so its sentences get no value"
            )
            yield Finding("warning", "tag", message, path, action.line)


def sentence_faults(grammar: Grammar) -> Iterator[Finding]:
    """That there is no sentence at all, that some have two meanings, or that a tag fails on some."""
    first = grammar.rules[grammar.active[0]]
    paths = Walks(grammar.acceptor(inline_values=True))
    if paths.is_empty:
        yield Finding.warning("empty", "no sentence can be said until an empty rule is given values", first)
    shared = paths.shared_sentences(_SEARCH_STEPS)
    # Walks that differ only in their epsilons never part, so the search misses them. Samples may not.
    candidates = chain(
        islice(shared, _SHARED_SENTENCES), islice(paths.samples(random.Random(0)), _SAMPLED_SENTENCES)
    )
    examples: dict[frozenset[tuple[str, ...]], int] = {}
    failed: set[tuple[object, int | None]] = set()
    repeating: set[str] = set()
    for words in dict.fromkeys(map(tuple, candidates)):
        try:
            meanings = [parse for _, parse in grammar.meanings(words)[:2]]
            if meanings and meanings[0].failure:
                raise meanings[0].failure
        except InputError as error:
            if (error.path, error.line) not in failed:
                yield Finding.from_error(error)._replace(message=f'{error.cause}, for "{" ".join(words)}"')
            failed.add((error.path, error.line))
            if "limit of" in error.cause:  # each further sentence could take as long
                return
            continue
        if meanings and meanings[0].repeats and meanings[0].intent not in repeating:
            repeating.add(meanings[0].intent)
            message = (
                f'"{" ".join(words)}" fills its slots in turn more than once, giving {_show(meanings[0])};'
                " read the result's `value` to know which go together"
            )
            yield Finding.warning("repeated", message, grammar.rules[meanings[0].intent])
        if len(meanings) == 2:
            kind = frozenset((parse.intent, *sorted(parse.slots)) for parse in meanings)
            examples[kind] = examples.get(kind, 0) + 1
            if examples[kind] <= _EXAMPLES_OF_A_KIND:
                message = f'"{" ".join(words)}" is ambiguous, with two meanings: ' + " or ".join(
                    map(_show, meanings)
                )
                yield Finding.warning("ambiguous", message, grammar.rules[meanings[0].intent])
    if next(shared, None) is not None or not paths.searched_all:
        yield Finding.warning(
            "incomplete", "too large to search wholly for sentences with two meanings", first
        )


def _show(parse: Parse) -> str:
    return f"{parse.intent}({', '.join(f'{name}={value}' for name, value in parse.slots.items())})"
