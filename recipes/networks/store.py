"""The recipe's working folder: many arrays of different lengths in one memory-mapped file."""

import argparse
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from recipes.places import CORPORA, ROOT
from recognizer.frontend.base import FrontEnd
from recognizer.frontend.registry import front_end_from_arrays
from recognizer.support.archive import read_archive, write_archive
from recognizer.support.files import atomic_write, read_text, write_text

VERSION = 1


def recipe_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "networks", help="about 4 GB")
    return parser


class Store(Mapping[str, np.ndarray]):
    def __init__(self, path: Path) -> None:
        index = json.loads(read_text(path.with_suffix(".json")))
        if index["version"] != VERSION:
            raise ValueError(f"{path} is of another format; delete the working folder")
        self._spans: dict[str, list[int]] = index["spans"]
        self.rows = np.asarray(np.memmap(path, index["dtype"], "r")).reshape(-1, *index["row_shape"])

    def __getitem__(self, key: str) -> np.ndarray:
        start, end = self._spans[key]
        return self.rows[start:end]

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)


def write_store(path: Path, items: Iterable[tuple[str, np.ndarray]]) -> Store:
    spans, end = {}, 0
    with atomic_write(path) as file:
        for key, array in items:
            file.write(array.tobytes())
            spans[key] = (end, end := end + len(array))
    index = {"version": VERSION, "dtype": array.dtype.name, "row_shape": array.shape[1:], "spans": spans}
    write_text(path.with_suffix(".json"), json.dumps(index))
    return Store(path)


def finish_store(path: Path, items: Iterable[tuple[str, np.ndarray]]) -> Store:
    """Write the store unless an earlier run completed it."""
    return Store(path) if path.with_suffix(".json").exists() else write_store(path, items)


def to_pcm(samples: np.ndarray) -> np.ndarray:
    return np.round(samples * (32000 / max(np.abs(samples).max(), 1e-6))).astype(np.int16)


def from_pcm(pcm: np.ndarray) -> np.ndarray:
    return pcm * np.float32(1 / 32768)


def write_front_end(path: Path, front_end: FrontEnd) -> None:
    write_archive(path, "front end", 1, {"name": front_end.name}, front_end.arrays)


def read_front_end(path: Path) -> FrontEnd:
    header, arrays = read_archive(path, "front end", 1)
    return front_end_from_arrays(header["name"], arrays)
