"""Telling which responses are PDF files, and whether the crawler stored all of one."""

import re

from redpajama_spark.inputs.records import Content, Unusable

PDF_TYPE = "application/pdf"
PDF_TYPES = (
    *(PDF_TYPE, "application/x-pdf", "application/acrobat", "application/vnd.pdf"),
    *("text/pdf", "text/x-pdf"),
)
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-")
# Viewers look this far, as scripts print warnings before the file that they serve.
_LATEST_START = 1024


def is_pdf(body: bytes | memoryview, labelled_pdf: bool = False) -> bool:
    """The bytes decide. A label only makes it worth looking past the very start."""
    return bool(_START.match(body)) or (labelled_pdf and b"%PDF-" in bytes(body[:_LATEST_START]))


def fill_with_pdf(page: Content, body: bytes, complete: bool = True) -> None:
    """`complete` says whether the body is as long as the response promised."""
    if page.truncated:
        detail = f"the crawler cut the file after {len(body):,} bytes ({page.truncated[:100]})"
        raise Unusable("pdf_truncated", detail)
    # A wrong Content-Length does no harm to a file that has its end.
    if not complete and not body.rstrip().endswith(b"%%EOF"):
        raise Unusable("pdf_truncated", f"the response stops short, after {len(body):,} bytes")
    page.pdf, page.content_type = body, PDF_TYPE
