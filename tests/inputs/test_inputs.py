import gzip
import os
import shutil
from pathlib import Path

import pytest

from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.inputs.resolve import Source, connection_limit, resolve_inputs
from redpajama_spark.testing import warc
from redpajama_spark.testing.servers import FaultyServer
from sample.pack import FOLDER, pack
from tests.inputs.reading import QUICK, pages, quick, read, reasons, url

CRAWL = "CC-MAIN-2024-10"


def resolve(*inputs, crawl=QUICK, **options):
    return resolve_inputs(inputs, crawl, **options)


def keys(*inputs, **options):
    return [source.key for source in resolve(*inputs, **options)]


def write(path, content='{"text": "a"}\n'):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


@pytest.fixture
def listing(tmp_path):
    files = [{url(n): f"<p>Page {n}</p>"} for n in range(6)]
    warc.write_crawl(tmp_path / "base", files, kind="wet")
    return warc.write_crawl(tmp_path / "base", files)


def entries(listing):
    return gzip.decompress(listing.read_bytes()).decode().split()


def test_every_way_to_name_a_crawl_gives_the_same_keys(tmp_path, listing):
    base, expected = tmp_path / "base", entries(listing)

    assert keys(listing) == expected
    assert keys(listing.as_uri()) == expected
    assert keys(CRAWL.lower(), crawl=quick(base=f"{base}/")) == expected
    assert keys(base) == expected
    assert keys(f"{base}/**/*.warc.gz") == expected
    assert keys(f"{base}/crawl-data/*/warc.paths.gz") == expected
    assert keys(*[base / key for key in reversed(expected)], listing) == expected
    assert keys(shutil.copytree(base, tmp_path / "mounted [elsewhere]"), base) == expected


def test_a_listed_file_knows_its_kind_snapshot_and_place(tmp_path, listing):
    source = resolve(CRAWL, crawl=quick(base=str(tmp_path / "base"), format="WET"))[4]

    assert (source.kind, source.snapshot) == ("wet", CRAWL)
    assert (source.listing_index, source.listing_size) == (4, 6)
    assert source.size == os.path.getsize(source.uri)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["warc.paths", "../../my files.txt", "../../../warc.paths (1).gz"])
def test_a_listing_reads_the_same_as_people_save_it(tmp_path, listing, encoding, name):
    listed = entries(listing)
    lines = ["# mine", *(f'  "{entry}" ' for entry in listed), "", listed[0].replace("/", "\\")]
    saved = (listing.parent / name).resolve()
    saved.write_bytes("\r\n".join(lines).encode(encoding))

    assert resolve(saved, crawl=quick(base=str(tmp_path / "base"))) == resolve(listing)


def test_a_listing_of_a_whole_snapshot_costs_one_request(tmp_path):
    names = (f"crawl-data/{CRAWL}/segments/1/warc/{n:06}.warc.gz\n" for n in range(100_000))
    write(tmp_path / f"crawl-data/{CRAWL}/warc.paths.gz", "".join(names))

    with FaultyServer(tmp_path) as server:
        sources = resolve(CRAWL, crawl=quick(base=server.url))

    assert len(sources) == 100_000 and len(server.requests) == 1
    assert sources[-1].uri == f"{server.url}/{sources[-1].key}"


def test_a_limit_takes_the_first_files_and_a_seed_a_stable_sample(listing):
    assert keys(listing, limit=2) == entries(listing)[:2]
    samples = [keys(listing, limit=2, seed=seed) for seed in range(8)]
    assert len({tuple(sample) for sample in samples}) > 3
    assert set(samples[0]) < set(keys(listing, listing, limit=4, seed=0))
    assert resolve(listing, limit=1, seed=0)[0].listing_size == 6


def test_a_limit_needs_only_the_files_it_takes(tmp_path, listing):
    (tmp_path / "base" / entries(listing)[5]).unlink()

    assert len(keys(listing, limit=5)) == 5
    with pytest.raises(UsageError, match=r"part-00005\.warc\.gz does not exist"):
        resolve(listing)


def test_two_files_of_one_name_are_both_read_and_one_file_of_two_names_once(tmp_path):
    first = write(tmp_path / "a/rows.jsonl")
    second = write(tmp_path / "b/rows.jsonl", '{"text": "b"}\n')
    copy = write(tmp_path / "c/rows.jsonl")
    (tmp_path / "link.jsonl").symlink_to(first)
    (tmp_path / "twin.jsonl").hardlink_to(second)
    (tmp_path / "a/loop").symlink_to(tmp_path)

    assert len(keys(first, second)) == 2
    assert keys(first, copy, tmp_path / "link.jsonl", tmp_path / "b/../a") == keys(tmp_path)
    assert keys(tmp_path) == keys(first, second)


def test_files_that_differ_only_after_their_start_never_share_a_key_in_silence(tmp_path):
    start = '{"text": "a"}\n' * 9000
    files = [write(tmp_path / end / "rows.jsonl", f'{start}{{"text": "{end}"}}') for end in "xy"]

    with pytest.raises(UsageError, match=r"x/rows\.jsonl and .*y/rows\.jsonl differ"):
        resolve(*files)


def test_different_files_at_one_common_crawl_path_are_refused(tmp_path):
    listings = [warc.write_crawl(tmp_path / name, [{url(0): name}]) for name in "ab"]

    with pytest.raises(UsageError, match="differ"):
        resolve(*listings)


def test_kind_and_snapshot_come_from_the_content_of_other_files(tmp_path):
    named = warc.write_wet(tmp_path / "misnamed.jsonl", {url(0): "Text"}, "CC-MAIN-2019-13")
    placed = warc.write_warc(tmp_path / "CC-MAIN-2020-05/a.gz", {url(0): "<p>Hi"})
    private = warc.write_warc(tmp_path / "own.warc", {url(0): "<p>Hi"}, "my-crawl")

    found = [(source.kind, source.snapshot) for source in resolve(named, placed, private)]

    assert found == [("warc", "CC-MAIN-2020-05"), ("wet", "CC-MAIN-2019-13"), ("warc", None)]


def test_a_folder_leaves_out_markers_and_says_which_strays_it_met(tmp_path, caplog):
    for name in ("deep/rows.txt", ".hidden.jsonl", "_tmp/a.jsonl", "a.jsonl.part", "table/a.jsonl"):
        write(tmp_path / name)
    write(tmp_path / "table/_delta_log/0.json")
    write(tmp_path / "_SUCCESS", "")
    write(tmp_path / "README.md", "# Data")
    write(tmp_path / "failed.warc.gz", "<html>Slow down</html>")

    names = [Path(source.uri).name for source in resolve(tmp_path)]

    assert names == ["failed.warc.gz", "rows.txt"]
    assert "README.md is read only if" in caplog.text and "table, a Delta table" in caplog.text
    assert "_SUCCESS" not in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent.warc.gz", None, "does not exist"),
        ("*.warc.gz", None, "no files to read"),
        ("", None, "no files to read"),
        ("empty.jsonl", "", "is empty"),
        ("notes.log", "Dear diary", "is not a WARC"),
        ("array.json", "{'text': 'a'}", "is not JSON Lines, or a JSON array"),
        ("warc.paths", "\n", "is empty"),
        ("warc.paths.gz", "<html>Not found</html>", "is not a listing"),
    ],
)
def test_an_unusable_input_is_refused_by_name(tmp_path, name, content, message):
    if content is not None:
        write(tmp_path / name, content)

    with pytest.raises(UsageError, match=message) as refusal:
        resolve(tmp_path / name)
    assert str(tmp_path / name) in str(refusal.value)


@pytest.mark.parametrize("name", ["", "http://", "http://127.0.0.1:port/a", "nosuch://a", CRAWL])
def test_an_address_that_leads_nowhere_is_refused(name):
    with pytest.raises(UsageError):
        resolve(name)


def test_a_cut_off_listing_is_refused(listing):
    listing.write_bytes(listing.read_bytes()[:-12])

    with pytest.raises(UsageError, match="cut off"):
        resolve(listing)


@pytest.mark.parametrize(
    ("base", "setting", "expected"),
    [
        ("https://data.commoncrawl.org", None, 10),
        ("https://data.commoncrawl.org", 3, 3),
        ("s3://commoncrawl", None, None),
        ("s3://commoncrawl", 50, 50),
        ("/mnt", 3, None),
    ],
)
def test_connections_are_capped_for_common_crawls_server_or_when_asked(base, setting, expected):
    sources = [Source("key", f"{base}/a.warc.gz", None, "warc")]

    assert connection_limit(sources, CrawlSettings(max_connections=setting)) == expected


def test_the_packed_sample_is_what_its_source_gives(tmp_path):
    pack(tmp_path)

    def unpacked(base):
        files = (base / "crawl-data").rglob("*.gz")
        return {path.relative_to(base): gzip.decompress(path.read_bytes()) for path in files}

    assert unpacked(tmp_path) == unpacked(FOLDER)
    items = [item for source in resolve(tmp_path) for item in read(source.uri)]
    assert len(pages(items)) == 55
    assert sorted(reasons(items)) == ["http_status", "http_status", "not_html"]
