"""Work that is slow to do, kept on disk under a hash of everything that went into it."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from recognizer.support.archive import Arrays, read_archive, write_archive
from recognizer.support.errors import InputError
from recognizer.support.files import cache_folder, only_writer

MAX_BYTES = 1 << 30  # in each folder
_KIND, _VERSION = "cached", 1
_SEAL = "sha256"
Entry = tuple[dict[str, Any], Arrays]


def cached(folder_name: str, key: bytes, make: Callable[[], Entry]) -> Entry:
    """A header and arrays. A cache that is damaged or cannot be written only costs time."""
    path = _place(folder_name, key).with_suffix(".npz")
    with suppress(InputError):
        entry = read_archive(path, _KIND, _VERSION)
        with suppress(OSError):
            path.touch()
        return entry
    entry = make()
    with suppress(InputError, OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_archive(path, _KIND, _VERSION, *entry)
        _evict(path.parent)
    return entry


def cached_files(folder_name: str, key: bytes, write: Callable[[Path], object]) -> Path:
    """A folder that `write` has filled, for files to map into memory. Damaged ones are made again."""
    folder = _place(folder_name, key)
    if not _is_whole(folder):
        with only_writer(folder, wait=True):
            if not _is_whole(folder):  # another process may have made it by now
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(mode=0o700, parents=True)
                write(folder)
                (folder / _SEAL).write_bytes(_contents_digest(folder))
                _evict(folder.parent)
    with suppress(OSError):
        os.utime(folder)
    return folder


def file_sha256(path: Path) -> str:
    """It is computed once for each state of the file."""

    def hashed() -> Entry:
        with path.open("rb") as file:
            return {"sha256": hashlib.file_digest(file, "sha256").hexdigest()}, {}

    status = path.stat()
    state = f"{path.resolve()} {status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
    return str(cached("hashes", os.fsencode(state), hashed)[0]["sha256"])


def source_digest(sources: Iterable[Path]) -> bytes:
    """For a key, so that an entry does not outlive the code that made it."""
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


def _place(folder_name: str, key: bytes) -> Path:
    return cache_folder() / folder_name / hashlib.sha256(key).hexdigest()[:40]


def _contents_digest(folder: Path) -> bytes:
    return " ".join(file_sha256(file) for file in sorted(folder.iterdir()) if file.name != _SEAL).encode()


def _is_whole(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / _SEAL).read_bytes() == _contents_digest(folder)
    return False


def _evict(folder: Path) -> None:
    total = 0
    for entry in sorted(folder.glob("[!.]*"), key=lambda entry: -entry.stat().st_mtime):
        total += sum(file.stat().st_size for file in (entry.iterdir() if entry.is_dir() else [entry]))
        if total > MAX_BYTES:
            (shutil.rmtree if entry.is_dir() else os.unlink)(entry)
