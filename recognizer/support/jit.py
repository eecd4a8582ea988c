"""How every numba kernel is compiled and cached."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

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
            print(
                "note: compiling for this CPU, which takes up to half a minute the first time",
                file=sys.stderr,
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())


class _QuickCache(FunctionCache):
    """numba's own cache first imports its whole compiler, which takes longer than loading our kernels."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _imports_digest(module: str) -> str:
    """A hash of the constants and kernels that a module has taken from our other modules."""
    digest = hashlib.sha256()
    for name, value in vars(sys.modules[module]).items():
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        if isinstance(value, int | float | np.dtype):
            digest.update(f"{name}={value!r}".encode())
        elif (
            isinstance(value, ModuleType) or type(value).__module__.startswith("numba.")
        ) and _in_our_package(home, module):
            digest.update(
                Path(sys.modules[home].__file__ or "").read_bytes() + _imports_digest(home).encode()
            )
    return digest.hexdigest()[:8]


def _in_our_package(home: Any, module: str) -> bool:
    return home != module and str(home).partition(".")[0] == module.partition(".")[0]


def _compile(function: Function, **options: Any) -> Function:
    # numba notices changes to the kernel's own file alone, but it files the cache under this name.
    function.__qualname__ += f"_{_imports_digest(function.__module__)}"
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile with exact floating-point order."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """Compile with sums reordered for vector instructions."""
    return _compile(function, fastmath=_FAST_MATH)


def inner(function: Function) -> Function:
    """Compile for other kernels alone to call, which is quicker. It orders sums as its caller does."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """Compile into each kernel that calls it."""
    return _compile(function, inline="always")
