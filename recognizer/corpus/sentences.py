"""The sentences of a test set, which needs no audio."""

from pathlib import Path
from typing import NamedTuple

from recognizer.corpus.reader import is_json, read_layout
from recognizer.corpus.rows import Record, corpus_table, json_rows, slot_columns, table_rows
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_text
from recognizer.support.text import fold


class Sentence(NamedTuple):
    text: str
    id: str | None = None
    line: int | None = None
    intent: str | None = None
    slots: dict[str, str] | None = None
    rules: tuple[str, ...] = ()
    is_outside: bool = False
    labelled_slots: frozenset[str] = frozenset()
    """The folded names of those that its set labels. Each must be empty unless `slots` has it."""


def sentences_of(rows: list[Record], path: Path, columns: frozenset[str] = frozenset()) -> list[Sentence]:
    """One for each row. `columns` are slots that the set labels, even if no row fills them."""
    names = frozenset(map(fold, {*columns, *(name for row in rows for name in row.slots(path) or ())}))
    sentences = []
    for row in rows:
        text, name, intent = (row.string(field, path) for field in ("text", "id", "intent"))
        slots = row.slots(path) or {} if columns and intent else row.slots(path)
        sentences.append(
            Sentence(
                text or "", name, row.line, intent or None, slots, row.rules(path), row.is_outside, names
            )
        )
    return sentences


def read_sentences(file: PathLike) -> list[Sentence]:
    """From any test set. Recordings that have no text are left out."""
    path = Path(file)
    if (recordings := read_layout(path)) is not None:
        sentences = [Sentence(each.text or "", each.id) for each in recordings]
    else:
        text, columns = read_text(path), frozenset[str]()
        if is_json(text, path):
            rows = list(json_rows(text, path))
        elif table := corpus_table(text, {"text"}):
            rows, columns = list(table_rows(table, path)), frozenset(slot_columns(table))
        else:
            raise InputError("neither JSON Lines nor a table with a header such as `text,intent`", path)
        for row in rows:
            if not (row.fields.get("text") or row.fields.get("audio")):
                raise InputError("this row has no `text`", path, row.line)
        sentences = sentences_of(rows, path, columns)
    if not (sentences := [each for each in sentences if each.text]):
        raise InputError("no row has a `text`", path)
    return sentences
