"""JSGF 1.0. The header and the grammar's name may be left out, as they often are."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token

from recognizer.grammar.readers.source import Source, decode_declared, quoted_words
from recognizer.grammar.readers.statements import Expansions, define_rule, line_of, make_parser, statements
from recognizer.grammar.tags import Dialect, tag_action
from recognizer.grammar.tree import NULL, VOID, Node, Reference, Repeat, Tagged, references
from recognizer.support.errors import InputError

_GRAMMAR = r"""
    alternatives: alternative ("|" alternative)*
    alternative: [weight] item+
    weight: WEIGHT
    ?item: WORD -> word
         | QUOTED -> quoted
         | RULE -> reference
         | "(" alternatives ")"
         | "[" alternatives "]" -> optional
         | item "*" -> star
         | item "+" -> plus
         | item TAG -> tagged

    WORD: /(?:[^\s;=|*+<>()\[\]{}"\/]|(?<=\w)\/(?=\w))+/
    QUOTED: /"(?:[^"\\\n]|\\.)*"/
    RULE: /<[ \t]*[^<>\s]+[ \t]*>/
    TAG: /\{(?:[^}\\]|\\[\s\S])*\}/
    WEIGHT: /\/[^\/;|]{1,60}\//
"""
_HEADER = r"(?i)\s*#\s*JSGF\b[ \t]*([^\s;]*)[ \t]*([^\s;]*)[ \t]*([^\s;]*)[^;\r\n]*;?"
_COUNT, _RANGE = re.compile(r"\{\s*\d+(-\d*)?\s*\}"), re.compile(r"\{\s*(\d+,\s*\d{0,2}|,\s*\d+)\s*\}")
_COMMENTS_REPORTED = 20
# A public rule whose comment has the tag @part can be imported, but is not active.
_DOCUMENTED = re.compile(r"/\*\*((?:(?!\*/|/\*).)*+)\*/\s*public\s*<([^<>\s]+)>", re.DOTALL)
_LOCALE = re.compile(r"(?!jis$|gbk$)[a-z]{2,3}([-_][A-Za-z]{2})?")
# Quotes, tags and comments are matched too, so that nothing within them is taken for a statement's end.
_HASH_COMMENTS = re.compile(
    r"""(?P<before>\A|;)(?P<lines>(?:(?>\s+|//[^\n]*|/\*[\s\S]*?\*/)*+\#[^\n]*)+)
        | "(?:[^"\\\n]|\\.)*+" | \{(?:[^}\\]|\\[\s\S])*+\}? | //[^\n]* | /\*[\s\S]*?(?:\*/|\Z)""",
    re.VERBOSE,
)
_SPECIAL: dict[str, Node] = {"NULL": NULL, "VOID": VOID}


class _Jsgf(Expansions):
    def alternatives(self, found: list[tuple[float | None, Node]]) -> Node:
        if all(weight == 0 for weight, _ in found):
            raise InputError("at least one weight must be above zero")
        return super().alternatives(found)

    def weight(self, found: list[Token]) -> float:
        number = re.fullmatch(r"\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[fFdD]?", found[0][1:-1].strip())
        if not number or float(number[1]) > 1e100:
            raise InputError(
                f"the weight {found[0][:60]!r} is not a number from 0 to 1e100", line=found[0].line
            )
        return float(number[1])

    def quoted(self, found: list[Token]) -> Node:
        return quoted_words(re.sub(r'\\(["\\])', r"\1", found[0][1:-1]))

    def reference(self, found: list[Token]) -> Node:
        name = _rule_name(found[0])
        return _SPECIAL.get(name) or Reference(name, line_of(found[0]))

    def star(self, found: list[Node]) -> Node:
        return Repeat(found[0], 0, None)

    def plus(self, found: list[Node]) -> Node:
        return Repeat(found[0], 1, None)

    def tagged(self, found: list[Any]) -> Node:
        item, tag = found
        # After a plain word, {8} is a common way to give its value.
        if _RANGE.fullmatch(tag) or (
            _COUNT.fullmatch(tag) and not isinstance(item, Tagged) and references(item)
        ):
            cause = f"JSGF has no counts such as {tag}; write the item out, or use SRGS. A value is {{=8}}"
            raise InputError(cause, line=tag.line)
        try:
            return Tagged(
                item, (tag_action(re.sub(r"\\([{}\\])", r"\1", tag[1:-1]), Dialect.JSGF, line_of(tag)),)
            )
        except InputError as error:
            raise InputError(error.cause, line=tag.line) from None


@cache
def _parser() -> Lark:
    return make_parser(_GRAMMAR, _Jsgf())


def _rule_name(token: Token) -> str:
    return token[1:-1].strip()


def read_jsgf(content: bytes, path: Path) -> Source:
    source = Source(path, "jsgf", path.stem)
    declared = re.match(_HEADER.encode(), content)
    encoding = declared[2].decode("latin-1") if declared else ""
    if _LOCALE.fullmatch(encoding):
        source.depart(f"the locale {encoding!r} stands where the encoding should", 1)
        source.language, encoding = encoding, ""
    text = decode_declared(content, encoding or None, path)
    if header := re.match(_HEADER, text):
        if header[1].upper() not in ("V1.0", "1.0"):
            source.report(f"JSGF version {header[1]!r} is not V1.0", 1)
        source.language = source.language or header[3] or None
        text = "\n" * header[0].count("\n") + text[header.end() :]
    for tokens in statements(_parser(), _without_hash_comments(text, source), source):
        _read_statement(tokens, source)
    parts = (
        {name for comment, name in _DOCUMENTED.findall(text) if "@part" in comment} if "@part" in text else ()
    )
    source.roots = [name for name, rule in source.rules.items() if rule.public and name not in parts]
    return source


def _without_hash_comments(text: str, source: Source) -> str:
    """PocketSphinx passes over a line that starts with # between two statements."""

    def blanked(found: re.Match[str]) -> str:
        if not found["lines"]:
            return found[0]
        if len(source.departures) < _COMMENTS_REPORTED:
            source.depart("a comment starts with //, not with #", text.count("\n", 0, found.end()) + 1)
        return found["before"] + "\n" * found["lines"].count("\n")

    return _HASH_COMMENTS.sub(blanked, text) if "#" in text else text


def _read_statement(tokens: list[Token], source: Source) -> None:
    line = line_of(tokens[0])
    keyword = tokens[0].lower() if tokens[0].type == "WORD" else None
    rest = tokens[1:] if keyword else tokens
    kinds = [token.type for token in rest[:2]]
    if keyword == "grammar" and kinds == ["WORD"]:
        source.name = str(rest[0])
    elif keyword == "import" and kinds == ["RULE"]:
        source.imports.append((_rule_name(rest[0]), line))
    elif keyword in ("public", None) and kinds == ["RULE", "EQUALS"]:
        name = _rule_name(rest[0])
        if name in _SPECIAL:
            source.report(f"<{name}> is built in and cannot be defined", line)
        else:
            define_rule(_parser(), source, name, keyword == "public", line, rest[2:])
    elif kinds != ["SEMICOLON"]:
        found = " ".join(tokens[:4])[:40]
        source.report(f"expected `grammar name;`, `import <...>;` or `<rule> = ...;`, not {found!r}", line)
