"""Arrow's IPC files (Feather 2) and streams, which is how `datasets` saves a dataset."""

from collections.abc import Iterator

import pyarrow as pa

from redpajama_spark.errors import PastLimit
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs.files import BoundedReads, Broken, StreamedFile
from redpajama_spark.inputs.formats.base import FileStart, InputFormat, Precedence, ReadOptions
from redpajama_spark.inputs.formats.batches import BATCH_ROWS, BROKEN, fields_of, items_of
from redpajama_spark.inputs.lines import fault_reject
from redpajama_spark.inputs.records import Content, Reject

_FILE_MAGIC, _STREAM_MAGIC = b"ARROW1", b"\xff\xff\xff\xff"
# A record batch can only be read whole.
_LARGEST_BATCH = 1 << 30
_TOO_LARGE = "has a record batch of over 1 GiB. Write it in smaller batches, or as Parquet"
_FLAT_TYPES = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


def _is_file(start: FileStart) -> bool:
    return start.file.read(0, len(_FILE_MAGIC)) == _FILE_MAGIC


def _matches(start: FileStart) -> bool:
    is_stream = start.head.startswith(_STREAM_MAGIC)
    return _is_file(start) or (
        is_stream and (start.suffix in ARROW.suffixes or bool(_fields(start)))
    )


def _open(file: Readable, options: ReadOptions) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    ipc = pa.ipc.IpcReadOptions(use_threads=False)
    if file.read(0, len(_FILE_MAGIC)) == _FILE_MAGIC:
        reader = pa.ipc.open_file(BoundedReads(file, _LARGEST_BATCH, _TOO_LARGE), options=ipc)
        batches = map(reader.get_batch, range(reader.num_record_batches))
        return reader.schema, _in_slices(batches)
    stream = StreamedFile(file.uri, lambda: options.pieces(file))
    reader = pa.ipc.open_stream(BoundedReads(stream, _LARGEST_BATCH, _TOO_LARGE), options=ipc)

    def to_the_checksum() -> Iterator[pa.RecordBatch]:
        try:
            yield from reader
        except BROKEN:
            stream.size()
            raise
        stream.size()

    return reader.schema, _in_slices(to_the_checksum())


def _in_slices(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        # Arrow trusts a file's offsets unless it is asked not to.
        batch.validate(full=True)
        types = [_flat(field.type) for field in batch.schema]
        for first in range(0, len(batch), BATCH_ROWS):
            columns = zip(batch.slice(first, BATCH_ROWS).columns, types, strict=True)
            yield pa.record_batch([one.cast(kind) for one, kind in columns], batch.schema.names)
        del batch


def _flat(kind: pa.DataType) -> pa.DataType:
    """Return a type like Parquet's own, whose slices are as large as their rows."""
    if pa.types.is_dictionary(kind):
        return _flat(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return _flat(kind.storage_type)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_flat(field.type)) for field in kind])
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return kind if pa.types.is_map(kind) else pa.large_list(_flat(kind.value_type))
    return _FLAT_TYPES.get(str(kind), kind)


def _fields(start: FileStart) -> list[str] | None:
    try:
        return fields_of(*_open(start.file, start.options), start.options)
    except (*BROKEN, Broken, PastLimit):
        return None


def _read(file: Readable, options: ReadOptions) -> Iterator[Content | Reject]:
    """Yield an item per row, with its number as position. Damage ends the file."""
    done = 0
    try:
        for batch in _open(file, options)[1]:
            yield from items_of(batch, done + 1, options)
            done += len(batch)
    except Broken as error:
        yield fault_reject(done + 1, f"row {done + 1}", error.fault)
    except BROKEN as error:
        yield Reject(done + 1, None, "corrupt_arrow", f"from row {done + 1} on: {error!a}", True)


ARROW = InputFormat(
    kind="arrow",
    label="Arrow",
    suffixes=("arrow", "arrows", "feather", "ipc"),
    matches=_matches,
    read=_read,
    fields=_fields,
    precedence=Precedence.DATA,
    seeks=_is_file,
)
