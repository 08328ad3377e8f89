"""The decorators that compile this project's kernels.

They and the cache use private names of Numba, so pyproject.toml gives Numba an upper bound.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from redpajama_spark.text.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk. Indexes are not checked."""
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = cache = KernelCache(compiled)
    load_or_compile = compiled.compile

    def compile_once(signature: Any) -> Any:
        # Numba's lock comes first, as it does for a kernel that another one calls.
        with global_compiler_lock, cache.compiling_alone(signature):
            return load_or_compile(signature)

    compiled.compile = compile_once
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that kernels call. It may neither create nor return an array.

    That spares it reference counting, which costs more than the work of most helpers.
    """
    compiled = numba.njit(_nrt=False, forceinline=True, **_OPTIONS)(function)
    return cast(Function, once_for_all_constants(compiled))


def routine(function: Function) -> Function:
    """Compile a helper that is long or seldom runs. Inlining it would only slow compiling.

    Only kernels and helpers can call it.
    """
    compiled = numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Function, once_for_all_constants(compiled))


def jitable(function: Function) -> Function:
    """Let a kernel take in a plain function that allocates arrays and calls other kernels.

    A chain of kernels then costs one call from Python, and each link can still be called alone.
    """
    return cast(Function, register_jitable(inline="always")(function))


def once_for_all_constants(compiled: Any) -> Any:
    """Numba would compile a function again for each constant that a caller passes."""
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: resolve(
        tuple(numba.types.unliteral(arg) for arg in args), keywords
    )
    return compiled


@helper
def indexes(start: int, stop: int) -> range:
    """Return a range of 31-bit indexes, which the compiler can see are never negative.

    Numba otherwise checks each use of an index for counting from the end.
    """
    return range(start & 0x7FFFFFFF, stop & 0x7FFFFFFF)
