"""SRGS 1.0 in its XML form."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ErrorString

from defusedxml.ElementTree import DefusedXMLParser

from recognizer.grammar import limits
from recognizer.grammar.readers import srgs
from recognizer.grammar.readers.source import Source, decode_declared, in_language, plain_word, quoted_words
from recognizer.grammar.tags import SCRIPT, Dialect, srgs_dialect, tag_action
from recognizer.grammar.tree import NULL, VOID, Node, Tagged, choice, levels
from recognizer.support.errors import InputError

NAMESPACE = "http://www.w3.org/2001/06/grammar"
_XML = "{http://www.w3.org/XML/1998/namespace}"
_ENCODING = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)["']""")
_ATTRIBUTES = {
    "grammar": {"version", "mode", "root", "tag-format"},
    "rule": {"id", "scope"},
    "item": {"repeat", "repeat-prob", "weight"},
    "ruleref": {"uri", "special", "type"},
    "lexicon": {"uri", "type"},
    "meta": {"name", "http-equiv", "content"},
}


@dataclass
class _Element:
    """`content` holds elements, and pieces of text with their lines."""

    name: str
    attributes: dict[str, str]
    line: int
    content: list["_Element | tuple[list[str], int]"] = field(default_factory=list)

    def fault(self, cause: str) -> InputError:
        return InputError(cause, line=self.line)

    def text(self) -> str:
        if inner := next((part for part in self.content if isinstance(part, _Element)), None):
            raise inner.fault(f"<{self.name}> may hold only text")
        return "".join("".join(part[0]) for part in self.content if isinstance(part, tuple))

    def elements(self) -> list["_Element"]:
        for part in self.content:
            if isinstance(part, tuple) and (text := "".join(part[0]).strip()):
                raise self.fault(f"<{self.name}> may not hold text such as {text[:30]!r}")
        return [part for part in self.content if isinstance(part, _Element)]


class _Document(DefusedXMLParser):
    """Elements with their lines. Metadata and the elements of other namespaces are left out."""

    def __init__(self, text: str) -> None:
        super().__init__(target=_Builder(self))
        self.namespace = NAMESPACE
        self.references = text.count("&")
        self.parser.buffer_text = False  # so that each piece of text comes with its own line

    def defused_entity_decl(self, name: str, is_parameter: bool, value: str | None, *_: Any) -> None:
        if (
            is_parameter
            or value is None
            or "&" in value
            or len(value) * self.references > limits.GRAMMAR_BYTES
        ):
            cause = f"the entity {name!r} is external, nested or too large; only plain text is allowed"
            raise InputError(cause, line=self.parser.CurrentLineNumber)


class _Builder:
    def __init__(self, document: _Document) -> None:
        self.document = document
        self.open = [_Element("", {}, 0)]
        self.skipped = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        line = self.document.parser.CurrentLineNumber
        namespace, _, name = tag.removeprefix("{").rpartition("}")
        if len(self.open) == 1:
            if name != "grammar":
                raise InputError(f'the outer element must be <grammar xmlns="{NAMESPACE}">', line=line)
            self.document.namespace = namespace
        if self.skipped or namespace != self.document.namespace or name == "metadata":
            self.skipped += 1
            return
        if len(self.open) > 2 * limits.NESTING + 3:
            rule = self.open[2].attributes.get("id")
            raise InputError(f"rule <{rule}> is nested deeper than the limit of {limits.NESTING}", line=line)
        element = _Element(name, attributes, line)
        self.open[-1].content.append(element)
        self.open.append(element)

    def end(self, _: str) -> None:
        if self.skipped:
            self.skipped -= 1
        else:
            self.open.pop()

    def data(self, text: str) -> None:
        content = self.open[-1].content
        if self.skipped:
            return
        if content and isinstance(content[-1], tuple):
            content[-1][0].append(text)
        else:
            content.append(([text], self.document.parser.CurrentLineNumber))

    def close(self) -> _Element:
        return self.open[0].elements()[0]


def read_xml(content: bytes, path: Path) -> Source:
    declared = _ENCODING.match(content[:1000])
    text = decode_declared(content, declared[1].decode() if declared else None, path)
    source = Source(path, "xml", path.stem)
    if late := re.match(r"(\s+)(<\?xml\s[^>]*>)", text):
        source.depart("nothing may stand before the XML declaration", 1)
        text = late[2] + late[1] + text[late.end() :]
    try:
        document = _Document(text)
        document.feed(text)
        grammar = document.close()
        if document.namespace != NAMESPACE:
            source.depart(f'<grammar> needs xmlns="{NAMESPACE}"', grammar.line)
        return _read_grammar(grammar, source)
    except ParseError as error:
        raise InputError(f"not valid XML: {ErrorString(error.code)}", path, error.position[0]) from None
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None


def _read_grammar(grammar: _Element, source: Source) -> Source:
    get = grammar.attributes.get
    header = srgs.Header(get(f"{_XML}lang"), get("mode"), get("root"), get("tag-format"), get(f"{_XML}base"))
    header.line, dialect = grammar.line, srgs_dialect(header.tag_format)
    _check_attributes(grammar, source)
    if get("version") != "1.0":
        (source.report if get("version", "1").partition(".")[0] != "1" else source.depart)(
            '<grammar> needs version="1.0"', grammar.line
        )
    for element in grammar.elements():
        try:
            _check_attributes(element, source)
            if element.name == "rule":
                _RuleReader(source, dialect).define(element)
                continue
            _read_declaration(element, header)
            if source.rules:
                source.depart(f"<{element.name}> must come before the rules", element.line)
            if (
                element.name == "tag"
                and (tag := tag_action(element.text(), dialect, element.line)).kind == SCRIPT
            ):
                source.header_tags.append(tag)
        except InputError as error:
            source.report(error.cause, error.line)
    return srgs.finish(source, header)


def _read_declaration(element: _Element, header: srgs.Header) -> None:
    attributes = element.attributes
    if element.name == "meta":
        if "content" not in attributes or ("name" in attributes) == ("http-equiv" in attributes):
            raise element.fault("<meta> needs content, and one of name and http-equiv")
        if attributes.get("name") == "base":
            header.meta_base = attributes["content"]
    elif element.name == "lexicon":
        if "uri" not in attributes:
            raise element.fault("<lexicon> needs a uri")
    elif element.name != "tag":
        raise element.fault(f"<{element.name}> may not stand in <grammar>")


def _check_attributes(element: _Element, source: Source) -> None:
    """An attribute that may be a misspelt or misplaced one of SRGS's would change what can be said."""
    known = _ATTRIBUTES.get(element.name, set())
    for name in element.attributes:
        if not name.startswith("{") and name not in known:
            cause = f"<{element.name}> has no attribute {name!r}"
            if get_close_matches(
                name.lower(), known | _ATTRIBUTES["item"] | {"tag", "min", "max"}, cutoff=0.7
            ):
                raise element.fault(cause)
            source.depart(cause, element.line)


class _RuleReader:
    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self.dialect = source, dialect
        self.word_lines: dict[str, int] = {}

    def define(self, rule: _Element) -> None:
        source = self.source
        name, scope = rule.attributes.get("id", ""), rule.attributes.get("scope", "private")
        if not srgs.check_rule_name(name, source, rule.line):
            return
        body: Node = VOID
        try:
            if scope not in ("public", "private"):
                if scope.lower() not in ("public", "private"):
                    raise rule.fault(f"the scope is public or private, not {scope!r}")
                source.depart("the scope is written in small letters", rule.line)
            if not (items := self.content(rule)):
                raise rule.fault("the rule is empty")
            body = srgs.attach_tags(items)
        except InputError as error:
            source.report(f"in rule <{name}>: {error.cause}", error.line)
        source.define(name, body, scope.lower() == "public", rule.line, self.word_lines)

    def content(self, parent: _Element) -> list[Node]:
        items: list[Node] = []
        for part in parent.content:
            if isinstance(part, tuple):
                items += self.tokens("".join(part[0]), part[1])
            elif part.name != "example":
                items.append(self.expansion(part))
            elif parent.name != "rule":
                self.source.depart("<example> stands directly in a <rule>", part.line)
        return items

    def tokens(self, text: str, line: int) -> list[Node]:
        items = []
        for token in re.findall(r'"[^"]*"?|[^\s"]+|\n', text):
            if token[0] == '"':
                if len(token) == 1 or token[-1] != '"':
                    raise InputError('this " is never closed', line=line)
                items.append(self.quoted(token[1:-1], line))
            elif token != "\n":
                self.word_lines.setdefault(token, line)
                items.append(plain_word(token, line))
            line += token.count("\n")
        return items

    def quoted(self, text: str, line: int) -> Node:
        if not text.strip():
            raise InputError("a token is empty", line=line)
        node = quoted_words(text)
        for word in [*levels(node)][-1]:
            self.word_lines.setdefault(str(word), line)
        return node

    def expansion(self, element: _Element) -> Node:
        return in_language(self.unmarked(element), element.attributes.get(f"{_XML}lang"))

    def unmarked(self, element: _Element) -> Node:
        _check_attributes(element, self.source)
        get, line = element.attributes.get, element.line
        match element.name:
            case "item":
                item = srgs.attach_tags(self.content(element))
                counts = get("repeat")
                return item if counts is None else srgs.counted(item, counts, get("repeat-prob"), line)
            case "one-of":
                return self.one_of(element)
            case "token":
                return self.quoted(element.text(), line)
            case "tag":
                return Tagged(NULL, (tag_action(element.text(), self.dialect, line),))
            case "ruleref":
                return _rule_reference(element)
        raise element.fault(f"<{element.name}> may not stand here")

    def one_of(self, element: _Element) -> Node:
        items: list[_Element] = []
        tags: list[list[Node]] = []
        for child in element.elements():
            if child.name == "tag" and items:
                self.source.depart(
                    "a <tag> in a <one-of> goes with the item before it; put it inside", child.line
                )
                tags[-1].append(self.expansion(child))
            else:
                items.append(child)
                tags.append([])
        if not items or any(item.name not in ("item", "ruleref", "token", "one-of") for item in items):
            raise element.fault("<one-of> holds one or more <item> elements and nothing else")
        for item in items:
            if item.name != "item":
                self.source.depart(f"<{item.name}> in a <one-of> needs an <item> around it", item.line)
        weights = [
            srgs.decimal(item.attributes["weight"], "weight", item.line)
            if "weight" in item.attributes
            else None
            for item in items
        ]
        return choice(
            [srgs.attach_tags([self.expansion(item), *own]) for item, own in zip(items, tags, strict=True)],
            weights,
        )


def _rule_reference(element: _Element) -> Node:
    uri, special = element.attributes.get("uri"), element.attributes.get("special")
    if element.elements() or (uri is None) == (special is None):
        raise element.fault("<ruleref> is empty, and has one of uri and special")
    if uri is not None:
        return srgs.reference(uri.strip(), element.attributes.get("type", ""), element.line)
    if special not in srgs.SPECIAL_RULES:
        raise element.fault(f"special is NULL, VOID or GARBAGE, not {special!r}")
    return srgs.SPECIAL_RULES[special]
