"""What a command costs, in counts: requests, shuffled bytes and opened files."""

import pytest

from benchmarks.dedup import shuffle_for_a_tenth_snapshot
from benchmarks.delayed_s3 import BUCKET, delayed_s3, in_a_row
from benchmarks.multilingual import write_inputs
from redpajama_spark import Lake
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Tables
from redpajama_spark.lake.versions import find_version
from tests.pipeline.helpers import inputs, prose, write_jsonl


@pytest.fixture
def store(spark, monkeypatch):
    s3fs = pytest.importorskip("s3fs")
    with delayed_s3() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setitem(spark.sparkContext.environment, name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        yield server
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.mark.slow
def test_an_added_file_in_25_languages_costs_few_requests_and_fewer_in_a_row(
    spark, store, tmp_path
):
    files, counts = write_inputs(tmp_path, 24, pages=200), []
    for name, some in (("few", files[:4]), ("many", files)):
        lake = Lake(f"{BUCKET}/{name}", spark=spark)
        with store.recording() as requests:
            lake.ingest(input=some)
            lake.annotate()
        counted = [request for request in requests if not request.goes_by_the_clock]
        counts.append((len(counted), in_a_row(counted)))

    requests, waited = ((many - few) / 20 for few, many in zip(*counts, strict=True))
    assert 1 < requests <= 10
    assert waited <= 2


@pytest.mark.full
def test_a_tenth_snapshot_shuffles_under_a_third_of_what_all_ten_do(spark, tmp_path):
    added, from_scratch = shuffle_for_a_tenth_snapshot(spark, tmp_path, 100_000)

    assert added < from_scratch / 3


@pytest.mark.slow
def test_a_release_read_for_one_snapshot_and_language_opens_no_other_text(spark, built_lake):
    other = write_jsonl(built_lake.path.parent / "other.jsonl", {"http://a.example/": prose(1)})
    built_lake.command("run", *inputs(other), "--snapshot", "other")
    built_lake.command("release", "first")
    wanted = [row["text"] for row in built_lake.rows("corpus") if row["language"] == "de"]
    for file in built_lake.path.glob("documents/*/*/*.parquet"):
        if file.parent.name != "language=de":
            file.write_bytes(b"")

    out = built_lake.path.parent / "out"
    flags = "--release", "first", "--language", "de", "--snapshot", "CC-MAIN-2024-10"
    exported = built_lake.command("export", "--out", out, *flags, "--json").json
    version = find_version(LakeStore(built_lake.path, lambda: spark), "first")

    assert [row.text for row in version.read(languages=["de"]).sort("id").collect()] == wanted
    assert exported["shards"] == 1


def test_status_reads_no_source_of_a_healthy_lake(sample_lake, monkeypatch):
    read, rows = [], Tables.rows
    monkeypatch.setattr(Tables, "rows", lambda *given: read.append(given[1].name) or rows(*given))

    status = sample_lake.command("status", "--json").json

    assert "sources" not in read
    assert status["records"] == sum(row["records"] for row in sample_lake.rows("sources"))
