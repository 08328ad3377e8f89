"""Compiled kernels on disk: shipped inside the package, or shared by the processes of a machine.

A file's name is a digest of all that its code depends on, the CPU included. So files may be moved
and folders shared. Numba's own cache does not allow that, and it misses changes to helpers and
constants that live in other files.
"""

import hashlib
import inspect
import marshal
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from redpajama_spark import storage

# Each file that this process has loaded or saved, by its place inside the package.
_used: dict[Path, Path] = {}


class KernelCache(NullCache):  # type: ignore[misc]
    """The compiled forms of one Numba function. Numba calls `load_overload` and `save_overload`."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self._function = dispatcher, dispatcher.py_func

    @contextmanager
    def compiling_alone(self, signature: Any) -> Iterator[None]:
        """If the kernel is missing, wait for any process that is compiling it, and hold off others.

        The lock ends with its process. Where there are no locks, each process compiles for itself.
        """
        places = self._places(signature)
        with ExitStack() as held:
            if not any(map(os.path.isfile, places)):
                with suppress(ImportError, OSError):
                    import fcntl  # Absent on Windows.

                    lock = (shared_folder() / places[0].name).with_suffix(".lock")
                    # Unlike `flock`, this is not passed on to a fork.
                    fcntl.lockf(held.enter_context(lock.open("ab")), fcntl.LOCK_EX)
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own cache calls `context.refresh`, which imports the compiler: half a second.
        rtsys.initialize(context)
        places = self._places(signature)
        for path in places:
            # It may be missing or damaged, or name a type that is gone.
            with suppress(AttributeError, EOFError, ImportError, OSError, pickle.UnpicklingError):
                result = CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
                _used[places[0]] = path
                return result
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds addresses that are this process's own.
            return
        shipped = self._places(signature)[0]
        with suppress(OSError):  # A full disk costs time, not the run.
            path = shared_folder() / shipped.name
            storage.write_bytes(str(path), dumps(result._reduce()))
            _used[shipped] = path

    def _places(self, signature: Any) -> list[Path]:
        """Return the kernel's place inside the package, then any in the shared folder."""
        facts = (
            self._code_digest,
            list(map(_describe_type, signature)),
            # The operating system, and the CPU's name and features.
            self._dispatcher.targetctx.codegen().magic_tuple(),
            (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__),
            (repr(numba.config.OPT), numba.config.BOUNDSCHECK),
        )
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        name = f"{self._function.__module__}.{self._function.__name__}-{digest}.kernel"
        places = [Path(inspect.getfile(self._function)).with_name("__pycache__") / name]
        with suppress(OSError):
            places.append(shared_folder() / name)
        return places

    @cached_property
    def _code_digest(self) -> str:
        digest = hashlib.sha256()
        with suppress(OSError):
            digest.update(Path(inspect.getfile(self._function)).read_bytes())
        _feed(self._dispatcher, digest.update, set())
        return digest.hexdigest()


@cache
def shared_folder() -> Path:
    """Return where this user's processes save kernels. Raises `OSError` if there is no place."""
    with suppress(OSError, RuntimeError):
        folder = Path(numba.config.CACHE_DIR or storage.cache_folder() / "kernels").absolute()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder
    # Many executors have no home that they can write to.
    folder = Path(tempfile.gettempdir(), f"redpajama-spark-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} would hold code to run, but another user owns it")
    return folder


def ship_used_kernels() -> None:
    """Copy the kernels that this process has used into the package, to go wherever it goes."""
    for shipped, path in _used.items():
        if path != shipped:
            storage.write_bytes(str(shipped), path.read_bytes())


def _describe_type(kind: Any) -> Any:
    """The name of a named tuple's type leaves out the names of its fields."""
    if isinstance(kind, numba.types.BaseTuple):
        return str(kind), getattr(kind, "fields", None), list(map(_describe_type, kind))
    return str(kind)


def _feed(value: Any, update: Callable[[bytes], None], seen: set[Any]) -> None:
    """Give `update` a value that is compiled into a kernel, and all that this in turn refers to."""
    if isinstance(value, np.ndarray | np.generic):
        update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
    elif isinstance(value, int | float | str | bytes | np.dtype):
        update(repr(value).encode())
    elif isinstance(value, tuple):
        for part in value:
            _feed(part, update, seen)
    elif isinstance(value, type):
        _feed(getattr(value, "_fields", None), update, seen)
    elif hasattr(value, "py_func"):
        update(repr(sorted(value.targetoptions.items())).encode())
        _feed(value.py_func, update, seen)
    elif isinstance(value, numba.extending._Intrinsic):
        _feed(value._defn, update, seen)
    elif inspect.isfunction(value) and value not in seen:
        seen.add(value)
        enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
        _feed((value.__defaults__, enclosed), update, seen)
        for name in _feed_code(value.__code__, update):
            _feed(value.__globals__.get(name), update, seen)


def _feed_code(code: CodeType, update: Callable[[bytes], None]) -> list[str]:
    """Return the names that `code` and the functions inside it look up."""
    constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
    # Version 2 of marshal is the last whose output does not depend on reference counts.
    update(marshal.dumps((code.co_code, code.co_names, constants), 2))
    inner = filter(inspect.iscode, code.co_consts)
    return [*code.co_names, *(name for each in inner for name in _feed_code(each, update))]
