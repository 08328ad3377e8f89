import bz2
import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.inputs import compression
from tests.inputs.reading import pages, prose, read, read_bytes, reasons, rejects, url, zeroed

ROWS = [{"text": f"Größe {n}\u2028中文 😀", "url": url(n), "n": n} for n in range(3)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "bom": LINES.encode("utf-8-sig"),
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "cr": LINES.replace("\n", "\r").encode(),
    "no_last_newline": LINES.rstrip().encode(),
    "utf16": LINES.replace("\n", "\r\n").encode("utf-16"),
    "utf16_no_bom": LINES.encode("utf-16-be"),
    "capitals": LINES.replace('"text"', '"Text"').replace('"url"', '"URL"').encode(),
    "gzip": gzip.compress(LINES.encode()),
    "gzip_utf16": gzip.compress(LINES.encode("utf-16")),
    "zstd": pa.compress(LINES.encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(LINES.encode()),
}


@pytest.fixture
def lines(tmp_path):
    def read_lines(content, **limits):
        return read_bytes(tmp_path, content, "rows", "jsonl", **limits)

    return read_lines


def many_lines(count):
    return "".join(json.dumps({"text": prose(n)}) + "\n" for n in range(count)).encode()


@pytest.mark.parametrize("piece", [1 << 20, 7])
@pytest.mark.parametrize("form", SAVED)
def test_jsonl_reads_the_same_however_it_was_saved(tmp_path, monkeypatch, form, piece):
    monkeypatch.setattr(compression, "_PIECE", piece)
    (tmp_path / "rows").write_bytes(SAVED[form])

    items = read(tmp_path / "rows")

    assert [(page.position, page.text, page.url, page.metadata) for page in items] == [
        (row["n"] + 1, row["text"], row["url"], f'{{"n": {row["n"]}}}') for row in ROWS
    ]


def test_bad_lines_are_rejects_with_their_numbers(lines):
    content = [
        b'\xef\xbb\xbf{"text": "first"}',
        b"",
        b'{"text": "broken',
        b'{"text": null, "url": "https://example.com/4"}',
        b'{"text": "lone \\ud800"}',
        b"  ",
        b'{"text": "caf\xe9"}',
        b"[1]",
        b'{"text": 7}',
        b'{"text": " "}',
        b'{"text": "deep", "x": ' + b"[" * 150 + b"]" * 150 + b"}",
        b"[" * 100_000,
        b'{"text": "' + b"x" * 300_000 + b'"}',
        b'{"text": "last"}',
    ]

    items = lines(b"\r\n".join(content), max_record_bytes=200_000)

    assert [(page.position, page.text) for page in pages(items)] == [(1, "first"), (14, "last")]
    assert {reject.position: reject.reason for reject in rejects(items)} == {
        3: "invalid_json",
        4: "missing_text",
        5: "invalid_unicode",
        7: "invalid_unicode",
        8: "invalid_json",
        9: "missing_text",
        10: "empty_text",
        11: "invalid_json",
        12: "invalid_json",
        13: "record_too_large",
    }
    assert all(r.detail.startswith(f"line {r.position}:") and not r.damage for r in rejects(items))
    assert rejects(items)[1].url == url(4)


def test_metadata_is_always_strict_json_in_utf8(lines):
    [page] = lines(b'{"text": "a", "score": NaN, "note": "\\udc00", "meta": {"url": "u"}}')

    assert json.loads(page.metadata.encode()) == {
        "score": None,
        "note": "\udc00",
        "meta": {"url": "u"},
    }
    assert page.url == "u"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2024-02-01T13:00:00+01:00", datetime(2024, 2, 1, 12, tzinfo=UTC)),
        ("2024-02-01", datetime(2024, 2, 1, tzinfo=UTC)),
        ("2024/02/01", datetime(2024, 2, 1, tzinfo=UTC)),
        ("01/02/2024", None),
        ("0001-01-01T00:00:00Z", None),
        (1706745600, None),
    ],
)
def test_only_an_unambiguous_date_is_taken_but_any_is_kept(lines, written, expected):
    [page] = lines(json.dumps({"text": "a", "Date": written}).encode())

    assert page.date == expected and json.loads(page.metadata) == {"Date": written}


@pytest.mark.parametrize("codec", [None, "gzip", "zstd"])
def test_a_cut_off_file_gives_its_whole_lines_and_is_damaged(lines, codec):
    content = many_lines(400)
    content = pa.compress(content, codec, asbytes=True) if codec else content
    sound = lines(content)

    *whole, reject = lines(content[:-300])

    assert len(whole) > 200 and whole == sound[: len(whole)]
    assert (reject.reason, reject.damage) == ("truncated_record", True)


@pytest.mark.parametrize("held", [8 << 20, 2000])
def test_no_line_comes_from_a_member_that_fails_its_checksum(lines, monkeypatch, held):
    monkeypatch.setattr(compression, "_HELD", held)
    member = gzip.compress(many_lines(20))

    items = lines(member + zeroed(member, 3000, 2))

    assert len(pages(items)) == 20 and reasons(items) == ["corrupt_compression"]


def test_a_first_line_longer_than_the_probe_is_still_jsonl(tmp_path):
    (tmp_path / "rows").write_text(json.dumps({"id": 1, "text": "word " * 50_000}))

    assert len(read(tmp_path / "rows")[0].text) == 250_000


def test_parquet_rows_become_pages_with_other_columns_as_metadata(tmp_path):
    table = {
        "Text": pa.array(["first", None, "x" * 200]).dictionary_encode(),
        "url": [url(1), url(2), None],
        "date": pa.array([1706745600_000_000_001] * 3, pa.timestamp("ns", "Europe/Paris")),
        "extra": [{"price": Decimal("1.50"), "raw": b"\xff", "scores": [float("nan")]}] * 3,
    }
    pq.write_table(pa.table(table), tmp_path / "rows", row_group_size=2)

    first, null, large = read(tmp_path / "rows", max_record_bytes=100)

    assert (first.position, first.text, first.url) == (1, "first", url(1))
    assert first.date == datetime(2024, 2, 1, tzinfo=UTC)
    assert json.loads(first.metadata)["extra"] == {"price": "1.50", "raw": "/w==", "scores": [None]}
    assert (null.position, null.reason, null.url) == (2, "missing_text", url(2))
    assert (large.position, large.reason) == (3, "record_too_large")


def test_parquet_text_that_is_not_utf8_is_rejected(tmp_path):
    texts = pa.array([b"\xff", b"fine"]).view(pa.string())
    pq.write_table(pa.table({"text": texts}), tmp_path / "rows")

    items = read(tmp_path / "rows")

    assert reasons(items) == ["invalid_unicode"] and pages(items)[0].text == "fine"


@pytest.mark.skipif(pa.cpp_version_info.major < 15, reason="this pyarrow has no page checksums")
def test_a_corrupt_row_group_costs_only_its_rows(tmp_path):
    path, table = tmp_path / "rows", pa.table({"text": [prose(n) for n in range(9)]})
    pq.write_table(table, path, row_group_size=3, write_page_checksum=True, use_dictionary=False)
    middle = pq.read_metadata(path).row_group(1).column(0).data_page_offset
    path.write_bytes(zeroed(path.read_bytes(), middle + 3000, 200))

    items = read(path)

    assert [page.position for page in pages(items)] == [1, 2, 3, 7, 8, 9]
    assert [(r.position, r.reason, r.damage) for r in rejects(items)] == [
        (4, "corrupt_parquet", True)
    ]


def test_parquet_without_its_footer_is_damaged(tmp_path):
    pq.write_table(pa.table({"text": ["a"]}), tmp_path / "rows")
    (tmp_path / "rows").write_bytes((tmp_path / "rows").read_bytes()[:-20])

    assert reasons(read(tmp_path / "rows")) == ["corrupt_parquet"]


def test_a_file_without_a_text_field_is_refused_with_the_fields_it_has(tmp_path):
    pq.write_table(pa.table({"content": ["a"]}), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text('{"content": "a"}\n')

    for name in ("a.parquet", "a.jsonl"):
        with pytest.raises(UsageError, match=f"{name} has no field 'text', only 'content'"):
            read(tmp_path / name)
