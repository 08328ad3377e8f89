import pytest

from redpajama_spark.inputs.formats import registry
from redpajama_spark.testing import write_wet
from tests.inputs.packing import tar_of
from tests.pipeline.helpers import SAMPLE_FILES, contents, inputs, prose, write_jsonl


def test_files_that_share_a_name_are_both_read_and_one_with_two_paths_once(lake, tmp_path):
    first = write_jsonl(tmp_path / "a" / "pages.jsonl", {"http://a.example/": prose(1)})
    second = write_jsonl(tmp_path / "b" / "pages.jsonl", {"http://b.example/": prose(2)})
    (tmp_path / "link").symlink_to(first.parent)

    lake.command("ingest", *inputs(first, second, tmp_path / "link" / first.name))

    assert sorted(row["domain"] for row in lake.rows("documents")) == ["a.example", "b.example"]
    assert {row["snapshot"] for row in lake.rows("sources")} == {"local"}


def test_a_file_that_changed_is_reported_and_neither_skipped_nor_doubled(lake, tmp_path):
    file = write_jsonl(tmp_path / "pages.jsonl", {"http://a.example/": prose(1)})
    lake.command("ingest", *inputs(file))
    before = contents(lake)
    write_jsonl(file, {"http://a.example/": prose(1), "http://b.example/": prose(2)})

    refusal = lake.command("ingest", *inputs(file), expect=1).stderr

    assert f"{file}: It has changed" in refusal
    assert contents(lake) == before


def test_a_file_that_was_once_read_as_another_format_is_warned_of(lake, tmp_path, monkeypatch):
    file = tmp_path / "pages.tar"
    file.write_bytes(tar_of({"a.jsonl": f'{{"text": "{prose(1)}"}}\n' * 2}))
    with monkeypatch.context() as patch:
        patch.setattr(registry, "FORMATS", [registry.jsonl.JSONL])
        lake.command("ingest", *inputs(file))

    assert "an earlier release read it as jsonl" in lake.command("ingest", *inputs(file)).stderr


@pytest.mark.parametrize("code", ["FR", "fra"])
def test_only_the_wanted_languages_are_stored_and_the_rest_are_counted(lake, sample_lake, code):
    lake.command("ingest", *inputs(*SAMPLE_FILES), "--set", f"ingest.languages={code}")

    everything = sample_lake.rows("documents")
    french = [row for row in everything if row["language"] == "fr"]
    unwanted = [row for row in lake.rows("rejects") if row["reason"] == "unwanted_language"]
    assert lake.rows("documents") == french != []
    assert len(unwanted) == len(everything) - len(french)


def test_a_run_in_which_nothing_is_stored_says_so(lake, tmp_path):
    file = tmp_path / "pages.warc.wet.gz"
    write_wet(file, {"http://a.example/": prose(1)})

    result = lake.command("run", *inputs(file), "--set", "ingest.languages=fr")

    assert "unwanted_language" in result.stdout
    assert "no document" in result.stderr
