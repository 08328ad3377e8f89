"""JSON Lines, as programs write them and as editors save them."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.decoding import to_utf8_converter
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs.compression import Fault, is_compressed
from redpajama_spark.inputs.field_names import field_paths
from redpajama_spark.inputs.fields import TOO_DEEP, from_fields, has_too_many_values, too_large
from redpajama_spark.inputs.formats.base import FileStart, InputFormat, ReadOptions, Split
from redpajama_spark.inputs.lines import fault_reject, lines_of
from redpajama_spark.inputs.records import Content, Reject

_LINE_START = re.compile(rb"\s*\{")
_DECODER = json.JSONDecoder(strict=False)  # A raw tab in a string is not ambiguous.
_BLOCK = 1 << 20
_BLANK = object()


def head_lines(start: FileStart) -> list[str]:
    """Return the first lines that are not blank. The last may be cut off."""
    text = to_utf8_converter(start.head)(start.head).decode("utf-8-sig", errors="replace")
    return [line for line in text.replace("\r", "\n").split("\n") if line.strip()]


def _objects(lines: list[str]) -> list[dict[str, Any]]:
    rows = []
    for line in (line for line in lines if line.lstrip().startswith("{")):
        with suppress(ValueError, RecursionError):
            if isinstance(row := _DECODER.decode(line), dict) and row:
                rows.append(row)
    return rows


def is_mostly_jsonl(start: FileStart) -> bool:
    """Whether a file is JSONL whatever its name says, and not a text that quotes some."""
    lines = head_lines(start) if b"{" in start.head else []
    return _starts_with_long_line(start) or 2 * len(_objects(lines)) >= max(len(lines), 1)


def _starts_with_long_line(start: FileStart) -> bool:
    first = start.head.removeprefix(codecs.BOM_UTF8).lstrip()
    return not start.is_whole and b"\n" not in first and first.startswith(b'{"')


def _fields(start: FileStart) -> list[str] | None:
    paths = field_paths(_objects(head_lines(start)))
    return with_names_seen(paths, start) if paths else None


def with_names_seen(paths: list[str], start: FileStart) -> list[str]:
    """The last row is cut off, but it may be the first that has one of the wanted fields."""
    if start.is_whole:
        return paths
    keys = set(re.findall(r'"(\w+)\\?"\s*:', "".join(head_lines(start)).lower()))
    seen = keys - {path.lower().rpartition(".")[2] for path in paths}
    wanted = [*start.options.names.body, *filter(None, start.options.names)]
    return [*paths, *(name for name in wanted if name.lower().rpartition(".")[2] in seen)]


def _read(file: Readable, options: ReadOptions) -> Iterator[Content | Reject]:
    """Yield an item for each line that is not blank, with the line's number as its position."""
    lines = lines_of(options.pieces(file, _LINE_START), options.limits.max_record_bytes)
    for number, line in enumerate(lines, options.start.position if options.start else 1):
        if isinstance(line, Fault):
            yield fault_reject(number, f"line {number}", line)
        elif isinstance(row := parse(number, line, "line", options.limits), dict):
            yield from_fields(number, row, "line", options.names)
        elif isinstance(row, Reject):
            yield _unless_cut_off(row, line)
        elif row is not _BLANK:
            yield Reject(number, None, "invalid_json", f"line {number}: not a JSON object")


def parse(number: int, content: bytes, unit: str, limits: LimitSettings) -> Any:
    """Return the JSON value that is the `unit` numbered `number`, or else its `Reject`."""
    too_long = len(content.rstrip(b"\r\n")) > limits.max_record_bytes
    if too_long or has_too_many_values(content, limits):
        return too_large(number, unit, limits)
    reason = "invalid_json"
    try:
        # Files joined with `cat` have a byte order mark on any line.
        text = content.decode().lstrip("\ufeff")
        if not text or text.isspace():
            return _BLANK
        # A line that was copied from an array has kept its comma.
        return _DECODER.decode(text.rstrip().removesuffix(",") if "}," in text[-9:] else text)
    except UnicodeDecodeError as error:
        reason, detail = "invalid_unicode", f"byte {error.start + 1} is not UTF-8; save as UTF-8"
    except json.JSONDecodeError as error:
        detail = f"{error.msg} (column {error.pos + 1})"
    except RecursionError:
        detail = TOO_DEEP
    except ValueError:
        detail = "a number has too many digits"
    return Reject(number, None, reason, f"{unit} {number}: {detail}")


def _unless_cut_off(reject: Reject, line: bytes) -> Reject:
    """A plain file has no other way to show that it was cut off."""
    is_open = line.lstrip().startswith(b"{") and not line.rstrip().endswith(b"}")
    if reject.reason == "invalid_json" and is_open and not line.endswith((b"\n", b"\r")):
        reject.reason, reject.damage = Fault.CUT.value, True
    return reject


def _splits(start: FileStart, parts: int) -> list[Split]:
    """Only plain UTF-8 can be split. `_count_lines` gives the positions."""
    file, step = start.file, start.file.size() // parts
    if is_compressed(file) or to_utf8_converter(start.head) is not bytes:
        return []
    splits = []
    for part in range(1, parts):
        for offset in range(part * step, (part + 1) * step, _BLOCK):
            block = file.read(offset, min(_BLOCK, (part + 1) * step - offset) + 2)
            if (found := block.find(b'\n{"')) >= 0:
                splits.append(Split(offset + found + 1, 0))
                break
    return splits


def _count_lines(file: Readable, start: int, end: int) -> int:
    lines = 0
    for offset in range(start, end, _BLOCK):
        size = min(_BLOCK, end - offset)
        # One more byte shows whether the last is the first half of CRLF.
        block = file.read(offset, size + 1)
        lines += block.count(b"\n", 0, size)
        if b"\r" in block:
            lines += block.count(b"\r", 0, size) - block.count(b"\r\n")
    return lines


JSONL = InputFormat(
    kind="jsonl",
    label="JSONL",
    suffixes=("jsonl", "ndjson"),
    matches=lambda start: _starts_with_long_line(start) or bool(_objects(head_lines(start))),
    read=_read,
    fields=_fields,
    splits=_splits,
    count_records=_count_lines,
)
