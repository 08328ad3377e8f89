import pytest

from redpajama_spark.testing import TemporaryLake, warc
from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.inputs.indexes import bytes_asked, write_indexes
from tests.inputs.reading import zeroed
from tests.pipeline.helpers import Killed, contents, forbid_spark, prose, watching_commits

CRAWL = warc.SNAPSHOT
HOSTS = ["a.example", "www.b.example", "news.b.example", "ab.example", "c.example"]
POLISH = ["--where", "content_languages = 'pol'"]


def language_of(url):
    return ("pol", "eng", "pol,eng")[int(url.rpartition("/")[2]) % 3]


@pytest.fixture
def crawl(tmp_path):
    pages = [
        warc.Page(
            f"https://{HOSTS[n % 5]}/{n}", f"<p>{prose(n)}</p>", status=404 if n == 6 else 200
        )
        for n in range(30)
    ]
    warc.write_crawl(tmp_path / "base", [pages[:10], pages[10:20], pages[20:]])
    rows = write_indexes(tmp_path / "base", CRAWL, language_of)
    with FaultyServer(tmp_path / "base") as server:
        server.rows = rows
        server.flags = [
            "--input",
            CRAWL,
            "--set",
            f"crawl.base={server.url}",
            "--set",
            "crawl.retries=0",
        ]
        yield server


def without_batch(lake, table):
    return [row | {"batch": None} for row in lake.rows(table)]


def numbers(lake, table="documents"):
    return sorted(int(row["url"].rpartition("/")[2]) for row in lake.rows(table))


@pytest.mark.slow
def test_widening_a_selection_and_then_reading_whole_files_doubles_nothing(lake, crawl, tmp_path):
    whole = TemporaryLake(tmp_path / "whole")
    whole.command("ingest", *crawl.flags)
    crawl.requests.clear()

    first = lake.command("ingest", *crawl.flags, *POLISH, "--set", "crawl.max_connections=3")

    polish = [row for row in crawl.rows if row["content_languages"] == "pol"]
    expected = [row for row in whole.rows("documents") if language_of(row["url"]) == "pol"]
    assert lake.rows("documents") == expected and numbers(lake, "rejects") == [6]
    assert bytes_asked(crawl) <= 2 * sum(row["warc_record_length"] for row in polish)
    assert "3 files, 3 read in part" in first.stdout and crawl.most_at_once <= 3

    crawl.requests.clear()
    wider = lake.command("ingest", *crawl.flags, "--site", "B.example", "--json").json

    chosen = [n for n in range(30) if n % 3 == 0 or n % 5 in (1, 2)]
    assert sorted([*numbers(lake), *numbers(lake, "rejects")]) == chosen
    assert (wider["records"], wider["rejected"]) == (len(chosen), 1)
    assert len(crawl.requests_for(".warc.gz")) <= len(chosen) - len(polish)
    assert "Nothing is new" in lake.command("ingest", *crawl.flags, *POLISH).stderr

    assert lake.command("ingest", *crawl.flags, "--json").json["read_in_part"] == 0

    for table in ("documents", "rejects", "sources"):
        assert without_batch(lake, table) == without_batch(whole, table)
    assert "Nothing is new" in lake.command("ingest", *crawl.flags, "--site", "c.example").stderr


def test_a_site_is_read_by_range(lake, crawl):
    lake.command("ingest", *crawl.flags, "--site", "https://www.b.example/")

    assert numbers(lake) == [n for n in range(30) if n % 5 in (1, 2) and n != 6]
    assert not crawl.requests_for(".parquet") and bytes_asked(crawl)


def test_a_dry_run_gives_records_and_bytes_and_fetches_none(tmp_path, crawl, monkeypatch):
    forbid_spark(monkeypatch)
    lake, flags = TemporaryLake(tmp_path / "new"), ["--site", "a.example,no.example", "--dry-run"]

    shown = lake.command("run", *crawl.flags, *flags)
    chosen = lake.command("run", *crawl.flags, *flags, "--limit", 2, "--json").json["selection"]

    lengths = [
        r["warc_record_length"]
        for r in crawl.rows
        if r["url"] in {f"https://a.example/{n}" for n in (0, 5, 10, 15)}
    ]
    assert chosen == {"files": 2, "records": 4, "bytes": sum(lengths), "requests": 4}
    assert "6 records of" in shown.stdout and "no page of no.example" in shown.stderr
    assert not crawl.requests_for(".warc.gz") and not lake.path.exists()


def test_a_condition_is_spark_sql_on_any_column_and_narrows_a_site(lake, crawl):
    where = "array_contains(split(content_languages, ','), 'pol') AND year(FETCH_TIME) = 2024"
    where += f" AND content_truncated IS NULL AND crawl = '{CRAWL}' -- Polish"
    flags = ["--where", where, "--site", "b.example", "--dry-run", "--json"]

    chosen = lake.command("ingest", *crawl.flags, *flags).json["selection"]

    assert chosen["records"] == sum(n % 3 != 1 and n % 5 in (1, 2) for n in range(30))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--where", "language = 'pol'"], "Its columns are content_charset, content_languages"),
        (["--where", "url LIKE"], "not a condition in Spark SQL"),
        (["--where", "content_languages = 'pl'"], "three letters"),
        (["--where", " "], "--where is empty"),
        (["--site", "nowhere.example"], "No page of CC-MAIN-2024-10 is chosen by --site nowhere"),
        (["--site", "a.example/blog"], "is not a host"),
        (["--site", "a.example", "--input", "a.warc.gz"], "a.warc.gz has none"),
        (["--site", "a.example", "--set", "crawl.format=wet"], "needs crawl.format=warc"),
    ],
)
def test_a_selection_that_is_wrong_or_empty_is_refused(lake, crawl, flags, message):
    assert message in lake.command("ingest", *crawl.flags, *flags, expect=2).stderr


@pytest.mark.slow
def test_failed_and_damaged_records_are_made_good_without_the_whole_file(lake, crawl, tmp_path):
    flags = [*crawl.flags, "--site", "a.example"]
    row = next(row for row in crawl.rows if row["url"].endswith("/5"))
    file = tmp_path / "base" / row["warc_filename"]
    sound = file.read_bytes()
    file.write_bytes(zeroed(sound, row["warc_record_offset"] + 300))
    crawl.plan("00002.warc.gz", Fault(status=503))

    first = lake.command("ingest", *flags, "--json", expect=1).json
    file.write_bytes(sound)
    assert "only with their --input" in lake.command("ingest", "--retry", "damaged").stderr
    last = lake.command("ingest", *flags, "--retry", "damaged", "--json").json

    assert first["sources"] == {"done": 1, "damaged": 1, "failed": 1}
    assert (last["sources"]["done"], last["records"], last["rejected"]) == (3, 6, 0)
    assert numbers(lake) == list(range(0, 30, 5)) and not lake.rows("rejects")


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["after documents", "after sources"])
def test_a_killed_widening_ends_with_the_tables_of_a_clean_one(
    lake, crawl, tmp_path, monkeypatch, moment
):
    lake.command("ingest", *crawl.flags, "--site", "news.b.example")
    clean, flags = lake.copy_to(tmp_path / "clean"), [*crawl.flags, "--site", "b.example"]
    clean.command("ingest", *flags)

    with watching_commits(monkeypatch, moment), pytest.raises(Killed):
        lake.command("ingest", *flags)
    lake.command("ingest", *flags)

    assert contents(lake) == contents(clean)


@pytest.mark.slow
def test_a_takedown_holds_and_is_counted_once_when_a_selection_is_widened(lake, crawl):
    lake.command("run", *crawl.flags, "--site", "news.b.example")
    lake.command("remove", "--domain", "news.b.example", "--yes")

    funnel = lake.command("run", *crawl.flags, "--site", "b.example", "--json").json

    assert numbers(lake) == [1, 11, 16, 21, 26] and (funnel["records"], funnel["taken_down"]) == (
        12,
        6,
    )


@pytest.mark.slow
def test_an_estimate_gives_the_chosen_records_and_asks_the_index_once(lake, crawl):
    result = lake.command("estimate", *crawl.flags, *POLISH, "--sample-files", 1, "--json").json

    assert result["selection"]["records"] == result["pages"]["expected"] == 10
    assert len(crawl.requests_for("cc-index-table.paths.gz")) == 1
