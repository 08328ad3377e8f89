import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from redpajama_spark.config.extraction import ExtractionLimits
from redpajama_spark.extract import isolation
from redpajama_spark.extract.isolation import Failure, Page, Sandbox, extract_pages
from redpajama_spark.extract.pages import extract_text
from tests.paths import ROOT
from tests.processes import survivors

SENTENCE = "One plain sentence survives the markup around it."
STORMS = {
    "nested": "<div>" * 30_000 + SENTENCE + "</div>" * 30_000,
    "nested with text": f"<div>{SENTENCE}" * 30_000,
    "colspan": f'<table><tr><td colspan="1000000000" rowspan="1000000000">{SENTENCE}</table>',
    "unclosed": f"<font><p>{SENTENCE}" * 3_000,
    "select": f"<p>{SENTENCE}</p><select>" + "<option>choice" * 50_000,
    "stray end tags": "<b>" * 50_000 + SENTENCE + "</i></div>" * 50_000,
    "attributes": "<p " + "".join(f"a{n}=b " for n in range(100_000)) + f">{SENTENCE}",
    "unclosed titles": "<title>" * 100_000 + f"<p>{SENTENCE}",
    "unclosed comments": "<script><!--</script>" * 100_000 + SENTENCE,
    "many blocks": f"<p>{SENTENCE}" + "<p>a" * 200_000,
    "ampersands": f"<p>{SENTENCE}<p>" + "&" * 500_000,
}


@pytest.mark.parametrize("extractor", ["main", "all", "trafilatura"])
@pytest.mark.parametrize("storm", STORMS)
def test_markup_that_stalls_other_parsers_is_simply_read(storm, extractor):
    if extractor == "trafilatura":
        pytest.importorskip("trafilatura")
    [page] = extract_pages([(STORMS[storm].encode(), None)], extractor, ExtractionLimits())
    assert isinstance(page, Page), page
    assert SENTENCE in page.text or (extractor, page.text) == ("trafilatura", "")


def test_pages_of_any_number_and_size_come_back_in_order_as_extract_text_gives_them():
    pages = [f"<p>Page {number}</p>".encode() for number in range(600)]
    pages[7] += b" " * (3 << 20)
    pages[8] += b" " * (5 << 20)
    pages[9] = b""
    results = extract_pages([(page, None) for page in pages], "main", ExtractionLimits())
    assert [result.text for result in results] == [extract_text(page) for page in pages]


def test_each_format_has_a_child_of_its_own(monkeypatch):
    def name_the_format(html, content_type, extractor, format):
        return Page(None, format, "utf-8")

    monkeypatch.setattr(isolation, "extract_page", name_the_format)
    limits = ExtractionLimits(cpu_seconds=7)  # So that no other test meets these children.
    for format in ("plain", "markdown"):
        assert extract_pages([(b"", None)], "main", limits, format)[0].text == format


def unruly(html, content_type, extractor):
    """Do what the page says. A good page's title is the process that read it."""
    if html == b"kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif html == b"exit":
        os._exit(0)
    elif html == b"raise":
        raise RecursionError("too deep")
    elif html == b"spin":
        sum(range(10**15))  # Native code, which never looks at Python's signals.
    elif html == b"sleep":
        time.sleep(600)
    elif html == b"grow":
        bytearray(1 << 30)
    return Page(str(os.getpid()), html.decode(errors="replace"), "utf-8")


@pytest.fixture
def sandbox():
    sandbox = Sandbox("main", ExtractionLimits(cpu_seconds=0.2, memory_mb=64), unruly)
    yield sandbox
    sandbox.close()


def run(sandbox, *pages):
    return sandbox.extract([(page, None) for page in pages])


@pytest.mark.parametrize(
    ("page", "failure"),
    [
        (b"kill", Failure("parser_crash", "the extractor ended with signal 9")),
        (b"exit", Failure("parser_crash", "the extractor ended with exit code 0")),
        (b"raise", Failure("parser_crash", "RecursionError: too deep")),
        (b"spin", Failure("parser_timeout", "over extraction.cpu_seconds (0.2)")),
        pytest.param(
            b"grow",
            Failure("parser_crash", "over extraction.memory_mb"),
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS"),
        ),
    ],
)
def test_a_bad_page_costs_only_itself(sandbox, page, failure):
    before, first, between, second = run(sandbox, b"before", page, b"between", page)
    assert (before.text, first, between.text, second) == ("before", failure, "between", failure)


def test_a_child_that_hangs_without_using_cpu_is_given_up(sandbox, monkeypatch):
    monkeypatch.setattr(isolation, "_MIN_PATIENCE_SECONDS", 0)
    hung, after = run(sandbox, b"sleep", b"after")
    assert (hung.reason, after.text) == ("parser_timeout", "after")


def test_the_child_is_reused_and_its_death_from_outside_costs_no_page(sandbox):
    [first], [second] = run(sandbox, b"one"), run(sandbox, b"two")
    assert first.title == second.title != str(os.getpid())
    os.kill(int(first.title), signal.SIGKILL)
    assert run(sandbox, b"three")[0].text == "three"


def test_the_child_holds_none_of_its_parents_files(sandbox):
    reader, writer = os.pipe()
    run(sandbox, b"start")
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b""  # An error, if a writer were left.
    os.close(reader)


def test_the_child_ends_when_its_parent_is_killed():
    code = (
        "import os; from tests.extract.test_isolation import *\n"
        "sandbox = Sandbox('main', ExtractionLimits(), unruly)\n"
        "print(run(sandbox, b'page')[0].title, flush=True)\n"
        "os.kill(os.getpid(), signal.SIGKILL)"
    )
    child = int(
        subprocess.run([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE).stdout
    )

    with suppress(psutil.NoSuchProcess):
        assert survivors([psutil.Process(child)]) == []
