"""A grammar that is a list of whole phrases."""

import re
from collections.abc import Iterable
from dataclasses import replace

from recognizer.grammar import limits
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.readers.lists import list_lines, read_list
from recognizer.grammar.readers.source import plain_word
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import Choice, Repeat, Rule, sequence
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.text import fold

RULE = "phrase"
_UNKNOWN_WORD = "[unk]"


def phrase_grammar(phrases: Iterable[str]) -> Grammar:
    """Each phrase is as likely as the others, and has the intent ``phrase``."""
    return _grammar(enumerate(phrases.splitlines() if isinstance(phrases, str) else phrases, 1), None)


def vosk_grammar(phrases: list[str], language: str | None = None) -> Grammar:
    """Vosk's list. Its [unk] takes in other speech, which is what "no match" does here.

    One phrase beside [unk] is how Vosk's examples give a vocabulary, so its words may come in any order.
    """
    known = [text for phrase in phrases if (text := phrase.replace(_UNKNOWN_WORD, " ").strip())]
    is_vocabulary = len(known) == 1 and _UNKNOWN_WORD in phrases and " " in known[0]
    grammar = phrase_grammar(known[0].split() if is_vocabulary else known)
    rule = grammar.rules[RULE]
    body = Repeat(rule.body, 1, None) if is_vocabulary else rule.body
    return replace(grammar, rules={RULE: replace(rule, body=body)}, language=language)


def without_threshold(line: str) -> str:
    """PocketSphinx's keyword lists end a line with one, as in ``large latte /1e-15/``."""
    return re.sub(r"/\s*[\d.]+(?:[eE][-+]?\d+)?\s*/\s*$", "", line) if "/" in line else line


def read_phrases(path: PathLike) -> Grammar:
    return _grammar(list_lines(read_list(path)), str(path))


def _grammar(lines: Iterable[tuple[int, str]], path: str | None) -> Grammar:
    phrases: dict[str, tuple[str, ...]] = {}
    word_lines: dict[str, int] = {}
    for line, text in lines:
        try:
            words = spoken_words(
                " ".join(plain_word(token, line) for token in without_threshold(text).split())
            )
        except InputError as error:
            raise InputError(error.cause, path, line) from None
        if len(words) > limits.PHRASE_WORDS:
            raise InputError(f"more than the limit of {limits.PHRASE_WORDS:,} words in a line", path, line)
        if words:
            phrases.setdefault(fold(" ".join(words)), words)
        for word in words:
            word_lines.setdefault(word, line)
    if not phrases:
        raise InputError("no phrases; write one on each line", path)
    body = Choice(tuple(map(sequence, phrases.values())))
    return Grammar({RULE: Rule(RULE, body, True, path, None, word_lines)}, (RULE,))
