"""Work that is slow to do, kept on disk under a hash of everything that went into it."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from recognizer.support.archive import Arrays, read_archive, write_archive
from recognizer.support.errors import InputError
from recognizer.support.files import cache_folder

MAX_BYTES = 1 << 30  # in each folder
_KIND, _VERSION = "cached", 1
Entry = tuple[dict[str, Any], Arrays]


def cached(folder_name: str, key: bytes, make: Callable[[], Entry]) -> Entry:
    """A header and arrays. A cache that is damaged or cannot be written only costs time."""
    folder = cache_folder() / folder_name
    path = folder / f"{hashlib.sha256(key).hexdigest()[:40]}.npz"
    with suppress(InputError):
        entry = read_archive(path, _KIND, _VERSION)
        with suppress(OSError):
            path.touch()
        return entry
    entry = make()
    with suppress(InputError, OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_archive(path, _KIND, _VERSION, *entry)
        _evict(folder)
    return entry


def source_digest(sources: Iterable[Path]) -> bytes:
    """For a key, so that an entry does not outlive the code that made it."""
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


def _evict(folder: Path) -> None:
    total = 0
    for status, path in sorted(((p.stat(), p) for p in folder.glob("*.npz")), key=lambda e: -e[0].st_mtime):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
