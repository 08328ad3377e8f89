"""A small lake with a secret in it, and ways to look for that secret."""

import pyarrow as pa
import pyarrow.parquet as pq

from tests.pipeline.helpers import prose

SECRET = "The locksmith hid the spare key under the third flowerpot."
DIARY = "https://private.example/diary"
PAGES = {
    DIARY: f"{prose(1)} {SECRET}",
    "https://private.example/other": prose(2),
    "https://short.example/": prose(3, words=10),
    "https://public.example/": prose(4),
    "https://mirror.example/": prose(4),
}
REMOVE = ("remove", "--url", "http://private.example/diary/", "--reason", "its author asked")


def content_of(file):
    """Return a file's bytes, uncompressed if it is Parquet or a staged batch."""
    if file.suffix == ".parquet":
        parquet = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
        text = [name for name in parquet.schema_arrow.names if name not in ("date", "minhash")]
        return str(parquet.read(text).to_pylist()).encode()
    if file.suffix == ".arrows":
        streams, rows = pa.BufferReader(file.read_bytes()), []
        while streams.tell() < streams.size():
            rows += pa.ipc.open_stream(streams).read_all().to_pylist()
        return str(rows).encode()
    return file.read_bytes()


def files_holding(lake, text):
    files = (file for file in lake.path.rglob("*") if file.is_file())
    return [file for file in files if text.encode() in content_of(file)]
