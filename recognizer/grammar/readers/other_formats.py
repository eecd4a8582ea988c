"""Other recognizers' grammars. Vosk's list is read; the rest are named, so that none passes for phrases."""

import json
import re
from pathlib import Path

from recognizer.grammar import limits
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.readers.phrases import vosk_grammar
from recognizer.support.errors import InputError
from recognizer.support.files import read_text

_SUFFIXES = {".rhn": "a compiled Rhino context", ".gbnf": "a GBNF grammar", ".ini": "Rhasspy's sentences.ini"}
_SIGNS = {
    r"(?m)^\s*<[^<>\n]+>\s*::=": "a BNF grammar",
    r"(?m)^\s*[\w-]+\s*::=": _SUFFIXES[".gbnf"],
    r"\A(\s*[#;].*\n)*\s*\[[\w.-]+\][ \t]*\r?\n": _SUFFIXES[".ini"],
    r"(?m)^context:\s*\n(\s*#.*\n)*\s+(expressions|slots|macros):": "a Rhino context",
    r"(?m)^\\data\\\s": "an ARPA n-gram (give it to --lm)",
    r'\A\s*\{\s*"': "a JSON object",
}


def is_phrase_array(start: str) -> bool:
    return re.match(r'\s*\[\s*("|\]\s*$)', start) is not None


def read_phrase_array(path: Path) -> Grammar:
    try:
        phrases = json.loads(read_text(path, limits.LIST_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"not a valid JSON list of phrases: {error.msg}", path, error.lineno) from error
    if not all(isinstance(phrase, str) for phrase in phrases):
        raise InputError("a JSON list of phrases holds only texts", path)
    try:
        return vosk_grammar(phrases)
    except InputError as error:
        raise InputError(error.cause, path) from error


def refuse_other_formats(start: str, path: Path) -> None:
    found = (name for sign, name in _SIGNS.items() if re.search(sign, start))
    if name := _SUFFIXES.get(path.suffix.lower()) or next(found, None):
        cause = f"this is {name}, which is not read; write JSGF, SRGS, templates or a list of phrases"
        raise InputError(cause, path)
