"""Decompression in bounded memory, which verifies each piece of output before yielding it.

A checksum comes at the end of its gzip member. So a small member is held until it has passed,
and a large one, such as a file compressed whole, is read twice: first only to check it.
"""

import bz2
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple, cast

import pyarrow as pa
from isal import igzip_lib

from redpajama_spark.fetch.download import Download, DownloadFile

GZIP_MAGIC = b"\x1f\x8b\x08"
_PIECE = 1 << 20
_HELD = 8 << 20
_STEP = 32 << 10
# The output of a step that fails is lost, so damaged data is decompressed in small steps.
_CAREFUL_STEP = 256
# How far a broken member is assumed to have run on into the members after it.
_OVERRUN = 2 << 20
_NOTHING = re.compile(rb"(?!)")

# Its type stub calls it an instance.
_IsalError = cast(type[Exception], igzip_lib.IsalError)
_OTHER_FORMATS: dict[bytes, Callable[[Any], Any]] = {
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(pa.PythonFile(file, "r"), "zstd"),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
}
# pzstd starts with a skippable frame.
_OTHER_FORMATS[b"\x50\x2a\x4d\x18"] = _OTHER_FORMATS[b"\x28\xb5\x2f\xfd"]


class Fault(Enum):
    """What is wrong with a member. The value is the reason of its reject."""

    CUT = "truncated_record"  # What it gives is right, but incomplete.
    CORRUPT = "corrupt_compression"  # Any byte that it gives may be wrong.


class Piece(NamedTuple):
    data: bytes
    member: int = 0  # The offset in the file of the gzip member that it comes from.
    last: bool = False  # Of its member.
    fault: Fault | None = None


class _Member:
    """The output of the gzip member at `offset`. Iterating to the end sets `end` and `fault`."""

    def __init__(self, file: Download, offset: int, step: int = _STEP) -> None:
        self._file, self._step = file, step
        self.end = offset
        self.fault: Fault | None = None

    def __iter__(self) -> Iterator[bytes]:
        inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
        try:
            while not inflater.eof:
                data = b""
                if inflater.needs_input:
                    data = self._file.read(self.end, self._step)
                    self.end += len(data)
                output = inflater.decompress(data, _PIECE)
                if output:
                    yield output
                elif not data and not inflater.eof:
                    self.fault = Fault.CUT
                    return
            self.end -= len(inflater.unused_data)
        except _IsalError:
            self.fault = Fault.CORRUPT


class _Stream:
    """The output of a zstd, bzip2 or xz file, which counts as one member."""

    def __init__(self, file: Download, opener: Callable[[Any], Any]) -> None:
        self._file, self._opener = file, opener
        self.fault: Fault | None = None

    def __iter__(self) -> Iterator[bytes]:
        try:
            with self._opener(DownloadFile(self._file)) as stream:
                while output := stream.read1(_STEP):
                    yield output
        except (EOFError, OSError, lzma.LZMAError) as error:
            cut = isinstance(error, EOFError) or "Truncated" in str(error)
            self.fault = Fault.CUT if cut else Fault.CORRUPT


def _hold(member: _Member | _Stream) -> bytes | None:
    """Run through a member, and return its output unless that is too much to hold."""
    held, size = [], 0
    for output in member:
        size += len(output)
        if size <= _HELD:
            held.append(output)
    return b"".join(held) if size <= _HELD else None


def _beginning(member: _Member | _Stream, size: int) -> bytes:
    held = bytearray()
    for output in member:
        held += output
        if len(held) >= size:
            break
    return bytes(held[:size])


def _opener(file: Download) -> Callable[[Any], Any] | None:
    start = file.read(0, 8)
    return next((opener for m, opener in _OTHER_FORMATS.items() if start.startswith(m)), None)


def beginning(file: Download, size: int) -> bytes:
    """Return the first `size` bytes that the file decompresses to, unchecked."""
    if opener := _opener(file):
        return _beginning(_Stream(file, opener), size)
    if file.read(0, 3) != GZIP_MAGIC:
        return file.read(0, size)
    held, offset = b"", 0
    while len(held) < size and offset < size:
        member = _Member(file, offset)
        held += _beginning(member, size - len(held))
        if member.fault:
            break
        offset = member.end
    return held


def next_member(
    file: Download, start: int, record_start: re.Pattern[bytes], stop: int | None = None
) -> tuple[int, bytes] | None:
    """Find the first gzip member from `start` on, and return its offset and first bytes.

    A page can hold gzip data of its own, so a member must begin with a record, or be sound and
    be followed by another.
    """
    while (stop is None or start < stop) and len(block := file.read(start, _STEP)) > 2:
        for magic in re.finditer(GZIP_MAGIC, block):
            offset, first = start + magic.start(), b""
            inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
            with suppress(_IsalError):
                for step in range(offset, offset + 8 * _CAREFUL_STEP, _CAREFUL_STEP):
                    if not inflater.eof:
                        first += inflater.decompress(file.read(step, _CAREFUL_STEP), 4096)
            if record_start.match(first):
                return offset, first
            if first:
                member = _Member(file, offset)
                _hold(member)
                if not member.fault and file.read(member.end, 3) in (GZIP_MAGIC, b""):
                    return offset, first
        start += len(block) - 2
    return None


def _small_member(file: Download, offset: int) -> tuple[bytes, int] | None:
    """The fast path: return the output and end of an intact member that fits in one piece."""
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    parts, room, step = [], _PIECE, 4096
    try:
        while room and (data := file.read(offset, step)):
            parts.append(inflater.decompress(data, room))
            if inflater.eof:
                return b"".join(parts), offset + len(data) - len(inflater.unused_data)
            offset, room, step = offset + len(data), room - len(parts[-1]), _STEP
    except _IsalError:
        pass
    return None


def gzip_pieces(file: Download, record_start: re.Pattern[bytes]) -> Iterator[Piece]:
    """Yield what a gzip file holds, picking up at the next member after a broken one."""
    offset = 0
    while True:
        if small := _small_member(file, offset):
            yield Piece(small[0], offset, True)
            offset = small[1]
            continue
        member = _Member(file, offset)
        data = _hold(member)
        fault, following = member.fault, member.end
        if fault:
            if not file.read(offset, 64).strip() and not file.read(offset + 64, 1):
                return  # Only the end, or a stray line end before it.
            found = next_member(file, max(offset + 1, member.end - _OVERRUN), record_start)
            if found:
                fault = Fault.CORRUPT
            following = found[0] if found else -1
        if data is not None and fault is not Fault.CORRUPT:
            yield Piece(data, offset, True, fault)
        else:
            step = _STEP if data is None else _CAREFUL_STEP
            yield from (Piece(out, offset, False, fault) for out in _Member(file, offset, step))
            yield Piece(b"", offset, True, fault)
        if following < 0:
            return
        offset = following


def pieces(file: Download, record_start: re.Pattern[bytes] = _NOTHING) -> Iterator[Piece]:
    """Yield what a file holds, compressed or not.

    `record_start` helps to find the next gzip member after a damaged one.
    """
    if file.read(0, 3) == GZIP_MAGIC:
        yield from gzip_pieces(file, record_start)
    elif opener := _opener(file):
        stream = _Stream(file, opener)
        data = _hold(stream)
        if data is None:
            yield from (Piece(output, fault=stream.fault) for output in _Stream(file, opener))
        yield Piece(data or b"", 0, True, stream.fault)
    else:
        offset = 0
        while data := file.read(offset, _PIECE):
            yield Piece(data)
            offset += len(data)
