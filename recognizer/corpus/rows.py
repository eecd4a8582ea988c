"""Rows with named fields, from JSON or from a table, and the recordings that they describe."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from recognizer.corpus.recording import Recording, locate, refuse_repeats, seconds, segment_times
from recognizer.support.errors import InputError
from recognizer.support.tables import Table, find_table

# Names are compared by their letters and digits alone. Where a row has several, the earlier one wins.
_NAMES = {
    "id": "id uttid utteranceid utt key recordingid",
    "audio": "audio audiofilepath audiopath audiofile path filepath file filename wavfilename wavpath wav",
    "text": "text transcript transcription sentence reference hypothesis",
    "speaker": "speaker speakerid spk spkid clientid",
    "language": "language lang locale",
    "intent": "intent",
    "slots": "slots",
    "start": "start starttime offset",
    "end": "end endtime",
    "duration": "duration",
    "status": "status",
    "rules": "rules rule activerules",
    "typed": "typed",
}
_FIELDS = {name: (field, rank) for field, names in _NAMES.items() for rank, name in enumerate(names.split())}
_UNIT = re.compile(r"\((s|sec|seconds)\)")
_SLOT_COLUMN = re.compile(r"slots?[._: ]\s*(.+)", re.IGNORECASE)
_NOT_BLANK = re.compile(r"\S")


class Record(NamedTuple):
    line: int
    fields: dict[str, Any]  # by the keys of _NAMES

    def string(self, field: str, path: Path) -> str | None:
        value = self.fields.get(field)
        return None if value is None else _string(value, field, path, self.line)

    @property
    def is_outside(self) -> bool:
        """Whether it is marked as not in the grammar."""
        return any(_plain(str(self.fields.get(field))) == "nomatch" for field in ("status", "intent"))

    def rules(self, path: Path) -> tuple[str, ...]:
        given = self.fields.get("rules") or []
        texts = [
            _string(each, "rules", path, self.line)
            for each in (given if isinstance(given, list) else [given])
        ]
        return tuple(name for text in texts for name in re.split(r"[\s,;|]+", text) if name)

    def slots(self, path: Path) -> dict[str, str] | None:
        slots = self.fields.get("slots")
        if slots is None:
            return None
        try:
            pairs = (json.loads(slots) if isinstance(slots, str) else slots).items()
        except (ValueError, AttributeError, RecursionError) as error:
            cause = '`slots` must be a JSON object such as {"size": "large"}'
            raise InputError(cause, path, self.line) from error
        return {name: _string(value, name, path, self.line) for name, value in pairs if value is not None}


def looks_like_json(text: str) -> bool:
    """Not merely a brace: a transcript may open with ``{ a / b }`` or ``[noise]``."""
    return re.match(r'\s*(\[\s*)?\{\s*"', text) is not None


def json_rows(text: str, path: Path) -> Iterator[Record]:
    """JSON Lines, or one array of objects; an object may be spread over lines."""
    decoder = json.JSONDecoder()
    position, line, counted = 0, 1, 0
    while found := _NOT_BLANK.search(text, position):
        position = found.start()
        line += text.count("\n", counted, position)
        counted = position
        if found[0] in "[,]":
            position += 1
            continue
        try:
            entry, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid JSON: {getattr(error, 'msg', error)}", path, line) from error
        if not isinstance(entry, dict):
            raise InputError('expected an object such as {"audio": "a.wav", "text": "yes"}', path, line)
        yield Record(line, {field: entry[name] for field, name in _field_names(tuple(entry)).items()})
    if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
        raise InputError("truncated: the array is never closed", path, line)


def corpus_table(text: str, needed: Set[str] = frozenset({"id", "text"})) -> Table | None:
    """None if no early line names the columns of a corpus: that of the audio, or those `needed`."""

    def headings(cells: list[str]) -> int:
        fields = _field_names(tuple(cells))
        return len(fields) if "audio" in fields or needed <= fields.keys() else 0

    table = find_table(text, headings)
    return table if table.header else None


def slot_columns(table: Table) -> dict[str, int]:
    names = table.header.cells if table.header else []
    return {found[1]: at for at, name in enumerate(names) if (found := _SLOT_COLUMN.fullmatch(name))}


def is_common_voice(table: Table) -> bool:
    return bool(table.header and {"clientid", "path", "sentence"} <= set(map(_plain, table.header.cells)))


def table_rows(table: Table, path: Path) -> Iterator[Record]:
    header_line, names = table.header or (0, [])
    columns = {field: names.index(name) for field, name in _field_names(tuple(names)).items()}
    spellings = Counter(map(_plain, names))
    for column in columns.values():
        if spellings[_plain(names[column])] > 1:
            raise InputError(f"two columns are named {names[column]!r}", path, header_line)
    of_slots = slot_columns(table)
    width = max(column for column, name in enumerate(names) if name) + 1
    # Common Voice's own tables hold unpaired quotes. A copy saved with quoted headings has them paired.
    quoted = not is_common_voice(table) or table.separator != "\t" or '"path"' in table.text[:1000]
    for line, cells in table.rows(path, quoted):
        if not any(cells):
            continue
        if any(cells[width:]) and (len(cells) > len(names) or columns.get("text") == width - 1):
            cause = f"{len(cells)} cells under {width} headings; quote a text that holds {table.separator!r}"
            raise InputError(cause, path, line)
        if len(cells) <= max(
            columns.get("text", 0), columns.get("audio", 0)
        ):  # a missing text must not pass for "reject this"
            raise InputError(f"{len(cells)} cell(s) under {width} headings", path, line)
        cells += [""] * (width - len(cells))
        fields: dict[str, Any] = {field: cells[column] or None for field, column in columns.items()}
        if slots := {name: cells[column] for name, column in of_slots.items() if cells[column]}:
            fields["slots"] = slots
        if "text" in fields and not (fields["text"] or fields.get("intent") or fields.get("slots")):
            fields["text"] = ""
        for field in ("start", "end", "duration"):
            number = re.fullmatch(r"(\d+),(\d+)", fields.get(field) or "")
            if number and (table.separator == ";" or len(number[2]) != 3):  # 1,250 may be a thousand
                fields[field] = f"{number[1]}.{number[2]}"
        yield Record(line, fields)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, _UNIT.sub("", name.lower())))


@lru_cache(maxsize=64)
def _field_names(names: tuple[str, ...]) -> dict[str, str]:
    """For each field, the one of `names` that holds it."""
    known = sorted((_FIELDS[plain], name) for name in names if (plain := _plain(name)) in _FIELDS)
    return {field: name for (field, _), name in reversed(known)}


def recordings_from_rows(rows: Iterable[Record], path: Path, folders: list[Path]) -> list[Recording]:
    recordings: list[Recording] = []
    lines, unnamed = [], {}
    for row in rows:
        audio = (row.string("audio", path) or "").strip()
        if not audio and row.fields.get("typed") is True:  # a sentence for `grammar test`
            continue
        if not audio:
            raise InputError("no audio file is named (field `audio`)", path, row.line)
        start, end = row_times(row, path)
        name = row.string("id", path)
        if not name:
            name = default_id(audio, start)
            unnamed[len(recordings)] = default_id(audio, start, with_folders=True)
        text, speaker, intent = (row.string(field, path) for field in ("text", "speaker", "intent"))
        language = code if isinstance(code := row.fields.get("language"), str) else None
        labels = (text, speaker or None, intent or None, row.slots(path))
        labels = ("", speaker or None, None, None) if row.is_outside else labels
        recordings.append(
            Recording(
                name, locate(audio, folders), *labels, start, end, language=language, rules=row.rules(path)
            )
        )
        lines.append(row.line)
    uses = Counter(recording.id for recording in recordings)
    for index, longer_name in unnamed.items():
        if uses[recordings[index].id] > 1:
            recordings[index] = replace(recordings[index], id=longer_name)
    refuse_repeats(zip((recording.id for recording in recordings), lines, strict=True), path)
    return recordings


def default_id(audio: str, start: float | None, with_folders: bool = False) -> str:
    file = PurePosixPath(audio.replace("\\", "/"))
    stem = str(file.parent / file.stem) if with_folders else file.stem
    return f"{stem}@{start:.3f}" if start else stem


def row_times(row: Record, path: Path) -> tuple[float | None, float | None]:
    start, end = segment_times(row.fields.get("start"), row.fields.get("end"), path, row.line)
    # Without a start, NeMo's duration only describes the whole file.
    if start is not None and end is None and (length := seconds(row.fields.get("duration"), path, row.line)):
        end = start + length
    return start, end


def _string(value: object, field: str, path: Path, line: int) -> str:
    if isinstance(value, dict | list):
        raise InputError(f"`{field}` must be text, not a list or an object", path, line)
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise InputError(f"`{field}` holds half of a surrogate pair", path, line)
    return text
