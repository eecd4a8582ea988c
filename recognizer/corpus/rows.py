"""Rows with named fields, from JSON or from a table, and the recordings that they describe."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from recognizer.corpus.recording import Recording, locate, refuse_repeats, seconds, segment_times
from recognizer.errors import InputError

# Names are compared by their letters and digits alone. Where a row has several, the earlier one wins.
_NAMES = {
    "id": "id uttid utteranceid utt key recordingid",
    "audio": "audio audiofilepath audiopath audiofile path filepath file filename wavfilename wavpath wav",
    "text": "text transcript transcription sentence reference hypothesis",
    "speaker": "speaker speakerid spk spkid clientid",
    "intent": "intent",
    "slots": "slots",
    "start": "start starttime offset",
    "end": "end endtime",
    "duration": "duration",
    "status": "status",
}
_FIELDS = {name: (field, rank) for field, names in _NAMES.items() for rank, name in enumerate(names.split())}
_UNIT = re.compile(r"\((s|sec|seconds)\)")
_SLOT_COLUMN = re.compile(r"slots?[._: ]\s*(.+)", re.IGNORECASE)
_NOT_BLANK = re.compile(r"\S")
_HEADER_WITHIN = 30  # lines


class Row(NamedTuple):
    line: int
    fields: dict[str, Any]  # by the keys of _NAMES

    def string(self, field: str, path: Path) -> str | None:
        value = self.fields.get(field)
        return None if value is None else _string(value, field, path, self.line)


def looks_like_json(text: str) -> bool:
    """Not merely a brace: a transcript may open with ``{ a / b }`` or ``[noise]``."""
    return re.match(r'\s*(\[\s*)?\{\s*"', text) is not None


def json_rows(text: str, path: Path) -> Iterator[Row]:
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
        yield Row(line, {field: entry[name] for field, name in _field_names(tuple(entry)).items()})
    if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
        raise InputError("truncated: the array is never closed", path, line)


class Table(NamedTuple):
    """Where a table's header is, and what it says."""

    header_line: int
    delimiter: str
    names: list[str]
    quoted: bool

    @property
    def is_common_voice(self) -> bool:
        return {"clientid", "path", "sentence"} <= set(map(_plain, self.names))


def find_table(text: str) -> Table | None:
    """The early line, and the separator, that name the most known columns: a title may stand above it."""
    best, best_count = None, 0
    for number, line in enumerate(text[:1_000_000].split("\n")[:_HEADER_WITHIN], 1):
        for delimiter in ",\t;|":
            try:
                names = [name.strip() for name in next(csv.reader([line], **_dialect(delimiter)), [])]
            except csv.Error:
                continue
            fields = _field_names(tuple(names))
            if len(fields) > best_count and ("audio" in fields or {"id", "text"} <= fields.keys()):
                best, best_count = Table(number, delimiter, names, quoted=True), len(fields)
                if best.is_common_voice and delimiter == "\t" and '"' not in line:
                    best = best._replace(quoted=False)  # its sentences hold unpaired quotes
    return best


def table_rows(text: str, table: Table, path: Path) -> Iterator[Row]:
    columns = {field: table.names.index(name) for field, name in _field_names(tuple(table.names)).items()}
    spellings = Counter(map(_plain, table.names))
    for column in columns.values():
        if spellings[_plain(table.names[column])] > 1:
            raise InputError(f"two columns are named {table.names[column]!r}", path, table.header_line)
    slot_columns = {m[1]: i for i, name in enumerate(table.names) if (m := _SLOT_COLUMN.fullmatch(name))}
    width = max(column for column, name in enumerate(table.names) if name) + 1
    for line, cells in _cells(text, table, path):
        if not any(cells) or cells == table.names:
            continue
        if any(cells[width:]) and (len(cells) > len(table.names) or columns.get("text") == width - 1):
            cause = f"{len(cells)} cells under {width} headings; quote a text that holds {table.delimiter!r}"
            raise InputError(cause, path, line)
        if len(cells) <= max(
            columns.get("text", 0), columns.get("audio", 0)
        ):  # a missing text must not pass for "reject this"
            raise InputError(f"{len(cells)} cell(s) under {width} headings", path, line)
        cells += [""] * (width - len(cells))
        fields: dict[str, Any] = {field: cells[column] or None for field, column in columns.items()}
        if slots := {name: cells[column] for name, column in slot_columns.items() if cells[column]}:
            fields["slots"] = slots
        if "text" in fields and not (fields["text"] or fields.get("intent") or fields.get("slots")):
            fields["text"] = ""
        for field in ("start", "end", "duration"):
            number = re.fullmatch(r"(\d+),(\d+)", fields.get(field) or "")
            if number and (table.delimiter == ";" or len(number[2]) != 3):  # 1,250 may be a thousand
                fields[field] = f"{number[1]}.{number[2]}"
        yield Row(line, fields)


def _dialect(delimiter: str) -> dict[str, Any]:
    return {"delimiter": delimiter, "skipinitialspace": True}


def _cells(text: str, table: Table, path: Path) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(
        islice(io.StringIO(text), table.header_line, None),
        quoting=csv.QUOTE_MINIMAL if table.quoted else csv.QUOTE_NONE,
        strict=True,
        **_dialect(table.delimiter),
    )
    line = table.header_line + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = table.header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"a quote is unpaired or misplaced ({error})", path, line) from error


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, _UNIT.sub("", name.lower())))


@lru_cache(maxsize=64)
def _field_names(names: tuple[str, ...]) -> dict[str, str]:
    """For each field, the one of `names` that holds it."""
    known = sorted((_FIELDS[plain], name) for name in names if (plain := _plain(name)) in _FIELDS)
    return {field: name for (field, _), name in reversed(known)}


def recordings_from_rows(rows: Iterable[Row], path: Path, folders: list[Path]) -> list[Recording]:
    recordings: list[Recording] = []
    lines, unnamed = [], {}
    for row in rows:
        audio = (row.string("audio", path) or "").strip()
        if not audio:
            raise InputError("no audio file is named (field `audio`)", path, row.line)
        start, end = row_times(row, path)
        name = row.string("id", path)
        if not name:
            name = default_id(audio, start)
            unnamed[len(recordings)] = default_id(audio, start, with_folders=True)
        text, speaker, intent = (row.string(field, path) for field in ("text", "speaker", "intent"))
        labels = (text, speaker or None, intent or None, _slots(row, path))
        recordings.append(Recording(name, locate(audio, folders), *labels, start, end))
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


def row_times(row: Row, path: Path) -> tuple[float | None, float | None]:
    start, end = segment_times(row.fields.get("start"), row.fields.get("end"), path, row.line)
    # Without a start, NeMo's duration only describes the whole file.
    if start is not None and end is None and (length := seconds(row.fields.get("duration"), path, row.line)):
        end = start + length
    return start, end


def _slots(row: Row, path: Path) -> dict[str, str] | None:
    slots = row.fields.get("slots")
    if slots is None:
        return None
    try:
        pairs = (json.loads(slots) if isinstance(slots, str) else slots).items()
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError('`slots` must be a JSON object such as {"size": "large"}', path, row.line) from error
    return {name: _string(value, name, path, row.line) for name, value in pairs if value is not None}


def _string(value: object, field: str, path: Path, line: int) -> str:
    if isinstance(value, dict | list):
        raise InputError(f"`{field}` must be text, not a list or an object", path, line)
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise InputError(f"`{field}` holds half of a surrogate pair", path, line)
    return text
