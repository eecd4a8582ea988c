"""References and hypotheses from two files, joined by id."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from recognizer.corpus.lines import id_first_entries, looks_like_trn, trn_entries
from recognizer.corpus.reader import read_corpus
from recognizer.corpus.recording import refuse_repeats
from recognizer.corpus.rows import (
    Record,
    corpus_table,
    default_id,
    json_rows,
    looks_like_json,
    row_times,
    table_rows,
)
from recognizer.corpus.text import normalized_form
from recognizer.corpus.time_marked import hypotheses_by_segment, read_stm
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_text
from recognizer.support.text import fold

_ID_LIKE = re.compile(r"(?!\d+(st|nd|rd|th|s)?\W*$)\S*[\d_]", re.IGNORECASE)  # utt7, 19-198-0001; not 21, 3rd


class Pair(NamedTuple):
    id: str
    reference: str
    hypothesis: str | None  # None: the recognizer gave no answer
    speaker: str | None = None


class _Transcript(NamedTuple):
    id: str
    text: str | None
    line: int | None = None
    speaker: str | None = None
    audio: str | None = None  # as written
    named: bool = True  # False: the id was made from the audio file's name


def read_pairs(reference: PathLike, hypotheses: PathLike, ids: bool | None = None) -> tuple[list[Pair], bool]:
    """The pairs in the reference's order, and whether ids joined them (if not, line numbers did).

    `ids` says whether lines of plain text start with an id; None decides from how they look.
    """
    reference, hypotheses = Path(reference), Path(hypotheses)
    if reference.suffix.lower() == ".stm" and hypotheses.suffix.lower() == ".ctm":
        timed = hypotheses_by_segment(read_stm(reference), hypotheses)
        if not (pairs := [Pair(segment.id, segment.text, text, segment.speaker) for segment, text in timed]):
            raise InputError("holds no references", reference)
        return pairs, True
    wanted, given = _read(reference, ids), _read(hypotheses, ids)
    if not wanted and not isinstance(wanted, str):
        raise InputError("holds no references", reference)
    if ids is None:
        ids = _lines_start_with_ids(wanted, given, reference)
    if not ids and (isinstance(wanted, str) or isinstance(given, str)):
        return _pair_by_line(wanted, given, reference, hypotheses), False
    return _pair_by_id(_with_ids(wanted), _with_ids(given), reference, hypotheses), True


def _read(path: Path, ids: bool | None) -> list[_Transcript] | str:
    """Transcripts where the format marks its ids, otherwise the bare text."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        return [_Transcript(r.id, r.text, None, r.speaker, str(r.audio)) for r in read_corpus(path)]
    text, suffix = read_text(path), path.suffix.lower()
    if suffix in (".ctm", ".stm"):
        raise InputError(
            "an stm reference goes with ctm hypotheses; otherwise give trn, with an utterance a line", path
        )
    if looks_like_json(text) or suffix in (".json", ".jsonl"):
        return [_from_row(row, path) for row in json_rows(text, path)]
    if suffix in (".csv", ".tsv") and (table := corpus_table(text)):
        return [_from_row(row, path) for row in table_rows(table, path)]
    if suffix == ".csv":
        raise InputError("no header such as `id,text` was found", path)
    if ids is None and looks_like_trn(text):
        return [_Transcript(*entry) for entry in trn_entries(text, path)]
    return text


def _from_row(row: Record, path: Path) -> _Transcript:
    name, text, speaker, audio = (row.string(field, path) for field in ("id", "text", "speaker", "audio"))
    if not (name or audio):
        raise InputError("neither `id` nor `audio` is given", path, row.line)
    if text is None and row.string("status", path) != "error":
        raise InputError(f"{name or audio!r} has no `text`", path, row.line)
    start, _ = row_times(row, path)
    return _Transcript(
        name or default_id(audio or "", start), text, row.line, speaker, None if start else audio, bool(name)
    )


def _with_ids(side: list[_Transcript] | str) -> list[_Transcript]:
    return [_Transcript(*entry) for entry in id_first_entries(side)] if isinstance(side, str) else side


def _lines_start_with_ids(
    wanted: list[_Transcript] | str, given: list[_Transcript] | str, path: Path
) -> bool:
    if not isinstance(wanted, str) and not isinstance(given, str):
        return True
    references, hypotheses = _with_ids(wanted)[:2000], _with_ids(given)
    firsts, others = ([fold(entry.id) for entry in side] for side in (references, hypotheses))
    bare = references if isinstance(wanted, str) else hypotheses[:2000]
    words = {word for entry in bare for word in fold(entry.text or "").split()}
    starts = [fold(entry.id) for entry in bare]
    if 2 * sum(bool(_ID_LIKE.match(start)) and start not in words for start in starts) > len(starts):
        return True
    if not (isinstance(wanted, str) and isinstance(given, str)):
        return not (firsts and others) or not set(firsts).isdisjoint(others)
    could_be_ids = len(set(firsts)) == len(firsts) and others and set(others[:2000]) <= set(firsts)
    if firsts and all(map(str.isdigit, firsts)) and words and not any(map(str.isdigit, words)):
        return True
    if could_be_ids and len(firsts) > 1 and (firsts != others[:2000] or all(map(str.isdigit, firsts))):
        raise InputError("cannot tell whether each line's first word is an id; give --ids or --no-ids", path)
    return False


def _pair_by_line(
    wanted: list[_Transcript] | str, given: list[_Transcript] | str, reference: Path, hypotheses: Path
) -> list[Pair]:
    sides = [
        [_Transcript(str(n), line, n) for n, line in enumerate(side.removesuffix("\n").split("\n"), 1)]
        if isinstance(side, str)
        else list(side)
        for side in (wanted, given)
    ]
    shorter, longer = sorted(sides, key=len)
    while len(longer) > len(shorter) and not (longer[-1].text or "").strip():
        longer.pop()
    if len(longer) != len(shorter):
        cause = f"{len(sides[1])} lines for {len(sides[0])} references, and no ids to join them by"
        raise InputError(cause, hypotheses)
    return [_pair(ours, theirs, reference) for ours, theirs in zip(*sides, strict=True)]


def _pair(ours: _Transcript, theirs: _Transcript | None, reference: Path) -> Pair:
    if ours.text is None:
        raise InputError(f"{ours.id!r} has no `text`", reference, ours.line)
    return Pair(ours.id, ours.text, theirs.text if theirs else None, ours.speaker)


def _pair_by_id(
    wanted: list[_Transcript], given: list[_Transcript], reference: Path, hypotheses: Path
) -> list[Pair]:
    for side, path in ((wanted, reference), (given, hypotheses)):
        refuse_repeats(((t.id if t.named else t.audio or t.id, t.line) for t in side), path)
    finder = _Finder(wanted, reference, hypotheses)
    answers: dict[int, _Transcript] = {}
    for entry in given:
        index = finder.find(entry)
        if answers.setdefault(index, entry) is not entry:
            cause = f"{entry.id!r} is a second hypothesis for {wanted[index].id!r}"
            raise InputError(cause, hypotheses, entry.line)
    return [_pair(ours, answers.get(index), reference) for index, ours in enumerate(wanted)]


class _Finder:
    """The reference that a hypothesis answers: by the strictest kind of key under which it has any."""

    def __init__(self, references: list[_Transcript], reference: Path, hypotheses: Path) -> None:
        self._references, self._path = references, hypotheses
        self._indexes: dict[int, dict[str | None, list[int]]] = {}
        Key = Callable[[_Transcript], str | None]
        self._keys: list[tuple[Key, Key]] = [  # of a reference, of a hypothesis
            (lambda t: t.id, lambda t: t.id if t.named else None),
            (lambda t: _file(reference.parent, t), lambda t: _file(Path(), t)),
            (lambda t: _file(reference.parent, t), lambda t: _file(hypotheses.parent, t)),
            (lambda t: normalized_form(t.id), lambda t: normalized_form(t.id)),
            # Sphinx writes folder/name on one side and name on the other.
            (lambda t: normalized_form(t.id), lambda t: normalized_form(t.id).rpartition("/")[2]),
            (lambda t: normalized_form(t.id).rpartition("/")[2], lambda t: normalized_form(t.id)),
            (lambda t: t.audio and default_id(t.audio, None), lambda t: t.id),
            # trn cannot hold blanks or brackets in an id, so its writers replace them.
            (lambda t: re.sub(r"[\s()]", "_", t.id), lambda t: t.id),
        ]

    def find(self, hypothesis: _Transcript) -> int:
        for kind, (reference_key, hypothesis_key) in enumerate(self._keys):
            if (key := hypothesis_key(hypothesis)) is None:
                continue
            if kind not in self._indexes:
                self._indexes[kind] = defaultdict(list)
                for index, entry in enumerate(self._references):
                    self._indexes[kind][reference_key(entry)].append(index)
            found = self._indexes[kind].get(key, [])
            if len(found) == 1:
                return found[0]
            if found:
                first, second = (self._references[index].id for index in found[:2])
                cause = f"the id {hypothesis.id!r} could be {first!r} or {second!r}"
                raise InputError(cause, self._path, hypothesis.line)
        raise InputError(f"the id {hypothesis.id!r} is not in the reference", self._path, hypothesis.line)


def _file(folder: Path, transcript: _Transcript) -> str | None:
    return transcript.audio and os.path.normpath(folder.absolute() / transcript.audio)
