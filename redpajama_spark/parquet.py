"""Opens a Parquet file with the same column types on every pyarrow, whoever wrote it."""

import os
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

MAGIC = b"PAR1"
# A file ends with its footer, the footer's length and MAGIC.
_TRAILER_BYTES = 8
# Holds most footers, which then cost one request on object storage.
_TAIL_BYTES = 64 << 10


def open_parquet(stream: IO[bytes], **options: Any) -> pq.ParquetFile:
    """Open a file with Parquet's own types, whichever Arrow types its writer noted in the footer.

    Writers such as delta-rs note `string_view`, which our kernels cannot take and pyarrow 14
    cannot even open. pyarrow has no option to ignore the note, so we rename it.
    """
    size = stream.seek(0, os.SEEK_END)
    stream.seek(max(size - _TAIL_BYTES, 0))
    tail = stream.read(_TAIL_BYTES)
    needed = int.from_bytes(tail[-_TRAILER_BYTES : -len(MAGIC)], "little") + _TRAILER_BYTES
    if tail.endswith(MAGIC) and len(tail) < needed <= size:
        stream.seek(size - needed)
        tail = stream.read(needed)
    footer = tail.replace(b"ARROW:schema", b"ARROW:unused")
    metadata = pq.read_metadata(pa.BufferReader(MAGIC + footer))
    return pq.ParquetFile(stream, metadata=metadata, pre_buffer=False, **options)
