"""The settings of the robots score, finding its files, and reading them. None of it needs Spark."""

import gzip
import shutil

import pytest

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.config.loading import read_overrides, remembered_form
from redpajama_spark.errors import UsageError
from redpajama_spark.estimate.run import _with_few_robots_files
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.registry import ScoreContext, scorers
from redpajama_spark.scores.robots import input_files
from redpajama_spark.scores.robots_fetches import FetchReader
from redpajama_spark.testing.servers import FaultyServer
from redpajama_spark.testing.warc import Page, write_crawl, write_warc, write_wet
from tests.inputs.reading import QUICK
from tests.scores.robots_crawl import CRAWL, NO_BOTS, redirect, robots, write_robots_crawl


def settings(*assignments, config=None, remembered=None):
    return read_overrides(config, assignments).over(remembered or {})


def fingerprint(*assignments, context=None):
    [score] = scorers(settings(*assignments), ModelStore(None, {}), context)
    return score.fingerprint


def rows_of(*files):
    reader = FetchReader(["gptbot"], QUICK, LimitSettings())
    return [row for batch in reader((0, str(f)) for f in files) for row in batch.to_pylist()]


@pytest.mark.parametrize(
    "assignments",
    [
        ["scores.robots={input: [CC-MAIN-2025-05, CC-MAIN-2025-08], agents: [gptbot/1.0, '*']}"],
        ["scores.robots.input=CC-MAIN-2025-05,CC-MAIN-2025-08", "scores.robots.agents=*, GPTBot"],
        ["scores.robots=[CC-MAIN-2025-05, CC-MAIN-2025-08]", "scores.robots.agents=GPTBot *"],
    ],
)
def test_inputs_and_agents_may_be_lists_or_strings(assignments):
    chosen = settings(*assignments)

    assert chosen.scores.robots.input == ("CC-MAIN-2025-05", "CC-MAIN-2025-08")
    assert chosen.scores.robots.product_tokens == ("*", "gptbot")
    assert settings(remembered=remembered_form(chosen)) == chosen


def test_a_path_is_looked_for_beside_the_settings_file(tmp_path):
    file = write_warc(tmp_path / "a, b.warc.gz", [])
    (tmp_path / "mine.yaml").write_text("scores:\n  robots: {input: 'a, b.warc.gz'}")

    assert settings(config=str(tmp_path / "mine.yaml")).scores.robots.input == (str(file),)
    assert settings({"scores.robots": file}).scores.robots.input == (str(file),)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{agents: GPTBot}", "scores.robots.input is needed"),
        ("{input: []}", "scores.robots.input: give a crawl id"),
        ("{input: 5}", "scores.robots.input: give a crawl id"),
        ("{input: x, agents: []}", "scores.robots.agents: give one agent or more"),
        ("{input: x, agents: 'Mozilla/5.0 (GPTBot)'}", "agents: .* is no product token"),
        ("{input: x, agent: GPTBot}", "Did you mean 'scores.robots.agents'"),
        ("FOLDER/absent.warc.gz", "scores.robots.input: .* does not exist"),
        ("FOLDER/empty", "scores.robots.input: .* has no files"),
        ("FOLDER/robots.txt", "scores.robots.input: .* is not a WARC file"),
        ("FOLDER/text.warc.wet.gz", "scores.robots.input: .* is not a WARC file"),
        ("CC-MAIN-2099-01", "scores.robots.input: .* no listing at .*robotstxt.paths.gz"),
    ],
)
def test_a_bad_entry_is_refused_by_name(tmp_path, value, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "robots.txt").write_text(NO_BOTS)
    write_wet(tmp_path / "text.warc.wet.gz", {"https://a.org/": "Text"})

    with pytest.raises(UsageError, match=message):
        value = value.replace("FOLDER", str(tmp_path))
        fingerprint(f"scores.robots={value}", f"crawl.base={tmp_path}")


@pytest.mark.parametrize(
    "name",
    [
        CRAWL.lower(),
        "BASE",
        "BASE/crawl-data/*",
        f"BASE/crawl-data/{CRAWL}/robotstxt.paths.gz",
        f"BASE/crawl-data/{CRAWL}/segments/0/robotstxt",
        "BASE/**/robotstxt/*.gz",
    ],
)
def test_a_crawl_id_a_folder_a_listing_and_a_glob_give_the_same_files(tmp_path, name):
    files = write_robots_crawl(tmp_path, [[robots("a.org")], [robots("b.org")]])
    write_crawl(tmp_path, [{"https://a.org/": "<p>A page"}], CRAWL)
    chosen = settings({"scores.robots": name.replace("BASE", str(tmp_path))})

    found = input_files(chosen.scores.robots, QUICK.model_copy(update={"base": str(tmp_path)}))

    assert found == [(0, str(file)) for file in files]


def test_a_crawls_listing_is_fetched_once_and_never_by_a_command_that_computes_nothing(tmp_path):
    write_robots_crawl(tmp_path, [[robots("a.org")]] * 3)
    with FaultyServer(tmp_path) as server:
        given, notes = (f"scores.robots={CRAWL}", f"crawl.base={server.url}"), {}

        looking = fingerprint(*given, context=ScoreContext({}, lambda _: False))
        assert not server.requests
        first, second = (fingerprint(*given, context=ScoreContext(notes)) for _ in range(2))

    assert looking == first == second
    assert [request.path.rpartition("/")[2] for request in server.requests] == [
        "robotstxt.paths.gz"
    ]


def test_the_fingerprint_follows_the_files_and_the_agents_but_not_their_place(tmp_path):
    file, notes = write_warc(tmp_path / "a" / "r.warc.gz", [robots("a.org")]), {}
    given = f"scores.robots={file.parent}"
    first = fingerprint(given, context=ScoreContext(notes))

    moved = shutil.move(file.parent, tmp_path / "b")
    assert fingerprint(f"scores.robots={moved}") == first
    assert fingerprint(given, context=ScoreContext(notes, stored=["robots"])) == first
    assert fingerprint(f"scores.robots={moved}", "scores.robots.agents=GPTBot") != first

    write_warc(file, [robots("b.org")])
    assert fingerprint(given, context=ScoreContext(notes, lambda _: False)) == first
    assert fingerprint(given, context=ScoreContext(notes, stored=["robots"])) != first


def test_an_estimate_reads_only_a_few_files_and_says_so(tmp_path, caplog):
    files = write_robots_crawl(tmp_path, [[]] * 20)
    overrides = read_overrides(None, [f"scores.robots={CRAWL}", f"crawl.base={tmp_path}"])

    trial = _with_few_robots_files(overrides, overrides.over({})).over({})

    assert trial.scores.robots.input == tuple(map(str, files[:16]))
    assert "16 of the 20 files" in caplog.text


def test_each_response_gives_rules_or_a_redirect(tmp_path):
    zipped = {"Content-Encoding": "gzip"}
    file = write_warc(
        tmp_path / "r.warc.gz",
        [
            robots("A.org:443", gzip.compress(NO_BOTS.encode()), http_headers=zipped),
            robots("b.org:8080", status=404),
            robots("c.org", "", status=503),
            robots("d.org", warc_headers={"WARC-Truncated": "length"}),
            redirect("http://e.org/robots.txt", "../é?x#y"),
            Page("http://e.org/%C3%A9?x", NO_BOTS),
            robots("no-location.org", status=301),
            redirect("http://bad-location.org/robots.txt", "http://[x"),
        ],
    )

    *responses, totals = rows_of(file)

    assert [(row["host"], row["rules_id"] or row["location"]) for row in responses] == [
        ("a.org", "disallow"),
        ("b.org:8080", "allow"),
        ("c.org", "disallow"),
        ("d.org", "allow"),
        ("e.org", responses[-1]["url"]),
        (None, "disallow"),
    ]
    assert (totals["robots_records"], totals["unusable_records"]) == (5, 2)


def test_a_damaged_file_gives_its_whole_records_and_a_missing_one_ends_the_task(tmp_path):
    file = write_warc(tmp_path / "r.warc.gz", [robots("a.org"), robots("b.org")])
    file.write_bytes(file.read_bytes()[:-400])

    whole, damaged, missing = rows_of(file, tmp_path / "absent.warc.gz", file)

    assert whole["host"] == "a.org" and damaged["is_damaged"]
    assert "does not exist" in missing["error"]
