from pathlib import Path

import pytest
from deltalake import DeltaTable

from redpajama_spark import read_corpus
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import pinned
from tests.pipeline.helpers import contents, inputs, prose, write_jsonl

EDITING = "keep_lines:\n  long: line_words >= 10\nedits: [mask_emails]\n"


def corpus(spark, lake, release=None):
    return [row.asDict(True) for row in read_corpus(spark, lake.path, release).sort("id").collect()]


def build_with(lake, rules, *arguments):
    recipe = lake.path.parent / "recipe.yaml"
    recipe.write_text(rules)
    lake.command("build", "--recipe", recipe, *arguments)


def on_disk(lake, table):
    return set((lake.path / table).glob("*=*/**/*.parquet"))


@pytest.mark.slow
def test_a_release_outlives_clean_up_new_data_and_gc(spark, built_lake, tmp_path):
    build_with(built_lake, EDITING, "--set", "retention.keep_versions=1")
    built = built_lake.rows("corpus")
    built_lake.command("release", "v1")
    assert "choose another name" in built_lake.command("release", "V1", expect=2).stderr

    more = write_jsonl(tmp_path / "more.jsonl", {"http://more.example/": prose(1)})
    built_lake.command("run", *inputs(more), "--snapshot", "CC-MAIN-2024-10", "--recipe", "none")
    before = contents(built_lake)
    expected = built_lake.command("gc", "--dry-run", "--json").json["tables"]["documents"]
    merged = built_lake.command("gc", "--json").json["tables"]["documents"]

    assert corpus(spark, built_lake, "v1") == built
    assert any("<EMAIL>" in row["text"] for row in built)
    assert any(row["kept_lines"] for row in built)
    assert built_lake.command("release", "v1", "--verify", "--json").json["different"] == 0
    assert expected["files_merged"] == merged["files_merged"] == 1
    assert len(on_disk(built_lake, "documents")) == len(
        {row["language"] for row in before["documents"]}
    )
    assert contents(built_lake) == before
    with pytest.raises(UsageError, match=r"removed version 2 .* can be read: 3, v1"):
        read_corpus(spark, built_lake.path, "2")
    build_with(built_lake, EDITING)
    assert [row for row in built_lake.rows("corpus") if "more" not in row["url"]] == built


def test_a_materialized_release_needs_no_documents_and_verify_notices_their_loss(spark, built_lake):
    built_lake.command("release", "copy", "--materialize")
    built_lake.command("release", "light")

    DeltaTable(built_lake.path / "documents").delete("language = 'de'")

    assert corpus(spark, built_lake, "copy") == built_lake.rows("corpus")
    assert "no longer reads" in built_lake.command("release", "light", "--verify", expect=1).stderr


def test_clean_up_leaves_a_version_that_is_being_read(spark, built_lake):
    before, files = built_lake.rows("corpus", ["id", "text"]), on_disk(built_lake, "corpus")

    with pinned(LakeStore(built_lake.path, lambda: spark)) as version:
        built_lake.command("build", "--recipe", "none", "--set", "retention.keep_versions=1")
        read = version.read().select("id", "text").sort("id").collect()
    built_lake.command("gc")

    assert [row.asDict() for row in read] == before
    assert not files & on_disk(built_lake, "corpus")


@pytest.mark.slow
def test_ten_builds_take_the_disk_of_three_and_a_release_a_twentieth_of_one(
    spark, lake, shared_data
):
    lake.command("run", *inputs(shared_data / "crawl/crawl-data/CC-MAIN-2024-10/warc.paths.gz"))
    lake.command("release", "first")
    built = [lake.rows("corpus")]
    for words in range(100, 1000, 100):
        build_with(lake, f"keep:\n  long: doc_words >= {words}\n")
        built.append(lake.rows("corpus"))

    last = lake.versions()["corpus"]
    kept = (DeltaTable(lake.path / "corpus", version) for version in range(last - 2, last + 1))
    assert on_disk(lake, "corpus") == {Path(uri) for table in kept for uri in table.file_uris()}
    assert [corpus(spark, lake, str(number)) for number in (8, 9, 10)] == built[-3:]
    assert corpus(spark, lake, "first") == built[0]
    release = sum(file.stat().st_size for file in lake.path.glob("release*/**/*") if file.is_file())
    assert release < 0.05 * lake.command("status", "--json").json["releases"][0]["bytes"]
