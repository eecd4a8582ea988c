"""Changing a model file without losing a word: to a crash, to a second writer, or to an overwrite."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from recognizer.errors import InputError
from recognizer.files import atomic_write, bundled, read_bytes
from recognizer.model import Model, load_model


def holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


@contextmanager
def only_writer(path: Path) -> Iterator[None]:
    """Wait for others who are changing a model. The lock is on the folder, as the file gets replaced."""
    folder = path.resolve().parent
    if folder == bundled("data", "models").resolve():
        raise InputError("this is a bundled model's place; write your words to a file of your own", path)
    if os.name != "posix":
        yield
        return
    import fcntl

    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror}", path) from error
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def keep_if_lost(path: Path, base: Model, successor: Model) -> Path | None:
    """Copy aside a model that `successor`, made from `base`, is about to overwrite, if it has more."""
    if not holds_data(path):
        return None
    try:
        old = load_model(path)
    except InputError as error:
        raise InputError(f"will not overwrite it: {error.cause}", path) from error
    same_phones = np.array_equal(old.phone_templates.frames, base.phone_templates.frames)
    if same_phones and _recordings(old) <= _recordings(base) | _recordings(successor):
        return None
    names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    backup = next(name for name in names if not name.exists())
    with atomic_write(backup) as file:
        file.write(read_bytes(path))
    return backup


def _recordings(model: Model) -> set[tuple[tuple[str, ...], bytes]]:
    return {(word.key, take.tobytes()) for word in model.enrolled for take in word.takes}
