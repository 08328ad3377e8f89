import bz2
import gzip
import json

import pytest

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.fetch import download
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.compression import Checks, LateFault, zstd
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.sources import Source
from redpajama_spark.testing.servers import FaultyServer
from tests.inputs.packing import tar_of
from tests.inputs.reading import QUICK, pages, prose, responses, zeroed

ROWS = [{"text": prose(n)} for n in range(1200)]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()
STREAMS = {
    "jsonl.gz": lambda: gzip.compress(LINES, 1),
    "jsonl.zst": lambda: zstd.compress(LINES, options={zstd.CompressionParameter.checksum_flag: 1}),
    "jsonl.bz2": lambda: bz2.compress(LINES, 1),
    "json.gz": lambda: gzip.compress(json.dumps(ROWS).encode(), 1),
    "csv.gz": lambda: gzip.compress("\n".join(["text", *(r["text"] for r in ROWS)]).encode(), 1),
    "warc.gz": lambda: gzip.compress(b"".join(responses(1200)), 1),
    "tar.gz": lambda: gzip.compress(tar_of({"a.jsonl": LINES}), 1),
}


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr(compression, "_HELD", 100_000)
    monkeypatch.setattr(compression, "_PIECE", 50_000)
    monkeypatch.setattr(download, "_REMEMBERED_BLOCKS", 4)


def items_of(uri, checks):
    source = Source("key", uri, None, uri.split(".")[-2])
    return list(read_source(source, QUICK, LimitSettings(), checks=checks))


@pytest.mark.parametrize("suffix", STREAMS)
def test_a_large_stream_is_downloaded_once(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_bytes(STREAMS[suffix]())

    with FaultyServer(tmp_path) as server:
        items = items_of(f"{server.url}/a.{suffix}", Checks.AFTER)
        assert len(server.requests) == 1 and len(pages(items)) == 1200
        assert items == items_of(f"{server.url}/a.{suffix}", Checks.FIRST)
        assert len(server.requests) > 2


@pytest.mark.parametrize("suffix", STREAMS)
def test_a_stream_that_fails_its_last_check_never_ends_as_if_sound(tmp_path, suffix):
    content = STREAMS[suffix]()
    (tmp_path / f"a.{suffix}").write_bytes(zeroed(content, len(content) - 4, 3))

    with pytest.raises(LateFault):
        items_of(str(tmp_path / f"a.{suffix}"), Checks.AFTER)
