"""Reads a grammar file of any format."""

import re
from pathlib import Path

from recognizer.errors import InputError
from recognizer.files import PathLike, read_bytes
from recognizer.grammar import limits
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.linker import Linker
from recognizer.grammar.phrases import read_phrases
from recognizer.grammar.source import Source


def read_grammar(path: PathLike) -> Grammar:
    """JSGF, SRGS in XML or ABNF, an OpenFst text acceptor, or a ``.txt`` file of phrases."""
    grammar, problems = read_with_problems(path)
    if problems or grammar is None:
        raise problems[0]
    return grammar


def read_with_problems(path: PathLike) -> tuple[Grammar | None, list[InputError]]:
    """As much of the grammar as can be read, and every fault in it."""
    file = Path(path)
    try:
        if file.suffix.lower() == ".txt" and _notation(read_bytes(file, limits.LIST_BYTES), file) is None:
            return read_phrases(file), []
        source = _read_source(file)
        linker = Linker(source, _read_source)
    except InputError as error:
        return None, [error]
    # SRGS allows a grammar without a root, and then any public rule can be activated.
    active = source.roots or [name for name, rule in source.rules.items() if rule.public]
    if active:
        return Grammar(linker.rules, tuple(active)), linker.problems
    cause = "no rule is public, so nothing can be said" if source.rules else "the grammar has no rules"
    line = next((rule.line for rule in source.rules.values()), 1)
    return None, [*linker.problems, InputError(cause, file, line)]


def _notation(content: bytes, path: Path) -> str | None:
    """The notation that the file announces. Its first signs are ASCII in every encoding that is allowed."""
    start = content[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n").decode("latin-1")
    if re.match(r"(?i)#\s*JSGF", start):
        return "jsgf"
    if re.match(r"(?i)#\s*ABNF", start):
        return "abnf"
    if re.match(r"<(\?xml|!|(\w+:)?grammar\s+[^=\s])", start):
        return "xml"
    if path.name.lower().endswith((".fst", ".fsa", ".att", ".fst.txt", ".fsa.txt")):
        return "fst"
    if (
        re.match(r"(\d+[ \t]+\d+[ \t]+\S+.*\s+)+\d+([ \t]+[-\d.]+)?[ \t]*(\r?\n|$)", start[:1000])
        and start[0] == "0"
    ):
        return "fst"
    if re.search(r"(?m)^\s*public\s+<[^<>\s]+>\s*=", start):
        return "jsgf"
    if path.suffix.lower() == ".abnf" or re.search(r"(?m)^(root\s+\$|(public\s+)?\$\w+\s*=)", start):
        return "abnf"
    return "xml" if path.suffix.lower() in (".grxml", ".xml") else None


def _read_source(path: Path) -> Source:
    content = read_bytes(path, limits.GRAMMAR_BYTES)
    notation = _notation(content, path)
    # The readers are imported late, because decoding a compiled graph should not wait for lark.
    if notation == "xml":
        from recognizer.grammar.srgs_xml import read_xml

        return read_xml(content, path)
    if notation == "abnf":
        from recognizer.grammar.srgs_abnf import read_abnf

        return read_abnf(content, path)
    if notation == "fst":
        from recognizer.grammar.openfst import read_openfst

        return read_openfst(content, path)
    from recognizer.grammar.jsgf import read_jsgf

    return read_jsgf(content, path)
