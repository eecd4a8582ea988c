"""Reads a grammar file of any format."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from recognizer.grammar import limits
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.readers.builtin import builtin_source
from recognizer.grammar.readers.bundled import bundled_grammar
from recognizer.grammar.readers.linker import Linker
from recognizer.grammar.readers.other_formats import is_phrase_array, read_phrase_array, refuse_other_formats
from recognizer.grammar.readers.phrases import read_phrases
from recognizer.grammar.readers.source import Source
from recognizer.language import language_code
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_bytes

_TEMPLATE_SUFFIXES = (".yaml", ".yml")


class Reading(NamedTuple):
    """As much of a grammar as can be read, every fault in it, and its departures from the specification."""

    grammar: Grammar | None
    problems: list[InputError]
    departures: list[InputError]


def read_grammar(path: PathLike, *, strict: bool = False, language: str | None = None) -> Grammar:
    """JSGF, SRGS, an OpenFst text acceptor, a ``.txt`` file of phrases, or the name of a bundled grammar.

    With `strict`, a departure from the specification is refused even where its meaning is clear.
    `language` takes the place of the grammar's own, and chooses among the bundled ones.
    """
    grammar, problems, departures = read_with_problems(path, language)
    if faults := problems + departures * strict:
        raise faults[0]
    assert grammar is not None
    return grammar


def is_templates(path: PathLike) -> bool:
    is_bundled = os.fspath(path) == "home-assistant" and not Path(path).is_file()
    return is_bundled or Path(path).suffix.lower() in _TEMPLATE_SUFFIXES


def read_with_problems(path: PathLike, language: str | None = None) -> Reading:
    file, language = Path(path), language and language_code(language)
    try:
        if not os.path.lexists(file) or file.is_dir():
            file = bundled_grammar(os.fspath(path).removesuffix(".gram").replace("-", "_"), language) or file
        if is_templates(path):
            from recognizer.grammar.readers.sentence_templates import read_templates

            is_bundled = not file.suffix
            return Reading(read_templates([] if is_bundled else [file], is_bundled, language), [], [])
        is_builtin = str(path).startswith("builtin:")
        if not is_builtin and (phrases := _read_list(file)):
            return Reading(replace(phrases, language=language), [], [])
        source = builtin_source(str(path)) if is_builtin else _read_source(file)
        linker = Linker(source, _read_source, language)
    except InputError as error:
        return Reading(None, [error], [])
    # SRGS allows a grammar without a root, and then any public rule can be activated.
    if active := source.roots or [name for name, rule in source.rules.items() if rule.public]:
        grammar = Grammar(
            linker.rules,
            tuple(active),
            headers=linker.headers,
            language=linker.language,
            mode=source.mode,
            word_languages=linker.word_languages,
        )
        return Reading(grammar, linker.problems, linker.departures)
    cause = "no rule is public, so nothing can be said" if source.rules else "the grammar has no rules"
    line = next((rule.line for rule in source.rules.values()), 1)
    return Reading(None, [*linker.problems, InputError(cause, file, line)], linker.departures)


def grammar_files(folder: Path) -> list[Path]:
    """Those in the folder and below it, by their extensions."""
    suffixes = (*_TEMPLATE_SUFFIXES, ".gram", ".jsgf", ".jsg", ".grxml", ".xml", ".abnf", ".fst", ".txt")
    found = (file for file in sorted(folder.rglob("*")) if file.suffix.lower() in suffixes and file.is_file())
    return [
        file for file in found if not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]


def _read_list(path: Path) -> Grammar | None:
    """None if the file is no list of phrases."""
    is_text = path.suffix.lower() == ".txt"
    if not (is_text or path.is_file()):  # a pipe can be read only once
        return None
    content = read_bytes(
        path, limits.LIST_BYTES if path.suffix.lower() in (".txt", ".json") else limits.GRAMMAR_BYTES
    )
    if _notation(content, path) is not None:
        return None
    if is_phrase_array(start := _start(content)):
        return read_phrase_array(path)
    refuse_other_formats(start, path)
    return read_phrases(path) if is_text else None


def _start(content: bytes) -> str:
    """A file's first signs are ASCII in every encoding that is allowed."""
    return content[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n").decode("latin-1")


def _notation(content: bytes, path: Path) -> str | None:
    """The notation that the file announces."""
    start = _start(content)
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
