"""Decoding many files, where one bad file does not stop the others."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.result import Result
from recognizer.support.errors import InputError

if TYPE_CHECKING:
    from recognizer.live.wake import WakePhrases


class Decoded(NamedTuple):
    audio: str
    id: str
    result: Result | None = None
    error: str | None = None
    span: tuple[float, float] | None = None
    """Where the utterance is in a recording that was cut into several, in seconds."""
    wake: str | None = None

    def to_json(self) -> dict[str, Any]:
        fields = (self.result or Result("no_match")).to_json()
        if self.error:
            fields |= {"status": "error", "error": self.error}
        times = {"start": round(self.span[0], 3), "end": round(self.span[1], 3)} if self.span else {}
        return {"audio": self.audio, **times, **({"wake": self.wake} if self.wake else {}), **fields}


class _Task(NamedTuple):
    recognizer: Recognizer
    segment: bool
    wake: Any
    detailed: bool


def file_ids(files: Sequence[str]) -> Iterator[str]:
    """Each file's stem, with a number if an earlier file has the same one."""
    seen: Counter[str] = Counter()
    for file in files:
        stem = Path(file).stem
        seen[stem] += 1
        yield stem if seen[stem] == 1 else f"{stem}#{seen[stem]}"


def decode_files(
    recognizer: Recognizer,
    files: Sequence[str],
    *,
    segment: bool = False,
    wake: "WakePhrases | tuple[()]" = (),
    detailed: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Iterator[Decoded]:
    """In the order given. Results keep their lattices and alignments only if `detailed`."""
    task = _Task(recognizer, segment, wake, detailed)
    # A cluster's workers have working folders of their own.
    paths = (Path(file).absolute() if scheduler else Path(file) for file in files)
    items = zip(paths, map(Decoded, files, file_ids(files)), strict=True)
    if scheduler is None and min(jobs, len(files)) <= 1:
        for item in items:
            yield from _decode(task, item)
        return
    from recognizer.support.parallel import map_in_order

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

            for turn in segment_file(task.recognizer, path, wake=task.wake):
                error, span = str(turn.result.error or "") or None, (turn.start, turn.end)
                yield Decoded(blank.audio, blank.id, kept(turn.result), error, span, turn.wake)
        else:
            yield blank._replace(result=kept(task.recognizer.decode(path)))
    except InputError as error:
        yield blank._replace(error=str(error))
