"""Holding a grammar against a typed sentence's labels."""

from typing import NamedTuple

from recognizer.corpus import normalized_words
from recognizer.corpus.sentences import Sentence
from recognizer.evaluation.answer import check_meaning, slot_value
from recognizer.grammar import Grammar
from recognizer.grammar.meaning import Parse
from recognizer.support.errors import InputError
from recognizer.support.text import fold


class Check(NamedTuple):
    is_accepted: bool
    differences: list[str]
    """There are none if the grammar makes of the sentence what its labels say."""
    has_failed: bool = False


def check_sentence(grammar: Grammar, sentence: Sentence) -> Check:
    try:
        grammar = grammar.with_active(sentence.rules) if sentence.rules else grammar
        parse = grammar.parse(sentence.text) or grammar.parse(normalized_words(sentence.text))
    except InputError as error:
        return Check(False, [str(error)], has_failed=True)
    return Check(parse is not None, _differences(grammar, sentence, parse))


def _differences(grammar: Grammar, sentence: Sentence, parse: Parse | None) -> list[str]:
    if sentence.is_outside:
        return [f"accepted as {parse.intent}, but it should be refused"] if parse else []
    if parse is None:
        advice = (
            "" if sentence.intent or sentence.slots else "; if that is right, give it the intent no_match"
        )
        return [f"refused: {grammar.explain_rejection(sentence.text)}{advice}"]
    check, wanted = check_meaning(sentence, parse.intent, parse.slots, True), sentence.slots or {}
    extra = [name for name in check.extra_slots if fold(name) in sentence.labelled_slots]
    return [f"intent: expected {sentence.intent}, got {parse.intent}"] * (not check.intent_right) + [
        f"{name}: expected {_shown(wanted.get(name))}, got {_shown(slot_value(parse.slots, name))}"
        for name in check.wrong_slots + extra
    ]


def _shown(value: str | None) -> str:
    return "nothing" if value is None else f'"{value}"'
