"""Deciding what a whole archive record is: a page, a reject, or not content."""

import json
import re
from functools import lru_cache

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.extract.opt_outs import read_opt_outs
from redpajama_spark.inputs.archive import Record, target
from redpajama_spark.inputs.fields import parse_date, require_text
from redpajama_spark.inputs.pdfs import PDF_TYPES, fill_with_pdf, is_pdf
from redpajama_spark.inputs.records import Content, Item, Reject, Skipped, Unusable
from redpajama_spark.inputs.responses import Response, decode_body, parse_response

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_VAGUE_TYPES = ("", "application/octet-stream", "unknown/unknown", "application/unknown", "*/*")
_MEDIA_TYPE = re.compile(r"[\s\"']*([^\s;,\"']*)")
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?"
    rb"<(?:!doctype html|html|head|body|title|meta|div|p|h1|table|script|!--)[\s>]",
    re.IGNORECASE,
)
_BLANK = re.compile(rb"\s*+")
# Servers label anything as HTML.
_BINARY_STARTS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04")
# Crawlers file their own look-ups and logs as responses and resources too.
_CRAWLER_SCHEMES = ("dns:", "whois:", "metadata:", "urn:")


def to_item(record: Record, limits: LimitSettings, pdfs: bool = False) -> Item:
    headers = record.headers
    kind, url = headers.get("warc-type", "").lower(), target(headers)
    if kind != "conversion" and (
        kind not in ("response", "resource") or (url and url.startswith(_CRAWLER_SCHEMES))
    ):
        return Skipped(record.position)
    page = Content(
        record.position,
        url=url,
        date=parse_date(headers.get("warc-date")),
        record_id=headers.get("warc-record-id"),
        refers_to=headers.get("warc-refers-to"),
        record_length=len(record.block),
        digest=headers.get("warc-payload-digest") or headers.get("warc-block-digest"),
        content_type=headers.get("content-type"),
        truncated=headers.get("warc-truncated")
        or ("segmented" if "warc-segment-number" in headers else None),
    )
    try:
        if kind == "conversion" and _media_type(page.content_type) in ("text/plain", ""):
            page.text = require_text(str(record.block, "utf-8", "replace"))
            page.metadata = _language_metadata(headers.get("warc-identified-content-language"))
        elif kind == "response":
            _fill_from_response(page, record, limits, pdfs)
        elif pdfs and _holds_pdf(record.block, _media_type(page.content_type)):
            fill_with_pdf(page, bytes(record.block))
        else:
            _fill(page, _media_type(page.content_type), bytes(record.block))
    except Unusable as problem:
        return Reject(record.position, url, problem.reason, problem.detail)
    return page


def _fill_from_response(page: Content, record: Record, limits: LimitSettings, pdfs: bool) -> None:
    response = parse_response(record.block, limits)
    if response is None and pdfs and is_pdf(record.block):
        fill_with_pdf(page, bytes(record.block))
        return
    if response is None:
        if not _HTML_START.match(record.block[:1024]):
            raise Unusable("bad_http", "the response has no HTTP status line")
        page.content_type = None  # HTTP/0.9 sends the page alone.
        _fill(page, "", bytes(record.block))
        return
    if response.status != 200:
        raise Unusable("http_status", f"HTTP {response.status}")
    page.http_status, page.content_type = response.status, response.headers.get("content-type")
    page.opt_outs = read_opt_outs(
        response.headers.get("x-robots-tag", ""), response.headers.get("tdm-reservation", "")
    )
    media_type = _media_type(page.content_type)
    identified = _media_type(record.headers.get("warc-identified-payload-type"))
    if media_type in _VAGUE_TYPES or identified in _HTML_TYPES:
        media_type = identified
    if not pdfs:
        _require_readable(media_type)
    body, complete = _decoded(response, limits, media_type, identified)
    if pdfs and _holds_pdf(body, media_type, identified):
        fill_with_pdf(page, bytes(body), complete)
        return
    if not complete:
        page.truncated = page.truncated or "unspecified"
    _fill(page, media_type, body)


def _decoded(
    response: Response, limits: LimitSettings, media_type: str, identified: str
) -> tuple[bytes | memoryview, bool]:
    try:
        return decode_body(response, limits)
    except Unusable:
        # A body that was only opened in case it is a PDF is rejected for its type.
        if media_type not in PDF_TYPES and identified not in PDF_TYPES:
            _require_readable(media_type)
        raise


def _holds_pdf(body: bytes | memoryview, media_type: str, identified: str = "") -> bool:
    if is_pdf(body, media_type in PDF_TYPES or identified in PDF_TYPES):
        return True
    if media_type in PDF_TYPES:
        found = "HTML" if _HTML_START.match(body[:1024]) else "something else" if body else "empty"
        raise Unusable("not_pdf", f"labelled {media_type}, but the body is {found}")
    return False


def _require_readable(media_type: str) -> None:
    if media_type not in (*_HTML_TYPES, "text/plain", *_VAGUE_TYPES):
        raise Unusable("not_html", media_type[:100])


def _fill(page: Content, media_type: str, body: bytes | memoryview) -> None:
    _require_readable(media_type)
    if _BLANK.fullmatch(body):
        raise Unusable("empty_text", "the body is empty")
    if bytes(body[:8]).startswith(_BINARY_STARTS):
        raise Unusable("not_html", f"binary data, labelled {media_type or 'nothing'}")
    if media_type in _HTML_TYPES or _HTML_START.match(body[:1024]):
        page.html = body
    elif media_type == "text/plain":
        # Imported here so that the driver never loads Numba.
        from redpajama_spark.extract.charsets import to_utf8

        page.text = require_text(to_utf8(bytes(body), page.content_type)[0].decode())
    else:
        raise Unusable("not_html", media_type or "no content type")


@lru_cache(maxsize=256)
def _media_type(content_type: str | None) -> str:
    found = _MEDIA_TYPE.match(content_type or "")
    return found[1].lower() if found else ""


@lru_cache(maxsize=256)
def _language_metadata(languages: str | None) -> str | None:
    return json.dumps({"identified_languages": languages}) if languages else None
