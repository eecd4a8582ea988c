"""A grammar that is a list of whole phrases."""

from collections.abc import Iterable

from recognizer.errors import InputError
from recognizer.files import PathLike
from recognizer.grammar import limits
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.lists import list_lines, read_list
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import Choice, Rule, sequence

RULE = "phrase"


def phrase_grammar(phrases: Iterable[str]) -> Grammar:
    """Each phrase is as likely as the others, and has the intent ``phrase``."""
    return _grammar(enumerate(phrases.splitlines() if isinstance(phrases, str) else phrases, 1), None)


def read_phrases(path: PathLike) -> Grammar:
    return _grammar(list_lines(read_list(path)), str(path))


def _grammar(lines: Iterable[tuple[int, str]], path: str | None) -> Grammar:
    phrases: dict[str, tuple[str, ...]] = {}
    word_lines: dict[str, int] = {}
    for line, text in lines:
        words = spoken_words(text)
        if len(words) > limits.PHRASE_WORDS:
            raise InputError(f"more than the limit of {limits.PHRASE_WORDS:,} words in a line", path, line)
        if words:
            phrases.setdefault(" ".join(words).casefold(), words)
        for word in words:
            word_lines.setdefault(word, line)
    if not phrases:
        raise InputError("no phrases; write one on each line", path)
    body = Choice(tuple(map(sequence, phrases.values())))
    return Grammar({RULE: Rule(RULE, body, True, path, None, word_lines)}, (RULE,))
