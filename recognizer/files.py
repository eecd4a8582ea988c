"""Reading users' files, writing ours atomically, and finding the bundled ones."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs
import webencodings

from recognizer.errors import InputError

PathLike = str | os.PathLike[str]
MEGABYTE = 1 << 20


def bundled(*parts: str) -> Path:
    """A path under ``grammars/``, ``lexicon/`` or ``data/``, in a wheel or in a checkout."""
    package = Path(__file__).parent
    root = package / "bundled"
    return (root if root.is_dir() else package.parent).joinpath(*parts)


def cache_folder() -> Path:
    return Path(os.environ.get("RECOGNIZER_CACHE") or platformdirs.user_cache_dir("recognizer"))


def read_bytes(path: PathLike, limit: int = 512 * MEGABYTE) -> bytes:
    """The file's content; a file of more than `limit` bytes is refused."""
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            content = b"" if too_large else file.read(limit + 1)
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


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Write beside `path` and rename, so that a crash leaves the old file whole."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be renamed over
            with target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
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


def write_text(path: PathLike, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
