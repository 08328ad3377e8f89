"""`ingest.pdf` and `ingest.format`, from the command line to the tables."""

import sys

import pytest

from redpajama_spark.testing import warc
from tests.extract.pdfs import SENTENCE, drawn, picture

PDF = drawn([(300, SENTENCE)], title="Of Mills")
ARTICLE = f"<article><h1>Milling</h1><p>{SENTENCE} {SENTENCE}</p></article>"
PAGES = [
    warc.Page("https://a.example/1.pdf", PDF, "text/html", http_headers={"X-Robots-Tag": "noai"}),
    warc.Page("https://a.example/page", ARTICLE),
    warc.Page("https://a.example/scan.pdf", drawn([picture]), "application/pdf"),
    warc.Page("https://a.example/cut.pdf", PDF[:900], "application/pdf"),
    warc.Page("https://a.example/blank.pdf", drawn([]), "application/pdf"),
]
BOTH = ("--set", "ingest.pdf=true", "--set", "ingest.format=markdown")


@pytest.fixture
def crawl(tmp_path):
    return warc.write_warc(tmp_path / "a.warc.gz", PAGES)


@pytest.mark.slow
def test_pdfs_are_stored_beside_markdown_and_the_snapshot_keeps_to_both(lake, crawl):
    lake.command("ingest", "--input", crawl, *BOTH)

    pdf, page = lake.rows("documents")
    assert (pdf["text"], pdf["title"], pdf["language"]) == (SENTENCE, "Of Mills", "en")
    assert (pdf["content_type"], pdf["charset"], pdf["opted_out"]) == (
        "application/pdf",
        None,
        True,
    )
    reasons = [row["reason"] for row in lake.rows("rejects")]
    assert reasons == ["pdf_scanned", "pdf_truncated", "empty_text"]
    for change in ("ingest.pdf=false", "ingest.format=plain"):
        refused = lake.command("ingest", "--input", crawl, "--set", change, expect=2)
        assert f"{change.split('=')[0]} was" in refused.stderr
    assert page["text"].startswith("# Milling\n") and SENTENCE in page["text"]


def test_without_the_extra_pdf_is_refused_before_any_work(lake, crawl, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)

    refused = lake.command("run", "--input", crawl, "--set", "ingest.pdf=true", expect=2)

    assert "pip install '.[pdf]'" in refused.stderr and not lake.path.exists()
