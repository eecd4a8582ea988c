import itertools
import multiprocessing
import operator
import signal
import time

import pytest

from recognizer.support.errors import InputError
from recognizer.support.parallel import map_in_order

# Workers import what they run, so these tests use functions of the standard library.


@pytest.fixture
def others():
    """The processes that other tests' services still have."""
    return set(multiprocessing.active_children())


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_and_lazily(jobs, others):
    taken = itertools.count()
    results = map_in_order(operator.mul, 3, taken, jobs=jobs)
    assert list(itertools.islice(results, 100)) == list(range(0, 300, 3))
    assert next(taken) < 130
    results.close()
    assert set(multiprocessing.active_children()) <= others


def test_an_error_is_raised_at_its_turn():
    results = map_in_order(operator.floordiv, 12, [1, 2, 0, 3], jobs=2)
    assert [next(results), next(results)] == [12, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_busy_workers_are_stopped_on_leaving(others):
    results = map_in_order(operator.call, time.sleep, [0, 3600, 3600], jobs=2)
    next(results)
    results.close()
    assert set(multiprocessing.active_children()) <= others


def test_a_dead_worker_is_an_error_not_a_hang():
    with pytest.raises(InputError, match="worker process died"):
        list(map_in_order(operator.call, signal.raise_signal, [signal.SIGKILL], jobs=2))
