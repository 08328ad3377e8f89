"""The decorators that compile this project's kernels, and the disk cache behind them.

This uses private names of Numba, which is why pyproject.toml gives Numba an upper bound.
"""

import contextlib
import hashlib
import inspect
import marshal
import os
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk. Indexes are not checked."""
    compiled = numba.njit(**_OPTIONS)(function)
    # With nowhere to write, each process compiles for itself.
    with contextlib.suppress(RuntimeError, OSError):
        compiled._cache = _open_cache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that kernels call. It may neither create nor return an array.

    That spares it reference counting, which costs more than the work of most helpers.
    """
    compiled = numba.njit(_nrt=False, forceinline=True, **_OPTIONS)(function)
    resolve = compiled.get_call_template
    # Numba would compile the helper again for each constant that a caller passes.
    compiled.get_call_template = lambda args, keywords: resolve(
        tuple(numba.types.unliteral(arg) for arg in args), keywords
    )
    return cast(Function, compiled)


@helper
def indexes(start: int, stop: int) -> range:
    """Return a range of 31-bit indexes, which the compiler can see are never negative.

    Numba otherwise checks each use of an index for counting from the end.
    """
    return range(start & 0x7FFFFFFF, stop & 0x7FFFFFFF)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache misses changes to helpers and constants that live in other files."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        digest = hashlib.sha256()
        _digest_code(self._py_func, digest, set())
        return (*super()._index_key(signature, codegen), digest.hexdigest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (AttributeError, EOFError, ImportError, OSError, pickle.UnpicklingError):
            # Damaged, or left by a version with other types: start afresh.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs time, not the run.
            super().save_overload(signature, result)


def _digest_code(function: Any, digest: Any, seen: set[Any]) -> None:
    """Feed `digest` the code of `function` and every global that is compiled into it."""
    if function in seen:
        return
    seen.add(function)
    code = function.__code__
    # Version 2 of marshal is the last whose output does not depend on reference counts.
    constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
    digest.update(marshal.dumps((code.co_code, code.co_names, constants), 2))
    for name in code.co_names:
        value = function.__globals__.get(name)
        if hasattr(value, "py_func"):
            _digest_code(value.py_func, digest, seen)
            continue
        for part in value if isinstance(value, tuple) else (value,):
            if isinstance(part, np.ndarray | np.generic):
                digest.update(part.tobytes())
            elif isinstance(part, int | float | str | bytes):
                digest.update(repr(part).encode())


def _open_cache(function: Callable[..., Any]) -> _Cache:
    try:
        return _Cache(function)
    except RuntimeError:
        # Neither the package nor the home folder is writable, as on many executors.
        folder = Path(tempfile.gettempdir()) / f"redpajama-spark-kernels-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid != os.getuid():
            raise  # The cache holds code to run, so another user must not own it.
        numba.config.CACHE_DIR = str(folder)
        return _Cache(function)
