import gzip
import zlib

import pyarrow as pa
import pytest

from redpajama_spark.testing import warc
from tests.inputs.reading import prose, read_bytes, url

HTML = f"<html><p>{prose(0, 500)}</p></html>".encode()


def chunked(body, size=700):
    chunks = [body[at : at + size] for at in range(0, len(body), size)]
    return b"".join(b"%X;x=1\r\n%s\r\n" % (len(c), c) for c in chunks) + b"0\r\n\r\n"


def packed(body, codec):
    return pa.compress(body, codec, asbytes=True)


@pytest.fixture
def fetched(tmp_path):
    def read_one(body, headers=None, **page):
        record = warc.response(warc.Page(url(0), body, http_headers=headers or {}, **page))
        [item] = read_bytes(tmp_path, record, max_decompressed_bytes=100_000)
        return item

    return read_one


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (chunked(HTML), {"Transfer-Encoding": "chunked"}),
        (gzip.compress(HTML), {"content-encoding": "GZIP"}),
        (gzip.compress(HTML), {}),
        (gzip.compress(HTML[:99]) + gzip.compress(HTML[99:]), {"Content-Encoding": "gzip"}),
        (gzip.compress(gzip.compress(HTML)), {"Content-Encoding": "gzip, gzip"}),
        (zlib.compress(HTML), {"Content-Encoding": "deflate"}),
        (zlib.compress(HTML, wbits=-15), {"Content-Encoding": "deflate"}),
        (packed(HTML, "brotli"), {"Content-Encoding": "br"}),
        (packed(HTML, "zstd"), {"Content-Encoding": "zstd"}),
        (
            chunked(gzip.compress(HTML)),
            {"Transfer-Encoding": "chunked", "Content-Encoding": "gzip"},
        ),
        (b"\r\n" + HTML, {"Content-Length": str(len(HTML))}),
    ],
)
def test_a_coded_body_is_decoded(fetched, body, headers):
    page = fetched(body, headers)

    assert (page.html, page.truncated) == (HTML, None)


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd", "utf-8"])
@pytest.mark.parametrize("start", [b"", b"\n", b"\r\n\r\n", b"\xef\xbb\xbf", b"1f\r\n", b"3"])
def test_headers_left_over_from_before_decoding_are_ignored(fetched, coding, start):
    stale = {"Content-Encoding": coding, "Transfer-Encoding": "chunked", "Content-Length": "9"}

    assert fetched(start + HTML, stale).html == start + HTML


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (chunked(HTML)[:1000], {"Transfer-Encoding": "chunked"}),
        (gzip.compress(HTML)[:1000], {"Content-Encoding": "gzip"}),
        (HTML[:1000], {"Content-Length": str(len(HTML))}),
    ],
    ids=["chunked", "gzip", "plain"],
)
def test_a_body_that_the_crawler_cut_short_is_marked(fetched, body, headers):
    page = fetched(body, headers)

    assert HTML.startswith(page.html) and page.truncated == "unspecified"


@pytest.mark.parametrize(
    ("codec", "coding"), [("gzip", "gzip"), ("brotli", "br"), ("zstd", "zstd")]
)
def test_a_decompression_bomb_is_rejected(fetched, codec, coding):
    reject = fetched(packed(b" " * 20_000_000, codec), {"Content-Encoding": coding})

    assert (reject.reason, reject.damage) == ("body_too_large", False)


@pytest.mark.parametrize(
    ("body", "page", "reason"),
    [
        (b"<p>Gone", {"status": 404}, "http_status"),
        (b"<p>Part", {"status": 206}, "http_status"),
        (b"{}", {"content_type": "application/json"}, "not_html"),
        (b"%PDF-1.7", {}, "not_html"),
        (b"\x00\x01", {"content_type": None}, "not_html"),
        (b" \r\n", {}, "empty_text"),
        (b"\x1f\x8b\x08" + bytes(range(200)), {}, "bad_content_encoding"),
    ],
)
def test_what_is_no_page_is_a_reject_with_its_reason(fetched, body, page, reason):
    reject = fetched(body, **page)

    assert (reject.reason, reject.url, reject.damage) == (reason, url(0), False)


@pytest.mark.parametrize("content_type", [None, "TEXT/HTML;", "application/xhtml+xml", "*/*"])
def test_html_is_recognised_however_it_is_labelled(fetched, content_type):
    assert fetched(HTML, content_type=content_type).html == HTML


def test_plain_text_is_decoded_and_needs_no_extraction(fetched):
    text = "Größe und Maße: 3 < 4\n  eingerückt"

    page = fetched(text.encode("latin-1"), content_type="text/plain; charset=iso-8859-1")

    assert (page.html, page.text) == (None, text)


def test_wet_text_is_always_valid_and_never_empty(tmp_path):
    records = [warc.conversion(warc.Page(url(0), body)) for body in (b"a\xed\xa0\x80b", b"\n")]

    broken, blank = read_bytes(tmp_path, b"".join(records))

    assert broken.text.encode().decode() == "a\ufffd\ufffd\ufffdb"
    assert blank.reason == "empty_text"


def test_a_response_that_is_not_http_is_rejected(tmp_path):
    record = warc.record("response", b"garbage", {"WARC-Target-URI": url(0)})

    assert read_bytes(tmp_path, record)[0].reason == "bad_http"


def test_a_small_page_does_not_keep_its_large_neighbours_in_memory(tmp_path):
    video = warc.Page(url(0), b"v" * 300_000, content_type="video/mp4")
    records = [warc.response(page) for page in (video, warc.Page(url(1), HTML))]

    _, page = read_bytes(tmp_path, b"".join(records))

    assert page.html == HTML
    assert len(memoryview(page.html).obj) < 2 * len(HTML)
