"""How every numba kernel is compiled.

numba's cache goes stale when a callee in another file changes, so a kernel calls only its own file's kernels.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that lets LLVM vectorize, short of assuming that infinity never occurs.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


class _FirstRunNotice(event.Listener):
    """Tells someone at a terminal why the first run takes so long."""

    shown = False

    def on_start(self, compiling: event.Event) -> None:
        is_ours = str(compiling.data["dispatcher"].py_func.__module__).startswith("recognizer.")
        if is_ours and not self.shown and sys.stderr and sys.stderr.isatty():
            self.shown = True
            print("note: compiling for this CPU, which takes up to a minute the first time", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())


def _compile(function: Function, **options: Any) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(nogil=True, error_model="numpy", **options)(function))


def kernel(function: Function) -> Function:
    """Compile with exact floating-point order."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """Compile with sums reordered for vector instructions."""
    return _compile(function, fastmath=_FAST_MATH)


def inlined(function: Function) -> Function:
    """Compile into each kernel that calls it."""
    return _compile(function, inline="always")
