"""Licences, opt-outs and robots.txt verdicts in a lake."""

import gzip
import json

import pytest

from redpajama_spark.scores import robots_joins
from redpajama_spark.testing.servers import FaultyServer
from redpajama_spark.testing.warc import Page, write_warc, write_wet
from tests.annotate import opt_outs
from tests.annotate.opt_outs import BLOCKED, LICENSED, RESERVED, UNKNOWN, VERDICTS
from tests.pipeline.helpers import prose
from tests.scores.robots_crawl import CRAWL, robots


def write_recipe(folder, rule):
    (folder / "recipe.yaml").write_text(f"keep:\n  mine: {rule}\n")
    return folder / "recipe.yaml"


def test_ingest_stores_null_only_where_it_cannot_know(lake, tmp_path):
    plain = Page("https://a.org/plain", "Text.", "text/plain")
    noai = Page("https://a.org/noai", "Text.", "text/plain", http_headers={"X-Robots-Tag": "noai"})
    opt_outs.write_pages(tmp_path / "in" / "html.warc.gz")
    write_warc(tmp_path / "in" / "plain.warc.gz", [plain, noai])
    write_wet(tmp_path / "in" / "text.warc.wet.gz", {"https://a.org/wet": "Text."}, None)
    (tmp_path / "in" / "rows.jsonl").write_text('{"text": "Text.", "license": "MIT"}\n')

    lake.command("ingest", "--input", tmp_path / "in")

    stored = {row["url"]: (row["license"], row["opted_out"]) for row in lake.rows("documents")}
    assert stored == dict.fromkeys([*VERDICTS, plain.url], (None, False)) | {
        LICENSED: ("cc-by-sa-4.0", False),
        RESERVED: (None, True),
        noai.url: (None, True),
        "https://a.org/wet": (None, None),
        None: (None, None),
    }
    assert "cc-by-sa-4.0" in lake.command("explain", LICENSED).stdout
    assert lake.command("explain", RESERVED, "--json").json["opted_out"] is True


def test_a_rule_on_robots_blocked_is_told_which_setting_to_give(built_lake, tmp_path):
    recipe = write_recipe(tmp_path, "NOT robots_blocked")

    refusal = built_lake.command("build", "--recipe", recipe, expect=2).stderr

    assert "set `scores.robots.input` (see docs/opt-outs.md)" in refusal


@pytest.mark.slow
def test_a_crawls_robots_files_are_added_to_a_lake_and_decide_its_corpus(
    lake, tmp_path, monkeypatch
):
    monkeypatch.setattr(robots_joins, "PAGES_IN_A_PART", 4)
    files = opt_outs.write_robots(tmp_path)
    lake.command("ingest", "--input", opt_outs.write_pages(tmp_path / "pages.warc.gz"))
    lake.command("annotate")
    before = lake.versions()

    with FaultyServer(tmp_path) as server:
        crawl = ("--set", f"crawl={{base: '{server.url}', max_connections: 1}}")
        added = lake.command("annotate", "--set", f"scores.robots.input={CRAWL}", *crawl, "--json")
        changed = {name for name, now in lake.versions().items() if before.get(name) != now}
        requests = len(server.requests)
        recipe = write_recipe(tmp_path, "NOT robots_blocked AND NOT opted_out")
        lake.command("run", "--recipe", recipe, "--set", "dedup.exact_only=true")
        status = lake.command("status").stdout

    assert opt_outs.verdicts_in(lake) == VERDICTS
    assert changed == {"scores_robots", "runs"}
    assert server.most_at_once == 1 and len(server.requests) == requests
    assert [len(server.requests_for(file.name)) for file in files] == [1, 1, 1]
    assert "for 2 of 12 hosts, robots.txt redirects" in added.stderr
    known, blocked = map(sum, zip(*VERDICTS.values(), strict=True))
    assert added.json["hits"] == {"robots_known": known, "robots_blocked": blocked}
    assert "robots_blocked" in status
    allowed = {url for url, verdict in VERDICTS.items() if verdict != BLOCKED}
    assert {row["url"] for row in lake.rows("corpus")} == allowed - {RESERVED}
    page = lake.command("explain", "https://closed.org/a", "--json").json
    assert page["dropped_by"] == "mine" and page["scores"]["robots_blocked"]
    other_agents = ("annotate", "--set", "scores.robots.agents=CCBot")
    assert "--recompute" in lake.command(*other_agents, expect=2).stderr

    out = tmp_path / "out"
    lake.command("export", "--format", "jsonl", "--columns", "license,robots_known", "--out", out)
    lines = b"".join(gzip.decompress(file.read_bytes()) for file in out.rglob("*.jsonl.gz"))
    exported = {row["url"]: row for row in map(json.loads, lines.splitlines())}[LICENSED]
    assert (exported["license"], exported["robots_known"]) == ("cc-by-sa-4.0", False)

    lake.command("remove", "--url", page["url"], "--yes")
    assert opt_outs.verdicts_in(lake).keys() == VERDICTS.keys() - {page["url"]}


@pytest.mark.slow
def test_robots_files_that_are_absent_damaged_or_of_other_hosts_say_so(lake, tmp_path):
    pages = write_warc(tmp_path / "pages.warc.gz", {"https://a.org/": "<p>A", "ftp:": "<p>B"})
    damaged = write_warc(tmp_path / "cut.warc.gz", [robots("b.org"), robots("a.org")])
    damaged.write_bytes(damaged.read_bytes()[:-400])
    lake.command("ingest", "--input", pages)

    refusal = lake.command("annotate", "--set", f"scores.robots={pages}", expect=2).stderr
    assert f"no response for a /robots.txt in {pages}" in refusal

    (tmp_path / "lost.paths").write_text("absent.warc.gz\n")
    with FaultyServer(tmp_path) as server:
        lost = f"scores.robots={server.url}/lost.paths"
        failure = lake.command("annotate", "--set", lost, expect=1).stderr
    assert "absent.warc.gz does not exist" in failure and not lake.rows("scores_robots")

    entry = f"scores.robots={{input: [{damaged}, {pages}], where: domain = 'a.org'}}"
    warnings = lake.command("annotate", "--set", entry).stderr
    for warning in (f"{damaged} is damaged", f"/robots.txt in {pages}", "robots matches no doc"):
        assert warning in warnings
    assert opt_outs.verdicts_in(lake) == {"https://a.org/": UNKNOWN}


@pytest.mark.slow
def test_the_preset_open_keeps_licensed_pages_and_obeys_robots_txt_once_it_can(lake, tmp_path):
    link = '<a rel="license" href="https://creativecommons.org/licenses/by/4.0/">Licence</a>'
    tails = {
        "free": link,
        "closed": link,
        "noai": f"{link}<meta name=robots content=noai>",
        "plain": "",
    }
    pages = [
        Page(f"https://{name}.org/", f"<p>{prose(n)}</p>{tails[name]}")
        for n, name in enumerate(tails)
    ]
    source = write_warc(tmp_path / "pages.warc.gz", pages)
    files = write_warc(tmp_path / "robots.warc.gz", [robots("closed.org")])

    first = lake.command("run", "--input", source, "--recipe", "open", "--json")
    second = lake.command("run", "--set", f"scores.robots.input={files}", "--json")

    assert "does without robots_blocked" in first.stderr and "null for" not in first.stderr
    assert first.json["dropped"] == {"not_opted_out": 1, "licensed": 1}
    assert second.json["dropped"]["robots_txt"] == 1 and "does without" not in second.stderr
    assert [row["url"] for row in lake.rows("corpus")] == ["https://free.org/"]
    page = lake.command("explain", "https://closed.org/", "--release", "1", "--json").json
    assert page["kept"] and page["columns"] == {"robots_blocked": False}
