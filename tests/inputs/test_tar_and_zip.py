import gzip
import io
import json
import lzma
import random
import struct
import tarfile
import tracemalloc
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.errors import SourceFailed, UsageError
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.field_names import FieldNames
from redpajama_spark.inputs.formats import members, zip_files
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import Skipped
from redpajama_spark.inputs.resolve import resolve_inputs
from redpajama_spark.testing import warc
from tests.inputs.packing import tar_of, zip_of
from tests.inputs.reading import (
    QUICK,
    pages,
    prose,
    read_saved,
    reasons,
    rejects,
    texts,
    url,
    zeroed,
)

PACKERS = {
    "tar": tar_of,
    "tar.gz": lambda files: gzip.compress(tar_of(files), 1),
    "tar.xz": lambda files: lzma.compress(tar_of(files), preset=0),
    "tar.zst": lambda files: pa.compress(tar_of(files), "zstd", asbytes=True),
    "zip": zip_of,
    "stored.zip": lambda files: zip_of(files, zipfile.ZIP_STORED),
}


def lines(*written):
    return "".join(json.dumps({"text": text}) + "\n" for text in written)


def parquet_of(*written):
    sink = io.BytesIO()
    pq.write_table(pa.table({"text": list(written)}), sink)
    return sink.getvalue()


@pytest.fixture(params=PACKERS)
def packed(request, tmp_path):
    return lambda files, **options: read_saved(
        tmp_path / "a", PACKERS[request.param](files), **options
    )


def test_each_member_is_read_by_its_own_format_and_the_rest_are_counted(packed):
    files = {
        "data/README.md": "# About",
        "data/picture.png": b"\x89PNG\0",
        "data/make.py": "row = (\n" + lines("code") + ")\n",
        "data/a.jsonl": lines("1", "2"),
        "data/._a.jsonl": lines("resource fork"),
        "data/b.jsonl.gz": gzip.compress(lines("3").encode()),
        "data/c.parquet": parquet_of("4"),
        "data/d.csv": "text\n5\n",
        "data/e.json": '[{"text": "6"}]',
        "data/" + "é" * 200 + ".txt": "7",
        "data/g.wet.gz": warc.gzip_members([warc.conversion(warc.Page(url(8), "8"))]),
    }

    items = packed(files)

    assert texts(items) == list("12345678") and not rejects(items)
    assert sum(isinstance(item, Skipped) for item in items) == 4
    assert [item.position for item in items] == sorted({item.position for item in items})
    assert pages(items)[6].imported_id == list(files)[9]


def test_members_are_read_under_the_named_fields_and_refused_without(packed):
    files = {"picture.png": b"\0", "a.jsonl": '{"body": "One"}'}

    with pytest.raises(
        UsageError, match=r"holds 'a\.jsonl', which has no field 'text'.*-field body"
    ):
        packed(files)
    assert texts(packed(files, names=FieldNames(text="body"))) == ["One"]


def test_an_archive_without_pages_is_refused(packed):
    with pytest.raises(UsageError, match="holds no file with pages"):
        packed({"picture.png": b"\0"})


def test_members_past_a_limit_and_inner_archives_are_rejects_that_name_them(packed):
    files = {"a.txt": "x" * 2000, "b.zip": zip_of({"b.txt": "Inner"}), "c.txt": "Kept"}

    items = packed(files, max_record_bytes=1000)

    assert texts(items) == ["Kept"] and reasons(items) == ["record_too_large", "nested_archive"]
    assert [reject.detail[:7] for reject in rejects(items)] == ["'a.txt'", "'b.zip'"]


def test_a_wacz_gives_its_warc_files_and_not_its_list_of_pages_too(tmp_path):
    archive = warc.gzip_members([warc.response(warc.Page(url(1), "<p>Hi"))])
    files = {
        "pages/pages.jsonl": lines("Hi"),
        "archive/a.warc.gz": archive,
        "datapackage.json": "{}",
    }

    assert [page.url for page in read_saved(tmp_path / "a.wacz", zip_of(files))] == [url(1)]


def test_archives_joined_with_cat_are_all_read(tmp_path):
    content = tar_of({"a.txt": "One"}) + tar_of({"b.txt": "Two"})

    assert texts(read_saved(tmp_path / "a.tar", content)) == ["One", "Two"]


@pytest.mark.parametrize("held", [8 << 20, 2000])
@pytest.mark.parametrize("kind", ["tar.gz", "tar.zst", "zip", "stored.zip"])
def test_random_damage_never_changes_a_text_or_loses_one_in_silence(
    tmp_path, monkeypatch, kind, held
):
    monkeypatch.setattr(compression, "_HELD", held)
    files = {
        "a.jsonl": lines(*map(prose, range(4))),
        "b.txt": prose(5),
        "c.csv": f"text\n{prose(6)}\n",
    }
    content, chance = PACKERS[kind](files), random.Random(kind)
    sound = {page.position: page.text for page in read_saved(tmp_path / "a", content)}
    for _ in range(80):
        at = chance.randrange(10, len(content))
        # pyarrow writes zstd without a checksum, so only a cut can be seen there.
        is_cut = kind == "tar.zst" or chance.random() < 0.5
        try:
            items = read_saved(tmp_path / "a", content[:at] if is_cut else zeroed(content, at, 2))
        except UsageError:
            continue
        assert all(sound.get(page.position) == page.text for page in pages(items)), at
        assert len({item.position for item in items}) == len(items), at
        assert len(pages(items)) == len(sound) or any(r.damage for r in rejects(items)), at


def test_a_plain_tar_cut_anywhere_gives_only_whole_records_and_is_damaged(tmp_path):
    content = tar_of({"a.txt": "One", "b.csv": "text\nTwo\nThree\n", "c.txt": "Four" * 200})
    for end in range(520, 3500, 29):
        items = read_saved(tmp_path / "a.tar", content[:end])

        assert texts(items) == ["One", "Two", "Three", "Four" * 200][: len(pages(items))]
        assert reasons(items) == ["truncated_record"], end


def test_a_corrupt_tar_header_is_damage_and_not_the_end(tmp_path):
    content = zeroed(tar_of({"a.txt": "One", "b.txt": "Two"}), 1024, 3)

    items = read_saved(tmp_path / "a.tar", content)

    assert texts(items) == ["One"] and reasons(items) == ["bad_framing"]


def stating(size, name="a.jsonl"):
    entry = tarfile.TarInfo(name)
    entry.size = size
    return entry.tobuf()


def test_an_archive_that_states_a_huge_size_is_refused_unread(tmp_path):
    content = bytearray(zip_of({"a.jsonl": lines("One")}))
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, 3 << 30)

    for archive in (content, gzip.compress(stating(3 << 30) + lines("One").encode())):
        with pytest.raises(UsageError, match=r"unpacks to over 1 GiB.*Unpack it"):
            read_saved(tmp_path / "a", archive)


def test_what_compressed_members_inflate_to_counts_against_the_limit(packed, monkeypatch):
    monkeypatch.setattr(members, "_HARMLESS_BYTES", 1 << 20)
    bomb = lzma.compress(lines("One").encode() + b" " * (20 << 20), preset=0)

    with pytest.raises(SourceFailed, match="unpacks to over"):
        packed({"a.jsonl.xz": bomb})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zip_of({"a.txt": "One"}, zipfile.ZIP_BZIP2), "another compression than Deflate"),
        (zip_of({"[Content_Types].xml": "<a/>"}), "office document. Save it as CSV"),
        (tar_of({"a" * 300_000: "One"}), r"limits\.max_header_bytes"),
    ],
)
def test_an_archive_that_cannot_be_streamed_is_refused_with_the_remedy(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read_saved(tmp_path / "a", content)


def test_a_zip_with_too_long_a_list_of_files_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(zip_files, "_LARGEST_DIRECTORY", 100_000)

    with pytest.raises(UsageError, match="Pack them as a tar"):
        read_saved(tmp_path / "a", zip_of({f"{n}.txt": "a" for n in range(3000)}))


@pytest.mark.parametrize("kind", PACKERS)
def test_parquet_too_large_to_hold_is_read_only_where_it_is_not_compressed(
    tmp_path, monkeypatch, kind
):
    for module in (members, zip_files):
        monkeypatch.setattr(module, "LARGEST_HELD", 100)
    content = PACKERS[kind]({"a.parquet": parquet_of("One")})

    if kind in ("tar", "stored.zip"):
        assert texts(read_saved(tmp_path / "a", content)) == ["One"]
    else:
        with pytest.raises(UsageError, match=r"holds 'a\.parquet', which must be held in memory"):
            read_saved(tmp_path / "a", content)


@pytest.mark.parametrize("kind", ["tar.gz", "zip"])
def test_a_large_member_is_streamed(tmp_path, kind):
    (tmp_path / "a").write_bytes(PACKERS[kind]({"a.jsonl": lines("word " * 20_000) * 600}))
    [source] = resolve_inputs([tmp_path / "a"], QUICK)

    tracemalloc.start()
    count = sum(1 for _ in read_source(source, QUICK, LimitSettings()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert count == 600 and peak < 24 << 20
