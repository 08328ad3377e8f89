import json

import pytest

from redpajama_spark.engine import session
from redpajama_spark.testing import TemporaryLake
from tests.dedup.made_up import clusters
from tests.dedup.real_text import invented

WORDS = "the of and river stone morning walks over bright garden with seven old boats near".split()  # noqa: SIM905
A, B, C = (invented(WORDS, 400, seed, " ") for seed in range(3))
pytestmark = pytest.mark.slow


def run(lake, snapshot, pages, *flags, expect=0):
    path = lake.path.parent / f"{snapshot}.jsonl"
    path.write_text("".join(json.dumps({"url": u, "text": t}) + "\n" for u, t in pages.items()))
    return lake.command("run", "--input", path, "--snapshot", snapshot, *flags, expect=expect)


def data_files(lake):
    return {path: path.stat().st_mtime_ns for path in lake.path.glob("*/snapshot=one/**/*.parquet")}


def clustered_urls(lake):
    url = {row["id"]: row["url"] for row in lake.rows("documents")}
    return sorted(sorted(map(url.get, ids)) for ids in clusters(lake.rows("duplicates")).values())


@pytest.fixture(scope="module")
def first_crawl(spark, tmp_path_factory):
    lake = TemporaryLake(tmp_path_factory.mktemp("first") / "lake")
    run(lake, "one", {"a": A, "b": B, "b-longer": f"{B} BUY NOW"}, "--recipe", "none")
    return lake


@pytest.fixture
def lake(first_crawl, tmp_path):
    return first_crawl.copy_to(tmp_path / "lake")


def test_a_second_snapshot_meets_the_first_only_with_scope_all(lake, spark):
    files, first_corpus = data_files(lake), lake.rows("corpus", ["url", "text"])
    first_version = lake.versions()["corpus"]

    run(lake, "two", {"a-again": f"{A} today", "c": C})

    assert clustered_urls(lake) == [["b", "b-longer"]]
    assert data_files(lake) == files
    signed = lake.versions()["signatures"]

    lake.command("run", "--scope", "all")

    assert clustered_urls(lake) == [["a", "a-again"], ["b", "b-longer"]]
    assert lake.versions()["signatures"] == signed
    earlier = spark.read.format("delta").load(str(lake.path / "corpus"), versionAsOf=first_version)
    assert [
        r.asDict() for r in earlier.orderBy("id").select("url", "text").collect()
    ] == first_corpus


def test_signatures_of_another_shingle_size_are_never_compared(lake):
    flags = "--scope", "all", "--set", "minhash.shingle_size=3"

    refusal = run(lake, "two", {"c": C}, *flags, expect=2).stderr

    assert "shingle_size" in refusal
    assert "--recompute" in refusal


def test_a_shorter_copy_is_kept_when_the_longest_fails_the_recipe(lake, tmp_path):
    assert sorted(row["url"] for row in lake.rows("corpus")) == ["a", "b-longer"]
    (tmp_path / "calm.yaml").write_text("keep: {calm: rps_doc_frac_all_caps_words = 0}")

    lake.command("build", "--recipe", tmp_path / "calm.yaml")

    assert sorted(row["url"] for row in lake.rows("corpus")) == ["a", "b"]


def test_the_audit_reads_a_lake(lake):
    audit = lake.command("dedup", "--audit", "--json").json["audit"]

    assert audit["precision"] == 1
    assert [page["url"] for page in audit["largest_clusters"][0]["examples"]] == ["b", "b-longer"]


def test_a_small_folder_lake_is_deduplicated_without_spark(lake, monkeypatch):
    monkeypatch.setattr(session, "get_spark", lambda *_: pytest.fail("Spark was asked for"))

    lake.command("dedup", "--set", "dedup.exact_only=true")

    assert clustered_urls(lake) == []
