import hashlib
import json

import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.export.destination import Folder
from redpajama_spark.export.ledger import files_of
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.export.plan import folder_layout
from redpajama_spark.export.run import export
from tests.export.samples import as_corpus, contents, documents, json_rows, to_folder

OPTIONS = ExportOptions("jsonl", shard_size=15_000, validation=0.2)
# Two crawls of each page, whose URLs are spelt differently. Some pages have no URL.
ROWS = documents(
    600,
    url=lambda n: (
        None if n < 100 else ["http://WWW.a.org/%d/", "https://a.org/%d"][n % 2] % (n // 2)
    ),
    text=lambda n: f"Page {n // 2} {n * (n >= 100)}. " + "word " * 20,
    snapshot=lambda n: f"crawl-{n % 2}",
)


@pytest.fixture(scope="module")
def finished(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    to_folder(as_corpus(spark, ROWS, partitions=1), folder, OPTIONS)
    return folder


def test_every_document_is_written_once_in_a_shuffled_order(finished):
    rows = json_rows(finished)

    assert sorted(rows, key=lambda row: row["id"]) == ROWS
    for path in finished.glob("train-*"):
        numbers = [int(row["id"], 16) for row in json_rows(finished, path.name)]
        assert numbers != sorted(numbers)
        assert min(numbers) < 100 and max(numbers) > 500
        assert 0.6 < len(numbers) * len(ROWS[-1]["text"]) / OPTIONS.shard_size < 1.3


def test_two_crawls_of_a_page_land_on_one_side(finished):
    train, validation = (
        {row["text"].split()[1] for row in json_rows(finished, f"{split}-*")}
        for split in ("train", "validation")
    )

    assert not train & validation
    assert 40 < len(validation) < 80


def test_the_manifest_counts_and_checksums_everything(finished):
    files = contents(finished)
    manifest = json.loads(files.pop("manifest.json"))

    assert {file["path"]: (file["bytes"], file["sha256"]) for file in files_of(manifest)} == {
        path: (len(content), hashlib.sha256(content).hexdigest()) for path, content in files.items()
    }
    assert manifest["documents"] == 600
    assert sum(s["languages"]["de"]["documents"] for s in manifest["splits"].values()) == 150
    assert manifest["lineage"] == {"recipe": {"name": "mine"}}


class FullDisk(Folder):
    def store(self):
        create = super().store()

        def failing(path):
            if path.startswith("train-00002"):
                raise OSError("No space left on device")
            return create(path)

        return failing


def test_a_stopped_export_resumes_to_the_same_bytes_on_other_partitions(spark, finished, tmp_path):
    corpus = as_corpus(spark, ROWS[::-1], partitions=5)
    with pytest.raises(Exception, match="No space left"):
        export(corpus, OPTIONS, None, FullDisk(str(tmp_path), folder_layout("jsonl")))
    assert not (tmp_path / "manifest.json").exists()
    (tmp_path / ".train-00002.jsonl.gz.0a1b2c3d.partial").write_bytes(b"left by a kill")

    manifest, written = to_folder(corpus, tmp_path, OPTIONS)

    assert 0 < written < len(manifest["shards"])
    assert contents(tmp_path) == contents(finished)


def test_only_damaged_shards_are_written_again(spark, finished):
    before = contents(finished)
    cut, flipped = "train-00001.jsonl.gz", "validation-00000.jsonl.gz"
    (finished / cut).write_bytes(before[cut][:-10])
    (finished / flipped).write_bytes(before[flipped][::-1])

    assert to_folder(as_corpus(spark, ROWS), finished, OPTIONS)[1] == 2
    assert contents(finished) == before
    assert to_folder(as_corpus(spark, ROWS), finished, OPTIONS)[1] == 0


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_folder_that_holds_something_else_is_refused(spark, tmp_path, name):
    (tmp_path / name).write_text("{}")

    with pytest.raises(UsageError, match=f"holds other files, such as {name}"):
        to_folder(as_corpus(spark, ROWS), tmp_path, OPTIONS)
    with pytest.raises(UsageError, match="is a file"):
        to_folder(as_corpus(spark, ROWS), tmp_path / name, OPTIONS)
    assert contents(tmp_path) == {name: b"{}"}


def test_another_export_is_not_overwritten(spark, finished):
    for identity, options in (("newer", OPTIONS), ("corpus", ExportOptions("jsonl"))):
        with pytest.raises(UsageError, match="another corpus or with other options"):
            to_folder(as_corpus(spark, ROWS, identity=identity), finished, options)


@pytest.mark.slow
def test_another_seed_gives_another_order_and_the_same_split(spark, finished, tmp_path):
    to_folder(as_corpus(spark, ROWS), tmp_path, ExportOptions("jsonl", validation=0.2, seed=1))

    these, those = ([r["id"] for r in json_rows(f, "validation-*")] for f in (finished, tmp_path))
    assert these != those
    assert sorted(these) == sorted(those)


@pytest.mark.slow
def test_an_export_of_nothing_is_refused_and_leaves_nothing(spark, tmp_path, tokenizer):
    with pytest.raises(UsageError, match="no document to export"):
        to_folder(as_corpus(spark, []), tmp_path, OPTIONS)
    too_long = ExportOptions("megatron", sequence_length=10_000)
    with pytest.raises(UsageError, match="Lower --sequence-length"):
        to_folder(as_corpus(spark, ROWS[:3]), tmp_path, too_long, tokenizer)
    assert contents(tmp_path) == {}
