"""Corpora spread over several files: Kaldi data folders, Sphinx file lists and LibriSpeech trees."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from recognizer.corpus.lines import Entry, content_lines, id_first_entries, trn_entries
from recognizer.corpus.recording import Recording, locate, locate_stem, refuse_repeats, seconds, segment_times
from recognizer.support.errors import InputError
from recognizer.support.files import read_text
from recognizer.support.text import fold

SPHINX_TRANSCRIPTIONS = (".transcription", ".trans", ".lsn", ".trn")
_SPHINX_FRAMES_PER_SECOND = 100
_Span = tuple[Path, float | None, float | None, int | None]  # the file, start, end and channel


def read_kaldi_table(path: Path) -> dict[str, Entry]:
    """One of Kaldi's ``id value`` files."""
    entries = id_first_entries(read_text(path))
    refuse_repeats(((entry.id, entry.line) for entry in entries), path)
    return {entry.id: entry for entry in entries}


def read_kaldi(folder: Path) -> list[Recording]:
    # Kaldi's paths start at the recipe's folder, from which it is run and which holds data/NAME.
    absolute = folder.absolute()
    bases = [absolute, Path.cwd(), *absolute.parents[:3]]
    files = {
        name: locate(_kaldi_file(entry, folder / "wav.scp"), bases)
        for name, entry in read_kaldi_table(folder / "wav.scp").items()
    }
    spans: dict[str, _Span]
    if (segments := folder / "segments").exists():
        spans = {
            name: _kaldi_segment(entry, files, segments) for name, entry in read_kaldi_table(segments).items()
        }
    else:
        spans = {name: (file, None, None, None) for name, file in files.items()}
    texts, speakers = (_kaldi_labels(folder / name, spans) for name in ("text", "utt2spk"))
    return [
        Recording(name, file, texts.get(name), speakers.get(name), start=start, end=end, channel=channel)
        for name, (file, start, end, channel) in spans.items()
    ]


def _kaldi_file(entry: Entry, path: Path) -> str:
    if entry.text.endswith("|") or entry.text.startswith("|"):
        cause = f"{entry.id} is a command, which is never run; name the audio file (FLAC and SPHERE are read)"
        raise InputError(cause, path, entry.line)
    if entry.text in ("", "-") or re.search(r"\.ark:\d+$", entry.text):
        raise InputError(f"{entry.id} must name an audio file of its own", path, entry.line)
    return entry.text


def _kaldi_segment(entry: Entry, files: dict[str, Path], path: Path) -> _Span:
    fields = entry.text.split()
    if len(fields) not in (3, 4) or not all(re.fullmatch("[0-9]{1,2}|-1", field) for field in fields[3:]):
        raise InputError("expected `utterance recording start end [channel]`", path, entry.line)
    name, start, end, channel = [*fields, "-1"][:4]
    if name not in files:
        raise InputError(f"the recording {name!r} is not in wav.scp", path, entry.line)
    to_the_end = re.fullmatch(r"-1(\.0*)?", end)
    return (
        files[name],
        *segment_times(start, None if to_the_end else end, path, entry.line),
        None if channel == "-1" else int(channel),
    )


def _kaldi_labels(path: Path, utterances: Collection[str]) -> dict[str, str]:
    if not path.exists():
        return {}
    entries = read_kaldi_table(path)
    for entry in entries.values():
        if entry.id not in utterances:
            raise InputError(f"the utterance {entry.id!r} has no audio", path, entry.line)
    for name in utterances:
        if name not in entries:
            raise InputError(f"no line for the utterance {name!r}", path)
    return {name: entry.text for name, entry in entries.items()}


def read_sphinx(fileids: Path) -> list[Recording]:
    """``etc/NAME.fileids`` beside ``etc/NAME.transcription``, with the audio under ``wav/``."""
    transcription = locate(fileids.stem, [fileids.parent], SPHINX_TRANSCRIPTIONS)
    entries = trn_entries(read_text(transcription), transcription)
    listed = list(content_lines(read_text(fileids)))
    if len(listed) != len(entries):
        raise InputError(f"{len(listed)} files, but {transcription.name} has {len(entries)} lines", fileids)
    etc = fileids.absolute().parent
    bases = [etc.parent / "wav", etc / "wav", etc, etc.parent]
    by_name = {_last_part(entry.id): entry for entry in entries}
    names_differ = len(by_name) == len(entries)  # otherwise only the order of the lines joins them
    recordings = []
    for (number, line), same_line in zip(listed, entries, strict=True):
        stem, name, start, end = _sphinx_entry(line.replace("\\", "/"), fileids, number)
        entry = by_name.get(_last_part(name)) if names_differ else same_line
        if entry is None or _last_part(entry.id) != _last_part(name):
            raise InputError(f"{name!r} has no line of its own in {transcription.name}", fileids, number)
        speaker = PurePosixPath(stem).parent.name or None
        name = entry.id if names_differ else name
        recordings.append(
            Recording(name, locate_stem(stem, bases), entry.text, speaker, start=start, end=end)
        )
    refuse_repeats(((r.id, number) for r, (number, _) in zip(recordings, listed, strict=True)), fileids)
    return recordings


def _last_part(name: str) -> str:
    return fold(name.rpartition("/")[2])


def _sphinx_entry(line: str, path: Path, number: int) -> tuple[str, str, float | None, float | None]:
    """(file, id, start, end) from ``file`` or ``file first-frame last-frame id``."""
    fields = line.split()
    if len(fields) != 4 or not fields[1].isdigit():
        return line, line, None, None
    start, end = (None if frame == "-1" else seconds(frame, path, number) for frame in fields[1:3])
    rate = _SPHINX_FRAMES_PER_SECOND
    return fields[0], fields[3], start and start / rate, end and end / rate


def read_librispeech(transcripts: list[Path]) -> list[Recording]:
    return [
        Recording(name, locate_stem(name, [path.absolute().parent]), entry.text, name.partition("-")[0])
        for path in transcripts
        for name, entry in read_kaldi_table(path).items()
    ]
