"""Reading users' files, writing ours atomically, and finding the bundled ones."""

import hashlib
import io
import itertools
import os
import re
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import BinaryIO

import platformdirs
import webencodings

from recognizer.support.errors import InputError

PathLike = str | os.PathLike[str]
MEGABYTE = 1 << 20
_unsaved: ContextVar[tuple[Path, bytes] | None] = ContextVar("unsaved", default=None)


def bundled(*parts: str) -> Path:
    """A path under ``grammars/``, ``lexicon/`` or ``data/``, in a wheel or in a checkout."""
    package = Path(__file__).parents[1]
    root = package / "bundled"
    return (root if root.is_dir() else package.parent).joinpath(*parts)


def cache_folder() -> Path:
    return Path(os.environ.get("RECOGNIZER_CACHE") or platformdirs.user_cache_dir("recognizer"))


@contextmanager
def as_if_saved(path: Path, content: bytes) -> Iterator[None]:
    """Within it, this thread reads `content` in place of that file's own."""
    token = _unsaved.set((path.resolve(), content))
    try:
        yield
    finally:
        _unsaved.reset(token)


def read_bytes(path: PathLike, limit: int = 512 * MEGABYTE) -> bytes:
    """The file's content; a file of more than `limit` bytes is refused."""
    if (unsaved := _unsaved.get()) and unsaved[0] == Path(path).resolve():
        return unsaved[1]
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            # In pieces, since `read` reserves all that it is asked for. A pipe does not tell its size.
            pieces = itertools.islice(iter(lambda: file.read(MEGABYTE), b""), limit // MEGABYTE + 1)
            content = b"" if too_large else b"".join(pieces)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    if too_large or len(content) > limit:
        raise InputError(f"larger than the limit of {limit // MEGABYTE} MB", path)
    return content


def decode_text(content: bytes, path: PathLike | None = None) -> str:
    """UTF-8, or UTF-16 with a byte-order mark, with every line ending as ``\\n``."""
    try:
        text: str = webencodings.decode(content, webencodings.UTF8, errors="strict")[0]
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError("not UTF-8 text; save the file as UTF-8", path, line) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: PathLike, limit: int = 512 * MEGABYTE) -> str:
    return decode_text(read_bytes(path, limit), path)


def holds_enrolled_words(path: PathLike) -> bool:
    """Whether this is a model with takes in it, which may be the only copy of those recordings."""
    try:
        with zipfile.ZipFile(path if Path(path).is_file() else io.BytesIO()) as archive:
            return "enrolled/audio.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def refuse_if_enrolled(path: PathLike) -> None:
    if holds_enrolled_words(path):
        raise InputError(
            "holds enrolled words, which would be lost; write to another file, or delete it", path
        )


def keep_copy(path: PathLike) -> Path:
    """Copy a file to NAME.1.bak, or to the first higher number that is free."""
    backup = next(
        name for number in itertools.count(1) if not (name := Path(f"{path}.{number}.bak")).exists()
    )
    with atomic_write(backup) as file, Path(path).open("rb") as original:
        shutil.copymode(path, file.name)
        shutil.copyfileobj(original, file)
    return backup


@contextmanager
def atomic_write(path: PathLike, replace_enrolled: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path` and rename, so that a crash leaves the old file whole."""
    target = Path(path)
    if not replace_enrolled:
        refuse_if_enrolled(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be renamed over
            with target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(target.parent)
        draft = target.with_name(f".{target.name}.{os.getpid()}-{secrets.token_hex(4)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror or error}", path) from error


@cache  # once a folder, since a run may write thousands of files there
def _remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(".*.part"):
        if found := re.search(r"\.(\d{1,9})-[0-9a-f]{8}\.part$", draft.name):
            import psutil

            if not psutil.pid_exists(int(found[1])):
                with suppress(OSError):
                    draft.unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


@contextmanager
def only_writer(path: Path, wait: bool) -> Iterator[None]:
    """Keep this user's other processes from changing `path`. The lock is in the cache: files get replaced."""
    from filelock import FileLock, Timeout

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(cache_folder() / "locks" / name, timeout=-1 if wait else 0))
        except Timeout as error:
            raise InputError("another run is writing to this file", path) from error
        except (OSError, NotImplementedError):
            pass  # a read-only cache, or a network file system without locks
        yield
