import json

import pyarrow.parquet as pq
import pytest

from redpajama_spark import quality_signals
from redpajama_spark.export import run
from redpajama_spark.lake.exports import recorded_exports
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.redpajama_v2.layout import SIGNAL_KEYS
from redpajama_spark.testing import TemporaryLake
from tests.export.samples import as_ids, byte_tokenizer, json_rows, megatron_rows


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--format parqet", "Did you mean 'parquet'?"),
        ("--format megatron", "--format megatron needs --tokenizer"),
        ("--max-tokens 1B", "--max-tokens needs --tokenizer"),
        ("--max-tokens lots", "must be a number"),
        ("--shard-size 0", "1KB or more"),
        ("--validation 5", "a share from 0 to below 1"),
        ("--validation nan", "a share from 0 to below 1"),
        ("--format jsonl --sequence-length 8", "--sequence-length needs the format"),
        ("--weight en", "must look like en=3"),
        ("--weight en=0", "must be above 0"),
        ("--weight en=1,EN=2", "gives en twice"),
        ("--upsample 2=1000", "from 1 to 100"),
        ("--language xx", "no language 'xx'. It has: "),
        ("--snapshot 1999", "has no snapshot '1999'"),
        ("--release v7", "These can be read: 1."),
        ("--columns doc_wordz", "Did you mean 'doc_words'?"),
        ("--columns title --format redpajama-v2", "--columns needs the format jsonl, parquet or"),
        ("--public", "need --out hf://"),
        ("--format jsonl --out hf://datasets/me/corpus", "The Hub takes --format parquet"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(sample_lake, tmp_path, flags, message):
    result = sample_lake.command("export", "--out", tmp_path / "out", *flags.split(), expect=2)

    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_corpus_of_some_languages_is_tokenised(built_lake, tmp_path):
    flags = "--format", "Megatron", "--language", "DE,fra", "--tokenizer", byte_tokenizer(tmp_path)
    texts = [row["text"] for row in built_lake.rows("corpus") if row["language"] in ("de", "fr")]

    result = built_lake.command("export", "--out", tmp_path / "out", *flags, "--json").json

    assert sorted(megatron_rows(tmp_path / "out/train-00000")) == sorted(map(as_ids, texts))
    assert result["documents"] == len(texts) > 0
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert manifest["lineage"]["recipe"]["name"] == "default"
    assert manifest["tokenizer"]["dtype"] == "uint16"
    (record,) = recorded_exports(LakeStore(built_lake.path, spark=None))
    assert (record.out, record.languages) == (str(tmp_path / "out"), ["de", "fr"])
    again = built_lake.command("export", "--out", tmp_path / "out", *flags)
    assert "1 shard of megatron (1 there already)" in again.stdout


@pytest.mark.slow
def test_the_published_layout_describes_the_edited_text(built_lake, tmp_path):
    recipe = "keep_lines: {long: rps_lines_num_words > 8}\nedits: [mask_emails]\n"
    (tmp_path / "edits.yaml").write_text(recipe + "languages: {zh: {keep_lines: {long: null}}}")
    built_lake.command("build", "--recipe", tmp_path / "edits.yaml")
    built_lake.command("export", "--format", "redpajama-v2", "--out", tmp_path / "out")

    documents = json_rows(tmp_path / "out/documents", "*.json.gz")
    signals = json_rows(tmp_path / "out/quality_signals", "*.json.gz")
    texts = [row["raw_content"] for row in documents]
    assert sorted(texts) == sorted(row["text"] for row in built_lake.rows("corpus"))
    assert set(texts) - {row["text"] for row in built_lake.rows("documents")}, "some were edited"
    words = quality_signals(texts)["rps_doc_word_count"].to_pylist()
    for text, count, record in zip(texts, words, signals, strict=True):
        spans = record["quality_signals"]
        assert tuple(spans) == SIGNAL_KEYS
        assert spans["rps_doc_word_count"] == [[0, len(text), count]]
        assert spans["ccnet_perplexity"] == [[0, len(text), None]]
    assert (tmp_path / "out/listings/zh-2024-10-all.txt").read_text() == "2024-10/0000/zh_all\n"
    minhash = pq.read_table(tmp_path / "out/minhash/2024-10/0000/zh_all.minhash.parquet")
    assert minhash["id"].to_pylist() == ["2024-10/0000/zh_all.json.gz/0"]


@pytest.mark.slow
def test_the_published_layout_imports_to_equal_documents_and_signals(built_lake, tmp_path):
    built_lake.command("build", "--recipe", "none")
    built_lake.command("export", "--format", "redpajama-v2", "--out", tmp_path / "out")
    imported = TemporaryLake(tmp_path / "imported")

    imported.command("import", "--input", tmp_path / "out")

    kept = {row["id"] for row in built_lake.rows("corpus")}
    shared = ["url", "date", "digest", "language_score", "language", "snapshot"]
    measured = [key for key in SIGNAL_KEYS if key in built_lake.rows("signals")[0]]
    for table, columns in (("documents", ["text", "title"]), ("signals", measured)):
        before = [row for row in built_lake.rows(table) if row["id"] in kept]
        these, those = (
            {row["url"]: {name: row[name] for name in (*shared, *columns)} for row in rows}
            for rows in (before, imported.rows(table))
        )
        assert these == those


@pytest.mark.slow
def test_a_release_is_exported_after_clean_up_has_removed_its_version(built_lake, tmp_path):
    first = built_lake.rows("corpus", ["id", "text"])
    built_lake.command("release", "first")
    built_lake.command("build", "--recipe", "none", "--set", "retention.keep_versions=1")
    export = "export", "--out", tmp_path / "out", "--release"

    assert "can be read: 2, first" in built_lake.command(*export, "v1", expect=2).stderr
    built_lake.command(*export, "first")

    exported = pq.read_table(tmp_path / "out/train-00000.parquet", columns=["id", "text"])
    assert exported.sort_by("id").to_pylist() == first


@pytest.mark.slow
def test_clean_up_leaves_a_version_to_a_running_export(built_lake, tmp_path, monkeypatch):
    first, export = built_lake.rows("corpus", ["id", "text"]), run.export

    def build_meanwhile(*arguments):
        built_lake.command("build", "--recipe", "none", "--set", "retention.keep_versions=1")
        return export(*arguments)

    monkeypatch.setattr(run, "export", build_meanwhile)
    built_lake.command("export", "--format", "jsonl", "--out", tmp_path / "out")

    exported = sorted((row["id"], row["text"]) for row in json_rows(tmp_path / "out"))
    assert exported == [(row["id"], row["text"]) for row in first]
