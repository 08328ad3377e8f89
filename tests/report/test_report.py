import json
import os
import shutil
import subprocess
import threading
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from redpajama_spark.report.html.page import TEMPLATES
from tests.pipeline.helpers import prose, write_jsonl
from tests.report.looking import explain_all


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, name, attributes):
        self.elements.append((name, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def count(self, name, kind=None):
        return sum(n == name and kind in (None, a.get("class")) for n, a in self.elements)

    def attributes(self):
        return {name for _, attributes in self.elements for name in attributes}


@pytest.fixture(scope="module")
def report(sample_lake, cutting_recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "new folder" / "report.html"
    facts = sample_lake.command("report", "--recipe", cutting_recipe, "--out", out, "--json").json
    return facts, Page(out.read_text("utf-8"))


def test_the_report_counts_what_the_tables_hold(report, sample_lake, sample_documents):
    facts, _ = report

    assert facts["documents"] == facts["kept"] + sum(facts["dropped"].values())
    assert facts["documents"] == len(sample_documents)
    french = sum(row["language"] == "fr" for row in sample_documents)
    assert facts["languages"]["fr"] == {"documents": french, "kept": 0}
    sizes = [row["cluster_size"] for row in sample_lake.rows("duplicates")]
    assert facts["cluster_sizes"]["1"]["documents"] == len(sample_documents) - len(sizes)
    assert facts["cluster_sizes"]["2"]["documents"] == sizes.count(2)
    assert facts["largest_clusters"][0]["size"] == max(sizes)


def test_line_rules_count_lines_and_quote_those_nearest_the_threshold(report, sample_lake):
    rule = next(r for r in report[0]["recipes"][0]["rules"] if r["name"] == "short_line")
    rows = sample_lake.rows("signals", ["language", "line_words", "line_chars"])
    words = [
        count
        for row in rows
        for count, chars in zip(row["line_words"], row["line_chars"], strict=True)
        if chars and row["language"] != "zh"
    ]

    assert (rule["checked"], rule["failed"]) == (len(words), sum(count > 60 for count in words))
    (variant,) = rule["variants"]
    assert sum(variant["histogram"]["failed"]) == rule["failed"]
    assert variant["passing"][0]["value"] == max(count for count in words if count <= 60)
    assert variant["failing"][0]["value"] == min(count for count in words if count > 60)
    assert " ".join(variant["failing"][0]["text"].split()[:5]) in report[1].text


def test_each_threshold_has_a_chart_and_nothing_can_run_or_load(report):
    facts, page = report
    charts = [v["histogram"] for r in facts["recipes"][0]["rules"] for v in r["variants"]]

    assert page.count("svg", "histogram") == sum(map(bool, charts)) >= 3
    assert page.count("line", "threshold") == sum(map(bool, charts))
    assert not page.count("script")
    assert not page.attributes() & {"src", "style"}
    assert all(a["href"].startswith("#") for _, a in page.elements if "href" in a)
    assert any(a.get("content", "").startswith("default-src 'none'") for _, a in page.elements)


@pytest.mark.slow
def test_what_a_rule_alone_removes_is_what_explain_finds(
    report, sample_lake, sample_documents, cutting_recipe
):
    pages = explain_all(sample_lake, cutting_recipe, [row["id"] for row in sample_documents])
    failures = [
        [r["name"] for r in page["rules"] if not r["passed"] and r["part"] != "keep_lines"]
        for page in pages.values()
    ]

    for rule in report[0]["recipes"][0]["rules"]:
        if rule["part"] == "keep":
            assert rule["failed"] == sum(rule["name"] in names for names in failures)
            assert rule["failed_only"] == failures.count([rule["name"]])


def test_text_and_attributes_are_escaped_at_any_depth():
    hostile = "\"'><script>x</script>&amp;"

    parts = TEMPLATES.get_template("parts.html").module
    example = {"url": hostile, "text": hostile + "\u202e\x00", "id": "1"}

    page = Page(str(parts.row(parts.quotation(example, "kept", "note"), [], 1, [])))

    names = ["tr", "td", "figure", "figcaption", "b", "span", "blockquote", "code", "td", "svg"]
    assert [name for name, _ in page.elements] == names
    assert ("span", {"class": "url", "title": hostile}) in page.elements
    assert page.text.split() == [f"note{hostile}", f"{hostile}\ufffd\ufffd", "1"]


@pytest.fixture
def listener():
    """Give the address of a server on this machine, and the paths that it has been asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.fixture
def browse(tmp_path):
    """Give a function that opens a file, and returns its DOM, its requests and its console."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("needs Chromium on PATH")

    def opened(path):
        log = tmp_path / f"{path.stem}.json"
        command = [
            *(browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
            *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            *(f"--user-data-dir={tmp_path / path.stem}", f"--log-net-log={log}"),
            *("--enable-logging=stderr", "--dump-dom", path.as_uri()),
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        events = [event.get("params", {}) for event in json.loads(log.read_text())["events"]]
        # The browser's own requests have no page as their initiator.
        requests = [e["url"] for e in events if e.get("initiator") not in (None, "not an origin")]
        console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
        return Page(done.stdout), requests, console

    return opened


@pytest.mark.slow
def test_in_chromium_the_report_has_charts_runs_no_script_and_asks_for_nothing(
    browse, listener, lake, tmp_path
):
    address, asked = listener
    hostile = f"<script>document.body.dataset.ran = 1</script><img src={address}/pixel>"
    texts = {f'https://a.test/{n}">{hostile}': f"{hostile} {prose(n, 30 * n)}" for n in (1, 5, 9)}
    lake.command("run", "--input", write_jsonl(tmp_path / "pages.jsonl", texts))
    out, control = tmp_path / "report.html", tmp_path / "control.html"
    lake.command("report", "--out", out, "--against", "none")
    control.write_text(f"<body>{hostile}")

    page, requests, console = browse(out)

    assert page.count("svg", "histogram") >= 10
    assert "Changes from recipe none" in page.text
    assert hostile in page.text
    assert "data-ran" not in page.attributes()
    assert not page.count("script") + page.count("img")
    # The console would tell of anything that the policy had to block, the style sheet included.
    assert (requests, asked, console) == ([], [], [])

    page, requests, _ = browse(control)

    assert "data-ran" in page.attributes()
    assert (requests, asked) == ([f"{address}/pixel"], ["/pixel"])
