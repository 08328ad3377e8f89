import random

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.errors import Blocked, SourceFailed, UsageError
from redpajama_spark.fetch import download
from redpajama_spark.fetch.download import Download, backoff
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.resolve import Source, resolve_inputs
from redpajama_spark.testing import warc
from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.inputs.reading import QUICK, faulty_s3, prose, quick, read, responses, zeroed

KEY = "crawl-data/CC-MAIN-2024-10/segments/0/warc/a.warc.gz"
CONTENT = warc.gzip_members(responses(60, words=2000))
TROUBLE = [
    *[Fault(status=503)] * 5,
    Fault(cut_after=70_000),
    Fault(status=429),
    Fault(cut_after=100_000, stall=30),
    Fault(cut_after=0),
]
IMPATIENT = quick(timeout_seconds=2)


@pytest.fixture
def file(tmp_path):
    (tmp_path / KEY).parent.mkdir(parents=True)
    (tmp_path / KEY).write_bytes(CONTENT)
    return tmp_path / KEY


@pytest.fixture
def server(tmp_path, file):
    with FaultyServer(tmp_path) as server:
        yield server


def test_a_sound_file_takes_one_request(server, file):
    assert read(f"{server.url}/{KEY}") == read(file)
    assert len(server.requests) == 1


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("lengths", [True, False])
def test_throttling_cuts_and_stalls_lose_and_double_nothing(tmp_path, file, ranges, lengths):
    with FaultyServer(tmp_path, ranges=ranges, lengths=lengths) as server:
        server.plan(KEY, *TROUBLE)

        assert read(f"{server.url}/{KEY}", IMPATIENT) == read(file)
    assert server.requests[6].headers["range"] == "bytes=70000-"


def test_progress_renews_the_retries(server, file):
    server.plan(KEY, Fault(cut_after=9000), forever=True)

    assert read(f"{server.url}/{KEY}", quick(retries=1)) == read(file)


def test_a_server_that_never_gets_further_fails_the_file(tmp_path, file):
    with FaultyServer(tmp_path, ranges=False) as server:
        server.plan(KEY, Fault(cut_after=90_000), forever=True)

        with pytest.raises(SourceFailed, match=r"a\.warc\.gz could not be fetched in 3 tries: cut"):
            read(f"{server.url}/{KEY}", quick(retries=2))


def test_a_damaged_file_reads_as_it_does_locally(server, file, monkeypatch):
    monkeypatch.setattr(download, "_REMEMBERED_BLOCKS", 1)
    file.write_bytes(zeroed(CONTENT, 130_000, 3000)[:-100])

    assert read(f"{server.url}/{KEY}") == read(file)


@pytest.mark.parametrize("status", [404, 401])
def test_a_lasting_refusal_is_not_retried(server, status):
    server.plan(KEY, Fault(status=status), forever=True)

    with pytest.raises(SourceFailed, match=rf"a\.warc\.gz.*{status}"):
        read(f"{server.url}/{KEY}")
    assert len(server.requests) == 1


def test_repeated_403s_mean_blocked_but_one_does_not(server, file):
    server.plan(KEY, Fault(status=403))
    assert read(f"{server.url}/{KEY}") == read(file)

    server.plan(KEY, Fault(status=403), forever=True)
    with pytest.raises(Blocked, match=r"crawl\.max_connections"):
        read(f"{server.url}/{KEY}")
    assert len(server.requests) == 2 + 3


@pytest.mark.parametrize("replacement", [CONTENT + CONTENT, CONTENT[::-1]], ids=["longer", "equal"])
def test_a_file_that_changes_between_connections_fails(server, file, replacement):
    server.plan(KEY, Fault(cut_after=100_000))
    items = read_source(Source(KEY, f"{server.url}/{KEY}", None, "warc"), QUICK, LimitSettings())
    next(items)
    file.write_bytes(replacement)

    with pytest.raises(SourceFailed, match="changed"):
        list(items)


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize("size", [200_000, 900_000])
def test_a_local_file_that_changes_after_it_was_listed_fails(file, started, size):
    items = read_source(resolve_inputs([file], QUICK)[0], QUICK, LimitSettings())
    if started:
        next(items)
    file.write_bytes((CONTENT * 3)[:size])

    with pytest.raises(SourceFailed, match=r"a\.warc\.gz"):
        list(items)


def test_an_unreachable_file_fails_when_read_and_the_others_go_on(server, tmp_path):
    (tmp_path / "größe 1.gz").write_bytes(CONTENT)
    addresses = [f"{server.url}/größe 1.gz?signature=1", f"{server.url}/gone.jsonl"]

    found, gone = resolve_inputs(addresses, QUICK)

    assert found.key == resolve_inputs([tmp_path / "größe 1.gz"], QUICK)[0].key
    with pytest.raises(SourceFailed, match=r"gone\.jsonl does not exist"):
        next(read_source(gone, QUICK, LimitSettings()))


def test_a_missing_remote_listing_is_a_usage_error(server):
    with pytest.raises(UsageError, match="CC-MAIN-2024-11 has no listing"):
        resolve_inputs(["CC-MAIN-2024-11"], quick(base=server.url))
    with pytest.raises(UsageError, match="does not exist"):
        resolve_inputs([f"{server.url}/wet.paths.gz"], QUICK)


def test_probing_keeps_to_the_connection_limit(server, tmp_path):
    for n in range(6):
        (tmp_path / f"{n}.jsonl").write_text('{"text": "a"}')
    server.plan(".jsonl", Fault(stall=0.05), forever=True)

    resolve_inputs([f"{server.url}/{n}.jsonl" for n in range(6)], quick(max_connections=2))

    assert server.most_at_once == 2


@pytest.mark.parametrize("lengths", [True, False])
def test_parquet_is_read_by_ranges(tmp_path, lengths):
    table = pa.table({"text": [prose(n, 2000) for n in range(90)], "n": range(90)})
    pq.write_table(table, tmp_path / "rows", row_group_size=30)

    with FaultyServer(tmp_path, lengths=lengths) as server:
        server.plan("rows", Fault(status=503), Fault(cut_after=5000), Fault(), forever=True)

        assert read(f"{server.url}/rows") == read(tmp_path / "rows")


@pytest.mark.parametrize("ranges", [True, False])
def test_any_read_gives_the_files_bytes(tmp_path, file, ranges, monkeypatch):
    monkeypatch.setattr(download, "_BLOCK", 4096)
    chance = random.Random(1)
    with FaultyServer(tmp_path, ranges=ranges) as server:
        server.plan(KEY, Fault(cut_after=30_000), Fault(), forever=True)
        with Download(f"{server.url}/{KEY}", QUICK) as remote:
            for _ in range(100):
                at, count = chance.randrange(len(CONTENT) + 9000), chance.randrange(20_000)
                assert remote.read(at, count) == CONTENT[at : at + count]


def test_waits_grow_with_jitter_between_their_bounds():
    crawl = CrawlSettings()
    early, late = ([backoff(crawl, failures) for _ in range(200)] for failures in (1, 5000))

    assert 1 <= min(early) < max(early) <= 1.5
    assert 1 <= min(late) < 30 < max(late) <= 60
    assert backoff(crawl, 1, retry_after=7) == 7 and backoff(crawl, 1, retry_after=9999) == 60


def test_any_fsspec_file_system_serves_files_folders_and_globs(file):
    memory = fsspec.filesystem("memory")
    memory.pipe({"/reader/deep/a.gz": CONTENT, "/reader/_SUCCESS": b""})
    try:
        for name in ("deep/a.gz", "*/*.gz", "d*", ""):
            assert read(f"memory:///reader/{name}") == read(file)
    finally:
        memory.rm("/reader", recursive=True)


def test_s3_is_read_with_signed_requests_through_the_same_trouble(tmp_path, file, monkeypatch):
    with faulty_s3(tmp_path, monkeypatch) as server:
        server.plan(KEY, *TROUBLE)

        assert read(f"s3://crawl/{KEY}", IMPATIENT) == read(file)
        requests = server.requests_for(KEY)
        assert len(requests) == len(TROUBLE) + 1 and "range" in requests[-1].headers
        assert all(r.headers["authorization"].startswith("AWS4-HMAC") for r in requests)
        for name in ("s3://crawl", "s3a://crawl/crawl-data/", "s3://crawl/**/*.warc.gz"):
            assert [source.key for source in resolve_inputs([name], QUICK)] == [KEY]
        with pytest.raises(SourceFailed, match="does not exist"):
            read("s3://crawl/gone.warc.gz")
