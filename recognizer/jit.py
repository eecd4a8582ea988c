"""How every numba kernel is compiled.

numba's cache goes stale when a callee in another file changes, so a kernel calls only its own file's kernels.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that lets LLVM vectorize, short of assuming that infinity never occurs.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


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
