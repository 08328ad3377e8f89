import bz2
import gzip
import io
import json
import lzma
import random
import tracemalloc
import zlib
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from warcio import ArchiveIterator

from redpajama_spark.inputs import compression
from redpajama_spark.inputs.records import Content, Skipped
from redpajama_spark.testing import warc
from tests.inputs.reading import (
    members,
    pages,
    read,
    read_bytes,
    reasons,
    rejects,
    responses,
    url,
    zeroed,
)


def in_blocks(content, size=700):
    return warc.gzip_members(content[at : at + size] for at in range(0, len(content), size))


LAYOUTS = {
    "plain": b"".join,
    "per_record": warc.gzip_members,
    "whole": lambda records: warc.gzip_members([b"".join(records)]),
    "blocks": lambda records: in_blocks(b"".join(records)),
    "two_wholes": lambda records: warc.gzip_members(map(b"".join, (records[:3], records[3:]))),
    "zstd": lambda records: b"".join(pa.compress(r, "zstd", asbytes=True) for r in records),
    "bzip2": lambda records: bz2.compress(b"".join(records)),
    "xz": lambda records: lzma.compress(b"".join(records), preset=0),
}


def urls(items):
    return [page.url for page in pages(items)]


def test_a_page_carries_the_facts_of_its_record(tmp_path):
    page = warc.Page(url(0), "<p>Hi</p>", warc_headers={"WARC-Truncated": "length"})
    items = read(warc.write_warc(tmp_path / "a.warc.gz", [page]))
    [text] = pages(read(warc.write_wet(tmp_path / "a.wet.gz", {url(0): "Title\nHi\n"})))

    assert [type(item) for item in items] == [Skipped, Skipped, Content, Skipped]
    html = items[2]
    assert (html.html, html.url, html.http_status) == (b"<p>Hi</p>", url(0), 200)
    assert (html.date, html.truncated) == (datetime(2024, 2, 21, tzinfo=UTC), "length")
    assert html.content_type == "text/html; charset=utf-8" and html.digest.startswith("sha1:")
    assert (text.text, text.record_length, text.refers_to) == ("Title\nHi\n", 9, html.record_id)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_compression_gives_the_same_pages_at_distinct_positions(tmp_path, layout):
    records = responses(8)
    expected = read_bytes(tmp_path, b"".join(records))
    (tmp_path / "no-suffix").write_bytes(LAYOUTS[layout](records))

    items = read(tmp_path / "no-suffix")

    assert [replace(i, position=0) for i in items] == [replace(i, position=0) for i in expected]
    assert len({item.position for item in items}) == 8


@pytest.mark.parametrize("layout", ["plain", "per_record"])
def test_positions_are_the_offsets_that_warcio_reports(tmp_path, layout):
    content = LAYOUTS[layout](responses(5))
    oracle = ArchiveIterator(io.BytesIO(content))

    offsets = [oracle.get_record_offset() for _ in oracle]

    assert [item.position for item in read_bytes(tmp_path, content)] == offsets


def test_a_compressed_offset_never_takes_the_position_of_a_decompressed_one(tmp_path):
    short, last = warc.response(warc.Page(url(7), "<p>" + "a" * 500)), responses(1)[0]
    first = gzip.compress(short * 2)
    name = b"n" * (len(short) - len(first) - 1) + b"\0"
    padded = first[:3] + b"\x08" + first[4:10] + name + first[10:]
    assert len(padded) == len(short)

    items = read_bytes(tmp_path, padded + gzip.compress(last))

    assert len({page.position for page in pages(items)}) == 3


@pytest.mark.parametrize("layout", ["plain", "per_record", "whole", "blocks", "xz"])
def test_a_file_without_its_last_100_bytes_gives_two_pages_and_a_reject(tmp_path, layout):
    items = read_bytes(tmp_path, LAYOUTS[layout](responses(3))[:-100])

    assert urls(items) == [url(0), url(1)]
    [reject] = rejects(items)
    assert (reject.reason, reject.url, reject.damage) == ("truncated_record", url(2), True)


def test_zeroed_bytes_in_the_third_member_cost_that_record_only(tmp_path):
    content, starts = members(responses(5))

    items = read_bytes(tmp_path, zeroed(content, starts[2] + 500))

    assert urls(items) == [url(0), url(1), url(3), url(4)]
    [reject] = rejects(items)
    assert (reject.position, reject.reason) == (starts[2], "corrupt_compression")


def test_a_record_that_fails_only_its_checksum_is_rejected(tmp_path):
    content, starts = members(responses(3))

    items = read_bytes(tmp_path, zeroed(content, starts[2] - 8, 4))

    assert urls(items) == [url(0), url(2)]
    assert [(reject.url, reject.damage) for reject in rejects(items)] == [(url(1), True)]


@pytest.mark.parametrize("layout", ["plain", "per_record"])
def test_a_file_whose_first_bytes_are_lost_is_still_recognised(tmp_path, layout):
    (tmp_path / "no-suffix").write_bytes(zeroed(LAYOUTS[layout](responses(3)), 0))

    items = read(tmp_path / "no-suffix")

    assert urls(items) == [url(1), url(2)] and len(rejects(items)) == 1


def test_gzip_data_inside_a_broken_record_is_not_taken_for_a_member(tmp_path):
    inner = warc.response(warc.Page(url(9), gzip.compress(b"<p>inner</p>" * 50)))
    stored = gzip.compress(inner, compresslevel=0)

    items = read_bytes(tmp_path, zeroed(stored, 30) + warc.gzip_members(responses(2)))

    assert urls(items) == [url(0), url(1)] and reasons(items) == ["corrupt_compression"]


@pytest.mark.parametrize("layout", ["plain", "per_record", "whole"])
@pytest.mark.parametrize("stated", ["0", "90", "1900", "9" * 12, "9" * 5000, "-5", "many", ""])
def test_a_wrong_length_costs_that_record_only(tmp_path, layout, stated):
    records = responses(5)
    block = b"HTTP/1.1 200 OK\r\n\r\n<p>" + b"long " * 50
    records[1] = warc.record("response", block, {"Content-Length": stated})

    items = read_bytes(tmp_path, LAYOUTS[layout](records))

    assert urls(items) == [url(n) for n in (0, 2, 3, 4)]
    assert reasons(items) == ["bad_framing"]


def test_a_short_length_that_ends_on_a_blank_line_is_caught_by_the_digest(tmp_path):
    record = warc.record("conversion", b"First.\r\n\r\nSecond.", {"Content-Length": "6"})

    assert reasons(read_bytes(tmp_path, record)) == ["bad_framing"]


def test_headers_that_break_off_do_not_lend_their_url_to_the_next_record(tmp_path):
    first, second = responses(2)

    items = read_bytes(tmp_path, first[: first.index(b"WARC-Payload") + 5] + second)

    assert urls(items) == [url(1)] and reasons(items) == ["bad_framing"]


@pytest.mark.parametrize("layout", ["plain", "per_record", "whole"])
def test_wet_headers_may_come_in_any_order_and_a_text_may_quote_one(tmp_path, layout):
    quoting = "Title\nWARC/1.0\r\nWARC-Type: conversion\r\n\r\nEnd"
    language = {"WARC-Identified-Content-Language": "eng"}
    reordered = (
        b"WARC/1.1\r\ncontent-length:5\r\nWARC-Target-URI:\r\n <https://example.com/2>\r\n"
        b"warc-type: conversion\r\n\r\nThird\r\n\r\n"
    )
    records = [
        warc.conversion(warc.Page(url(0), "First", warc_headers=language)),
        warc.conversion(warc.Page(url(1), quoting)),
        reordered,
    ]

    items = read_bytes(tmp_path, LAYOUTS[layout](records))

    assert [(item.url, item.text) for item in items] == [
        (url(0), "First"),
        (url(1), quoting),
        (url(2), "Third"),
    ]
    assert json.loads(items[0].metadata) == {"identified_languages": "eng"}


def test_an_arc_file_is_picked_up_again_after_a_wrong_length(tmp_path):
    def entry(address, block, short=0):
        line = f"{address} 192.0.2.1 20120524221646 text/html {len(block) - short}\n"
        return line.encode() + block + b"\n"

    page = b"HTTP/1.1 200 OK\r\nContent-Type:text/html\r\n\r\n<p>An old page</p>"
    entries = [entry("filedesc://a.arc", b"1 0 Test\n"), entry(url(0), page, 7)]

    items = read_bytes(tmp_path, warc.gzip_members([*entries, entry(url(1), page)]))

    assert urls(items) == [url(1)] and reasons(items) == ["bad_framing"]
    assert items[2].date == datetime(2012, 5, 24, 22, 16, 46, tzinfo=UTC)


@pytest.mark.parametrize("content", [b"", b"<html>Slow down</html>", bytes(5000)])
def test_a_file_with_no_record_is_damaged_not_done(tmp_path, content):
    [reject] = read_bytes(tmp_path, content)

    assert reject.damage


@pytest.mark.parametrize("held", [8 << 20, 2000])
@pytest.mark.parametrize("layout", ["per_record", "whole", "blocks", "two_wholes"])
def test_random_damage_never_changes_a_text_or_a_position(tmp_path, monkeypatch, layout, held):
    monkeypatch.setattr(compression, "_HELD", held)
    content = LAYOUTS[layout](responses(8))
    sound = {page.position: page.html for page in read_bytes(tmp_path, content)}
    chance = random.Random(layout)
    for _ in range(60):
        at = chance.randrange(10, len(content))
        broken = chance.choice([content[:at], zeroed(content, at, chance.choice([1, 10, 400]))])

        items = read_bytes(tmp_path, broken)

        assert all(sound.get(page.position) == page.html for page in pages(items)), at
        assert len({item.position for item in items}) == len(items), at
        lost = len(sound) - len(pages(items))
        assert not lost or any(reject.damage for reject in rejects(items)) or _at_a_seam(broken)
        if layout == "per_record" and len(broken) == len(content):
            assert lost <= 2, at


def _at_a_seam(content):
    """Say whether a file was cut exactly between records, which nothing can show."""
    try:
        return gzip.decompress(content).endswith(b"\r\n\r\n")
    except (OSError, EOFError, zlib.error):
        return False


@pytest.mark.parametrize("layout", ["plain", "per_record", "whole"])
def test_records_past_a_limit_are_rejects_and_their_neighbours_stay(tmp_path, layout):
    first, last = responses(2, words=20)
    large = warc.response(warc.Page(url(7), "<p>" + "x" * 5000))
    wordy = warc.response(warc.Page(url(8), "<p>Hi", warc_headers={"X-Long": "y" * 5000}))
    cookies = warc.response(warc.Page(url(9), "<p>Hi", http_headers={"Cookie": "y" * 1500}))
    content = LAYOUTS[layout]([first, large, warc.record("metadata", bytes(5000)), wordy, cookies])

    items = read_bytes(
        tmp_path, content + LAYOUTS[layout]([last]), max_record_bytes=2000, max_header_bytes=1024
    )

    assert urls(items) == [url(0), url(1)] and len(items) == 6
    assert reasons(items) == ["record_too_large", "headers_too_large", "headers_too_large"]
    assert not rejects(items)[0].damage


def test_a_record_that_inflates_hugely_is_passed_over_in_little_memory(tmp_path):
    size, packer = 96 << 20, zlib.compressobj(1, wbits=31)
    head = warc.record("response", b"", {"Content-Length": str(size)})[:-4]
    parts = [head, *[b" " * (1 << 20)] * (size >> 20), b"\r\n\r\n"]
    bomb = b"".join(map(packer.compress, parts)) + packer.flush()

    tracemalloc.start()
    items = read_bytes(tmp_path, bomb + warc.gzip_members(responses(1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert reasons(items) == ["record_too_large"] and urls(items) == [url(0)]
    assert peak < 24 << 20


def test_real_archives_give_their_known_counts_and_warcios_bodies(shared_data):
    folder = shared_data / "warc-samples"
    files = json.loads((folder / "expected.json").read_text())["files"]
    for name, expected in files.items():
        if expected["format"] == "paths":
            continue
        items = read(folder / name)
        count = expected.get("lines") or sum(expected["records"].values())
        assert any(reject.damage for reject in rejects(items)) == expected["damaged"], name
        assert len(items) >= count if expected["damaged"] else len(items) == count, name
        found = urls(items)
        assert set(expected.get("conversions", [])) <= set(found), name
        refused = [reject.url for reject in rejects(items)]
        for response in expected.get("html_responses", []):
            assert response["url"] in (found if response["status"] == 200 else refused) or (
                "empty_text" in reasons(items) and response["url"] in refused
            ), name
        if not expected["damaged"] and expected["format"] != "jsonl":
            bodies = _bodies_by_warcio(folder / name)
            for page in pages(items):
                assert page.html is None or (page.url, page.html) in bodies, (name, page.url)


def _bodies_by_warcio(path):
    content = path.read_bytes()
    content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    if path.name.endswith(".arc.gz"):
        content = path.read_bytes()
    return {
        (record.rec_headers.get_header("WARC-Target-URI"), record.content_stream().read())
        for record in ArchiveIterator(io.BytesIO(content), arc2warc=True)
    }
