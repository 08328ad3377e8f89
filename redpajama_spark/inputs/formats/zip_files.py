"""ZIP archives, and WACZ, which is a ZIP of WARC files with their indexes."""

import struct
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from redpajama_spark.errors import PastLimit
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.compression import Fault
from redpajama_spark.inputs.files import BoundedReads, InnerFile, StreamedFile
from redpajama_spark.inputs.formats.base import ReadOptions
from redpajama_spark.inputs.formats.members import (
    LARGEST_HELD,
    REMEDY,
    Expansion,
    Member,
    archive_format,
)
from redpajama_spark.inputs.records import Unusable

# zipfile holds the list of files in memory, at some eight times this size.
_LARGEST_DIRECTORY = 32 << 20
_TOO_MANY = "has a list of files of over 32 MiB, some 400,000 files. Pack them as a tar"
# zipfile inflates the other methods with no bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# The bits for a password, and for patch data.
_UNREADABLE = 0x61
_OFFICE_FILES = {"[Content_Types].xml", "content.xml"}
# The lengths of the name and the extra field end a member's header.
_HEADER = struct.Struct("<26xHH")


def _members(archive: Readable, options: ReadOptions) -> Iterator[Member]:
    stream: Any = BoundedReads(archive, _LARGEST_DIRECTORY, _TOO_MANY)
    try:
        opened = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        detail = f"the list of files at the end is missing or corrupt: {error!a}"
        raise Unusable(Fault.CUT.value, detail) from None
    for entry in _entries(opened, archive):
        uri = f"{archive.uri}/{entry.filename}"
        pieces = partial(compression.stream_pieces, partial(_open, opened, entry), options.checks)
        file = InnerFile(uri, StreamedFile(uri, pieces), 0, entry.file_size)
        yield Member(entry.filename.replace("\\", "/"), file, _in_place(uri, archive, entry))


def _entries(opened: zipfile.ZipFile, archive: Readable) -> list[zipfile.ZipInfo]:
    """Return the files to read, in the order in which they lie."""
    entries = [entry for entry in opened.infolist() if not entry.is_dir()]
    names = {entry.filename for entry in entries}
    if names & _OFFICE_FILES:
        raise PastLimit(archive.uri, "is an office document. Save it as CSV, HTML, PDF or text")
    if "datapackage.json" in names:
        # A WACZ lists its pages, often with their text, beside the WARC files that hold them.
        entries = [entry for entry in entries if entry.filename.startswith("archive/")] or entries
    Expansion(archive)(sum(entry.file_size for entry in entries))
    for entry in entries:
        if entry.flag_bits & _UNREADABLE or entry.compress_type not in _METHODS:
            how = "a password" if entry.flag_bits & 1 else "another compression than Deflate"
            raise PastLimit(archive.uri, f"uses {how} for {entry.filename[:200]!a}. {REMEDY}")
    return sorted(entries, key=lambda entry: entry.header_offset)


def _open(opened: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Any:
    try:
        return opened.open(entry)
    except ValueError as error:
        raise zipfile.BadZipFile from error


def _in_place(uri: str, archive: Readable, entry: zipfile.ZipInfo) -> Readable | None:
    """A small file is better held in memory, since that verifies its checksum."""
    if entry.compress_type != zipfile.ZIP_STORED or entry.file_size <= LARGEST_HELD:
        return None
    header = archive.read(entry.header_offset, _HEADER.size).ljust(_HEADER.size)
    start = entry.header_offset + _HEADER.size + sum(_HEADER.unpack(header))
    return InnerFile(uri, archive, start, entry.file_size)


ZIP = archive_format(
    "zip",
    "ZIP, WACZ",
    ("zip", "wacz"),
    lambda start: start.file.read(0, 4) == b"PK\x03\x04",
    _members,
)
