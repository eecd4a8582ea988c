"""What the benchmarks share: CPU clocks and tables."""

import resource
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

Value = TypeVar("Value")
WIDE: dict[str, Any] = {"beam": 1000.0, "max_active": 20_000}


def cpu_seconds() -> float:
    """CPU time of this process and of the children it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    before = cpu_seconds()
    value = work()
    return value, cpu_seconds() - before


def peak_megabytes() -> float:
    """The larger of this process's peak memory and its largest child's."""
    return (
        max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        / 1024
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, printed row by row so that a long run shows progress."""
    print("| " + " | ".join(header) + " |\n|" + " --- |" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
