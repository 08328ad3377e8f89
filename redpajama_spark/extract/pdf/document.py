"""From the bytes of a PDF file to its title and text, or to the reason why it has none."""

import ctypes
import re
import threading
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from redpajama_spark.extract.pages import MAX_TITLE_CHARS
from redpajama_spark.extract.pdf.characters import tidy, why_garbled
from redpajama_spark.extract.pdf.joining import joined
from redpajama_spark.extract.pdf.layer import Layer, LayerReader
from redpajama_spark.extract.pdf.lines import SOFT_HYPHEN, Line
from redpajama_spark.extract.pdf.paragraphs import paragraphs
from redpajama_spark.extract.pdf.pictures import pictured_share
from redpajama_spark.extract.pdf.running import without_running_lines

_OBJECT = re.compile(rb"\d\s+\d+\s+obj\b")
# A scan's own text is a stamp or a caption. Pages with much more are not searched for images.
_SCAN_CHARS, _SPARSE_CHARS = 100, 600
# What programs write when the author gave no title.
_PLACEHOLDER = re.compile(
    r"[\W\d_]*|microsoft (?:word|powerpoint|excel) - .*|(?:[a-z]:\\|/|file:|https?:|about:)\S.*"
    r"|.*\.(?:pdf|docx?|rtf|odt|txt|pptx?|xlsx?|dvi|tex|e?ps|indd|qx[dp]|pmd|p65|cdr|ai|fm|wpd"
    r"|tiff?|jpe?g|png|html?)"
    r"|\(?(?:untitled|unknown|unspecified|anonymous|no title|none|null|title|unbenannt|sans titre"
    r"|sin título|無題|无标题|(?:untitled |scanned )?do[ck]ument|slide|folie|layout|sheet|book"
    r"|print|scan|(?:powerpoint[ -])?pr[eäé]sentation(?: powerpoint)?)\)?[ _-]?\d*",
    re.IGNORECASE,
)
# PDFium is not thread-safe.
_lock = threading.Lock()
# Without the machine's fonts, a font that is not embedded measures the same on every node.
_NO_SYSTEM_FONTS = pdfium.FPDF_SYSFONTINFO(version=1)
pdfium.FPDF_SetSystemFontInfo(_NO_SYSTEM_FONTS)


class PdfText(NamedTuple):
    """`text` has a paragraph on each line, and is empty if the pages are blank."""

    title: str | None
    text: str


class UnreadablePdf(Exception):
    """The file is to become a reject."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


def extract_pdf(content: bytes) -> PdfText:
    """Extract one file, in this process. Raises `UnreadablePdf`."""
    _require_whole(content)
    with _lock, closing(_open(content)) as document:
        title = _title(document)
        read = [_read_page(document, number) for number in range(len(document))]
    layers, pictured = [layer for layer, _ in read], [share for _, share in read]
    raw = "\n".join(layer.raw for layer in layers)
    if why := why_garbled(raw, sum(layer.unmapped for layer in layers) / max(len(raw), 1)):
        raise UnreadablePdf("pdf_garbled", why)
    pages = without_running_lines([layer.lines for layer in layers])
    _require_not_scanned(pages, pictured)
    return PdfText(title, joined(paragraphs(pages)))


def _require_whole(content: bytes) -> None:
    """PDFium would rebuild what it can of a cut file, and not say what is missing."""
    if b"%PDF-" not in content[:1029]:
        raise UnreadablePdf("not_pdf", "the file does not begin with %PDF-")
    # Each revision of a file ends in this marker. Servers may add padding or HTML after the last.
    end = content.rfind(b"%%EOF")
    if end < 0 or _OBJECT.search(content, end):
        detail = f"the file stops after {len(content):,} bytes, without its closing %%EOF"
        raise UnreadablePdf("pdf_truncated", detail)


def _open(content: bytes) -> Any:
    # pypdfium2 would report an earlier file's error for one that opens and has no pages.
    handle = pdfium.FPDF_LoadMemDocument64(content, len(content), None)
    if not handle:
        error = pdfium.FPDF_GetLastError()
        if error == pdfium.FPDF_ERR_PASSWORD:
            raise UnreadablePdf("pdf_encrypted", "the file needs a password to open")
        if error == pdfium.FPDF_ERR_SECURITY:
            raise UnreadablePdf("pdf_encrypted", "the file needs a certificate or DRM to open")
        raise UnreadablePdf("pdf_corrupt", "the file's structure is unreadable")
    document = pypdfium2.PdfDocument(handle)
    if not len(document):
        document.close()
        raise UnreadablePdf("pdf_corrupt", "the file has no pages")
    return document


def _title(document: Any) -> str | None:
    size = pdfium.FPDF_GetMetaText(document, b"Title", None, 0)
    buffer = ctypes.create_string_buffer(size)
    pdfium.FPDF_GetMetaText(document, b"Title", buffer, size)
    title = tidy(buffer.raw.decode("utf-16-le", "ignore")[:MAX_TITLE_CHARS])
    return None if _PLACEHOLDER.fullmatch(title) else title.strip(SOFT_HYPHEN)[:MAX_TITLE_CHARS]


def _read_page(document: Any, number: int) -> tuple[Layer, float]:
    """Return a page's text layer and, if that is sparse, the share of it that images cover."""
    try:
        with closing(document[number]) as page, closing(page.get_textpage()) as text_page:
            box = page.get_bbox()
            layer = LayerReader(text_page.raw, box).read()
            return layer, pictured_share(page, box) if len(layer.raw) < _SPARSE_CHARS else 0.0
    except pypdfium2.PdfiumError:
        detail = f"page {number + 1:,} of {len(document):,} is unreadable"
        raise UnreadablePdf("pdf_corrupt", detail) from None


def _require_not_scanned(pages: list[list[Line]], pictured: list[float]) -> None:
    # A stamp counts once, however many pages bear it.
    characters = sum(map(len, {line.text for lines in pages for line in lines}))
    scans = sum(share > 0.4 for share in pictured)
    if not characters and any(pictured):
        raise UnreadablePdf("pdf_scanned", "the pages are pictures, with no text of their own")
    if 2 * scans > len(pages) and characters < _SCAN_CHARS * len(pages):
        detail = f"{scans:,} of {len(pages):,} pages are pictures, and the text has only"
        raise UnreadablePdf("pdf_scanned", f"{detail} {characters:,} characters")
