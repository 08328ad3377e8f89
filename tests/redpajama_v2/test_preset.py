"""`--config redpajama-v2` on real WET files, through the real libraries, with small models."""

import gzip
import json
import os

import pyarrow as pa
import pytest
from warcio import ArchiveIterator

from redpajama_spark import read_signals, storage
from redpajama_spark.lake.tables import Tables
from redpajama_spark.models.store import ModelStore
from redpajama_spark.redpajama_v2.layout import SIGNAL_KEYS
from redpajama_spark.scores.dsir import DsirModel, count_features
from redpajama_spark.scores.ut1 import source_domains
from redpajama_spark.testing.lakes import TemporaryLake
from redpajama_spark.testing.warc import write_crawl
from tests.models import tiny_models as tiny
from tests.reference import ccnet as reference

LANGUAGES = ("en", "de", "fr", "es", "it")


def payloads(base, entries):
    """Return each page's URL and text, as another reader finds them."""
    for entry in entries:
        with (base / entry).open("rb") as stream:
            for record in ArchiveIterator(stream):
                if record.rec_type == "conversion":
                    url = record.rec_headers["WARC-Target-URI"]
                    yield url, record.content_stream().read().decode()


def write_models(folder, pages):
    """Put a small model under every name that the preset uses."""
    texts = [text[:2000] for _, text in pages]
    some, others = texts[:40], texts[40:80]
    dsir = DsirModel(count_features([pa.array(some)]), count_features([pa.array(others)])).to_json()
    tiny.write_language_model(folder / "ccnet", "en", some)
    tiny.train_fasttext(folder / "classifier.bin", {"wiki": some, "cc": others})
    tiny.write_ut1(
        folder / "ut1/blacklists.tar.gz",
        {"chat": "\n".join(source_domains(pa.array([url for url, _ in pages[:50]])).to_pylist())},
    )
    copies = {"lid.176.bin": ModelStore().require("lid.176.ftz").local_path()}
    for code in LANGUAGES:
        copies |= {f"ccnet/{code}.{end}": f"ccnet/en.{end}" for end in ("sp.model", "arpa.bin")}
        for name in ("wikiref", "palm", "wikipedia"):
            copies[f"classifiers/{code}/{name}.model.bin"] = "classifier.bin"
        for name in ("books", "openwebtext", "wikipedia"):
            storage.write_bytes(str(folder / f"dsir/{code}/{name}.json"), dsir)
    for name, original in copies.items():
        storage.write_bytes(str(folder / name), (folder / original).read_bytes())


def test_without_its_models_the_preset_stops_before_any_work(lake, tmp_path, monkeypatch):
    listing = write_crawl(tmp_path, [{"http://a.test/": "Title\ntext"}], kind="wet")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", "")

    result = lake.command(
        *("run", "--config", "redpajama-v2", "--input", listing),
        expect=2,
    )

    assert "REDPAJAMA_SPARK_MODELS" in result.stderr
    assert lake.versions() == {}


@pytest.mark.slow
def test_the_preset_fills_all_45_keys(spark, lake, tmp_path, shared_data, monkeypatch):
    base = shared_data / "crawl"
    listing = base / "crawl-data/CC-MAIN-2024-10/wet.paths.gz"
    entries = gzip.decompress(listing.read_bytes()).decode().split()
    scopes = [list(payloads(base, entries[:4])), list(payloads(base, entries[4:]))]
    write_models(tmp_path / "models", scopes[0])
    folders = [tmp_path / "models", shared_data / "wordlists"]
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", os.pathsep.join(map(str, folders)))

    lake.command(
        *("run", "--config", "redpajama-v2", "--input", listing),
        *("--set", "ccnet.shards=2"),
    )

    signals = read_signals(spark, lake.path)
    filled = signals.selectExpr(*(f"count({key}) AS {key}" for key in SIGNAL_KEYS)).first()
    assert [key for key in SIGNAL_KEYS if not filled[key]] == []
    expected = {
        url: (text, payload)
        for pages in scopes
        for (url, payload), text in zip(
            pages, reference.deduplicate([payload for _, payload in pages], 300), strict=True
        )
    }
    documents = lake.rows("documents")
    assert len(documents) == filled["ccnet_perplexity"] > 1000
    assert {row["language"] for row in documents} == set(LANGUAGES)
    for row in documents:
        text, payload = expected[row["url"]]
        assert (row["text"], row["title"] or "") == (text, payload.split("\n")[0].strip())
        assert json.loads(row["metadata"])["original_length"] == len(payload.encode())


@pytest.mark.slow
def test_line_dedup_gives_the_same_text_for_any_batch_size_and_after_a_kill(
    lake, tmp_path, monkeypatch
):
    lines = tiny.sentences(tiny.SCIENCE, 24, words=12)
    files = [
        {f"http://{file}.test/{n}": "\n".join(["Title", *lines[n + file :: 7 + n]]) for n in (0, 1)}
        for file in range(6)
    ]
    listing = write_crawl(tmp_path, files, kind="wet")
    settings = "ccnet={enabled: true, shards: 3, min_length: 0}"
    committing, commits = Tables.committing, []

    def ingest(into, batch_files, expect=0):
        flags = ("--set", settings, "--set", f"ingest.batch_files={batch_files}")
        into.command("ingest", "--input", listing, *flags, expect=expect)
        return {row["url"]: row["text"] for row in into.rows("documents")}

    def dying_in_the_second_batch(tables, name):
        commits.append(name)
        if commits.count("sources") == 2:
            raise OSError("killed")
        return committing(tables, name)

    with monkeypatch.context() as patch:
        patch.setattr(Tables, "committing", dying_in_the_second_batch)
        ingest(lake, 1, expect=1)

    expected = {}
    for scope in (files[n] | files[n + 1] for n in (0, 2, 4)):
        expected |= zip(scope, reference.deduplicate(scope.values(), 0), strict=True)
    assert (
        ingest(lake, 3)
        == ingest(TemporaryLake(tmp_path / "clean"), 100)
        == {u: t for u, t in expected.items() if t}
    )
