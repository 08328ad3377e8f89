import json

import pytest

from redpajama_spark.api.results.explain import render_explanation
from redpajama_spark.job.job import open_job
from redpajama_spark.report.selection import rows_by_id
from tests.paths import ROOT
from tests.pipeline.helpers import forbid_spark, write_jsonl
from tests.redpajama_v2.layout import write_shard
from tests.report.looking import assert_explanations_are_true, corpus_texts, explain_all

TIDES = "https://coast.example.org/guides/tides"
SPELLINGS = [
    TIDES,
    "HTTP://Coast.Example.ORG/guides/tides/",
    "www.coast.example.org/guides/tides?utm_source=mail#moon",
    "https://coast.example.org:8443/Guides/%74ides?srsltid=AfmB#!/moon",
    f" <{TIDES}>\r\n",
]
UNKNOWN = ["https://nowhere.test/", "0" * 32, "it's ${a} \\ ') OR ('1' = '1", "ไม่มี", TIDES + "s"]


@pytest.fixture(scope="module")
def pages(sample_lake, sample_documents):
    rejects = sample_lake.rows("rejects")
    queries = [row["id"] for row in [*sample_documents, *rejects]] + [row["url"] for row in rejects]
    capitals = sample_documents[0]["id"].upper()
    return explain_all(sample_lake, "latest", [*queries, capitals, *SPELLINGS, *UNKNOWN])


def test_explain_agrees_with_the_corpus_for_every_document(pages, sample_lake, sample_documents):
    status = sample_lake.command("status", "--json").json
    assert_explanations_are_true(pages, corpus_texts(sample_lake), status, sample_documents)


def test_each_rule_comes_with_the_stored_value(pages, sample_lake):
    for row in sample_lake.rows("signals", ["id", "doc_words"]):
        rule = pages[row["id"]]["rules"][0]
        assert rule["values"] == {"doc_words": row["doc_words"]}
        assert rule["passed"] == (row["doc_words"] >= 50)


def test_a_page_is_found_however_it_is_typed(pages, sample_documents):
    assert [pages[spelling]["url"] for spelling in SPELLINGS] == [TIDES] * len(SPELLINGS)
    first = sample_documents[0]
    assert pages[first["id"].upper()]["origin"]["uri"].endswith(first["source"])


def test_a_rejected_page_has_its_reason(pages, sample_lake):
    for reject in sample_lake.rows("rejects"):
        for page in (pages[reject["id"]], pages[reject["url"]]):
            assert (page["status"], page["reason"]) == ("rejected", reject["reason"])


def test_an_unknown_page_is_called_so(pages):
    assert {pages[query]["status"] for query in UNKNOWN} == {"unknown"}


def test_the_text_form_leads_with_the_verdict(pages):
    for page in pages.values():
        start = "\n".join(list(render_explanation(page))[:2])
        assert (page["dropped_by"] or page["status"]) in start.lower()


def test_a_look_up_opens_only_the_files_that_can_hold_its_ids(built_lake, sample_documents):
    # One file for each language, all but one of them made unreadable.
    wanted = next(row for row in sample_documents if row["language"] == "th")
    job = open_job(str(built_lake.path))
    files = job.lake.tables.files("documents")
    others = [f for f in files if not f.lowest["id"] <= wanted["id"] <= f.highest["id"]]
    for file in others:
        (built_lake.path / "documents" / file.path).write_bytes(b"")
    absent = [f"{digit * 16}{number:016x}" for digit in "0f" for number in range(30)]

    found = rows_by_id(job.lake, [wanted["id"], *absent], ["text"])

    assert others
    assert found == {wanted["id"]: {"id": wanted["id"], "text": wanted["text"]}}


@pytest.mark.slow
def test_a_page_has_an_origin_before_anything_is_decided(lake, tmp_path):
    lake.command("ingest", "--input", write_jsonl(tmp_path / "a.jsonl", {"https://a.test/": "Hi"}))

    shown = lake.command("explain", "a.test").stdout

    assert "not decided yet" in shown
    assert "a.jsonl, position" in shown
    assert "annotate" in lake.command("diff", "c4", "none", expect=2).stderr


@pytest.mark.slow
def test_explain_and_remove_find_the_same_pages(lake, tmp_path):
    same = ["https://a.test/p", "https://a.test/p?srsltid=1", "http://www.a.test:8080/%50#!/x"]
    pages = dict.fromkeys([*same, "https://a.test/p?id=2"], "Hello there")
    lake.command("ingest", "--input", write_jsonl(tmp_path / "a.jsonl", pages))
    asked = "https://a.test/p?utm_campaign=Q%26A"

    page = lake.command("explain", asked, "--json").json
    lake.command("remove", "--url", asked, "--yes")

    assert {capture["url"] for capture in [page, *page["other_captures"]]} == set(same)
    assert [row["url"] for row in lake.rows("documents")] == ["https://a.test/p?id=2"]
    assert lake.command("explain", same[1], "--json").json["status"] == "taken_down"


@pytest.mark.full
def test_an_imported_page_is_found_by_its_published_id(lake, tmp_path):
    rows = (ROOT / "tests" / "signals" / "edge-cases.jsonl").read_text("utf-8").splitlines()
    write_shard(tmp_path / "published", "2023-06/0000/en_head", list(map(json.loads, rows[20:23])))
    lake.command("import", "--input", tmp_path / "published")
    wanted = lake.rows("documents")[1]

    page = lake.command("explain", wanted["imported_id"], "--json").json

    assert (page["id"], page["other_captures"]) == (wanted["id"], [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", " "], "id or a URL"),
        (["explain", "x", "--release", "1", "--recipe", "c4"], "not both"),
        (["explain", "x", "--release", "nightly"], "no release or version 'nightly'"),
        (["explain", "x", "--snapshot", "other"], "no snapshot 'other'"),
        (["diff", "latest", "gofer"], "Did you mean 'gopher'?"),
        (["diff", "", "1"], "not a version or release (1, latest)"),
        (["diff", "7", "1"], "These can be read: 1"),
        (["diff", "1", "dclm"], "dclm_score"),
        (["diff", "1", "c4", "--set", "dedup.threshold=0.9"], "Run `redpajama-spark dedup`"),
        *((["diff", "1", "1", "--sample", s], "0.01 or 1%") for s in ("0", "5", "nan", "half")),
        (["evaluate", "1", "c4", "--reference", "absent.jsonl"], "absent.jsonl"),
        (["report", "--out", "."], "is a folder"),
        (["report", "--against", "gofer"], "Did you mean"),
    ],
)
def test_bad_usage_is_refused_before_spark_starts(sample_lake, monkeypatch, arguments, message):
    forbid_spark(monkeypatch)

    assert message in sample_lake.command(*arguments, expect=2).stderr
