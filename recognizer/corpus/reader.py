"""Tell a corpus's format from its path and content."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from recognizer.corpus.layouts import SPHINX_TRANSCRIPTIONS, read_kaldi, read_librispeech, read_sphinx
from recognizer.corpus.recording import Recording, refuse_repeats
from recognizer.corpus.rows import (
    corpus_table,
    is_common_voice,
    json_rows,
    looks_like_json,
    recordings_from_rows,
    table_rows,
)
from recognizer.corpus.time_marked import stm_recordings
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_text

_LISTS = (".jsonl", ".json", ".tsv", ".csv", ".fileids")


def read_corpus(path: PathLike) -> list[Recording]:
    """A manifest, table, stm file, Sphinx list, Kaldi folder or LibriSpeech tree. Its paths are absolute."""
    recordings = _read(Path(path))
    if not recordings:
        raise InputError("lists no recordings", path)
    return recordings


def corpus_files(paths: Iterable[Path], recordings: Iterable[Recording] = ()) -> Iterator[Path]:
    """The files that belong to corpora besides those in `paths` themselves."""
    for path in paths:
        folder = path if os.path.isdir(path) else path.parent  # noqa: PTH112 (as below)
        if (folder / "wav.scp").exists():
            yield from (folder / name for name in ("wav.scp", "text", "segments", "utt2spk"))
        elif folder == path:
            yield from folder.rglob("*.trans.txt")
        elif path.suffix.lower() in (".fileids", ".ctl", *SPHINX_TRANSCRIPTIONS):
            yield from map(path.with_suffix, (".fileids", *SPHINX_TRANSCRIPTIONS))
    yield from (recording.audio for recording in recordings)


def read_layout(path: Path) -> list[Recording] | None:
    """None if the path is no other toolkit's corpus, but a file of rows."""
    suffix = path.suffix.lower()
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        return _read_folder(path)
    if path.name in ("wav.scp", "text", "segments") and (path.parent / "wav.scp").exists():
        return read_kaldi(path.parent)
    if path.name.endswith(".trans.txt"):
        return read_librispeech([path])
    if suffix in (".fileids", ".ctl"):
        return read_sphinx(path)
    if suffix == ".transcription":
        return read_sphinx(path.with_suffix(".fileids"))
    if suffix == ".stm":
        return stm_recordings(path)
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError("save the sheet as CSV (UTF-8)", path)
    return None


def is_json(text: str, path: Path) -> bool:
    return looks_like_json(text) or path.suffix.lower() in (".json", ".jsonl") or not text.strip()


def _read(path: Path) -> list[Recording]:
    if (recordings := read_layout(path)) is not None:
        return recordings
    text = read_text(path)
    folder = path.absolute().parent
    if is_json(text, path):
        return recordings_from_rows(json_rows(text, path), path, [folder, Path.cwd()])
    table = corpus_table(text)
    if table is None:
        raise InputError("neither JSON Lines nor a table with a header such as `audio,text`", path)
    folders = [folder / "clips", folder] if is_common_voice(table) else [folder, Path.cwd()]
    return recordings_from_rows(table_rows(table, path), path, folders)


def _read_folder(folder: Path) -> list[Recording]:
    if (folder / "wav.scp").exists():
        return read_kaldi(folder)
    if transcripts := sorted(folder.rglob("[!.]*.trans.txt")):
        recordings = read_librispeech(transcripts)
        refuse_repeats(((recording.id, None) for recording in recordings), folder)
        return recordings
    files = [*folder.glob("*"), *folder.glob("etc/*")]
    lists = sorted(str(file.relative_to(folder)) for file in files if file.suffix.lower() in _LISTS)
    hint = f"; name one of its lists: {', '.join(lists[:8])}" if lists else ""
    raise InputError(f"neither a Kaldi folder (no wav.scp) nor a LibriSpeech tree{hint}", folder)
