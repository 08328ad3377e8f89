"""Files that are one document each: HTML, plain text, Markdown and PDF."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from redpajama_spark.decoding import decode_text
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.fields import require_text
from redpajama_spark.inputs.formats import jsonl
from redpajama_spark.inputs.formats.base import FileStart, InputFormat, Precedence, ReadOptions
from redpajama_spark.inputs.lines import encoding_warnings, fault_reject
from redpajama_spark.inputs.pdfs import fill_with_pdf, is_pdf
from redpajama_spark.inputs.records import RECORD_TOO_LARGE, Content, Reject, Unusable

_ABOUT_THE_DATA = re.compile(r"(?i)(?:readme|licen[cs]e|copying|notice|changelog|citation)\b[^/]*$")
_Fill = Callable[[Content, bytes], None]


def is_about_the_data(name: str) -> bool:
    """Whether a file is a README, a licence or the like."""
    return bool(_ABOUT_THE_DATA.match(name))


def _too_large(options: ReadOptions) -> str:
    return (
        f"is one document, of over {options.limits.max_record_bytes:,} bytes. Split it, save its "
        "documents as JSONL, or raise limits.max_record_bytes"
    )


def _problem(start: FileStart) -> str | None:
    is_large = start.file.size() > start.options.limits.max_record_bytes
    return _too_large(start.options) if is_large else None


def _read(fill: _Fill, file: Readable, options: ReadOptions) -> Iterator[Content | Reject]:
    content, limit = bytearray(), options.limits.max_record_bytes
    too_large = Reject(1, None, RECORD_TOO_LARGE, f"the file {_too_large(options)}")
    if file.size() > limit and not compression.is_compressed(file):
        yield too_large
        return
    for piece in options.pieces(file):
        content += piece.data
        if piece.fault or len(content) > limit:
            yield fault_reject(1, "the document", piece.fault) if piece.fault else too_large
            return
    page = Content(1, imported_id=options.name)
    try:
        fill(page, bytes(content))
    except Unusable as problem:
        yield Reject(1, None, problem.reason, problem.detail)
    else:
        yield page


def _fill_html(page: Content, content: bytes) -> None:
    page.html, page.content_type = content, "text/html"


def _fill_text(page: Content, content: bytes) -> None:
    page.text, page.content_type = require_text(decode_text(content)), "text/plain"
    page.warnings = encoding_warnings(content, page.imported_id or "")


def _fill_markdown(page: Content, content: bytes) -> None:
    _fill_text(page, content)
    page.format, page.content_type = "markdown", "text/markdown"


def _by_suffix(kind: str, label: str, fill: _Fill, *suffixes: str) -> InputFormat:
    """Content cannot tell these from a server's error page, or from a program's log."""

    def matches(start: FileStart) -> bool:
        text = decode_text(start.head) if start.suffix in suffixes else ""
        return bool(text.strip()) and "\0" not in text[:1024] and not jsonl.is_mostly_jsonl(start)

    return InputFormat(
        kind,
        label,
        suffixes,
        matches,
        partial(_read, fill),
        problem=_problem,
        precedence=Precedence.LOOSE,
        holds_html=kind == "html",
    )


HTML = _by_suffix("html", ".html", _fill_html, "html", "htm", "xhtml")
TEXT = _by_suffix("text", ".txt", _fill_text, "txt", "text")
MARKDOWN = _by_suffix("markdown", ".md", _fill_markdown, "md", "markdown")
PDF = InputFormat(
    kind="pdf",
    label="PDF",
    suffixes=("pdf",),
    matches=lambda start: is_pdf(start.head, labelled_pdf=start.suffix == "pdf"),
    read=partial(_read, fill_with_pdf),
    problem=_problem,
    precedence=Precedence.LOOSE,
    holds_html=True,
)
