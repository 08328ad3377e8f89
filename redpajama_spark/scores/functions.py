"""Scores from a user's own Python functions."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.lake.schemas import DOCUMENTS
from redpajama_spark.models.cache import checksum
from redpajama_spark.models.store import ModelStore, on_disk
from redpajama_spark.scores.batched import is_batched
from redpajama_spark.scores.function_calls import Caller, FunctionFailed, as_array
from redpajama_spark.scores.function_code import Code, Function, find_modules, module_file
from redpajama_spark.scores.function_pickles import SUFFIX
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.value_types import (
    TYPES,
    column_suffix,
    nan_as_null,
    prefixed_schema,
    type_name,
)

_ANNOTATIONS = {"float": "double", "int": "long", "bool": "boolean", "str": "string"}
_UNSTORABLE = (pa.ArrowException, TypeError, ValueError, OverflowError)
_TRIAL_TEXTS = (
    "The Old Mill\n\nThe mill was built in 1824, and it ground flour until 1961. Today it is a "
    "museum, and on Sundays the wheel still turns!\n\nIs it open in winter? Yes, from 10:00 to "
    "16:00. Tickets cost $4.50.\n- Write to ann@example.org\n- See https://example.org/mill\n" * 3,
    "Hello there",
)
_TRIAL_PAGE = {
    "id": "0" * 32,
    "url": "https://example.org/a-made-up-trial-page",
    "domain": "example.org",
    "title": "The Old Mill",
    "date": datetime(2024, 2, 21, tzinfo=UTC),
    "language_score": 1.0,
    "metadata": "{}",
    "snapshot": "trial",
    "language": "en",
}


@dataclass(frozen=True)
class FunctionScorer:
    name: str
    schema: pa.Schema
    fingerprint: str
    caller: Caller
    # The function's key for each column, and the column's type.
    types: dict[str, str]
    inputs: tuple[str, ...]

    def __call__(self, documents: pa.RecordBatch, language: str) -> pa.RecordBatch:
        with self.caller.loaded() as function:
            returned = self.caller.call(function, documents) if len(documents) else {}
        columns = {column_suffix(key): values for key, values in returned.items()}
        for key in columns.keys() - self.types.keys():
            if any(value is not None for value in columns[key]):
                found = f"the key '{key}'" if key else "no dict"
                raise self.caller.failure(
                    f"returned {found}, unlike before",
                    documents.slice(
                        next(n for n, v in enumerate(columns[key]) if v is not None), 1
                    ),
                    f"Give every key in scores.python.{self.name}.types, and add --recompute.",
                )
        arrays = [
            self._stored(columns.get(key), kind, documents) for key, kind in self.types.items()
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)

    def _stored(self, values: Any, kind: str, documents: pa.RecordBatch) -> pa.Array:
        if values is None:
            return pa.nulls(len(documents), TYPES[kind])
        with suppress(*_UNSTORABLE):
            return _as_type(values, kind)
        # Arrow refuses a mixture of numbers and booleans that it takes one by one.
        singles = []
        for row, value in enumerate(values.to_pylist() if hasattr(values, "to_pylist") else values):
            try:
                singles.append(_as_type([value], kind))
            except _UNSTORABLE:
                raise self.caller.failure(
                    f"returned {ascii(value)[:100]} for a column of type {kind}",
                    documents.slice(row, 1),
                    f"Return one type, or set scores.python.{self.name}.type, and add --recompute.",
                ) from None
        return pa.concat_arrays(singles)


def _as_type(values: Any, kind: str) -> pa.Array:
    array = as_array(values)
    if array.null_count == len(array):
        return pa.nulls(len(array), TYPES[kind])
    found = type_name(array.type)
    # Arrow would gladly turn 0.5 into true, and a number into text.
    if found != kind and (kind in ("boolean", "string") or found in ("string", None)):
        raise TypeError(found)
    return nan_as_null(array.cast(TYPES[kind], safe=kind != "double"))


def _scorer(entry: Entry, store: ModelStore) -> FunctionScorer:
    place, _, attribute = entry.value.function.rpartition(":")
    notes = dict(entry.notes)
    if not notes or (entry.is_replaceable and _can_be_found(place)):
        entry.require_computing()
        notes = dict(zip(("module", "files"), find_modules(place), strict=True))
    if not store.remembers(place, entry.setting):
        if place.endswith(SUFFIX) and not on_disk(place):
            raise UsageError(f"The lake has no copy of {attribute}. Give the function again.")
        if place.endswith(".py") and not (on_disk(place) or storage.exists(place)):
            raise UsageError(f"{entry.setting}: there is no file {place}. Correct the path.")
    files = {
        name: store.require_for(entry.setting, path, entry.is_replaceable)
        for name, path in sorted(notes["files"].items())
    }
    if not files and entry.is_computing:
        notes["installed"] = checksum(Path(module_file(place)[1]))
    code = Code(notes["module"], attribute, tuple(files.items()))
    caller = Caller(code, f"The function {attribute} ({entry.setting})")
    if "types" not in notes:
        entry.require_computing()
        with caller.loaded() as function:
            notes["is_batched"] = is_batched(function)
            notes["types"] = _declared(entry, function) or _tried(entry, caller, function)
    entry.notes.update(notes)
    # A pickle is named by what it does, which its bytes may spell in several ways.
    content = Path(place).stem if place.endswith(SUFFIX) else [f.sha256 for f in files.values()]
    return FunctionScorer(
        entry.name,
        prefixed_schema(entry.name, notes["types"].items()),
        fingerprint("python", attribute, content, notes.get("installed"), notes["types"]),
        caller,
        notes["types"],
        tuple(DOCUMENTS.schema.names) if notes["is_batched"] else ("url", "text"),
    )


def _can_be_found(place: str) -> bool:
    """If not, the lake's copy is used, so that --recompute works on any machine."""
    if place.endswith((".py", SUFFIX)):
        return bool(on_disk(place)) or not storage.is_local(place)
    with suppress(UsageError):
        return bool(module_file(place))
    return False


def _declared(entry: Entry, function: Function) -> dict[str, str]:
    if entry.value.types:
        return {column_suffix(key): kind for key, kind in entry.value.types.items()}
    annotation = getattr(function, "__annotations__", {}).get("return")
    written = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    bare = re.sub(r"(typing\.)?Optional\[|\]$| \| None", "", written)
    kind = entry.value.type or _ANNOTATIONS.get(bare)
    return {"": kind} if kind else {}


def _tried(entry: Entry, caller: Caller, function: Function) -> dict[str, str]:
    """Learn the columns from made-up pages, so that a recipe can be checked before any input."""
    found: dict[str, str | None] = {}
    failures = []
    remedy = f"set {entry.setting}.type, or `types` for a dict, and it is not tried"
    for text in _TRIAL_TEXTS:
        page = pa.RecordBatch.from_pylist([_TRIAL_PAGE | {"text": text}], DOCUMENTS.schema)
        try:
            columns = caller.call(function, page)
        except FunctionFailed as failure:
            failures.append(str(failure).partition(", on the document")[0])
            continue
        if len(set(map(column_suffix, columns))) < len(columns):
            raise UsageError(f"{caller.label} returns keys that give one column name. Rename one.")
        for key, values in columns.items():
            kind = _type_of(values, caller)
            found[column_suffix(key)] = found.get(column_suffix(key)) or kind
    if len(failures) == len(_TRIAL_TEXTS):
        raise UsageError(
            f"{failures[0]}, on a made-up trial document. Correct it. "
            f"If it needs real ones, {remedy}."
        )
    if len(found) > 1 and "" in found and found[""] is None:
        del found[""]
    if not found:
        raise UsageError(
            f"{caller.label} returned an empty dict on trial. Return every key, or {remedy}."
        )
    return {key: kind or "double" for key, kind in found.items()}


def _type_of(values: Any, caller: Caller) -> str | None:
    kind = None
    with suppress(*_UNSTORABLE):
        array = as_array(values)
        if pa.types.is_null(array.type):
            return None
        kind = type_name(array.type)
    if kind is None:
        raise UsageError(
            f"{caller.label} returned a {type(next(iter(values))).__name__}. Return a number, a "
            "boolean, a string or None, or a dict of those."
        )
    # A function that gives 0 for one text may give 0.5 for the next.
    return "double" if kind == "long" and isinstance(values, list | tuple) else kind


KIND = Kind(_scorer, chooses_columns=True)
