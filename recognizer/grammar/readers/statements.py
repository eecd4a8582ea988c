"""What JSGF and ABNF share: statements that end in a semicolon, and expansions parsed by lark.

Each statement is parsed alone, so that one fault does not hide the next.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedToken

from recognizer.grammar import limits
from recognizer.grammar.readers.source import Source, plain_word
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import VOID, Node, Repeat, choice, sequence
from recognizer.support.errors import InputError

COMMON_TERMINALS = r"""
    // lark drops the terminals that no rule mentions.
    other: SEMICOLON | EQUALS | UNCLOSED | UNCLOSED_COMMENT | STRAY
    SEMICOLON: ";"
    EQUALS: "="
    COMMENT.9: /\/\/[^\n]*|\/\*[\s\S]*?\*\//
    UNCLOSED_COMMENT.8: /\/\*[\s\S]*/
    UNCLOSED.-1: /\{[\s\S]*|"[^\n]*/
    STRAY.-2: /\S/
    %ignore COMMENT
    %ignore /\s+/
"""
_CLOSERS = {"RPAR": ")", "RSQB": "]"}


def line_of(token: Token) -> int:
    return token.line or 1


class Expansions(Transformer[Token, Node]):
    """Builds the rule tree while lark parses. An alternative is (weight, node)."""

    def alternatives(self, found: list[tuple[float | None, Node]]) -> Node:
        return choice((node for _, node in found), (weight for weight, _ in found))

    def alternative(self, found: list[Any]) -> tuple[float | None, Node]:
        return found[0], sequence(found[1:])

    def word(self, found: list[Token]) -> Node:
        return plain_word(str(found[0]), found[0].line)

    def optional(self, found: list[Node]) -> Node:
        return Repeat(sequence(found), 0, 1)


def make_parser(grammar: str, expansions: Expansions) -> Lark:
    return Lark(
        f"{grammar}\n{COMMON_TERMINALS}",
        parser="lalr",
        lexer="basic",
        start=["alternatives", "other"],
        transformer=expansions,
    )


def statements(parser: Lark, text: str, source: Source) -> Iterator[list[Token]]:
    """The tokens of each statement, without its semicolon."""
    tokens: list[Token] = []
    opened: Token | None = None  # the last tag with a { of its own
    for token in parser.lex(text):
        if token.type == "TAG" and "{" in token[1:] and not token.startswith("{!{"):
            opened = token
        if token == "}" and opened:
            escape = (
                r"escape a brace within it as \}" if source.notation == "jsgf" else "write it as {!{ ... }!}"
            )
            raise InputError(
                f"the tag {opened[:40]} ends at its first }}; {escape}", source.path, opened.line
            )
        if token.type.startswith("UNCLOSED"):
            opener = "/*" if token.type == "UNCLOSED_COMMENT" else token[0]
            raise InputError(f"this {opener} is never closed", source.path, token.line)
        if token.type == "SEMICOLON":
            yield tokens or [token]
            tokens = []
            continue
        if token.type == "EQUALS" and len(tokens) > 3 and tokens[-1].type == "RULE":
            head = -2 if tokens[-2] in ("public", "private") else -1
            source.report("a ; is missing at the end of this statement", tokens[head - 1].line)
            yield tokens[:head]
            tokens = tokens[head:]
        tokens.append(token)
    if tokens:
        source.report("a ; is missing at the end of this statement", tokens[-1].line)
        yield tokens


def define_rule(
    parser: Lark, source: Source, name: str, public: bool, line: int, tokens: list[Token]
) -> None:
    """A rule with a fault is still defined, so that its callers are not blamed too."""
    body: Node = VOID
    depths = accumulate((token.type in ("LPAR", "LSQB")) - (token.type in _CLOSERS) for token in tokens)
    try:
        if max(depths, default=0) > limits.NESTING:
            source.report(f"rule <{name}> is nested deeper than the limit of {limits.NESTING}", line)
        else:
            body = _expansion(parser, tokens, line)
    except InputError as error:
        source.report(f"in rule <{name}>: {error.cause}", error.line or line)
    word_lines: dict[str, int] = {}
    for token in tokens:
        if token.type in ("WORD", "QUOTED"):
            for word in spoken_words(token) if token.type == "QUOTED" else [str(token)]:
                word_lines.setdefault(word, line_of(token))
    source.define(name, body, public, line, word_lines)


def _expansion(parser: Lark, tokens: list[Token], line: int) -> Node:
    if not tokens:
        raise InputError("the rule is empty", line=line)
    state = parser.parse_interactive(start="alternatives")
    try:
        for token in tokens:
            state.feed_token(token)
        body: Node = state.feed_eof(tokens[-1])
    except UnexpectedToken as error:
        if error.token.type != "$END":
            raise InputError(f"unexpected {error.token[:30]!r}", line=error.token.line) from None
        kinds = [token.type for token in tokens]
        unclosed = [
            sign
            for closer, sign in _CLOSERS.items()
            if kinds.count(closer.replace("R", "L", 1)) > kinds.count(closer)
        ]
        cause = f"a {unclosed[0]} is missing" if unclosed else f"something must follow {tokens[-1][:30]!r}"
        raise InputError(cause, line=tokens[-1].line) from None
    return body
