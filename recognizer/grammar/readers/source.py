"""One grammar file as it was read, before its references are resolved."""

import codecs
import re
import unicodedata
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from recognizer.grammar import limits
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import VOID, Action, Node, Reference, Rule, levels, sequence, substitute
from recognizer.graph.acceptor import ANY_SPEECH
from recognizer.support.errors import InputError
from recognizer.support.files import decode_text

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_JAVA_ENCODINGS = {"jis": "iso2022_jp", "unicode": "utf-16"}
_MOST_PROBLEMS = 200
_DEEPEST_TREE = 3 * limits.NESTING + 5  # one bracket may be an option, a choice and a sequence
# Other dialects' syntax, which would otherwise be spelled out as strange words.
_FOREIGN = {
    r"-?\d+\.\.-?\d+(,\d+)?": "a range, as in Rhasspy; import <numbers.number>, or list the numbers",
    r"[$@%][^\W\d][\w./:-]*": "a list or a rule of another notation; write a rule, and fill it with --slot",
    r"(?!\d+(:\d\d)+\D*$)[^:]*:[^:]+|:": "a substitution, as in Rhasspy; write a tag, as in nine {=9}",
    r".*![^\W\d][\w-]*": "a converter or a language of another notation",
    r".*\|.*|.*\[.*|.*\].*|\{.*|.*\}|<[^\W\d].*": "a template; write JSGF, or each phrase in full",
}
_ANY_FOREIGN = re.compile("|".join(f"(?P<kind{number}>{pattern})" for number, pattern in enumerate(_FOREIGN)))


class Marked(str):
    """A word that is marked with a language."""

    language: str


def in_language(node: Node, language: str | None) -> Node:
    """A mark within `node` holds."""

    def marked(leaf: str | Reference) -> Node:
        if type(leaf) is not str or leaf in ANY_SPEECH:
            return leaf
        word = Marked(leaf)
        word.language = str(language)
        return word

    return substitute(node, marked) if language else node


@dataclass
class Source:
    """`roots` are the rules that are active by default. Faults are gathered in `problems`."""

    path: Path
    notation: str
    name: str = ""
    rules: dict[str, Rule] = field(default_factory=dict)
    roots: list[str] = field(default_factory=list)
    imports: list[tuple[str, int]] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)
    departures: list[InputError] = field(default_factory=list)
    """From the specification, where the meaning is clear all the same."""
    header_tags: list[Action] = field(default_factory=list)
    base: str = ""
    mode: str = "voice"
    language: str | None = None

    def report(self, cause: str, line: int | None) -> None:
        if len(self.problems) == _MOST_PROBLEMS:
            raise self.problems[0]
        self.problems.append(InputError(cause, self.path, line))

    def depart(self, cause: str, line: int | None) -> None:
        if len(self.departures) < _MOST_PROBLEMS:
            self.departures.append(InputError(cause, self.path, line))

    def define(self, name: str, body: Node, public: bool, line: int, word_lines: dict[str, int]) -> None:
        if name in self.rules:
            self.report(f"rule <{name}> is already defined on line {self.rules[name].line}", line)
            return
        if any(islice(levels(body), _DEEPEST_TREE, None)):
            self.report(f"rule <{name}> is nested deeper than the limit of {limits.NESTING}", line)
            body = VOID
        self.rules[name] = Rule(name, body, public, str(self.path), line, word_lines)


def codec_of(declared: str) -> str:
    return _JAVA_ENCODINGS.get(declared.lower(), declared)


def decode_declared(content: bytes, encoding: str | None, path: Path) -> str:
    """Decode as the file's header says. A byte-order mark overrules it."""
    if encoding is None or content.startswith(_BYTE_ORDER_MARKS) or re.fullmatch("(?i)utf-?8", encoding):
        text = decode_text(content, path)
    else:
        try:
            text = decode_text(content.decode(codec_of(encoding)).encode(), path)
        except LookupError:
            raise InputError(f"unknown character encoding {encoding!r}", path, 1) from None
        except ValueError:
            raise InputError(f"not {encoding} text, as its header says", path, 1) from None
    return unicodedata.normalize("NFC", text)


def quoted_words(text: str) -> Node:
    """A quoted token is the words in it."""
    return sequence(spoken_words(text) or text.split())


def plain_word(token: str, line: int | None) -> str:
    if not token.isalnum() and (found := _ANY_FOREIGN.fullmatch(token)):
        kind = next(
            kind for number, kind in enumerate(_FOREIGN.values()) if found[f"kind{number}"] is not None
        )
        raise InputError(f"{token[:40]!r} is no word, but looks like {kind}", line=line)
    return token
