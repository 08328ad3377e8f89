import gzip

import pytest

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import Reject
from redpajama_spark.inputs.sources import Source
from redpajama_spark.testing import warc
from tests.inputs.reading import QUICK, url

PDF = b"%PDF-1.7\n1 0 obj null endobj\n%%EOF\n"
HTML = b"<html><p>Please log in.</p></html>"
IDENTIFIED = {"WARC-Identified-Payload-Type": "application/pdf"}


@pytest.fixture
def read(tmp_path):
    def last_item(content, pdfs=True):
        (tmp_path / "file").write_bytes(content)
        source = Source("file", str(tmp_path / "file"), None, "warc")
        return list(read_source(source, QUICK, LimitSettings(), pdfs))[-1]

    return last_item


def response(body, content_type="application/pdf", **page):
    return warc.response(warc.Page(url(0), body, content_type, **page))


def arc(block):
    line = b"%s 127.0.0.1 20080101000000 %s %d\n%s\n"
    first = line % (b"filedesc://a.arc", b"text/plain", 3, b"1 0")
    return first + line % (url(0).encode(), b"application/pdf", len(block), block)


PDF_RECORDS = {
    "labelled": response(PDF, "Application/PDF; charset=binary"),
    "as html": response(PDF, "text/html"),
    "as text": response(PDF, "text/plain"),
    "as a download": response(PDF, "application/force-download"),
    "unlabelled": response(PDF, None),
    "after a warning": response(b"Notice: x\n" + PDF),
    "identified": response(b"Notice: x\n" + PDF, None, warc_headers=IDENTIFIED),
    "compressed": response(gzip.compress(PDF), http_headers={"Content-Encoding": "gzip"}),
    "wrong length": response(PDF, http_headers={"Content-Length": "9999"}),
    "resource": warc.record("resource", PDF, {"Content-Type": "application/pdf"}),
    "arc": arc(b"HTTP/1.0 200 OK\r\nContent-Type: application/pdf\r\n\r\n" + PDF),
}


@pytest.mark.parametrize("case", PDF_RECORDS)
def test_a_pdf_is_known_by_its_bytes_and_is_not_html_unless_pdf_is_on(read, case):
    page = read(PDF_RECORDS[case])
    assert page.pdf.endswith(PDF) and page.size > len(PDF)
    assert (page.content_type, page.html, page.truncated) == ("application/pdf", None, None)
    assert read(PDF_RECORDS[case], pdfs=False).reason == "not_html"


def test_a_pdf_that_was_sent_without_http_headers_is_read(read):
    assert read(arc(PDF)).pdf == PDF


@pytest.mark.parametrize(
    ("record", "reason", "detail"),
    [
        (response(HTML), "not_pdf", "the body is HTML"),
        (response(b""), "not_pdf", "the body is empty"),
        (response(PDF, warc_headers={"WARC-Truncated": "length"}), "pdf_truncated", "(length)"),
        (response(PDF + b"2 0", http_headers={"Content-Length": "99"}), "pdf_truncated", "short"),
        (response(PDF, status=404), "http_status", "404"),
    ],
)
def test_a_response_that_holds_no_whole_pdf_says_so(read, record, reason, detail):
    reject = read(record)
    assert isinstance(reject, Reject) and not reject.damage
    assert reject.reason == reason and detail in reject.detail


@pytest.mark.parametrize(
    "record",
    [
        response(HTML, "text/html"),
        response(HTML + b"Files begin with %PDF-1.7", "text/html"),
        response(HTML, warc_headers={"WARC-Identified-Payload-Type": "text/html"}),
        response(b"\x89PNG", "image/png"),
        response(b"\x1f\x8b\x08\xff\xff\x00" * 9, "application/gzip"),
        response(b"\x00\x01", None),
    ],
)
def test_other_responses_fare_the_same_with_pdf_on(read, record):
    assert read(record) == read(record, pdfs=False)
