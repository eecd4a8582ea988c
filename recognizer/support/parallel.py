"""One function over many items: in this process, on local cores, or on a Dask cluster."""

import multiprocessing
import pickle
import queue
import signal
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from recognizer.support.errors import InputError

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Value = TypeVar("Value")

_BATCHES_AHEAD = 8  # for each worker: enough that one long recording does not leave the others idle
_CLUSTER_BATCH = 8  # a Dask task costs about as much as decoding a short recording
_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 120


def map_in_order(
    function: Callable[[Shared, Item], Value],
    shared: Shared,
    items: Iterable[Item],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Generator[Value, None, None]:
    """Yield ``function(shared, item)`` for each item, in order, working only a little ahead.

    `function` must be importable; `shared` is sent once to each worker and must not be changed there.
    An exception is raised at its item's turn. On a cluster, an item whose worker dies is done again.
    """
    if jobs == 1 and scheduler is None:
        yield from (function(shared, item) for item in items)
        return
    task = pickle.dumps(_Task(function, shared))
    with _local_pool(task, jobs) if scheduler is None else _cluster_pool(task, scheduler) as pool:
        remaining = iter(items)
        batches = iter(lambda: list(islice(remaining, pool.batch_size)), [])
        started = (pool.start(pickle.dumps(batch)) for batch in batches)
        pending = deque(islice(started, _BATCHES_AHEAD * pool.workers))
        while pending:
            values, error = pickle.loads(pending.popleft().result())
            pending.extend(islice(started, 1))
            yield from values
            if error is not None:
                raise error


@dataclass(frozen=True)
class _Task:
    function: Callable[[Any, Any], Any]
    shared: Any


@dataclass(frozen=True)
class _Pool:
    start: Callable[[bytes], Any]  # a pickled batch -> a future of what `_run_batch` returns
    workers: int
    batch_size: int


def _run_batch(task: _Task, batch: bytes) -> bytes:
    values = []
    try:
        for item in pickle.loads(batch):
            values.append(task.function(task.shared, item))
    except Exception as error:
        error.add_note(f"In the worker:\n{traceback.format_exc()}")
        return pickle.dumps((values, error))
    return pickle.dumps((values, None))


def _serve(connection: Connection) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    with suppress(EOFError, ConnectionError):  # the parent is gone
        task = pickle.loads(connection.recv_bytes())
        threadpool_limits(1)
        while True:
            connection.send_bytes(_run_batch(task, connection.recv_bytes()))


@contextmanager
def _local_pool(task: bytes, jobs: int) -> Iterator[_Pool]:
    """A pipe and a waiting thread for each process, as ProcessPoolExecutor cannot be stopped at once."""
    context = multiprocessing.get_context("spawn")  # forking would copy locks that other threads hold
    processes = []
    idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()

    def new_worker() -> Connection:
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            process.start()
        processes.append(process)
        ours.send_bytes(task)
        return ours

    def run(batch: bytes) -> bytes:
        try:
            try:
                connection = idle.get_nowait()
            except queue.Empty:
                connection = new_worker()
            connection.send_bytes(batch)
            answer = connection.recv_bytes()
        except (EOFError, ConnectionError) as error:
            raise InputError("a worker process died; if memory ran out, use fewer --jobs") from error
        idle.put(connection)
        return answer

    threads = ThreadPoolExecutor(jobs)
    try:
        yield _Pool(lambda batch: threads.submit(run, batch), jobs, batch_size=1)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for process in processes:
            process.kill()
        threads.shutdown()
        for process in processes:  # again, for one that was only starting
            process.kill()
            process.join()


@contextmanager
def _cluster_pool(task: bytes, scheduler: str) -> Iterator[_Pool]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install this package with its [cluster] extra") from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {scheduler} has no workers") from error
        # Computed, not scattered, so that the scheduler can make it again when its holders die.
        loaded = client.submit(pickle.loads, task, pure=False)
        try:
            yield _Pool(
                lambda batch: client.submit(_run_batch, loaded, batch, pure=False),
                max(1, sum(client.nthreads().values())),
                _CLUSTER_BATCH,
            )
        except distributed.KilledWorker as error:
            raise InputError("one batch of recordings killed several workers of the cluster") from error
        except (distributed.client.FutureCancelledError, distributed.comm.CommClosedError) as error:
            raise InputError(f"lost the Dask scheduler at {scheduler}") from error
