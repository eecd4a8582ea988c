"""Answers saved as they arrive, so that an interrupted run resumes."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from recognizer.corpus import Recording
from recognizer.evaluation.answer import Answer
from recognizer.support.errors import InputError
from recognizer.support.files import only_writer

FORMAT_VERSION = 1
_LINE_START = b'{"version": '


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@cache
def code_digest() -> str:
    """Another release, or an edited checkout, may give other answers."""
    code = hashlib.sha256()
    for source in sorted(Path(__file__).parent.parent.rglob("*.py")):
        code.update(source.read_bytes())
    return code.hexdigest()


def recording_key(recording: Recording, condition: object) -> str:
    """Changes when the audio file is replaced, or when anything else that an answer depends on does."""
    try:
        status = recording.audio.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, ValueError):
        version = None
    return digest(
        recording.id,
        recording.alternatives or recording.text,
        recording.start,
        recording.end,
        recording.channel,
        (recording.intent, recording.slots, recording.rules),
        version,
        condition,
    )


class Journal:
    """JSON Lines, only ever appended to. Every line carries the configuration that produced it."""

    def __init__(self, file: BinaryIO, path: Path, configuration: str) -> None:
        self._file, self._path, self._configuration = file, path, configuration
        self._offsets: dict[str, int] = {}
        offset = file.seek(0)
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n") and line[: len(_LINE_START)] == _LINE_START[: len(line)]:
                file.truncate(offset)  # the run was stopped in the middle of this line
                break
            self._offsets[self._key_of(line, number)] = offset
            offset += len(line)

    def _key_of(self, line: bytes, number: int) -> str:
        try:
            entry = json.loads(line)
            if (entry["version"], entry["configuration"]) == (FORMAT_VERSION, self._configuration):
                _answer(entry)
                return str(entry["key"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                "not a line that `evaluate` wrote; give another file", self._path, number
            ) from error
        raise InputError(
            "holds results of another model, language, settings or release; delete it or give another file",
            self._path,
        )

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def read(self, key: str) -> Answer:
        self._file.seek(self._offsets[key])
        return _answer(json.loads(self._file.readline()))

    def write(self, key: str, recording: Recording, snr_db: float | None, answer: Answer) -> None:
        entry = {
            "version": FORMAT_VERSION,
            "id": recording.id,
            "snr_db": snr_db,
            **dataclasses.asdict(answer),
        }
        line = json.dumps(entry | {"configuration": self._configuration, "key": key})
        try:
            self._file.write(line.encode() + b"\n")
            self._file.flush()
        except OSError as error:
            raise InputError(f"cannot write: {error.strerror}", self._path) from error


def _answer(entry: dict) -> Answer:
    fields = {field.name: entry[field.name] for field in dataclasses.fields(Answer) if field.name in entry}
    fields["nbest"] = [(text, cost) for text, cost in entry["nbest"]]
    return Answer(**fields)


@contextmanager
def open_journal(path: Path, configuration: str) -> Iterator[Journal]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            raise InputError("results can be kept only in a regular file", path)
        file = open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115, PTH123
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror}", path) from error
    try:
        with only_writer(path, wait=False):
            yield Journal(file, path, configuration)
    finally:
        with suppress(OSError):  # a write that failed has been reported
            file.close()
