"""Home Assistant's sentence templates, as a grammar with a rule for each intent."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from recognizer.grammar import tags
from recognizer.grammar.grammar import Grammar
from recognizer.grammar.readers.entities import ENTITIES
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import (
    NULL,
    VOID,
    Action,
    Choice,
    Node,
    Repeat,
    Rule,
    Sequence,
    Tagged,
    choice,
    references,
    sequence,
    substitute,
    words_in,
)
from recognizer.graph.acceptor import DICTATION
from recognizer.language import ENGLISH, base_of, closest_code
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.text import fold

try:
    import hassil
    import home_assistant_intents

    from recognizer.grammar.readers.template_files import Text, fault, read_template_file
    from recognizer.grammar.readers.template_rules import FROM_THE_HOME, Converter, slot_text
except ImportError as error:
    raise InputError(
        "sentence templates need an extra: in the project's folder, pip install '.[serve]'"
    ) from error

BUNDLED = "home-assistant"
# Those that satellites come with. Many leave the wake word in the audio that they send.
WAKE_WORDS = ("okay nabu", "hey jarvis", "hey mycroft", "hey rhasspy", "alexa")
_SKIP_WORDS, _SKIP_CHANCE = "skip words", 0.1
_NO_COMMAND = {
    "the",
    "my",
    "our",
    "in",
    "at",
    "of",
    "across",
    "around",
    "throughout",
    "floor",
    "scene",
    "script",
}
_BARE_NAMES = 'left out names said alone, which turn a thing on but may be the end of "turn off ..."'
_HASSIL_ERRORS = (hassil.errors.HassilError, hassil.parser.ParseError, AssertionError)
_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError)
_SHAPES = {
    "lists": "a list has `values:`, or `range:` with `from:` and `to:`, or `wildcard: true`",
    "intents": "an intent has `data:`, a list of blocks that each have a list of `sentences:`",
    "expansion_rules": "an expansion rule is one template",
}


def read_templates(
    files: Iterable[PathLike] = (), with_bundled: bool = False, language: str | None = None
) -> Grammar:
    """The sentences of YAML files, and perhaps all of Home Assistant's. By default, in the files' language.

    As in Home Assistant, the files may use the bundled lists and expansion rules either way.
    """
    contents = {str(path): read_template_file(str(path)) for path in files}
    paths, notes = list(contents), [InputError(_BARE_NAMES)] * with_bundled
    declared = {path: str(content["language"]) for path, content in contents.items() if "language" in content}
    if language is None:
        is_silent = any(path not in declared and "intents" in content for path, content in contents.items())
        codes = [*declared.values(), *[ENGLISH.code] * (with_bundled and is_silent)]
        language = codes[0] if len(set(map(base_of, codes))) == 1 else ENGLISH.code
    merged = _bundled_templates(language, required=with_bundled)
    own = merged if with_bundled else {}
    named: list[tuple[str, Text]] = []
    for path, content in contents.items():
        if with_bundled and base_of(declared.get(path, language)) != base_of(language):
            notes.append(InputError(f"left out, since its language is {declared[path]}", path))
            continue
        with _blaming(None, path, "not valid sentence templates"):
            named += [(section, name) for section in _SHAPES for name in content.get(section, {}).keys()]  # noqa: SIM118
            hassil.merge_dict(own, content)
    if not with_bundled:
        borrowed = {part: merged[part] | own.get(part, {}) for part in ("lists", "expansion_rules")}
        merged = (
            merged
            | {"intents": {}}
            | own
            | borrowed
            | {"skip_words": merged["skip_words"] + list(own.get("skip_words", ()))}
        )
    for section, name in named:
        _check_shape(section, name, merged[section][name])
    blamed = paths[0] if len(paths) == 1 else str(Path(paths[0]).parent) if paths else BUNDLED
    with _blaming(None, blamed, "not valid sentence templates"):
        grammar = _grammar(hassil.Intents.from_dict(merged | {"language": language}), blamed, notes)
    if with_bundled:
        grammar = replace(
            grammar.with_lead_ins(WAKE_WORDS, ENGLISH.code), is_borrowed=base_of(language) != ENGLISH.code
        )
    return grammar


def _bundled_templates(language: str, required: bool) -> dict[str, Any]:
    known = home_assistant_intents.get_languages()
    closest = closest_code(language, known)
    if required and not closest:
        raise InputError(
            f"Home Assistant has no sentences in the language {language!r}, but in {' '.join(known)}"
        )
    found = home_assistant_intents.get_intents(closest) if closest else None
    return {"lists": {}, "expansion_rules": {}, "skip_words": []} | (found or {})


def lone_sentence(template: str, language: str, dictates: bool) -> tuple[Node, list[str]]:
    """A sentence trigger, or an answer to a question; and the wildcards whose sentences are left out.

    There are none of those if the model `dictates`.
    """
    with _blaming(None, None, "not a valid template"):
        sentence = hassil.parse_sentence(template)
        wildcards = sorted(set(sentence.list_names()))
        lists: dict[str, hassil.SlotList] = {name: hassil.WildcardSlotList(name) for name in wildcards}
        converter = Converter(hassil.Intents(language, {}, lists), BUNDLED)
        converter.enter(hassil.IntentData([]), "")
        body = converter.sentence(sentence.expression)
    # Its rules are those of the wildcards, and those of other ways to type it.
    free = dict.fromkeys(converter.wildcards if dictates else (), DICTATION)
    inlined = substitute(body, lambda leaf: leaf if isinstance(leaf, str) else free.get(leaf.rule, VOID))
    return inlined, [] if dictates else wildcards


@contextmanager
def _blaming(at: object, path: str | None, what: str) -> Iterator[None]:
    """Errors get the line of `at` if it is from a file, and else `path`."""
    try:
        yield
    except (RecursionError, *_HASSIL_ERRORS, *_SHAPE_ERRORS) as error:
        if isinstance(error, InputError) and error.path:
            raise
        if isinstance(error, InputError):
            cause = error.cause
        elif isinstance(error, RecursionError):
            cause = "an expansion rule refers to itself, or is nested too deeply"
        else:
            cause = f"{what} ({type(error).__name__}: {str(error)[:100]})"
        raise (fault(cause, at) if isinstance(at, Text) else InputError(cause, path)) from error


def _check_shape(section: str, name: Text, entry: Any) -> None:
    """hassil loads the entry alone, so that its complaint gets a line."""
    with _blaming(name, None, f"`{name}` is not valid: {_SHAPES[section]}"):
        hassil.Intents.from_dict({"language": "en", "intents": {}, section: {name: entry}})
        # It would take a lone text for a list of its letters.
        blocks = entry["data"] if section == "intents" else [entry] * (section == "lists")
        if any(isinstance(block.get(key), str) for block in blocks for key in ("sentences", "values")):
            raise TypeError("a text stands where a list should")


def _grammar(intents: hassil.Intents, path: str, notes: list[InputError]) -> Grammar:
    converter = Converter(intents, path)

    def phrases(texts: Iterable[str]) -> Node:
        """hassil takes them letter for letter, and where blanks do not count it may leave some behind."""
        said = choice(sequence(spoken_words(text)) for text in texts if not re.search(r"[(\[|]", text))
        return (
            Tagged(said, (Action(tags.WRITTEN, value=tags.JOINER),))
            if intents.settings.ignore_whitespace
            else said
        )

    before = Repeat(converter.rule(_SKIP_WORDS, phrases(intents.skip_words)), 0, 2, _SKIP_CHANCE)
    endings = (
        each for each in intents.skip_words if not re.match(r"(?i)(can|could|would) you$|i('d)? ", each)
    )
    after, rules = Repeat(phrases(endings), 0, 1, _SKIP_CHANCE), {}
    weak = _NO_COMMAND if base_of(intents.language) == ENGLISH.code else _articles(intents)
    for name, intent in intents.intents.items():
        blocks = []
        for number, data in enumerate(intent.data, 1):
            converter.enter(data, f"{name} {number}")
            body = choice(_sentence(converter, data, text, weak, notes) for text in data.sentence_texts)
            fixed = [
                Action(tags.FIXED, str(slot), slot_text(value))
                for slot, value in data.slots.items()
                if value is not None
            ]
            # The fixed slots come first, so that one which is also said gives way.
            blocks.append(sequence([Tagged(NULL, tuple(fixed)), body]) if fixed else body)
        where = (name.path, name.line) if isinstance(name, Text) else (path, None)
        rules[str(name)] = Rule(str(name), sequence([before, choice(blocks), after]), True, *where)
    if not rules:
        raise InputError("no sentences; they stand under `intents:`")
    return Grammar(
        converter.rules | rules,
        tuple(rules),
        notes=tuple(notes),
        language=intents.language,
        wildcards=tuple(converter.wildcards),
    )


def _sentence(
    converter: Converter, data: hassil.IntentData, text: str, weak: set[str], notes: list[InputError]
) -> Node:
    with _blaming(text, None, "not valid sentence templates"):
        body = converter.sentence(hassil.parse_sentence(text).expression)
    if not isinstance(text, Text):
        return _requiring(body, partial(_is_command, weak)) if _has_list(body, [ENTITIES]) else body
    for name in dict.fromkeys(converter.empty_lists):
        notes.append(fault(f"left out the sentences with {{{name}}}, which has no value for them", text))
    if keywords := data.required_keywords:
        return _requiring(body, lambda part: fold(part) in keywords if isinstance(part, str) else True)
    return body


def _articles(intents: hassil.Intents) -> set[str]:
    """The optional words of expansion rules that can be a name and nothing else, as "[der|die] {name}"."""
    converter, found = Converter(intents, BUNDLED), set[str]()
    converter.enter(hassil.IntentData([]), "")
    for rule in intents.expansion_rules.values():
        with suppress(InputError, RecursionError):  # it may need the lists of a block
            body = converter.sentence(rule.expression)
            if _has_list(body, FROM_THE_HOME) and _split(body, partial(_is_command, set()))[1] != VOID:
                found.update(map(fold, words_in(body)))
    return found


def _has_list(node: Node, names: Collection[str]) -> bool:
    return any(each.rule.partition("?")[0] in names for each in references(node))


def _is_command(weak: set[str], part: Node) -> bool:
    return fold(part) not in weak if isinstance(part, str) else not _has_list(part, FROM_THE_HOME)


def _requiring(node: Node, counts: Callable[[Node], bool]) -> Node:
    """The sentences of `node` that have a word or a list which `counts`."""
    return _split(node, counts)[0]


def _split(node: Node, counts: Callable[[Node], bool]) -> tuple[Node, Node]:
    """The sentences with something that `counts`, and the others."""
    if isinstance(node, Choice) and node.absolute:  # a way to say it, and then ways to type that
        spoken = _split(node.items[0], counts)
        return (node, VOID) if spoken[1] == VOID else spoken
    if isinstance(node, Choice):
        having, lacking = zip((VOID, VOID), *(_split(item, counts) for item in node.items), strict=True)
        return (node, VOID) if _any_of(lacking) == VOID else (_any_of(having), _any_of(lacking))
    if not isinstance(node, Sequence):
        return (node, VOID) if counts(node) else (VOID, node)
    parts = [_split(item, counts) for item in node.items]
    if any(without == VOID for _, without in parts):
        return node, VOID
    lacking = tuple(without for _, without in parts)
    ways = (
        Sequence((*lacking[:at], first, *node.items[at + 1 :]))
        for at, (first, _) in enumerate(parts)
        if first != VOID
    )
    return _any_of(ways), Sequence(lacking)


def _any_of(nodes: Iterable[Node]) -> Node:
    return choice(node for node in nodes if node != VOID)
