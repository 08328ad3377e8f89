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


@pytest.mark.slow
def test_default_and_clean_drop_no_page_for_the_marks_of_markdown(lake, tmp_path):
    steps = [
        *("Lift the gate when the tide has turned.", "Wait until the wheel runs steadily."),
        *("Pour two sacks of wheat into the hopper.", "Set the stones a hair apart for bread."),
        *("Feel the meal between finger and thumb.", "Warm flour means that they are too close."),
        *("Sift the bran out with a coarse cloth.", "Weigh each bag, and write down its day."),
        *("Sweep the floor before mice find it.", "Drop the gate again at low water."),
    ]
    bodies = [
        "".join(f"<h5>Step {n} of the work</h5><p>{step}</p>" for n, step in enumerate(steps)),
        "<ul>" + "".join(f"<li>{step}" for step in steps[1:]) + "</ul>",
        "".join(f"<pre>{step}</pre>" for step in steps[::-1]),
        "<table>"
        + "".join(f"<tr><td>{n}<td><td>{step}<td>" for n, step in enumerate(sorted(steps))),
    ]
    pages = [
        warc.Page(f"https://a.example/{n}", f"<main>{body}</main>") for n, body in enumerate(bodies)
    ]
    crawl = warc.write_warc(tmp_path / "a.warc.gz", pages)

    lake.command("run", "--input", crawl, "--set", "ingest.format=markdown")

    documents = lake.rows("documents")
    assert {row["format"] for row in documents} == {"markdown"}
    texts = sorted(row["text"] for row in documents)
    assert sorted(row["text"] for row in lake.rows("corpus")) == texts
    assert "markdown" in lake.command("explain", pages[0].url).stdout
    lake.command("build", "--recipe", "clean")
    assert len(lake.rows("corpus")) == len(pages)
