import gzip

import pyarrow.parquet as pq
import pytest

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.errors import SourceFailed, UsageError
from redpajama_spark.inputs.records import Reject
from redpajama_spark.redpajama_v2 import layout as published
from redpajama_spark.redpajama_v2.files import find_shards
from redpajama_spark.redpajama_v2.rows import read_shard
from tests.redpajama_v2.layout import edit_lines, write_shard

KEY = "2023-06/0000/en_head"


@pytest.fixture
def paths(tmp_path, edge_rows):
    return write_shard(tmp_path, KEY, edge_rows, duplicates=[3])


def shards(*inputs):
    return find_shards(list(map(str, inputs)), CrawlSettings())


def read(root, **limits):
    return list(read_shard(shards(root)[0], LimitSettings(**limits)))


def test_the_published_id_and_snapshot_names():
    assert published.id_int(published.document_id("2018-43/0000/en_head", 0)) == 7972430436813205988
    assert published.lake_snapshot("2023-06") == "CC-MAIN-2023-06"
    assert len(set(published.SIGNAL_KEYS)) == 45


def test_signatures_come_back_as_the_published_bands(tmp_path, paths, edge_rows):
    rows = read(tmp_path)

    for row, golden in zip(rows, edge_rows, strict=True):
        bands = published.to_bands(row.published["minhash"])
        assert {k: v and [band.hex() for band in v] for k, v in bands.items()} == golden["minhash"]
    assert [row.number for row in rows if row.published["is_duplicate"]] == [3]


@pytest.mark.parametrize(
    "within", ["", "documents", "documents/2023-06/", f"documents/{KEY}.json.gz"]
)
def test_any_path_into_the_documents_finds_their_other_files(tmp_path, paths, within):
    [shard] = shards(tmp_path / within, tmp_path)

    assert shards(tmp_path / within) == [shard]
    assert shard.uris == {kind: str(path) for kind, path in paths.items()}


def test_files_without_documents_or_with_other_names_are_reported(
    tmp_path, paths, edge_rows, caplog
):
    write_shard(tmp_path, "2023-06/0001/de_head", edge_rows[:2])["documents"].unlink()
    paths["documents"].with_name("en_head (1).json.gz").touch()

    assert [shard.key for shard in shards(tmp_path)] == [KEY]
    assert "de_head.signals.json.gz" in caplog.text
    assert "en_head (1).json.gz" in caplog.text


@pytest.mark.parametrize("name", ["absent", "."])
def test_an_input_without_the_layout_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match=str(tmp_path)):
        shards(tmp_path / name)


def test_a_row_that_the_signals_skip_shifts_no_other(tmp_path, paths, edge_rows):
    edit_lines(paths["quality_signals"], lambda records: records[:40] + records[41:-1])

    rows = read(tmp_path)

    assert [row.number for row in rows if row.lacks] == [40, len(rows) - 1]
    for row, golden in zip(rows, edge_rows, strict=True):
        expected = None if row.lacks else golden["quality_signals"]["rps_doc_word_count"][0][2]
        assert row.published.get("rps_doc_word_count") == expected


def test_unreadable_documents_are_rejects_and_keep_their_numbers(tmp_path, paths):
    lines = gzip.decompress(paths["documents"].read_bytes()).split(b"\n")
    lines[1:4] = b'{"raw_content": null}', b"\xff[", b"x" * 300_000
    paths["documents"].write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines) + b"\r\n")

    items = read(tmp_path, max_record_bytes=200_000)

    assert [(item.position, item.reason) for item in items if isinstance(item, Reject)] == [
        (2, "invalid_json"),
        (3, "invalid_json"),
        (4, "record_too_large"),
    ]
    assert items[4].number == 4


def without_urls(records):
    return [{key: value for key, value in record.items() if key != "url"} for record in records]


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("documents", lambda records: records[1:]),
        ("documents", lambda records: without_urls(records[1:] + records[:1])),
        ("documents", lambda records: records[:-1]),
        ("documents", lambda records: [records[0] | {"url": "http://other.test/"}, *records[1:]]),
        ("quality_signals", lambda records: records[::-1]),
        ("quality_signals", lambda records: records[:1] + records),
        ("quality_signals", lambda records: [r | {"id": "x" + r["id"]} for r in records]),
        ("quality_signals", lambda records: [{"id": r["id"]} for r in records]),
        ("quality_signals", lambda records: [[]]),
    ],
)
def test_files_that_are_out_of_step_are_never_paired(tmp_path, paths, kind, edit):
    edit_lines(paths[kind], edit)

    with pytest.raises(SourceFailed, match=r"en_head\.signals\.json\.gz is misaligned"):
        read(tmp_path)


@pytest.mark.parametrize("kind", ["minhash", "duplicates"])
def test_the_file_of_another_shard_is_not_paired(tmp_path, paths, edge_rows, kind):
    other = write_shard(tmp_path / "other", "2023-06/0001/en_head", edge_rows, duplicates=[0])
    pq.write_table(pq.read_table(other[kind]), paths[kind])

    with pytest.raises(SourceFailed, match="not of that file"):
        read(tmp_path)


@pytest.mark.parametrize("kind", published.PATHS)
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_file_that_is_cut_short_is_named(tmp_path, paths, kind, share):
    content = paths[kind].read_bytes()
    paths[kind].write_bytes(content[: int(share * len(content))])

    with pytest.raises(SourceFailed, match=f"^{paths[kind]}"):
        read(tmp_path)
