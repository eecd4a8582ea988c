"""SRGS 1.0 in its ABNF form."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token

from recognizer.grammar.readers import srgs
from recognizer.grammar.readers.source import Source, decode_declared, in_language, quoted_words
from recognizer.grammar.readers.statements import Expansions, define_rule, line_of, make_parser, statements
from recognizer.grammar.tags import SCRIPT, Dialect, srgs_dialect, tag_action
from recognizer.grammar.tree import NULL, Node, Reference, Tagged
from recognizer.support.errors import InputError

_TAG = r"\{!\{[\s\S]*?\}!\}|\{(?!!\{)[^}]*\}"
_GRAMMAR = rf"""
    alternatives: alternative ("|" alternative)*
    alternative: [weight] item+
    weight: WEIGHT
    ?item: unit | unit REPEAT -> repeat
    ?unit: spoken | spoken LANGUAGE -> marked | TAG -> tag
    ?spoken: WORD -> word
           | QUOTED -> quoted
           | RULE -> reference
           | EXTERNAL -> external
           | "(" alternatives ")"
           | "(" ")" -> null
           | "[" alternatives "]" -> optional
           | "[" "]" -> null

    WORD: /[^\s;=|*+?!$<>()\[\]{{}}"\/]+/
    QUOTED: /"[^"]*"/
    RULE: /\$[^\s;=|*+?!$<>()\[\]{{}}"\/]+/
    EXTERNAL: /\$<[^<>]*>(~<[^<>]*>)?/
    REPEAT: /<[^<>]*>/
    WEIGHT: /\/[^\/;|]{{1,60}}\//
    TAG: /{_TAG}/
    LANGUAGE: /!{srgs.LANGUAGE}/
"""
_HEADER = r"#ABNF 1\.0(?: ([A-Za-z][\w.:-]*))?;[ \t]*(?=[\r\n]|$)"
_LOOSE_HEADER = r"(?i)\s*#\s*ABNF[ \t]+V?1\.0\b[^;\n]*;?"
_GAP = r"(?>\s+|//[^\n]*|/\*[\s\S]*?\*/)*+"
_STRING = r"""(?:"[^"]*"|'[^']*')"""
_DECLARATION = re.compile(
    rf"""(?: language\b {_GAP} (?P<language>[\w-]+)
           | mode\b {_GAP} (?P<mode>\w+)
           | root {_GAP} \$(?P<root>[^\s;/]+)
           | tag-format {_GAP} [<"'](?P<tag_format>[^<>"']*)[>"']
           | base {_GAP} <(?P<base>[^<>]*)>
           | lexicon {_GAP} <[^<>]*>(?:~<[^<>]*>)?
           | meta {_GAP} ["']base["'] {_GAP} is {_GAP} (?=["']).(?P<meta_base>[^"']*).
           | (?:meta|http-equiv) {_GAP} {_STRING} {_GAP} is {_GAP} {_STRING}
           | (?P<tag>(?>{_TAG}))
         ) {_GAP} ;""",
    re.VERBOSE,
)


class _Abnf(Expansions):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__()
        self.dialect = dialect

    def alternative(self, found: list[Any]) -> tuple[float | None, Node]:
        return found[0], srgs.attach_tags(found[1:])

    def weight(self, found: list[Token]) -> float:
        return srgs.decimal(found[0][1:-1], "weight", line_of(found[0]))

    def repeat(self, found: list[Any]) -> Node:
        item, token = found
        counts, slash, rest = token[1:-1].rstrip().partition("/")
        if slash and not rest.endswith("/"):
            raise InputError("a repeat probability stands between two slashes", line=token.line)
        return srgs.counted(item, counts, rest[:-1] if slash else None, line_of(token))

    def marked(self, found: list[Any]) -> Node:
        return in_language(found[0], found[1][1:])

    def tag(self, found: list[Token]) -> Node:
        return Tagged(NULL, (tag_action(_tag_text(found[0]), self.dialect, line_of(found[0])),))

    def quoted(self, found: list[Token]) -> Node:
        if not found[0][1:-1].strip():
            raise InputError("a quoted token is empty", line=found[0].line)
        return quoted_words(found[0][1:-1])

    def reference(self, found: list[Token]) -> Node:
        return srgs.SPECIAL_RULES.get(found[0][1:]) or Reference(found[0][1:], line_of(found[0]))

    def external(self, found: list[Token]) -> Node:
        uri, _, media_type = found[0][2:-1].partition(">~<")
        return srgs.reference(uri, media_type, line_of(found[0]))

    def null(self, _: list[Token]) -> Node:
        return NULL


@cache
def _parser(dialect: Dialect) -> Lark:
    return make_parser(_GRAMMAR, _Abnf(dialect))


def read_abnf(content: bytes, path: Path) -> Source:
    source = Source(path, "abnf", path.stem)
    declared = re.match(rb"#ABNF 1\.0 +([A-Za-z][\w.:-]*) *;", content)
    text = decode_declared(content, declared[1].decode() if declared else None, path)
    first_line = re.match(_HEADER, text)
    if not first_line and (first_line := re.match(_LOOSE_HEADER, text)):
        source.depart("the first line must be `#ABNF 1.0;` or `#ABNF 1.0 encoding;`, alone", 1)
    if not first_line:
        raise InputError("the first line must be `#ABNF 1.0;` or `#ABNF 1.0 encoding;`, alone", path, 1)
    header, end = _read_declarations(text, first_line.end(), source)
    parser = _parser(srgs_dialect(header.tag_format))
    for tokens in statements(parser, "\n" * text.count("\n", 0, end) + text[end:], source):
        line = line_of(tokens[0])
        rest = tokens[1:] if tokens[0] in ("public", "private") else tokens
        if [token.type for token in rest[:2]] != ["RULE", "EQUALS"]:
            found = " ".join(tokens[:4])[:40]
            source.report(f"expected `$rule = ...;`, or a declaration above the rules, not {found!r}", line)
        elif srgs.check_rule_name(rest[0][1:], source, line):
            define_rule(parser, source, rest[0][1:], tokens[0] == "public", line, rest[2:])
    return srgs.finish(source, header)


def _read_declarations(text: str, position: int, source: Source) -> tuple[srgs.Header, int]:
    header, gap, tags = srgs.Header(), re.compile(_GAP), []
    line = text.count("\n", 0, position) + 1
    while (space := gap.match(text, position)) and (found := _DECLARATION.match(text, space.end())):
        name, line = found.lastgroup, line + space[0].count("\n")
        if name == "tag":
            tags.append((_tag_text(found[name]), line))
        elif name and name != "meta_base" and (earlier := getattr(header, name)) is not None:
            (source.depart if earlier == found[name] else source.report)(
                f"{name.replace('_', '-')} is declared twice", line
            )
        elif name:
            setattr(header, name, found[name])
        if name == "tag_format" and "<" not in found[0]:
            source.depart("the tag format stands between < and >", line)
        position, line = found.end(), line + found[0].count("\n")
    actions = (tag_action(code, srgs_dialect(header.tag_format), line) for code, line in tags)
    source.header_tags = [action for action in actions if action.kind == SCRIPT]
    return header, position


def _tag_text(token: str) -> str:
    return token[3:-3] if token.startswith("{!{") else token[1:-1]
