import subprocess
import sys

import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.export.formats.registry import FORMATS, Format, Layout
from redpajama_spark.export.ledger import files_of
from redpajama_spark.export.options import ExportOptions
from tests.export.samples import as_corpus, contents, documents, to_folder

# A lambda is sent to executors whole, so they need not import this module.
URL_LISTS = Format(
    lambda chunks, shard: shard.write(
        f"{shard.stem}.txt", "\n".join(u for c in chunks for u in c["url"].to_pylist()).encode()
    ),
    Layout("{language}/#", digits=2),
    index_files=lambda stems: {"shards.txt": " ".join(sorted(stems)).encode()},
)
NEEDY = Format(print, token_type=str, needs_tokenizer=True, takes_compression=True)
UNINSTALLED = Format(print, requires=("no_such_module", "some-extra"))


@pytest.fixture(autouse=True)
def made_up_formats(monkeypatch):
    for name in ("URL_LISTS", "NEEDY", "UNINSTALLED"):
        monkeypatch.setitem(FORMATS, name.lower(), f"{__name__}:{name}")


def test_a_new_format_exports_with_its_own_layout_and_index(spark, tmp_path):
    rows = documents(40)

    manifest, _ = to_folder(as_corpus(spark, rows), tmp_path, ExportOptions("url_lists"))

    files = contents(tmp_path)
    assert [file["path"] for file in files_of(manifest)] == ["de/00.txt", "en/00.txt"]
    assert files["shards.txt"] == b"de/00 en/00"
    german = [row["url"] for row in rows if row["language"] == "de"]
    assert sorted(files["de/00.txt"].decode().split()) == sorted(german)


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("url_list", {}, "Did you mean 'url_lists'"),
        ("url_lists", {"compression": "zstd"}, "for the formats jsonl, dolma and needy"),
        ("url_lists", {"sequence_length": 8}, "parquet, megatron, nanotron, tfrecord or needy"),
        ("url_lists", {"validation": 0.1}, "The url_lists layout has no splits"),
        ("redpajama-v2", {"validation": 0.1}, "layout has no splits"),
        ("needy", {"compression": "zstd"}, "--format needy needs --tokenizer"),
        ("uninstalled", {}, r"pip install '.\[some-extra\]'"),
    ],
)
def test_options_are_checked_against_what_the_format_declares(format, options, message):
    with pytest.raises(UsageError, match=message):
        ExportOptions(format, **options).require_tokenizer_if_needed(None)


def test_naming_the_formats_loads_no_writer_and_loading_them_needs_no_spark():
    program = """
import sys
from redpajama_spark.export.formats.registry import FORMATS, load_format
assert "pyarrow" not in sys.modules
assert all(callable(load_format(name).write) for name in FORMATS)
assert "pyspark" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
