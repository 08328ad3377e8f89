"""A record's limit covers all of it, and what it takes to hold and to measure it."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.inputs.formats.parquet_sizes import rows_to_decode
from redpajama_spark.inputs.records import Content, Reject
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.redpajama_v2.files import Shard
from redpajama_spark.redpajama_v2.rows import read_shard
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.size_limits import excess_in
from redpajama_spark.testing import warc
from redpajama_spark.text.buffers import PIECE_BYTES, PIECE_LINES, pieces
from tests.inputs.reading import read

LARGE = "x" * 2000


def outcomes(items):
    return [item.reason if isinstance(item, Reject) else item.text for item in items]


@pytest.mark.parametrize("rows_in_group", [1, 3])
@pytest.mark.parametrize(
    "columns",
    [
        {"other": ["", LARGE, ""]},
        {"other": [b"", LARGE.encode(), None]},
        {"url": ["", LARGE, ""]},
        {"other": [[], ["ab"] * 1000, []]},
        {"other": [None, {"deep": [{"er": LARGE}]}, None]},
        {"other": [[], [{"k" * 100: True}] * 20, []]},
        {"other": pa.array([[], [("k", LARGE)], []], pa.map_(pa.string(), pa.string()))},
        {name: ["", "x" * 400, ""] for name in "abc"},
    ],
    ids=["string", "binary", "url", "list", "struct", "keys", "map", "together"],
)
def test_the_limit_covers_the_whole_parquet_row(tmp_path, columns, rows_in_group):
    table = pa.table({"text": ["one", "two", "three"], **columns})
    pq.write_table(table, tmp_path / "rows", row_group_size=rows_in_group)

    items = read(tmp_path / "rows", max_record_bytes=1000)

    assert outcomes(items) == ["one", "record_too_large", "three"]
    assert [item.position for item in items] == [1, 2, 3]
    assert "limits.max_record_bytes" in items[1].detail


def test_a_huge_row_in_a_group_of_its_own_is_never_decoded(tmp_path, monkeypatch):
    pq.write_table(pa.table({"text": ["one"], "other": ["x" * 10**6]}), tmp_path / "rows")
    monkeypatch.delattr(pq.ParquetFile, "iter_batches")

    assert outcomes(read(tmp_path / "rows", max_record_bytes=1000)) == ["record_too_large"]


def test_rows_that_share_one_large_value_are_decoded_a_few_at_a_time(tmp_path):
    shared = pa.DictionaryArray.from_arrays([0] * 10_000, ["x" * (20 << 20)])
    pq.write_table(pa.table({"other": shared}), tmp_path / "rows")

    assert rows_to_decode(pq.read_metadata(tmp_path / "rows").row_group(0)) == 3


def test_a_parquet_row_of_millions_of_tiny_values_is_rejected(tmp_path):
    flags = pa.ListArray.from_arrays([0, 0, 2 << 20], pa.repeat(True, 2 << 20))
    pq.write_table(pa.table({"text": ["one", "two"], "flags": flags}), tmp_path / "rows")

    assert outcomes(read(tmp_path / "rows")) == ["one", "record_too_large"]


@pytest.mark.parametrize("value", [[], "", 0])
def test_a_json_line_of_millions_of_tiny_values_is_rejected(tmp_path, value):
    commas = '\\"[{,' * (1 << 20)
    rows = [{"text": commas}, {"text": "two", "other": [value] * (3 << 20)}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))

    assert outcomes(read(tmp_path / "rows.jsonl")) == [commas, "record_too_large"]


def test_every_field_counts_towards_what_a_worker_holds():
    assert Content(1, text="ab", url="c" * 10, title="d" * 100, metadata="e" * 1000).size == 1112


@pytest.mark.parametrize(
    ("unit", "times", "excess"),
    [
        ("a\n", 8 << 20, "over 262,144 lines"),
        ("\n", 300_000, "over 262,144 lines"),
        ("a ", 8 << 20, "over 4,194,304 words"),
        ("[1] ", 300_000, "over 262,144 addresses or citations"),
    ],
)
def test_a_text_of_too_many_parts_is_named_with_its_limit(unit, times, excess):
    assert excess_in(unit * times, LimitSettings()).startswith(excess)


def test_prose_of_the_largest_size_is_within_the_limits():
    line = "The miller stacks the sacks of flour, and carts them to the market in town.\n"

    assert excess_in(line * ((16 << 20) // len(line)), LimitSettings()) is None


def test_the_limit_on_lines_rises_with_the_limit_on_bytes_and_never_falls():
    assert excess_in("a\n" * 300_000, LimitSettings(max_record_bytes=32 << 20)) is None
    assert excess_in("a\n" * 400, LimitSettings(max_record_bytes=1000)) is None


def test_import_applies_the_same_limits(tmp_path):
    rows = [{"raw_content": "one"}, {"raw_content": "a\n" * 300_000}]
    rows.append({"raw_content": "three", "other": [0] * (2 << 20)})
    file = tmp_path / "en_head.json.gz"
    file.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode(), 1))

    items = read_shard(Shard("2023-06/0000/en_head", {"documents": str(file)}, 1), LimitSettings())

    assert outcomes(items) == ["one", "text_too_large", "record_too_large"]


def test_texts_of_many_lines_are_measured_a_few_at_a_time():
    texts = pa.array(["\n" * (PIECE_LINES // 2)] * 7)

    sizes = [len(piece) for piece in pieces(texts)]

    assert sum(sizes) == 7
    assert max(sizes) <= 2


def test_a_text_larger_than_a_piece_is_measured_like_any_other():
    repeats = PIECE_BYTES // 10

    [row] = measure(pa.array(["Flour and meal. " * repeats]), WordLists()).to_pylist()

    assert (row["doc_words"], row["line_sentences"]) == (3 * repeats, [repeats])


@pytest.mark.slow
def test_ingest_rejects_a_text_of_too_many_lines_from_any_format(lake, tmp_path):
    lines = "a\n" * 300_000
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_text(json.dumps({"text": lines}))
    pq.write_table(pa.table({"text": [lines, "The miller stacks sacks."]}), tmp_path / "in/b")
    page = warc.response(warc.Page("https://example.org/", f"<pre>{lines}</pre>".encode()))
    (tmp_path / "in/c.warc").write_bytes(page)

    lake.command("ingest", "--input", tmp_path / "in", "--set", "ingest.extractor=all")

    assert [row["reason"] for row in lake.rows("rejects")] == ["text_too_large"] * 3
    assert len(lake.rows("documents")) == 1
