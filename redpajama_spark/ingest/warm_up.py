"""Starting a worker's extractors on harmless pages, to check them or to keep that off a clock."""

from redpajama_spark.config.settings import Settings
from redpajama_spark.extract.isolation import Failure, Page, extract_pages, extract_pdfs

_HTML = b"<p>A short page.</p>"
# PDFium does without the table of offsets.
_PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 43>> stream
BT /F 12 Tf 72 400 Td (A short page.) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF
"""


def extract_samples(settings: Settings) -> list[Page | Failure]:
    """Extract one page of each kind that ingest would extract under these settings."""
    ingest, limits = settings.ingest, settings.extraction
    pages = extract_pages([(_HTML, None)], ingest.extractor, limits, ingest.format)
    return pages + extract_pdfs([_PDF] if ingest.pdf else [], limits)
