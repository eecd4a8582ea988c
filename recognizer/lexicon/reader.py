"""Reads CMUdict, Sphinx and Kaldi dictionaries and baseform files. Each line shows its own format."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from recognizer.language import Language
from recognizer.lexicon.entries import Lexicon, Pronunciation, WordTable, distinct
from recognizer.lexicon.expressions import cost_of, expand
from recognizer.lexicon.ipa import as_english, ipa_labels
from recognizer.lexicon.labels import ENGLISH_LABELS, SILENCE_PHONE, normal_label
from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE, PathLike, read_text
from recognizer.support.tables import find_table
from recognizer.support.text import fold

MAX_BYTES = 128 * MEGABYTE

_FIELD = re.compile(r"[^ \t\xa0]+")
_COMMENT_STARTS = ("#", ";;", "//")
_COMMENT = re.compile(r"\s*(#|;;|//)")
_HEADER = re.compile(r"words? (\w+ )?(pronunciation|phone|phoneme|transcription)s?", re.IGNORECASE)
_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"-?(\d*[.,]\d+(e[-+]?\d+)?|\d+(e[-+]?\d+|\.)|[01])", re.IGNORECASE)


class _Entry(NamedTuple):
    line: int
    words: tuple[str, ...]
    sounds: list[Pronunciation]


def read_lexicon(
    path: PathLike, phones: Collection[str] | None = None, language: Language | None = None
) -> Lexicon:
    """With `phones`, any other label is an error, unless the words have a `language` and it is IPA."""
    text = read_text(path, MAX_BYTES)
    if not any(_content_lines(text)):
        raise InputError("has no pronunciations", path)
    return parse_lexicon(_from_spreadsheet(text, path) or text, path, phones, language)


def parse_lexicon(
    text: str,
    path: PathLike | None = None,
    phones: Collection[str] | None = None,
    language: Language | None = None,
) -> Lexicon:
    entries = []
    short_forms: dict[tuple[str, ...], set[str]] = {}
    for number, line, fields in _content_lines(text):
        try:
            if fields[1:2] == ["="]:
                for words in _long_forms(fields):
                    short_forms.setdefault(words, set()).add(fold(fields[0]))
            else:
                entries.append(_Entry(number, *_entry(line, fields)))
        except InputError as error:
            raise InputError(f"{fields[0][:60]!r}: {error.cause}", path, number) from None

    spellings = _label_spellings(entries, phones)
    listed: dict[tuple[str, ...], list[Pronunciation]] = {}
    for number, words, sounds in entries:
        for labels, cost in sounds:
            try:
                sound = Pronunciation(tuple([spellings[label] for label in labels]), cost)
            except KeyError as error:
                try:
                    sound = Pronunciation(_as_ipa(" ".join(labels), language, error.args[0]), cost)
                except InputError as fault:
                    raise InputError(f"{' '.join(words)!r} {fault.cause}", path, number) from None
            listed.setdefault(tuple(map(fold, words)), []).append(sound)
    table = WordTable({words[0]: sounds for words, sounds in listed.items() if len(words) == 1})
    phrases = {words: distinct(sounds) for words, sounds in listed.items() if len(words) > 1}
    return Lexicon([table], phrases, short_forms)


def _as_ipa(text: str, language: Language | None, unknown: str) -> tuple[str, ...]:
    """In English, plain letters without slashes are more likely a slip than IPA."""
    if language is None or (language.pronouncer == "dictionary" and text.isascii() and text[0] not in "/["):
        raise InputError(f"has the phone {unknown!r}, which the model lacks")
    try:
        if labels := ipa_labels(text):
            return (language.pronouncer == "dictionary" and as_english(labels)) or labels
    except InputError as error:
        raise InputError(f"is not in IPA: {error.cause}") from None
    raise InputError("has no phones")


def _from_spreadsheet(text: str, path: PathLike) -> str | None:
    """A saved sheet's rows with tabs between the cells, or None if the text is no such table."""
    table = find_table(
        text,
        lambda cells: 2 * (len(cells) > 1 and bool(_HEADER.fullmatch(" ".join(cells).strip()))),
        _COMMENT,
        "\t;,",
    )
    first = next(line for _, line, _ in _content_lines(text))
    if table.header is None:
        is_plain = '"\t' not in first if "\t" in first else _PROBABILITY.fullmatch([*first.split(), ""][1])
        if is_plain or table.separator not in first:
            return None
    rows = list(table.rows(path))
    if table.header is None and any(row.width < 2 for row in rows):
        return None
    lines = {row.line: "\t".join(filter(None, row.cells)) for row in rows}
    return "\n".join(lines.get(number, "") for number in range(1, max(lines, default=0) + 1))


def _content_lines(text: str) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        fields = _FIELD.findall(line)
        if "#" in line or ";;" in line or "//" in line:
            if fields[0].startswith(_COMMENT_STARTS) and not _is_punctuation_entry(fields):
                continue
            ends = (
                index for index, field in enumerate(fields) if index and field.startswith(_COMMENT_STARTS)
            )
            fields = fields[: next(ends, None)]
        if fields and not (len(fields) < 5 and _HEADER.fullmatch(" ".join(fields))):
            yield number, line, fields


def _is_punctuation_entry(fields: list[str]) -> bool:
    """CMUdict lists ``#sharp-sign SH AA1 R P S AY1 N``, which is no comment."""
    labels = [field for field in fields[1:] if not _PROBABILITY.fullmatch(field)]
    named = fields[0][1:2].isalpha()
    return named and bool(labels) and all(normal_label(label) in ENGLISH_LABELS for label in labels)


def _long_forms(fields: list[str]) -> list[tuple[str, ...]]:
    forms = [tuple(fold(form).split()) for form in " ".join(fields[2:]).split("|")]
    if any(len(words) < 2 for words in forms):
        raise InputError("a short form stands for two or more words, as in: gonna = going to")
    return forms


def _entry(line: str, fields: list[str]) -> tuple[tuple[str, ...], list[Pronunciation]]:
    if len(fields[0]) > 1 and fields[0].endswith(":") and "\t" not in line:
        fields = [fields[0][:-1], ":", *fields[1:]]
    if ":" in fields[1:]:
        colon = fields.index(":", 1)
        words, sounds = fields[:colon], expand(" ".join(fields[colon + 1 :]))
    else:
        # A tab after several words sets them off from the phones.
        head, tab, rest = line.strip(" \t").partition("\t")
        word_count = len(_FIELD.findall(head)) if tab and not rest.lstrip().startswith(_COMMENT_STARTS) else 1
        words, sounds = fields[:word_count], [_plain_sound(fields[word_count:])]
    if not all(sound.phones for sound in sounds):
        raise InputError("no phones" if len(sounds) == 1 else "one of its variants has no phones")
    words[-1] = _VARIANT_NUMBER.sub("", words[-1])
    return tuple(words), sounds


def _plain_sound(fields: list[str]) -> Pronunciation:
    """In ``lexiconp`` a probability comes first; ``lexiconp_silprob`` adds three numbers about silence."""
    if not fields or not _PROBABILITY.fullmatch(fields[0]):
        return Pronunciation(tuple(fields))
    numbers = 4 if len(fields) > 4 and all(map(_PROBABILITY.fullmatch, fields[1:4])) else 1
    return Pronunciation(tuple(fields[numbers:]), cost_of(fields[0]))


def _label_spellings(entries: list[_Entry], phones: Collection[str] | None) -> dict[str, str]:
    """What each label in the file is called in the lexicon. Labels that `phones` lacks are left out."""
    labels = {label for entry in entries for sound in entry.sounds for label in sound.phones}
    spellings = {label: normal_label(label) for label in labels}
    if phones is None:
        english = set(spellings.values()) <= ENGLISH_LABELS
        if not english and len({label.lower() for label in labels}) < len(labels):
            # In alphabets such as SAMPA, S and s are two phones.
            return {
                label: SILENCE_PHONE if name == SILENCE_PHONE else label for label, name in spellings.items()
            }
        return spellings
    known = {*phones, SILENCE_PHONE}
    usable = {}
    for label, name in spellings.items():
        choices = [label, name, "ah" if label.lower() == "ah0" else name]
        if choice := next((choice for choice in choices if choice in known), None):
            usable[label] = choice
    return usable
