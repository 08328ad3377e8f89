"""fsspec's memory file system stands in for object storage here."""

import random
import threading
import uuid

import pyarrow as pa
import pytest

from redpajama_spark import storage
from redpajama_spark.lake import data_files, transfers
from redpajama_spark.lake.data_files import read_files, write_files
from redpajama_spark.lake.schemas import CORPUS
from redpajama_spark.lake.transfers import Range, read_ahead, uploading


@pytest.fixture
def remote():
    folder = f"memory:///{uuid.uuid4().hex}"
    yield folder
    storage.remove(folder)


@pytest.fixture
def reads(monkeypatch):
    found, read_bytes = [], storage.read_bytes

    def counted(uri, start=None, end=None):
        found.append(end - start)
        return read_bytes(uri, start, end)

    monkeypatch.setattr(storage, "read_bytes", counted)
    return found


def pages(language, count):
    draw = random.Random(0)
    rows = [
        {"id": f"{n:06}", "text": draw.randbytes(5000).hex(), "language": language, "snapshot": "s"}
        for n in range(count)
    ]
    return [(CORPUS, b) for b in pa.Table.from_pylist(rows, CORPUS.schema).to_batches(50)]


def test_reads_are_made_together_and_come_in_order(monkeypatch):
    together = threading.Barrier(storage.CONNECTIONS, timeout=60)
    monkeypatch.setattr(storage, "read_bytes", lambda uri, *_: [together.wait(), uri][1])
    ranges = [Range(f"s3://bucket/{n}", 0, 10) for n in range(2 * storage.CONNECTIONS)]

    assert list(read_ahead(ranges)) == [one.uri for one in ranges]


def test_no_more_than_the_budget_is_fetched_ahead(monkeypatch):
    asked = []
    monkeypatch.setattr(storage, "read_bytes", lambda uri, *_: asked.append(uri))
    ranges = [Range(f"s3://bucket/{n}", 0, transfers.AHEAD_BYTES // 3) for n in range(9)]

    for used, _ in enumerate(read_ahead(ranges)):
        assert len(asked) <= used + 3


def test_a_failed_upload_fails_the_task(monkeypatch):
    monkeypatch.setattr(storage, "write_bytes", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError), uploading() as send:
        send("s3://bucket/file", b"content")


def test_a_small_file_is_read_in_one_request(remote, reads):
    files = list(write_files(remote, [*pages("de", 5), *pages("en", 5)]))

    rows = [sum(map(len, batches)) for _, batches in read_files(remote, files, ["id", "text"])]

    assert (rows, sorted(reads)) == ([5, 5], sorted(file.size for file in files))


def test_a_large_file_takes_a_request_for_each_row_group_and_only_the_wanted_columns(
    remote, reads, monkeypatch
):
    monkeypatch.setattr(data_files, "_ROW_GROUP_BYTES", 4_000_000)
    written = pages("en", 2000)
    (file,) = write_files(remote, written)

    batches = data_files.read_file(remote, file, ["id", "text"])
    assert pa.Table.from_batches(batches)["text"] == pa.chunked_array(b["text"] for _, b in written)
    assert len(reads) == 1 + 5
    reads.clear()
    assert sum(map(len, data_files.read_file(remote, file, ["id"]))) == 2000
    assert sum(reads) < file.size / 20
