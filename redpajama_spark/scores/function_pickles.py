"""Turn a function that is given from Python, as in a notebook cell, into a file."""

import hashlib
import io
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from types import CodeType
from typing import Any

from redpajama_spark import storage
from redpajama_spark.errors import UsageError
from redpajama_spark.models.cache import cache_folder, writable_cache_folder
from redpajama_spark.models.store import FUNCTIONS_FOLDER

SUFFIX = ".pickle"
_MODULE_FACTS = {"__name__", "__package__", "__path__", "__file__"}


def python_version() -> str:
    return "{}.{}".format(*sys.version_info)


def is_installed(path: str) -> bool:
    """Whether a module's file is in Python's own folders, so that executors have it too."""
    return path.startswith(_library_folders()) or bool(re.search(r"/(site|dist)-packages/", path))


@cache
def _library_folders() -> tuple[str, ...]:
    folders = sysconfig.get_path("stdlib"), *site.getsitepackages()
    return tuple(storage.join(folder, "") for folder in folders)


def with_functions_saved(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` with `FILE:NAME` in place of each function."""

    def saved(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: saved(inner) for key, inner in value.items()}
        return _save(value) if callable(value) and not isinstance(value, type) else value

    return dict(saved(settings))


def _save(function: Callable[..., Any]) -> str:
    import cloudpickle

    name = re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__))
    try:
        with _local_modules_by_value():
            content, checksum = cloudpickle.dumps(function), _checksum(function)
    except Exception as error:
        raise UsageError(
            f"The function {name} cannot be sent to the executors ({error}). Have it open its "
            "files and models when it is first called, or give it as file.py:function."
        ) from error
    file, folder = f"{FUNCTIONS_FOLDER}/{checksum}{SUFFIX}", writable_cache_folder()
    if not (folder / file).is_file():
        storage.write_bytes(str(folder / file), f"{python_version()}\n".encode() + content)
    return f"{file if folder == cache_folder() else folder / file}:{name}"


@contextmanager
def _local_modules_by_value() -> Iterator[None]:
    """By default a pickle only names what it takes from a module, which executors may lack."""
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    local = [
        module
        for name, module in list(sys.modules.items())
        if name not in registered and name.partition(".")[0] != "redpajama_spark"
        if isinstance(path := getattr(module, "__dict__", {}).get("__file__"), str)
        and path.endswith(".py")
        and not is_installed(path)
        and module.__name__ == name
    ]
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def _checksum(value: Any) -> str:
    """Hash a function with all that it uses, alike in every process.

    Its pickle will not do: that holds a cell's temporary file name, and sets in a random order.
    """
    import cloudpickle

    class Stable(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> Any:
            kind = type(part)
            if kind is str:
                # Equal strings are otherwise written once or twice, as they happen to be shared.
                is_class_id = part in cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
                return b"class" if is_class_id else b"s" + part.encode(errors="surrogatepass")
            if kind in (set, frozenset):
                return sorted(
                    repr(one) if type(one) in (str, int) else _checksum(one) for one in part
                )
            if kind is CodeType:
                names = part.co_names, part.co_varnames, part.co_freevars
                return [part.co_code, list(part.co_consts), repr(names), part.co_exceptiontable]
            if kind is dict and "__name__" in part and part.keys() <= _MODULE_FACTS:
                return b"module"
            return None

    stream = io.BytesIO()
    Stable(stream).dump(value)
    return hashlib.sha256(python_version().encode() + stream.getvalue()).hexdigest()[:32]
