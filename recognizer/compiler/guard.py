"""Building a graph in a child process, since pynini ignores Ctrl-C and aborts when memory ends."""

import importlib.util
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from recognizer.compiler.job import Built, Job, Transducer
from recognizer.support.errors import InputError

# A G that cannot explode, and is below this size, is built before anyone could wait for it.
_ARCS_BUILT_IN_PROCESS = 30_000
BASE_SECONDS, SECONDS_PER_ARC = 20, 1e-3
BASE_BYTES, BYTES_PER_ARC = 2 << 30, 10_000
_POLL_SECONDS = 0.02
# Its input ends when the parent dies.
_WATCHDOG = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"


def is_quick(job: Job) -> bool:
    if len(job.grammar.arcs) > _ARCS_BUILT_IN_PROCESS:
        return False
    return job.deterministic or _unfolded_arcs(job.grammar) <= _ARCS_BUILT_IN_PROCESS


def _unfolded_arcs(grammar: Transducer) -> int:
    """The size of the tree of all paths, which determinizing cannot exceed; counted only up to our limit."""
    following = defaultdict(list)
    for source, target in zip(grammar.arcs["source"].tolist(), grammar.arcs["target"].tolist(), strict=True):
        following[source].append(target)
    count, waiting = 0, [0]
    while waiting and count <= _ARCS_BUILT_IN_PROCESS:
        targets = following[waiting.pop()]
        count += len(targets)
        waiting += targets
    return count


def require_pynini() -> None:
    if importlib.util.find_spec("pynini") is None:
        raise InputError(
            "compiling needs pynini: `conda install -c conda-forge pynini`, or use a compiled --graph"
        )


def build_here(job: Job, keep_stages: bool = False) -> Built:
    require_pynini()
    from recognizer.compiler.stages import build

    return build(job, keep_stages)


def guarded_build(job: Job, keep_stages: bool = False) -> Built:
    if is_quick(job):
        return build_here(job, keep_stages)
    require_pynini()
    seconds = BASE_SECONDS + SECONDS_PER_ARC * len(job.grammar.arcs)
    memory = BASE_BYTES + BYTES_PER_ARC * len(job.grammar.arcs)
    with (
        tempfile.TemporaryFile() as request,
        tempfile.TemporaryFile() as answer,
        tempfile.TemporaryFile() as log,
    ):
        pickle.dump((job, keep_stages), request)
        request.seek(0)
        with _compiler_process(stdin=request, stdout=answer, stderr=log) as child:
            passed = _limit_passed(child, seconds, memory)
        log.seek(0)
        complaint = log.read().decode(errors="replace")
        if child.returncode == 0:
            answer.seek(0)
            built: Built = pickle.load(answer)
            return built
    if passed or child.returncode < 0 or "MemoryError" in complaint or "bad_alloc" in complaint:
        raise InputError(
            f"the graph grew past the limit of {passed or 'the free memory'} while it was compiled;"
            " look for repeats or optional parts that can match the same words in very many ways"
        )
    raise RuntimeError(f"the compiler failed:\n{complaint}")


@contextmanager
def _compiler_process(**streams: Any) -> Iterator[subprocess.Popen]:
    """A child that is killed and reaped on leaving, and killed by a second one if this process dies.

    pynini holds the interpreter's lock while it works, so the child cannot watch for that itself.
    """
    search_path = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": search_path}
    # OpenFst allocates each state alone. With GNU's C library, huge pages save a fifth of the time.
    environment.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.mxfast=0")
    with ExitStack() as stack:

        def start(*arguments: str, **options: Any) -> subprocess.Popen:
            process = subprocess.Popen([sys.executable, *arguments], **options)
            stack.callback(process.communicate)
            stack.callback(process.kill)
            return process

        child = start("-P", "-m", __name__, env=environment, **streams)
        start("-I", "-S", "-c", _WATCHDOG, str(child.pid), stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        yield child


def _limit_passed(child: subprocess.Popen, seconds: float, memory: int) -> str | None:
    """Wait until the child ends, or has used more CPU time or memory than it may."""
    import psutil

    while child.poll() is None:
        with suppress(psutil.Error):
            # On Windows, a virtual environment's python starts the real one.
            processes = [
                process := psutil.Process(child.pid),
                *(process.children() if psutil.WINDOWS else ()),
            ]
            if sum(sum(each.cpu_times()[:2]) for each in processes) > seconds:
                return f"{seconds:.0f} s"
            if sum(each.memory_info().rss for each in processes) > memory:
                return f"{memory / (1 << 30):.1f} GB"
        time.sleep(_POLL_SECONDS)
    return None


if __name__ == "__main__":
    from recognizer.compiler.stages import build

    pickle.dump(build(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
