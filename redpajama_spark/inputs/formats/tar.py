"""tar archives, plain or compressed, read from start to end."""

import tarfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from redpajama_spark.errors import PastLimit
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.compression import Fault
from redpajama_spark.inputs.files import BoundedReads, Broken, InnerFile, StreamedFile
from redpajama_spark.inputs.formats.base import FileStart, ReadOptions
from redpajama_spark.inputs.formats.members import REMEDY, Expansion, Member, archive_format
from redpajama_spark.inputs.records import Unusable

_SCANNED = 1 << 20


def _matches(start: FileStart) -> bool:
    try:
        tarfile.TarInfo.frombuf(start.head[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return True


def _members(archive: Readable, options: ReadOptions) -> Iterator[Member]:
    file, stated = archive, Expansion(archive)
    if is_compressed := compression.is_compressed(archive):
        counted = replace(options, count_bytes=Expansion(archive))
        file = StreamedFile(archive.uri, lambda: counted.pieces(archive))
    for entry in _entries(file, options):
        stated(entry.size)
        if entry.issparse():
            raise PastLimit(archive.uri, f"holds a sparse file, {entry.name[:200]!a}. {REMEDY}")
        if entry.isfile():
            path = entry.name.removeprefix("./")
            inner = InnerFile(f"{archive.uri}/{path}", file, entry.offset_data, entry.size)
            yield Member(path, inner, None if is_compressed else inner)


def _entries(file: Readable, options: ReadOptions) -> Iterator[tarfile.TarInfo]:
    """tarfile stops in silence at a bad header, and at the end of the first of joined archives."""
    problem = "has a header past limits.max_header_bytes. Raise that limit"
    stream: Any = BoundedReads(file, options.limits.max_header_bytes, problem)
    offset: int | None = 0
    while offset is not None:
        stream.seek(offset)
        begun = offset
        try:
            with tarfile.TarFile(fileobj=stream, encoding="utf-8", errors="replace") as tar:
                while entry := tar.next():
                    offset = tar.offset
                    tar.members.clear()  # type: ignore[attr-defined]
                    yield entry
        except (tarfile.TarError, ValueError):
            pass
        if len(file.read(offset, tarfile.BLOCKSIZE)) < tarfile.BLOCKSIZE:
            file.read(offset + tarfile.BLOCKSIZE, 1)
            raise Broken(Fault.CUT)
        if offset == begun:
            detail = f"the header at byte {offset:,} is corrupt, so no file after it is read"
            raise Unusable("bad_framing", detail)
        offset = _next_header(file, offset)


def _next_header(file: Readable, offset: int) -> int | None:
    """Pass the zeros that end an archive."""
    while block := file.read(offset, _SCANNED):
        if rest := len(block.lstrip(b"\0")):
            return (offset + len(block) - rest) // tarfile.BLOCKSIZE * tarfile.BLOCKSIZE
        offset += len(block)
    return None


TAR = archive_format("tar", "tar", ("tar", "tgz", "tbz2", "txz"), _matches, _members)
