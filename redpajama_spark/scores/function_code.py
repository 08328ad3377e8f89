"""A user's function as files that a lake keeps and executors load.

A function in a file travels as its source, with the local modules that it imports. One that is
given from Python is pickled. Nothing here runs it, or the code around it, except `Code.loaded`.
"""

import ast
import importlib
import importlib.abc
import importlib.util
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from redpajama_spark import storage
from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelFile
from redpajama_spark.scores.function_pickles import SUFFIX, is_installed, python_version

Function = Callable[..., Any]
_NEVER_SHIPPED = {*sys.stdlib_module_names, "redpajama_spark"}


@dataclass(frozen=True)
class Code:
    module: str
    attribute: str
    # The modules that are shipped, by name. A module that is installed has none.
    files: tuple[tuple[str, ModelFile], ...]

    @contextmanager
    def loaded(self) -> Iterator[Function]:
        """Give the function. Its module is run once in a process.

        Its modules can be imported only within the block, since a worker outlives a job, and may
        next be sent another version of them.
        """
        shipped = _shipped(self)
        with shipped.importable():
            shipped.function = shipped.function or self._load()
            yield shipped.function

    def _load(self) -> Function:
        file = dict(self.files).get(self.module)
        if file and file.name.endswith(SUFFIX):
            with file.local_path().open("rb") as stream:
                if (version := stream.readline().decode().strip()) != python_version():
                    raise UsageError(
                        f"It was given from Python {version}, and this is {python_version()}. "
                        "Use one version everywhere, or put the function in a file."
                    )
                function: Function = pickle.load(stream)
            return function
        module: Any = importlib.import_module(self.module)
        return reduce(getattr, self.attribute.split("."), module)  # type: ignore[no-any-return]


class _Shipped(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Imports modules from the lake's copies, under the paths that their user knows them by."""

    def __init__(self, code: Code) -> None:
        self._files = {name: file for name, file in code.files if not file.name.endswith(SUFFIX)}
        self._folders = {
            name[:end] for name in self._files for end, mark in enumerate(name) if mark == "."
        }
        self._modules: dict[str, ModuleType] = {}
        self.function: Function | None = None

    @contextmanager
    def importable(self) -> Iterator[None]:
        def take_out() -> dict[str, ModuleType]:
            names = {*self._files, *self._folders}
            return {name: sys.modules.pop(name) for name in names if name in sys.modules}

        others = take_out()
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._modules = take_out()
            sys.modules.update(others)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name in self._files:
            return importlib.util.spec_from_loader(name, self)
        return ModuleSpec(name, None, is_package=True) if name in self._folders else None

    def get_filename(self, name: str) -> str:
        return self._files[name].name

    def get_data(self, path: str) -> bytes:
        for file in self._files.values():
            if file.name == path:
                return file.local_path().read_bytes()
        raise FileNotFoundError(path)


_shipped = lru_cache(maxsize=64)(_Shipped)


def find_modules(place: str) -> tuple[str, dict[str, str]]:
    """Return the name of the module at `place`, and the path of each module to ship."""
    if place.endswith((".py", SUFFIX)):
        # A name of our own, so that a file called `re.py` hides no module.
        name = "_redpajama_spark_score"
        is_script = place.endswith(".py") and os.path.isfile(place)
        neighbours = _imported(os.path.dirname(place), place) if is_script else {}
        return name, {**neighbours, name: place}
    root, path = module_file(place)
    if is_installed(path):
        return place, {}
    return place, _imported(root, path, place)


def module_file(module: str) -> tuple[str, str]:
    """Return the folder that a module is imported from, and its file. This imports nothing."""
    first, *rest = module.split(".")
    roots = [os.getcwd(), *sys.path]
    # An editable install is found by a hook, and is on no path.
    spec = importlib.util.find_spec(first) if first.isidentifier() else None
    if spec and spec.has_location and spec.origin:
        roots.append(str(Path(spec.origin).parents[bool(spec.submodule_search_locations)]))
    for root in map(storage.absolute, filter(None, roots)):
        stem = os.path.join(root, first, *rest)
        for path in (f"{stem}.py", os.path.join(stem, "__init__.py")):
            if os.path.isfile(path):
                return root, path
    raise UsageError(
        f"There is no module '{module}', here or installed. For a file, write file.py:function."
    )


def _imported(root: str, path: str, module: str | None = None) -> dict[str, str]:
    """Return the modules below `root` that the file imports, directly or not."""
    found, waiting = {}, [(module or "", path)]
    while waiting:
        name, file = waiting.pop()
        package = name if file.endswith("__init__.py") else name.rpartition(".")[0]
        for wanted in {name, *_imports(file, package)}:
            parts = wanted.split(".")
            for each in (".".join(parts[: n + 1]) for n in range(len(parts)) if wanted):
                stem = os.path.join(root, *each.split("."))
                for candidate in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
                    is_new = each not in found and parts[0] not in _NEVER_SHIPPED
                    if is_new and os.path.isfile(candidate):
                        found[each] = candidate
                        waiting.append((each, candidate))
    return found


def _imports(path: str, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(Path(path).read_bytes(), path)
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is not valid Python: {error}. Correct it.") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
