"""JSON Lines, as programs write them and as editors save them."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.decoding import to_utf8_converter
from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.compression import Fault, Piece
from redpajama_spark.inputs.fields import TOO_DEEP, from_fields, has_too_many_values, too_large
from redpajama_spark.inputs.formats.base import HEAD_BYTES, FileStart, InputFormat
from redpajama_spark.inputs.records import Content, Reject

_LINE_START = re.compile(rb"\s*\{")
_DECODER = json.JSONDecoder(strict=False)  # A raw tab in a string is not ambiguous.
_FAULT_DETAILS = {
    Fault.CUT: "the file is cut off here",
    Fault.CORRUPT: "the compressed data is corrupt, so no line from here on can be trusted",
}


def _matches(start: FileStart) -> bool:
    first = start.head.removeprefix(codecs.BOM_UTF8).lstrip()
    is_one_long_line = len(start.head) == HEAD_BYTES and b"\n" not in first
    return (is_one_long_line and first.startswith(b'{"')) or bool(_field_names(start))


def _field_names(start: FileStart) -> list[str] | None:
    """Return the names in those of the first lines that are JSON objects."""
    text = to_utf8_converter(start.head)(start.head).decode("utf-8-sig", errors="replace")
    lines = re.split(r"[\r\n]+", text)
    names: dict[str, None] = {}
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(fields := _DECODER.decode(line), dict):
                names |= dict.fromkeys(fields)
    # The last line is cut off, but it may be the first that has a text.
    if names and len(start.head) == HEAD_BYTES:
        names |= dict.fromkeys(re.findall(r'"(\w+)"\s*:', lines[-1]))
    return list(names) or None


def _read(file: Download, limits: LimitSettings) -> Iterator[Content | Reject]:
    """Yield an item for each line that is not blank, with the line's number as its position."""
    pieces = compression.pieces(file, _LINE_START)
    for number, line in enumerate(_lines(_as_utf8(pieces), limits.max_record_bytes), start=1):
        if isinstance(line, Fault):
            yield Reject(number, None, line.value, f"line {number}: {_FAULT_DETAILS[line]}", True)
        elif _is_too_large(line, limits):
            yield too_large(number, "line", limits)
        elif item := _parse(number, line):
            yield item


def _is_too_large(line: bytes, limits: LimitSettings) -> bool:
    return len(line.rstrip(b"\r\n")) > limits.max_record_bytes or has_too_many_values(line, limits)


def _as_utf8(pieces: Iterator[Piece]) -> Iterator[Piece]:
    convert = None
    for piece in pieces:
        if piece.data:
            convert = convert or to_utf8_converter(piece.data)
            piece = piece._replace(data=convert(piece.data))
        yield piece


def _lines(pieces: Iterator[Piece], limit: int) -> Iterator[bytes | Fault]:
    """Yield lines, keeping little more than `limit` bytes of each, and a fault as the last.

    Nothing after a corrupt member is read: its lines could not be given their true numbers.
    """
    partial, after_return = bytearray(), False
    for piece in pieces:
        if piece.fault is not Fault.CORRUPT and piece.data:
            data = piece.data.removeprefix(b"\n") if after_return else piece.data
            after_return = data.endswith(b"\r")
            for part in data.splitlines(keepends=True):
                ended = part.endswith((b"\n", b"\r"))
                if ended and not partial:
                    yield part
                    continue
                if len(partial) <= limit:
                    partial += part
                if ended:
                    yield bytes(partial)
                    partial.clear()
        if piece.fault is Fault.CORRUPT or (piece.fault and piece.last):
            yield piece.fault
            return
    if partial:
        yield bytes(partial)


def _parse(number: int, line: bytes) -> Content | Reject | None:
    reason = "invalid_json"
    try:
        # Files joined with `cat` have a byte order mark on any line.
        text = line.decode().lstrip("\ufeff")
        if not text or text.isspace():
            return None
        fields = _DECODER.decode(text)
    except UnicodeDecodeError as error:
        reason, detail = "invalid_unicode", f"byte {error.start + 1} is not UTF-8; save as UTF-8"
    except json.JSONDecodeError as error:
        detail = f"{error.msg} (column {error.pos + 1})"
    except RecursionError:
        detail = TOO_DEEP
    except ValueError:
        detail = "a number has too many digits"
    else:
        if isinstance(fields, dict):
            return from_fields(number, fields, "line")
        detail = "not a JSON object"
    # A plain file has no other way to show that it was cut off.
    cut = reason == "invalid_json" and not line.endswith((b"\n", b"\r"))
    if cut and line.lstrip().startswith(b"{") and not line.rstrip().endswith(b"}"):
        return Reject(number, None, Fault.CUT.value, f"line {number}: {detail}", damage=True)
    return Reject(number, None, reason, f"line {number}: {detail}")


JSONL = InputFormat("jsonl", "JSONL", ("jsonl", "ndjson"), _matches, _read, fields=_field_names)
