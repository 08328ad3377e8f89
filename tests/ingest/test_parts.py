import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.ingest import parts
from redpajama_spark.inputs.formats import jsonl, parquet_sizes
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.sources import Source
from redpajama_spark.testing import TemporaryLake, warc
from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.inputs.reading import QUICK, prose, responses, url, zeroed
from tests.pipeline.helpers import Killed, contents, inputs, watching_commits

MB = 1 << 20
ROWS = [{"text": prose(n), "url": url(n)} for n in range(40)]


def as_parquet(rows_in_group):
    sink, options = io.BytesIO(), {"write_batch_size": 2, "data_page_size": 1}
    if pa.cpp_version_info.major >= 15:
        options["write_page_checksum"] = True
    pq.write_table(pa.Table.from_pylist(ROWS), sink, rows_in_group, use_dictionary=False, **options)
    return sink.getvalue()


def with_an_archive_in_a_page():
    """The page is stored without compression, so its members look like those of the file."""
    page = warc.response(warc.Page(url(99), warc.gzip_members(responses(15)), "application/gzip"))
    first, last = warc.gzip_members(responses(8)), warc.gzip_members(responses(9))
    return first + gzip.compress(page, compresslevel=0) + last


FILES = {
    "a.warc": warc.gzip_members(responses(40)),
    "nested.warc": with_an_archive_in_a_page(),
    "groups.parquet": as_parquet(3),
    "one-group.parquet": as_parquet(40),
    "a.jsonl": "".join(
        json.dumps(r) + ("\n", "\r\n", "\n\n", "\r")[n % 4] for n, r in enumerate(ROWS)
    ).encode(),
}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "LEAST_PART_BYTES", 1000)
    monkeypatch.setattr(jsonl, "_BLOCK", 37)
    monkeypatch.setattr(parquet_sizes, "_DECODED_BYTES", 100_000)


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return Source(name, str(folder / name), None, name.rpartition(".")[2], len(content))


def parts_of(source, count):
    found = parts.find_parts([(source, count)], QUICK, None, lambda work, items: map(work, items))
    return found.get(source.key, [parts.WHOLE])


def read_in_parts(source, count):
    items, reached = [], None
    for part in parts_of(source, count):
        if (part.start and part.start.position) == reached:
            reached = -1
            for item in read_source(source, QUICK, LimitSettings(), start=part.start):
                if item.position in part.stops:
                    reached = item.position
                    break
                items.append(item)
    return items


@pytest.mark.parametrize("name", FILES)
def test_parts_give_the_items_of_one_reader_wherever_the_file_is_damaged(tmp_path, name):
    chance, sound = random.Random(name), FILES[name]
    offsets = [part.start.offset for part in parts_of(saved(tmp_path, name, sound), 5)[1:]]
    assert offsets
    for trial in range(60):
        near = chance.choice(offsets) or chance.randrange(len(sound))
        at, count = max(near + chance.randint(-900, 300), 0), chance.choice([1, 12, 2000])
        broken = chance.choice(
            [zeroed(sound, at, count), sound[:at] + sound[at + count :], sound[:at]]
        )
        source = saved(tmp_path, name, broken if trial else sound)

        items = read_in_parts(source, chance.choice([2, 5, 5, 5, 17]))

        assert items == list(read_source(source, QUICK, LimitSettings())), (at, count)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", gzip.compress(FILES["a.jsonl"], 0)),
        ("a.jsonl", FILES["a.jsonl"].decode().encode("utf-16")),
        ("a.warc", gzip.compress(b"".join(responses(40)))),
        ("a.warc", b"".join(responses(40))),
    ],
)
def test_a_stream_is_left_whole(tmp_path, name, content):
    assert parts_of(saved(tmp_path, name, content), 4) == [parts.WHOLE]


@pytest.mark.parametrize("ranges", [True, False])
def test_a_remote_file_is_split_only_if_its_server_sends_ranges(tmp_path, ranges):
    saved(tmp_path, "a.warc", FILES["a.warc"])

    with FaultyServer(tmp_path, ranges=ranges) as server:
        found = parts_of(Source("a", f"{server.url}/a.warc", None, "warc"), 4)

    assert len(found) == (4 if ranges else 1)


@pytest.mark.parametrize(
    ("sizes", "cores", "expected"),
    [
        ([1000], 1, []),
        ([1000], 2, [8]),
        ([1000], 512, [62]),
        ([20], 8, []),
        ([1000] * 8, 2, []),
        ([1000] + [10] * 20, 2, [6]),
        ([None] * 2, 8, [16, 16]),
        ([None] * 4, 2, []),
        ([None] * 100_000, 4096, []),
    ],
)
def test_a_file_is_split_only_if_cores_would_wait_for_it(monkeypatch, sizes, cores, expected):
    monkeypatch.setattr(parts, "LEAST_PART_BYTES", 16 * MB)
    sources = [Source(f"{n}", "", None, "warc", s and s * MB) for n, s in enumerate(sizes)]

    assert list(parts.parts_wanted(sources, cores).values()) == expected


def test_a_killed_ingest_in_parts_gives_the_tables_of_one_reader(lake, tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    for name, content in FILES.items():
        saved(tmp_path / "in", name, zeroed(content, len(content) // 2 - 200, 400))
    monkeypatch.setattr(parts, "_PARTS_PER_CORE", 9)

    with watching_commits(monkeypatch, "after staging"), pytest.raises(Killed):
        lake.command("ingest", *inputs(tmp_path / "in"))
    staged = list(lake.path.rglob("*.arrows"))
    lake.command("ingest", *inputs(tmp_path / "in"))
    monkeypatch.setattr(parts, "LEAST_PART_BYTES", MB)
    whole = TemporaryLake(tmp_path / "whole")
    whole.command("ingest", *inputs(tmp_path / "in"))

    assert len(staged) > 2 * len(FILES) and contents(lake) == contents(whole)


@pytest.mark.slow
def test_a_remote_file_stores_nothing_if_one_of_its_parts_fails(lake, tmp_path, monkeypatch):
    warc.write_crawl(tmp_path, [{url(n): f"<p>{prose(n)}</p>" for n in range(40)}])
    find_parts = parts.find_parts

    def then_fail(*arguments):
        found = find_parts(*arguments)
        server.plan(".warc.gz", Fault(), Fault(), Fault(), Fault(status=503))
        return found

    with FaultyServer(tmp_path) as server:
        flags = [
            "--input",
            warc.SNAPSHOT,
            f"--set=crawl.base={server.url}",
            "--set=crawl.retries=0",
        ]
        with monkeypatch.context() as patch:
            patch.setattr("redpajama_spark.ingest.reading.find_parts", then_fail)
            lake.command("ingest", *flags, expect=1)
        assert not lake.rows("documents")
        lake.command("ingest", *flags)

    assert len(lake.rows("documents")) == 40
