"""Joins a grammar file and the files that it refers to into one set of rules."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from recognizer.grammar import limits
from recognizer.grammar.readers.builtin import builtin_rule, is_for_keys
from recognizer.grammar.readers.bundled import bundled_grammar, bundled_grammars
from recognizer.grammar.readers.source import Marked, Source
from recognizer.grammar.recursion import call_groups, centre_recursions
from recognizer.grammar.tree import VOID, Action, Node, Reference, Rule, substitute
from recognizer.graph.acceptor import ANY_SPEECH, DICTATION
from recognizer.language import ENGLISH, base_of
from recognizer.support.errors import InputError
from recognizer.support.files import bundled
from recognizer.support.text import fold

_JSGF_SUFFIXES = (".gram", ".jsgf", ".jsg")
_MEDIA_TYPES = {"application/srgs": "abnf", "application/srgs+xml": "xml"}


class Linker:
    """`rules` gets all of the main file's rules and the others that they use. Faults go to `problems`."""

    def __init__(self, main: Source, read: Callable[[Path], Source], language: str | None = None) -> None:
        """`language` takes the place of the one that the main file declares."""
        self.main, self.language = main, language or main.language
        self._own_languages = {
            base_of(code) for code in (main.language or self.language, self.language) if code
        } or {ENGLISH.code}
        self._words: set[tuple[str, str]] = set()
        self.rules: dict[str, Rule] = {}
        self.problems = list(main.problems)
        self.departures = list(main.departures)
        self._read = read
        self._sources = {main.path.resolve(): main}
        self._names = {(main.path, name): name for name in main.rules}
        self._taken = set(main.rules)
        self._waiting = [(main, name) for name in main.rules]
        self._imports: dict[Path, list[tuple[str, str, Source | None]]] = {}
        self._imports_of(main)
        for source, name in self._waiting:  # grows as it is read
            rule, linked_name = source.rules[name], self._names[source.path, name]
            body = substitute(rule.body, partial(self._link, source, name))
            self.rules[linked_name] = replace(rule, name=linked_name, body=body)
        self.problems += centre_recursions(self.rules, call_groups(self.rules, self.rules))

    @property
    def headers(self) -> dict[str, list[Action]]:
        return {
            str(source.path): source.header_tags for source in self._sources.values() if source.header_tags
        }

    @property
    def word_languages(self) -> dict[str, tuple[str, ...]]:
        """As `Grammar` has them."""
        others = {code for _, code in self._words if code and base_of(code) not in self._own_languages}
        found: dict[str, set[str]] = defaultdict(set)
        for word, code in self._words if others else ():
            found[fold(word)].add(code if code in others else "")
        return {word: tuple(sorted(codes)) for word, codes in sorted(found.items()) if any(codes)}

    def _link(self, source: Source, caller: str, reference: str | Reference) -> Node:
        if isinstance(reference, str):
            self._words.add(
                (reference, reference.language if isinstance(reference, Marked) else source.language or "")
            )
            return str(reference)
        try:
            if reference.rule in source.rules:
                return Reference(self._name(source, reference.rule), reference.line)
            find = self._find_jsgf if source.notation == "jsgf" else self._find_srgs
            found = find(source, reference.rule)
        except InputError as error:
            cause = f"in rule <{caller}>: {error.cause}"
            self.problems.append(error if error.path else InputError(cause, source.path, reference.line))
            return VOID
        return Reference(self._name(*found), reference.line) if isinstance(found, tuple) else found

    def _name(self, source: Source, rule: str) -> str:
        if (source.path, rule) not in self._names:
            name = f"{source.name}.{rule}"
            while name in self._taken:
                name = f"_{name}"
            self._names[source.path, rule] = name
            self._taken.add(name)
            self._waiting.append((source, rule))
        return self._names[source.path, rule]

    def _open(self, path: Path) -> Source:
        key = path.resolve()
        if key not in self._sources:
            if len(self._sources) == limits.FILES:
                raise InputError(f"more than the limit of {limits.FILES:,} grammar files")
            self._sources[key] = self._read(path)
            self.problems += self._sources[key].problems
            self.departures += self._sources[key].departures
        return self._sources[key]

    def _imports_of(self, source: Source) -> list[tuple[str, str, Source | None]]:
        """Each import's grammar name, rule or ``*``, and file, which is None if it has been reported."""
        if source.path not in self._imports:
            self._imports[source.path] = []
            for name, line in source.imports:
                grammar, _, rule = name.rpartition(".")
                imported = None
                try:
                    if not grammar:
                        raise InputError(f"write import <{name}.*> or import <{name}.rule>")
                    opened = self._open_jsgf(source, grammar)
                    imported = opened if rule == "*" else _public(opened, rule)[0]
                except InputError as error:
                    cause = f"cannot import <{name}>: {error.cause}"
                    self.problems.append(error if error.path else InputError(cause, source.path, line))
                self._imports[source.path].append((grammar, rule, imported))
        return self._imports[source.path]

    def _open_jsgf(self, source: Source, grammar: str) -> Source:
        for path in _jsgf_places(source, grammar):
            if _is_file(path) and path.resolve() != source.path.resolve():
                return self._open(path)
        package, _, name = grammar.rpartition(".")
        is_own = grammar == source.name and name not in bundled_grammars(self.language)
        if package in ("", "grammars") and not is_own and (file := bundled_grammar(name, self.language)):
            return self._open(file)
        if grammar == source.name:
            return source
        raise InputError(
            f"there is no {grammar.replace('.', '/')}.gram beside this file or among the bundled ones"
        )

    def _find_jsgf(self, source: Source, name: str) -> tuple[Source, str] | Node:
        if f"<{name}>" in ANY_SPEECH:
            return f"<{name}>"
        qualifier, _, rule = name.rpartition(".")
        if qualifier and rule in source.rules and _is_called(source.name, qualifier):
            return source, rule
        offered = [
            imported
            for grammar, wanted, imported in self._imports_of(source)
            if wanted in (rule, "*") and (not qualifier or _is_called(grammar, qualifier))
        ]
        having = {other.path: other for other in offered if other and rule in other.rules}
        public = [other for other in having.values() if other.rules[rule].public]
        if len(public) > 1:
            options = " or ".join(f"<{other.name}.{rule}>" for other in public)
            raise InputError(f"<{name}> is ambiguous; write {options}")
        if having:
            return _public((public or list(having.values()))[0], rule)
        if None in offered:
            return VOID
        try:
            if qualifier:  # a full name needs no import
                return _public(self._open_jsgf(source, qualifier), rule)
        except InputError as error:
            raise error if error.path else InputError(f"<{name}> is not defined: {error.cause}") from None
        raise InputError(f"<{name}> is not defined")

    def _find_srgs(self, source: Source, name: str) -> tuple[Source, str] | Node:
        """`name` is a local rule, or ``<uri>`` and a media type."""
        if not name.startswith("<"):
            raise InputError(f"<{name}> is not defined")
        uri, _, media_type = name[1:].rpartition(">")
        if re.fullmatch(r"(?i)builtin:((grammar|speech|voice)/)?dictation", uri):
            return DICTATION
        if uri.lower().startswith("builtin:"):
            return self._builtin(uri, source.mode)
        if uri in source.rules and not _is_file(source.path.with_name(uri)):
            self.departures.append(InputError(f"a rule of this file is referred to as #{uri}", source.path))
            return source, uri
        try:
            address = urlsplit(urljoin(urljoin(source.path.absolute().as_uri(), source.base), uri))
        except ValueError:
            raise InputError(f"{uri!r} is not a valid address") from None
        if address.scheme != "file" or address.netloc:
            raise InputError(f"{address.geturl()} is not a local file, and nothing is fetched")
        from urllib.request import url2pathname  # slow to import

        path = Path(url2pathname(address.path))
        if not _is_file(path):
            raise InputError(f"there is no file {str(path)!r}")
        other = self._open(path)
        if media_type and _MEDIA_TYPES.get(media_type.partition(";")[0].strip()) != other.notation:
            raise InputError(f"{path.name} is not of the type {media_type}")
        if other.mode != source.mode:
            raise InputError(f"{path.name} is a {other.mode} grammar, but this is a {source.mode} grammar")
        if address.fragment:
            return _public(other, unquote(address.fragment))
        if not other.roots:
            raise InputError(f"{path.name} declares no root rule")
        return other, other.roots[0]

    def _builtin(self, uri: str, mode: str) -> tuple[Source, str]:
        if is_for_keys(uri) and mode != "dtmf":
            raise InputError(f"{uri} is a dtmf grammar, but this is a {mode} grammar")
        is_english = base_of(self.language or ENGLISH.code) == ENGLISH.code
        name = "keypad.abnf" if mode == "dtmf" else "builtin.gram" if is_english else "international.gram"
        source = self._open(bundled("grammars", "voicexml", name))
        return source, builtin_rule(uri, source)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # such as a name that is too long
        return False


def _is_called(grammar: str, qualifier: str) -> bool:
    return qualifier in (grammar, grammar.rpartition(".")[2])


def _public(source: Source, rule: str) -> tuple[Source, str]:
    if rule not in source.rules:
        raise InputError(f"{source.path.name} has no rule <{rule}>")
    if not source.rules[rule].public:
        raise InputError(f"<{rule}> is private to {source.path.name}")
    return source, rule


def _jsgf_places(source: Source, grammar: str) -> Iterator[Path]:
    """Where ``a.b`` may be: under the file's folder, under its package's root, or beside it."""
    parts = grammar.split(".")
    if not all(parts) or "/" in grammar or "\\" in grammar:
        return
    folder = source.path.parent
    package_root = folder.joinpath(*[".."] * source.name.count("."))
    stems = [folder.joinpath(*parts), package_root.joinpath(*parts), folder / grammar, folder / parts[-1]]
    for stem in stems:
        for suffix in _JSGF_SUFFIXES:
            yield stem.with_name(stem.name + suffix)
