"""What SRGS 1.0 asks of a grammar in either of its two forms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from recognizer.grammar import limits, tags
from recognizer.grammar.readers.source import Source
from recognizer.grammar.tree import NULL, VOID, Action, Node, Reference, Repeat, Tagged, sequence, substitute
from recognizer.graph.acceptor import GARBAGE
from recognizer.support.errors import InputError

SPECIAL_RULES: dict[str, Node] = {"NULL": NULL, "VOID": VOID, "GARBAGE": Repeat(GARBAGE, 0, 1)}
LANGUAGE = r"[A-Za-z]{1,8}(?:-[A-Za-z0-9]{1,8})*"
_KEYS = {key: key for key in "0123456789ABCD*#"} | {"star": "*", "pound": "#"}


@dataclass
class Header:
    language: str | None = None
    mode: str | None = None
    root: str | None = None
    tag_format: str | None = None
    base: str | None = None
    meta_base: str | None = None
    line: int = 1


def attach_tags(items: Iterable[Node]) -> Node:
    """A sequence in which a tag, given as a tagged NULL, covers the item before it."""
    joined: list[Node] = []
    for item in items:
        if not (joined and isinstance(item, Tagged) and item.item == NULL):
            joined.append(item)
        elif isinstance(last := joined[-1], Tagged):
            joined[-1] = Tagged(last.item, last.actions + item.actions)
        else:
            joined[-1] = Tagged(last, item.actions)
    return sequence(joined)


def check_rule_name(name: str, source: Source, line: int) -> bool:
    if name in SPECIAL_RULES:
        source.report(f"<{name}> is built in and cannot be defined", line)
    elif not re.fullmatch(r"[^\W\d][\w\u0300-\u036f\u0900-\u0dff·]*", name):
        (source.depart if re.fullmatch(r"[\w-]+", name) else source.report)(
            f"a rule's name is letters, digits and _, not {name[:40]!r}", line
        )
    return name not in SPECIAL_RULES


def finish(source: Source, header: Header) -> Source:
    """Apply the header to the rules that have been read."""
    source.mode = header.mode or "voice"
    source.language = header.language if source.mode == "voice" else None
    source.base = header.base or header.meta_base or ""
    if source.mode not in ("voice", "dtmf"):
        source.report(f"the mode is voice or dtmf, not {source.mode!r}", header.line)
    elif source.mode == "voice" and header.language is None:
        source.depart("a voice grammar must declare its language, such as en-US", header.line)
    elif source.mode == "voice" and not re.fullmatch(LANGUAGE, header.language or ""):
        source.depart(f"{header.language!r} is not a language such as en-US", header.line)
    if header.root in source.rules:
        source.roots = [header.root]
    elif header.root is not None:
        source.report(f"the root rule <{header.root}> is not defined", header.line)
    for name, rule in source.rules.items():
        body = rule.body
        if source.mode == "dtmf":
            for word, line in rule.word_lines.items():
                if word not in _KEYS:
                    source.report(f"in rule <{name}>: {word!r} is not a telephone key", line)
            body = substitute(body, lambda leaf: _KEYS.get(leaf, leaf) if isinstance(leaf, str) else leaf)
        if header.tag_format:
            body = Tagged(body, (Action(tags.DECLARED),))
        source.rules[name] = replace(rule, body=body)
    return source


def counted(item: Node, counts: str, probability: str | None, line: int) -> Repeat:
    """SRGS's repeats: ``3``, ``0-1`` or ``2-``."""
    found = re.fullmatch(r"\s*([0-9]+)\s*(-)?\s*([0-9]+)?\s*", counts) if len(counts) < 100 else None
    if not found or (found[3] and not found[2]):
        raise InputError(f"a repeat is n, m-n or m-, not {counts[:20]!r}", line=line)
    least = int(found[1])
    most = int(found[3]) if found[3] else None if found[2] else least
    if max(least, most or 0) > limits.REPEAT_COUNT:
        raise InputError(f"the repeat count is past the limit of {limits.REPEAT_COUNT:,}", line=line)
    if most is not None and most < least:
        raise InputError(f"the repeat {counts.strip()} counts down", line=line)
    chance = None if probability is None else decimal(probability, "repeat probability", line)
    if chance is not None and chance > 1:
        raise InputError(f"the repeat probability {chance} is above 1", line=line)
    return Repeat(item, least, most, chance)


def decimal(text: str, what: str, line: int) -> float:
    """SRGS's numbers: ``n``, ``n.``, ``.n`` or ``n.n``."""
    if not re.fullmatch(r"[0-9]{1,30}(\.[0-9]*)?|\.[0-9]+", text.strip()):
        raise InputError(f"the {what} {text.strip()[:20]!r} is not a plain positive number", line=line)
    return float(text)


def reference(uri: str, media_type: str, line: int) -> Reference:
    """The linker reads any name but a local rule's as ``<uri>media type``."""
    return Reference(uri[1:] if uri.startswith("#") else f"<{uri}>{media_type}", line)
