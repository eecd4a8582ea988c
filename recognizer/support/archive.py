"""Our stored files: a zip of NumPy arrays with a versioned JSON header, and no pickle."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, atomic_write

Arrays = dict[str, np.ndarray]


def pack_text(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)


def unpack_text(array: np.ndarray) -> str:
    return array.tobytes().decode()


def section(arrays: Mapping[str, np.ndarray], name: str) -> Arrays:
    """The arrays stored by `nest` under `name`."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


def nest(name: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{name}/{key}": array for key, array in arrays.items()}


def read_section(path: PathLike, name: str) -> Arrays:
    """Only the arrays under `name`, from a file that is known to be sound."""
    with np.load(path) as stored:
        return {
            key.removeprefix(f"{name}/"): stored[key] for key in stored.files if key.startswith(f"{name}/")
        }


def write_archive(
    path: PathLike,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    *,
    replace_enrolled: bool = False,
    compress: bool = False,
) -> None:
    stamped = json.dumps({"kind": kind, "version": version, **header}, ensure_ascii=False)
    with atomic_write(path, replace_enrolled) as file:
        (np.savez_compressed if compress else np.savez)(
            file, allow_pickle=False, header=pack_text(stamped), **arrays
        )


def read_archive(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays of a file of this `kind`, up to this `version`. Checksums catch damage."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            arrays = {name: stored[name] for name in stored.files}
        header = json.loads(unpack_text(arrays.pop("header")))
        found_kind, found_version = header["kind"], header["version"]
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError) as error:
        raise InputError(f"not a recognizer {kind} file, or a damaged one", path) from error
    if found_kind != kind:
        raise InputError(f"a {found_kind} file, where a {kind} file is needed", path)
    if found_version not in range(1, version + 1):
        raise InputError(
            f"{kind} format {found_version}, but this release reads up to format {version}", path
        )
    return header, arrays
