"""Decompression in bounded memory, which lets no byte count unless its checksum holds.

A checksum comes at the end of its gzip member, so a small member is held until it has passed. A
large one, such as a file compressed whole, is either read twice, first only to check it, or passed
on unchecked to a caller that can take back what it did.
"""

import bz2
import io
import itertools
import lzma
import re
import sys
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import Any, NamedTuple, cast

from isal import igzip_lib

from redpajama_spark.fetch.download import DownloadFile, Readable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

GZIP_MAGIC = b"\x1f\x8b\x08"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# A skippable frame, in which a .warc.zst file keeps its dictionary.
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"
_LARGEST_DICTIONARY = 16 << 20
_PIECE = 1 << 20
_HELD = 8 << 20
_STEP = 32 << 10
# The output of a step that fails is lost, so damaged data is decompressed in small steps.
_CAREFUL_STEP = 256
# How far a broken member is assumed to have run on into the members after it.
_OVERRUN = 2 << 20
NOTHING = re.compile(rb"(?!)")

# Its type stub calls it an instance.
_IsalError = cast(type[Exception], igzip_lib.IsalError)
_STREAM_ERRORS = (EOFError, OSError, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, zlib.error)


def _open_zstd(file: DownloadFile) -> zstd.ZstdFile:
    header, dictionary = file.read(8), None
    if header.startswith(_ZSTD_DICTIONARY):
        content = file.read(min(int.from_bytes(header[4:], "little"), _LARGEST_DICTIONARY))
        if content.startswith(ZSTD_MAGIC):
            content = zstd.ZstdFile(io.BytesIO(content)).read(_LARGEST_DICTIONARY)
        with suppress(ValueError):
            dictionary = zstd.ZstdDict(content)
    file.seek(0)
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdFile(file, options={window: window.bounds()[1]}, zstd_dict=dictionary)


_OTHER_FORMATS: dict[bytes, Callable[[Any], Any]] = {
    ZSTD_MAGIC: _open_zstd,
    _ZSTD_DICTIONARY: _open_zstd,
    # pzstd starts with a skippable frame too.
    b"\x50\x2a\x4d\x18": _open_zstd,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
}


class Checks(Enum):
    """When a member that is too large to hold is verified."""

    FIRST = auto()  # In a pass of its own, before any of it is yielded.
    AFTER = auto()  # As it is yielded. A fault raises `LateFault` at its end.
    NONE = auto()  # For a look at how a file begins. Not even a small member is held.


class LateFault(Exception):
    """A member that was passed on unchecked is faulty. Read the file again, with `Checks.FIRST`."""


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

    def __init__(self, file: Readable, offset: int, step: int = _STEP) -> None:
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
    """The output of a zstd, bzip2 or xz file, or of a file in a ZIP, which counts as one member."""

    def __init__(self, open_stream: Callable[[], Any]) -> None:
        self._open_stream = open_stream
        self.fault: Fault | None = None

    def __iter__(self) -> Iterator[bytes]:
        try:
            with self._open_stream() as stream:
                while output := stream.read1(_STEP):
                    yield output
        except _STREAM_ERRORS as error:
            self.fault = Fault.CUT if isinstance(error, EOFError) else Fault.CORRUPT


def _hold(
    member: _Member | _Stream, offset: int, checks: Checks
) -> Generator[Piece, None, bytes | None]:
    """Run through a member, and return the output that was not yielded; None if that is too much.

    Only a large member that need not be checked first is yielded.
    """
    outputs, held, size = iter(member), [], 0
    for output in outputs:
        size += len(output)
        if size <= _HELD and checks is not Checks.NONE:
            held.append(output)
        elif checks is not Checks.FIRST:
            yield from (Piece(data, offset) for data in itertools.chain(held, [output], outputs))
            if member.fault and checks is Checks.AFTER:
                raise LateFault
            return b""
    return b"".join(held) if size <= _HELD else None


def _beginning(member: _Member | _Stream, size: int) -> bytes:
    held = bytearray()
    for output in member:
        held += output
        if len(held) >= size:
            break
    return bytes(held[:size])


def _opener(file: Readable) -> Callable[[], Any] | None:
    start = file.read(0, 8)
    found = next((opener for m, opener in _OTHER_FORMATS.items() if start.startswith(m)), None)
    return (lambda: found(DownloadFile(file))) if found else None


def is_compressed(file: Readable) -> bool:
    return file.read(0, 3) == GZIP_MAGIC or _opener(file) is not None


def beginning(file: Readable, size: int) -> bytes:
    """Return the first `size` bytes that the file decompresses to, unchecked."""
    if opener := _opener(file):
        return _beginning(_Stream(opener), size)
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
    file: Readable, start: int, record_start: re.Pattern[bytes], stop: int | None = None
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
                deque(member, maxlen=0)
                if not member.fault and file.read(member.end, 3) in (GZIP_MAGIC, b""):
                    return offset, first
        start += len(block) - 2
    return None


def small_member(file: Readable, offset: int) -> tuple[bytes, int] | None:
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


def gzip_pieces(
    file: Readable, record_start: re.Pattern[bytes], checks: Checks = Checks.FIRST, offset: int = 0
) -> Iterator[Piece]:
    """Yield what a gzip file holds, picking up at the next member after a broken one."""
    while True:
        if small := small_member(file, offset):
            yield Piece(small[0], offset, True)
            offset = small[1]
            continue
        member = _Member(file, offset)
        data = yield from _hold(member, offset, checks)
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


def stream_pieces(open_stream: Callable[[], Any], checks: Checks) -> Iterator[Piece]:
    """Yield the output of a library's decompressing file object."""
    stream = _Stream(open_stream)
    data = yield from _hold(stream, 0, checks)
    if data is None:
        yield from (Piece(output, fault=stream.fault) for output in _Stream(open_stream))
    yield Piece(data or b"", 0, True, stream.fault)


def pieces(
    file: Readable,
    record_start: re.Pattern[bytes] = NOTHING,
    checks: Checks = Checks.FIRST,
    offset: int = 0,
) -> Iterator[Piece]:
    """Yield what a file holds, compressed or not. Only gzip and plain files have an `offset`.

    `record_start` helps to find the next gzip member after a damaged one.
    """
    if file.read(offset, 3) == GZIP_MAGIC:
        yield from gzip_pieces(file, record_start, checks, offset)
    elif not offset and (opener := _opener(file)):
        yield from stream_pieces(opener, checks)
    else:
        while data := file.read(offset, _PIECE):
            yield Piece(data)
            offset += len(data)
