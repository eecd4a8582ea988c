"""Reads a grammar file of any format."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from recognizer.grammar import limits
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.readers.builtin import builtin_source
from recognizer.grammar.readers.linker import Linker
from recognizer.grammar.readers.phrases import read_phrases
from recognizer.grammar.readers.source import Source
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, bundled, read_bytes


class Reading(NamedTuple):
    """As much of a grammar as can be read, every fault in it, and its departures from the specification."""

    grammar: Grammar | None
    problems: list[InputError]
    departures: list[InputError]


def read_grammar(path: PathLike, *, strict: bool = False) -> Grammar:
    """JSGF, SRGS, an OpenFst text acceptor, a ``.txt`` file of phrases, or the name of a bundled grammar.

    With `strict`, a departure from the specification is refused even where its meaning is clear.
    """
    grammar, problems, departures = read_with_problems(path)
    if faults := problems + departures * strict:
        raise faults[0]
    assert grammar is not None
    return grammar


def bundled_grammars() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("grammars").glob("*.gram"))}


def read_with_problems(path: PathLike) -> Reading:
    file = Path(path)
    if not os.path.lexists(file) or file.is_dir():
        file = bundled_grammars().get(os.fspath(path).removesuffix(".gram").replace("-", "_"), file)
    try:
        is_bundled = os.fspath(path) == "home-assistant" and not file.is_file()
        if is_bundled or file.suffix.lower() in (".yaml", ".yml"):
            from recognizer.grammar.readers.sentence_templates import read_templates

            return Reading(read_templates([] if is_bundled else [file], is_bundled), [], [])
        if file.suffix.lower() == ".txt" and _notation(read_bytes(file, limits.LIST_BYTES), file) is None:
            return Reading(read_phrases(file), [], [])
        source = builtin_source(str(path)) if str(path).startswith("builtin:") else _read_source(file)
        linker = Linker(source, _read_source)
    except InputError as error:
        return Reading(None, [error], [])
    # SRGS allows a grammar without a root, and then any public rule can be activated.
    if active := source.roots or [name for name, rule in source.rules.items() if rule.public]:
        grammar = Grammar(linker.rules, tuple(active), headers=linker.headers)
        return Reading(grammar, linker.problems, linker.departures)
    cause = "no rule is public, so nothing can be said" if source.rules else "the grammar has no rules"
    line = next((rule.line for rule in source.rules.values()), 1)
    return Reading(None, [*linker.problems, InputError(cause, file, line)], linker.departures)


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
        from recognizer.grammar.readers.srgs_xml import read_xml

        return read_xml(content, path)
    if notation == "abnf":
        from recognizer.grammar.readers.srgs_abnf import read_abnf

        return read_abnf(content, path)
    if notation == "fst":
        from recognizer.grammar.readers.openfst import read_openfst

        return read_openfst(content, path)
    from recognizer.grammar.readers.jsgf import read_jsgf

    return read_jsgf(content, path)
