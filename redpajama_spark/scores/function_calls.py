"""Call a user's function on documents, and say where it fails."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.scores.batched import is_batched
from redpajama_spark.scores.function_code import Code, Function
from redpajama_spark.scores.function_pickles import is_installed

# By key. A function that returns no dict has the one key "".
Columns = dict[str, Any]
_PACKAGE = str(Path(__file__).parents[1])


class FunctionFailed(RedPajamaError):
    """A user's function raised, or returned what no column can hold."""


@dataclass(frozen=True)
class Caller:
    code: Code
    # The function and its setting, as errors name them.
    label: str

    @contextmanager
    def loaded(self) -> Iterator[Function]:
        is_loaded = False
        try:
            with self.code.loaded() as function:
                is_loaded = True
                if not callable(function):
                    raise UsageError(f"{self.label} is not a function. Name one.")
                yield function
        except (Exception, SystemExit) as error:
            if is_loaded:
                raise
            raise UsageError(
                f"{self.label} cannot be loaded{_place(error)}: {_described(error)}. Correct it, "
                "and install what it imports on the driver and on the executors."
            ) from error

    def call(self, function: Function, documents: pa.RecordBatch) -> Columns:
        """Return a list or an array for each key."""
        if is_batched(function):
            return self._call_once(function, documents)
        results: list[Any] = []
        try:
            results.extend(map(function, documents["text"].to_pylist()))
        except (Exception, SystemExit) as error:
            raise self._raised(error, documents.slice(len(results), 1)) from error
        if not any(isinstance(result, Mapping) for result in results):
            return {"": results}
        rows = [r if isinstance(r, Mapping) else {} if r is None else {"": r} for r in results]
        keys = dict.fromkeys(key for row in rows for key in row)
        return {str(key): [row.get(key) for row in rows] for key in keys}

    def failure(self, what: str, documents: pa.RecordBatch, remedy: str) -> FunctionFailed:
        first = documents.select(["id", "url"]).slice(0, 1).to_pylist()[0]
        where = f"the document {first['id']}" + (f" ({first['url'][:200]})" if first["url"] else "")
        if len(documents) > 1:
            where = f"the batch of {len(documents):,} that starts with {where}"
        return FunctionFailed(f"{self.label} {what}, on {where}. {remedy}")

    def _call_once(self, function: Function, documents: pa.RecordBatch) -> Columns:
        try:
            result = function(documents)
        except (Exception, SystemExit) as error:
            raise self._raised(*_narrowed(function, error, documents)) from error
        if isinstance(result, pa.RecordBatch | pa.Table):
            result = dict(zip(result.schema.names, result.columns, strict=True))
        # A pandas DataFrame is no Mapping, and a Series has `items` too.
        has_keys = isinstance(result, Mapping) or hasattr(result, "columns")
        columns = {str(key): values for key, values in result.items()} if has_keys else {"": result}
        for values in columns.values():
            is_column = hasattr(values, "__len__") and not isinstance(values, str | bytes)
            if not is_column or len(values) != len(documents):
                found = f"{len(values):,} values" if is_column else f"one {type(values).__name__}"
                raise self.failure(f"returned {found}", documents, "Return a value for each.")
        return columns

    def _raised(self, error: BaseException, documents: pa.RecordBatch) -> FunctionFailed:
        what = f"raised {_described(error)}{_place(error)}"
        return self.failure(what, documents, "Correct it, and run again with --recompute.")


def as_array(values: Any) -> pa.Array:
    """Raises an ArrowException, TypeError or OverflowError for values of no one type."""
    if isinstance(values, pa.ChunkedArray):
        return values.combine_chunks()
    if isinstance(values, list | tuple):
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return values if isinstance(values, pa.Array) else pa.array(values)


def _narrowed(
    function: Function, error: BaseException, documents: pa.RecordBatch
) -> tuple[BaseException, pa.RecordBatch]:
    """Halve a batch for as long as one half fails too."""
    half = len(documents) // 2
    for part in (documents.slice(0, half), documents.slice(half)) if half else ():
        try:
            function(part)
        except (Exception, SystemExit) as again:
            return _narrowed(function, again, part)
    return error, documents


def _described(error: BaseException) -> str:
    text = " ".join(str(error).split())[:300].rstrip(".")
    return text if isinstance(error, UsageError) else f"{type(error).__name__}: {text}".rstrip(": ")


def _place(error: BaseException) -> str:
    """Name the last line of the user's own code, or else the last of any library's."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_PACKAGE, "<frozen"))
    ]
    # Compiled libraries give their sources as relative paths.
    own = [
        f
        for f in frames
        if not is_installed(f.filename) and not f.filename.endswith((".pyx", ".pxi"))
    ]
    return "".join(f" at line {f.lineno} of {f.filename}" for f in (own or frames)[-1:])
