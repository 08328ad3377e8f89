"""The whole of ingest, on Spark, against servers that misbehave and files that are damaged."""

import os
import shutil
import subprocess
import sys

import pytest

from redpajama_spark.testing import warc
from redpajama_spark.testing.lakes import TemporaryLake
from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.inputs.reading import faulty_s3, members, prose, url, zeroed
from tests.paths import ROOT, SAMPLE

CRAWL = SAMPLE.name
# Requests are counted, so only a planned stall may time out, even on a busy machine.
QUICK = ("--set", "crawl.backoff_seconds=0.001", "--set", "crawl.timeout_seconds=5")


def from_crawl_at(base, *settings):
    assignments = [f"crawl.base={base}", *settings]
    return ["ingest", "--input", CRAWL, *QUICK, *(a for s in assignments for a in ("--set", s))]


def tables(lake, without=("uri", "size")):
    return {
        table: [{k: v for k, v in row.items() if k not in without} for row in lake.rows(table)]
        for table in ("documents", "rejects", "sources")
    }


def statuses(lake):
    return [row["status"] for row in lake.rows("sources")]


def make_trouble(server):
    server.plan("warc.paths.gz", Fault(status=503), Fault(cut_after=20))
    server.plan("0.warc.gz", *[Fault(status=503)] * 5, Fault(cut_after=5000))
    server.plan("1.warc.gz", Fault(status=429), Fault(cut_after=3000, stall=30))
    server.plan("2.warc.gz", Fault(cut_after=2000), forever=True)


@pytest.fixture(scope="module")
def local_lake(spark, tmp_path_factory):
    lake = TemporaryLake(tmp_path_factory.mktemp("local") / "lake")
    lake.command("ingest", "--input", SAMPLE / "warc.paths.gz")
    return lake


@pytest.fixture
def server():
    with FaultyServer(SAMPLE.parent.parent) as server:
        yield server


@pytest.mark.slow
def test_a_troubled_server_gives_the_tables_of_local_files(lake, server, local_lake):
    make_trouble(server)

    lake.command(*from_crawl_at(server.url))

    assert tables(lake) == tables(local_lake)
    assert len(server.requests_for("0.warc.gz")) == 7


@pytest.mark.slow
def test_a_troubled_s3_gives_the_tables_of_local_files(lake, local_lake, tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, tmp_path / "bucket/crawl-data" / CRAWL)
    with faulty_s3(tmp_path / "bucket", monkeypatch) as server:
        server.plan("0.warc.gz", *[Fault(status=503)] * 5, Fault(cut_after=5000))
        server.plan("1.warc.gz", Fault(status=429), Fault(cut_after=3000, stall=30))
        # Executors take the S3 endpoint from the environment, so they need a Spark of their own.
        environment = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith(("SPARK_REMOTE", "SPARK_CONNECT"))
        }
        command = [sys.executable, "-m", "redpajama_spark", *from_crawl_at("s3://crawl")]
        subprocess.run([*command, "--lake", lake.path], env=environment, cwd=ROOT, check=True)

    assert tables(lake) == tables(local_lake)
    assert len(server.requests_for("0.warc.gz")) == 7


def test_a_file_that_fails_is_named_and_alone_is_read_next_time(lake, server, local_lake):
    server.plan("1.warc.gz", Fault(status=404), forever=True)
    server.plan("2.warc.gz", Fault(cut_after=9000), *[Fault(status=503)] * 3)

    failed = lake.command(*from_crawl_at(server.url, "crawl.retries=2"), expect=1)

    assert "part-00001.warc.gz does not exist (404" in failed.stderr
    assert "part-00002.warc.gz could not be fetched" in failed.stderr
    assert statuses(lake) == ["done", "failed", "failed", "done"]
    assert len({row["source"] for row in lake.rows("documents")}) == 2

    server.plan("1.warc.gz")
    lake.command(*from_crawl_at(server.url))

    varying = ("uri", "size", "batch")
    assert tables(lake, varying) == tables(local_lake, varying)
    assert len(server.requests_for("0.warc.gz")) == 1


@pytest.mark.slow
def test_a_url_that_was_missing_leaves_no_trace_once_it_is_served(lake, tmp_path):
    with FaultyServer(tmp_path) as server:
        ingest = ("ingest", "--input", f"{server.url}/late.gz", *QUICK)
        assert "late.gz does not exist" in lake.command(*ingest, expect=1).stderr

        warc.write_wet(tmp_path / "late.gz", {url(0): prose(0)})
        lake.command(*ingest)

    assert lake.rows("sources", ["snapshot", "status"]) == [{"snapshot": CRAWL, "status": "done"}]


def test_retrying_a_repaired_file_adds_only_the_records_that_were_lost(lake, tmp_path):
    content, starts = members([warc.conversion(warc.Page(url(n), prose(n))) for n in range(5)])
    file = tmp_path / "pages.wet.gz"
    file.write_bytes(zeroed(content, starts[2] + 500)[:-100])
    lake.command("ingest", "--input", file)
    before = lake.rows("documents")
    assert [row["url"] for row in before] == [url(0), url(1), url(3)]
    assert [row["position"] for row in lake.rows("rejects")] == [starts[2], starts[4]]
    assert statuses(lake) == ["damaged"]

    file.write_bytes(content)
    assert "--retry damaged" in lake.command("ingest", "--input", file, expect=1).stderr
    lake.command("ingest", "--input", file, "--retry", "damaged")

    after = lake.rows("documents")
    assert [row["url"] for row in after] == [url(n) for n in range(5)]
    assert [after[n] for n in (0, 1, 3)] == before
    assert statuses(lake) == ["done"] and lake.rows("rejects") == []
    (tmp_path / "moved").mkdir()
    for path in (file, shutil.copy(file, tmp_path / "moved")):
        lake.command("ingest", "--input", path)
    assert lake.rows("documents") == after


@pytest.mark.slow
def test_a_later_file_that_differs_only_at_its_end_is_not_skipped_in_silence(lake, tmp_path):
    for end in "xy":
        warc.write_wet(tmp_path / end / "a.wet", {url(0): prose(0, 20_000), url(1): end})
    lake.command("ingest", "--input", tmp_path / "x")

    assert "rename it" in lake.command("ingest", "--input", tmp_path / "y", expect=1).stderr


@pytest.mark.slow
def test_the_connection_limit_holds_for_the_whole_job(lake, server):
    server.plan(".warc.gz", Fault(stall=0.4), forever=True)

    result = lake.command(*from_crawl_at(server.url, "crawl.max_connections=1"))

    assert server.most_at_once == 1 and statuses(lake) == ["done"] * 4
    assert "s3://commoncrawl" in result.stderr


def test_repeated_403s_stop_the_run(lake, server):
    server.plan(".warc.gz", Fault(status=403), forever=True)

    result = lake.command(*from_crawl_at(server.url, "crawl.max_connections=1"), expect=1)

    assert "403" in result.stderr and "crawl.max_connections" in result.stderr
    assert len({request.path for request in server.requests_for(".warc.gz")}) == 1
