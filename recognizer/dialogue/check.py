"""Everything that is wrong or risky in a grammar, found without audio."""

from collections.abc import Iterable, Iterator, Mapping

from recognizer.compiler.compiler import model_vocabulary, read_lexicons
from recognizer.compiler.vocabulary import Vocabulary
from recognizer.dialogue.likeness import Likeness
from recognizer.grammar import Grammar
from recognizer.grammar.readers.formats import is_templates, read_with_problems
from recognizer.grammar.readers.slots import filled
from recognizer.grammar.review import (
    Finding,
    omissions,
    sentence_faults,
    tag_faults,
    unused_rules,
    used_rules,
)
from recognizer.grammar.rivals import rivals
from recognizer.lexicon.espeak import LanguageError
from recognizer.model import Model, load_model
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.text import fold

ALIKE_DISTANCE = 0.6
_MOST_PAIRS_MEASURED = 50_000
_MOST_PAIRS_SHOWN = 50


def check_grammar(
    path: PathLike,
    *,
    model: PathLike | Model | None = None,
    lexicons: Iterable[PathLike] = (),
    slots: Mapping[str, PathLike] | None = None,
    rules: Iterable[str] | None = None,
    language: str | None = None,
) -> list[Finding]:
    """The findings in order of file and line. What can be read of a faulty grammar is checked too."""
    grammar, problems, departures = read_with_problems(path, language)
    findings = [Finding.from_error(problem) for problem in problems]
    findings += [
        Finding.from_error(each)._replace(severity="warning", kind="departure") for each in departures
    ]
    if grammar is not None:
        grammar = grammar.with_active(rules) if rules else grammar
        files: dict[str, str] = {}
        for rule, file in (slots or {}).items():
            try:
                grammar = filled(grammar, {rule: file})
                files = dict.fromkeys(grammar.values, str(file)) | files
            except InputError as error:
                findings.append(Finding.from_error(error))
        loaded = load_model(model or "accurate")  # its templates alone are needed, and those need no download
        findings += [*unused_rules(grammar), *omissions(grammar), *tag_faults(grammar)]
        if grammar.unfilled and is_templates(path):  # elsewhere, a rule is empty because its author said so
            message = (
                f"left out the sentences that need {', '.join(grammar.unfilled)}; --slot can give values"
            )
            findings.append(Finding("warning", "left out", message, grammar.path))
        try:
            findings += (f for f in sentence_faults(grammar) if not (problems and f.kind == "empty"))
        except InputError as error:
            findings.append(Finding.from_error(error))
        findings += _sounds(grammar, files, loaded, lexicons) if grammar.mode == "voice" else ()
    return sorted(findings, key=lambda finding: (finding.path or "", finding.line or 0))


def _sounds(
    grammar: Grammar, files: Mapping[str, str], model: Model, lexicons: Iterable[PathLike]
) -> Iterator[Finding]:
    try:
        model = model.speaking(grammar.language)
        vocabulary = model_vocabulary(model, read_lexicons(lexicons, model), grammar.word_languages)
        yield from _pronunciations(grammar, files, vocabulary)
        yield from (Finding("warning", "language", note, grammar.path) for note in model.language_notes)
        yield from _sound_alikes(grammar, Likeness(model, vocabulary))
    except InputError as error:
        yield Finding.from_error(error)._replace(path=str(error.path or grammar.path))


def _pronunciations(grammar: Grammar, files: Mapping[str, str], vocabulary: Vocabulary) -> Iterator[Finding]:
    places: dict[str, tuple[str, str | None, int | None]] = {}
    for rule in used_rules(grammar):
        if rule.name in grammar.values:
            found = [
                (word, files[rule.name], None) for value in grammar.values[rule.name] for word in value.words
            ]
        else:
            found = [(word, rule.path, line) for word, line in rule.word_lines.items()]  # type: ignore[misc]
        for place in found:
            places.setdefault(fold(place[0]), place)
    taught = {word for key in vocabulary.enrolled for word in key}
    names = {number: name for name, number in vocabulary.inventory.labels.items()}
    for folded, (word, path, line) in places.items():
        if folded in taught:
            continue
        try:
            sounds = vocabulary.sounds(word)
        except LanguageError:
            raise
        except InputError as error:
            yield Finding(
                "warning" if grammar.is_borrowed else "error", "unspeakable", error.cause, path, line
            )
            continue
        if word in vocabulary.guessed:
            phones = " ".join(names[label] for label in min(sounds, key=lambda sound: sound[1])[0])
            yield Finding(
                "warning", "guessed", f'the pronunciation of "{word}" is guessed: {phones}', path, line
            )


def _sound_alikes(grammar: Grammar, likeness: Likeness) -> Iterator[Finding]:
    measured: set[frozenset[object]] = set()
    close: list[tuple[float, Finding]] = []
    pairs = ((rule, pair) for rule, phrases in rivals(grammar) for pair in likeness.candidates(phrases))
    for rule, (first, second) in pairs:
        if len(measured) == _MOST_PAIRS_MEASURED:
            yield Finding.warning("incomplete", "too many similar phrases to compare them all", rule)
            break
        if frozenset((first, second)) not in measured:
            measured.add(frozenset((first, second)))
            if (apart := likeness.distance(first, second)) < ALIKE_DISTANCE:
                ours, theirs = (" ".join(map(str, words)) for words in (first, second))
                message = f'"{ours}" and "{theirs}" sound alike (distance {apart:.2f}) in rule <{rule.name}>'
                line = rule.word_lines.get(str(second[0]), rule.line)
                close.append((apart, Finding("warning", "alike", message, rule.path, line)))
    close.sort(key=lambda found: found[0])
    yield from (finding for _, finding in close[:_MOST_PAIRS_SHOWN])
    if len(close) > _MOST_PAIRS_SHOWN:
        message = f"{len(close) - _MOST_PAIRS_SHOWN} more pairs sound alike, but less so"
        yield Finding("warning", "incomplete", message, grammar.path)
