"""Decoding many files, where one bad file does not stop the others."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from recognizer.api.recognizer import Recognizer
from recognizer.errors import InputError
from recognizer.result import Result


class Decoded(NamedTuple):
    audio: str
    id: str
    """The file's stem, with a number if an earlier file has the same one."""
    result: Result | None = None
    error: str | None = None
    span: tuple[float, float] | None = None
    """Where the utterance is in a recording that was cut into several, in seconds."""

    def to_json(self) -> dict[str, Any]:
        fields = (self.result or Result("no_match")).to_json()
        if self.error:
            fields |= {"status": "error", "error": self.error}
        times = {"start": round(self.span[0], 3), "end": round(self.span[1], 3)} if self.span else {}
        return {"audio": self.audio, **times, **fields}


class _Task(NamedTuple):
    recognizer: Recognizer
    segment: bool
    detailed: bool


def decode_files(
    recognizer: Recognizer,
    files: Sequence[str],
    *,
    segment: bool = False,
    detailed: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Iterator[Decoded]:
    """In the order given. Results keep their lattices and alignments only if `detailed`."""
    task, items = _Task(recognizer, segment, detailed), []
    seen: Counter[str] = Counter()
    for file in files:
        stem = Path(file).stem
        seen[stem] += 1
        # A cluster's workers have working folders of their own.
        path = Path(file).absolute() if scheduler else Path(file)
        items.append((path, Decoded(file, stem if seen[stem] == 1 else f"{stem}#{seen[stem]}")))
    if scheduler is None and min(jobs, len(files)) <= 1:
        for item in items:
            yield from _decode(task, item)
        return
    from recognizer.parallel import map_in_order

    for found in map_in_order(_decode_whole, task, items, jobs=jobs, scheduler=scheduler):
        yield from found


def _decode_whole(task: _Task, item: tuple[Path, Decoded]) -> list[Decoded]:
    return list(_decode(task, item))


def _decode(task: _Task, item: tuple[Path, Decoded]) -> Iterator[Decoded]:
    path, blank = item

    def kept(result: Result) -> Result:
        return (
            result
            if task.detailed
            else dataclasses.replace(result, lattice=None, alignment=None, evidence=None)
        )

    try:
        if task.segment:
            from recognizer.live import segment_file

            for turn in segment_file(task.recognizer, path):
                yield blank._replace(result=kept(turn.result), span=(turn.start, turn.end))
        else:
            yield blank._replace(result=kept(task.recognizer.decode(path)))
    except InputError as error:
        yield blank._replace(error=str(error))
