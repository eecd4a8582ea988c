"""The phrases that compete at one place in a grammar, where taking one for another would matter."""

from collections.abc import Hashable, Iterator
from itertools import chain, product
from math import prod
from typing import NamedTuple

from recognizer.grammar import tags
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.recursion import call_groups
from recognizer.grammar.tree import Choice, Node, Reference, Repeat, Rule, Sequence, Tagged, children
from recognizer.graph.acceptor import ANY_SPEECH

_MOST_COMBINATIONS = 200
_LONGEST_PHRASE = 30


class Wording(NamedTuple):
    """A word that is not a string stands for a part with too many phrases to list."""

    words: tuple[Hashable, ...]
    meaning: tuple[Hashable, ...]


class Rivals(NamedTuple):
    rule: Rule
    phrases: list[Wording]


def rivals(grammar: Grammar) -> Iterator[Rivals]:
    """Where a grammar has tags, phrases that would give the same slots get the same `meaning`."""
    lister = _Lister(grammar)
    names = [name for group in call_groups(grammar.rules, grammar.active, grammar.values) for name in group]
    for name in names:
        lister.listed[name] = lister.rule_phrases(name)
    waiting: list[tuple[Rule, Node, bool]] = [
        (grammar.rules[name], Reference(name), not grammar.has_tags) for name in grammar.active
    ]
    seen = set()
    for rule, node, words_matter in waiting:  # grows as it is read
        if isinstance(node, Reference):
            if (node.rule, words_matter) in seen:
                continue
            seen.add((node.rule, words_matter))
            if node.rule in grammar.values:
                yield Rivals(grammar.rules[node.rule], lister.listed[node.rule])
            else:
                waiting.append((grammar.rules[node.rule], grammar.rules[node.rule].body, words_matter))
        elif isinstance(node, Choice):
            phrases = lister.phrases(node)
            yield Rivals(
                rule, [Wording(p.words, p.meaning or p.words) for p in phrases] if words_matter else phrases
            )
        elif isinstance(node, Tagged):
            kinds = [action.kind for action in node.actions if action.kind in (tags.SLOT, tags.TEMPLATE)]
            words_matter = kinds[0] == tags.SLOT if kinds else words_matter
        waiting += [(rule, child, words_matter) for child in children(node) if not isinstance(child, str)]
    if len(grammar.active) > 1:
        intents = [
            Wording(phrase.words, (name,)) for name in grammar.active for phrase in lister.listed[name]
        ]
        yield Rivals(grammar.rules[grammar.active[0]], intents)


class _Lister:
    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.listed: dict[str, list[Wording]] = {}

    def rule_phrases(self, name: str) -> list[Wording]:
        if name in self.grammar.values:
            return [Wording(value.words, (value.value,)) for value in self.grammar.values[name]]
        return self.phrases(self.grammar.rules[name].body)

    def phrases(self, node: Node) -> list[Wording]:
        match node:
            case Reference(rule):
                found = self.listed.get(rule)
                return _unlisted(node) if found is None or len(found) > _MOST_COMBINATIONS else found
            case Choice(items):
                return [phrase for item in items for phrase in self.phrases(item)]
            case Repeat(item, least):
                return self.phrases(item) + ([] if least else [Wording((), ())])
            case Tagged(item, actions):
                covers = actions[0].kind == tags.SLOT
                return [
                    Wording(words, (actions, meaning or words if covers else meaning))
                    for words, meaning in self.phrases(item)
                ]
            case Sequence(items):
                return self.combinations(items)
        return _unlisted(node) if node in ANY_SPEECH else [Wording((node,), ())]

    def combinations(self, items: tuple[Node, ...]) -> list[Wording]:
        if len(items) > _LONGEST_PHRASE:
            return _unlisted(Sequence(items))
        parts = [self.phrases(item) for item in items]
        while prod(map(len, parts)) > _MOST_COMBINATIONS:
            largest = max(range(len(parts)), key=lambda index: len(parts[index]))
            parts[largest] = _unlisted(items[largest])
        joined = (
            Wording(tuple(chain(*(p.words for p in picked))), tuple(chain(*(p.meaning for p in picked))))
            for picked in product(*parts)
        )
        return [phrase for phrase in joined if max(map(len, phrase)) <= _LONGEST_PHRASE]


def _unlisted(node: Node) -> list[Wording]:
    return [Wording(((node.rule if isinstance(node, Reference) else id(node),),), ())]
