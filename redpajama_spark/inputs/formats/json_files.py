"""JSON that is not one object on each line: arrays, indented objects, and tables in an object."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from redpajama_spark.decoding import to_utf8_converter
from redpajama_spark.errors import PastLimit
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs.compression import Fault
from redpajama_spark.inputs.field_names import ABSENT, body_of, field_named, field_paths
from redpajama_spark.inputs.fields import from_fields
from redpajama_spark.inputs.files import Broken
from redpajama_spark.inputs.formats import jsonl
from redpajama_spark.inputs.formats.base import (
    FileStart,
    InputFormat,
    Precedence,
    ReadOptions,
    start_of,
)
from redpajama_spark.inputs.formats.json_values import JsonValues
from redpajama_spark.inputs.lines import fault_reject, utf8_parts
from redpajama_spark.inputs.records import RECORD_TOO_LARGE, Content, Reject

_UNIT = "element"
_BY_COLUMNS = (
    "is one JSON object past limits.max_record_bytes, with no array of rows in it. Save it as an "
    "array or as JSON Lines; in pandas, with orient='records'"
)


def _head(start: FileStart) -> bytes:
    return to_utf8_converter(start.head)(start.head).removeprefix(b"\xef\xbb\xbf").lstrip()


def _matches(start: FileStart) -> bool:
    head = _head(start)
    if head.startswith(b"["):
        is_title = head.splitlines()[0].rstrip().endswith(b"]") and jsonl.is_mostly_jsonl(start)
        return not is_title and (start.suffix == "json" or bool(re.match(rb'\[\s*\{\s*"', head)))
    if not head.startswith(b"{"):
        return False
    with suppress(Broken, ValueError, RecursionError):
        first = JsonValues(iter([head]), len(head)).take()
        json.loads(first)
        if b"\n" in first or re.match(rb"[ \t]*[,{]", head[len(first) :]):
            return True
    is_indented = bool(re.match(rb'\{[ \t]*[\r\n]\s*"', head))
    return is_indented or (start.suffix == "json" and _holds_table(start))


def _holds_table(start: FileStart) -> bool:
    """Whether the file is one object that is not itself a row."""
    head, names = _head(start), start.options.names
    values, members, opening = JsonValues(iter([head]), len(head)), {}, b""
    if values.peek() != b"{":
        return False
    values.step()
    try:
        while values.peek() != b"}":
            key, opening = json.loads(values.take()), values.peek()
            members[str(key)] = json.loads(values.take(), strict=False)
        values.step()
        is_alone = not values.peek()
    except Broken:
        is_alone = opening != b'"'
    except (ValueError, RecursionError):
        is_alone = False
    return is_alone and not isinstance(body_of(members, names), str)


class _Rows:
    """Yields each row, or its `Reject`. `number` is that of the last."""

    def __init__(self, start: FileStart, parts: Iterator[bytes | Fault]) -> None:
        self.number = 0
        self._start, self._limits = start, start.options.limits
        self._values = JsonValues(parts, self._limits.max_record_bytes)

    def __iter__(self) -> Iterator[dict[str, Any] | Reject]:
        try:
            for value in self._all_values():
                self.number += 1
                if isinstance(value, dict | Reject):
                    yield value
                else:
                    detail = f"{_UNIT} {self.number}: not a JSON object"
                    yield Reject(self.number, None, "invalid_json", detail)
        except Broken as error:
            reject = fault_reject(self.number + 1, f"{_UNIT} {self.number + 1}", error.fault)
            reject.detail += ", or a quote or bracket is missing" * (error.fault is Fault.CUT)
            yield reject

    def _all_values(self) -> Iterator[Any]:
        values, is_table = self._values, _holds_table(self._start)
        while first := values.peek():
            if first == b"[":
                values.step()
                yield from self._elements()
            elif first == b"{" and is_table:
                yield from self._table()
            else:
                yield self._parsed(values.take())

    def _elements(self) -> Iterator[Any]:
        name = self._start.options.names.body[0]
        while self._values.peek() != b"]":
            value = self._parsed(self._values.take())
            yield {name: value} if isinstance(value, str) else value
        self._values.step()

    def _table(self) -> Iterator[Any]:
        """Stream an object's arrays of objects, and its members that are rows. Hold the rest."""
        values, names, before = self._values, self._start.options.names, self.number
        rest: dict[str, Any] = {}
        size = 0
        values.step()
        while values.peek() != b"}":
            key = str(self._parsed(values.take()))
            if is_array := values.peek() == b"[":
                values.step()
                if values.peek() == b"{":
                    yield from self._elements()
                    continue
            content = b"[" + values.take(depth=1) if is_array else values.take()
            value, size = self._parsed(content), size + len(content)
            is_too_large = isinstance(value, Reject) and value.reason == RECORD_TOO_LARGE
            if self.number == before and (is_too_large or size > self._limits.max_record_bytes):
                raise PastLimit(self._start.file.uri, _BY_COLUMNS)
            if isinstance(value, dict) and body_of(value, names) is not ABSENT:
                yield value if field_named("id", value) else {"id": key, **value}
            elif isinstance(value, Reject):
                yield value
            elif self.number == before:
                rest[key] = value
        values.step()
        if self.number == before:
            yield from _transposed(rest, body_of(rest, names))

    def _parsed(self, content: bytes) -> Any:
        return jsonl.parse(self.number + 1, content, _UNIT, self._limits)


def _transposed(table: dict[str, Any], texts: Any) -> Iterator[Any]:
    """Yield the rows of a table that is laid out by columns, or as pandas' `split`."""
    if isinstance(table.get("columns"), list) and isinstance(table.get("data"), list):
        columns = list(map(str, table["columns"]))
        for row in table["data"]:
            yield dict(zip(columns, row, strict=False)) if isinstance(row, list) else row
    elif isinstance(texts, dict | list):
        by_row = {
            name: dict(enumerate(column)) if isinstance(column, list) else column
            for name, column in table.items()
            if isinstance(column, type(texts))
        }
        for row in texts if isinstance(texts, dict) else range(len(texts)):
            yield {name: column.get(row) for name, column in by_row.items()}
    else:
        yield table


def _fields(start: FileStart) -> list[str] | None:
    try:
        rows = list(_Rows(start, iter([_head(start)])))
    except PastLimit:
        return None
    paths = field_paths(row for row in rows if isinstance(row, dict))
    is_understood = start.is_whole and not any(isinstance(r, Reject) and r.damage for r in rows)
    return jsonl.with_names_seen(paths, start) if paths or is_understood else None


def _read(file: Readable, options: ReadOptions) -> Iterator[Content | Reject]:
    """Yield an item for each row, with its number as position."""
    rows = _Rows(start_of(file, file.uri, options), utf8_parts(options.pieces(file)))
    for row in rows:
        yield from_fields(rows.number, row, _UNIT, options.names) if isinstance(row, dict) else row


JSON = InputFormat(
    kind="json",
    label="JSON",
    suffixes=("json",),
    matches=_matches,
    read=_read,
    fields=_fields,
    precedence=Precedence.DATA,
)
