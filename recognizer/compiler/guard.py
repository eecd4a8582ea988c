"""Building a graph in a child process, since pynini ignores Ctrl-C and aborts when memory ends."""

import os
import pickle
import resource
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from recognizer.compiler.job import Built, Job, Transducer
from recognizer.errors import InputError

# A G that cannot explode, and is below this size, is built before anyone could wait for it.
_ARCS_BUILT_IN_PROCESS = 10_000
BASE_SECONDS, SECONDS_PER_ARC = 20, 1e-3
BASE_BYTES, BYTES_PER_ARC = 2 << 30, 10_000
_NO_PYNINI = 3
_INSTALL_PYNINI = "compiling needs pynini, which conda-forge has for this platform; or use a compiled --graph"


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


def guarded_build(job: Job, keep_stages: bool = False) -> Built:
    if is_quick(job):
        try:
            from recognizer.compiler.stages import build
        except ImportError as error:
            raise InputError(_INSTALL_PYNINI) from error
        return build(job, keep_stages)

    seconds = int(BASE_SECONDS + SECONDS_PER_ARC * len(job.grammar.arcs))
    memory = BASE_BYTES + BYTES_PER_ARC * len(job.grammar.arcs)
    search_path = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
    child = subprocess.run(  # which kills the child on Ctrl-C
        [sys.executable, "-P", "-m", __name__, str(seconds), str(memory)],
        input=pickle.dumps((job, keep_stages)),
        capture_output=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": search_path},
        check=False,
    )
    if child.returncode == 0:
        built: Built = pickle.loads(child.stdout)
        return built
    complaint = child.stderr.decode(errors="replace")
    if child.returncode == _NO_PYNINI:
        raise InputError(_INSTALL_PYNINI)
    if child.returncode < 0 or "MemoryError" in complaint:
        out_of_time = child.returncode == -signal.SIGXCPU
        limit = f"{seconds} s" if out_of_time else f"{memory / (1 << 30):.1f} GB"
        raise InputError(
            f"the graph grew past the limit of {limit} while it was compiled;"
            " look for repeats or optional parts that can match the same words in very many ways"
        )
    raise RuntimeError(f"the compiler failed:\n{complaint}")


def _limit(kind: int, amount: int) -> None:
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (amount if hard == resource.RLIM_INFINITY else min(amount, hard), hard))


def _serve(seconds: int, memory: int) -> None:
    try:
        from recognizer.compiler.stages import build
    except ImportError:
        sys.exit(_NO_PYNINI)
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_CPU, seconds)
    if sys.platform == "linux":  # elsewhere this limit is not enforced
        _limit(resource.RLIMIT_DATA, memory)
    pickle.dump(build(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
