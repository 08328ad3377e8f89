"""Measure the CPU time of PDF extraction: python -m benchmarks.pdf FILE.pdf [FILE.pdf ...].

Files are extracted in the way ingest does, with its default limits. The figure for PDFium alone is
the time to get each page's raw text, with no paragraphs and no child process.
"""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import pypdfium2

from redpajama_spark.config.extraction import ExtractionLimits
from redpajama_spark.engine.clock import cpu_seconds
from redpajama_spark.extract.isolation import Failure, extract_pdfs

PASSES = 3


def raw_text(files: Sequence[bytes]) -> list[str]:
    """Return the text of each page."""
    texts = []
    for file in files:
        with pypdfium2.PdfDocument(file) as document:
            for page in document:
                texts.append(page.get_textpage().get_text_range())
                page.close()
    return texts


def _best_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(PASSES):
        started = cpu_seconds()
        work()
        seconds.append(cpu_seconds() - started)
    return min(seconds)


def main() -> None:
    if not sys.argv[1:]:
        sys.exit(__doc__)
    files, limits = [Path(name).read_bytes() for name in sys.argv[1:]], ExtractionLimits()
    results = list(zip(files, extract_pdfs(files, limits), strict=True))
    rejects = Counter(result.reason for _, result in results if isinstance(result, Failure))
    read = [file for file, result in results if not isinstance(result, Failure)]
    print(f"{len(read):,} files read. Rejected, and not timed: {dict(rejects) or 'none'}")
    if pages := raw_text(read):
        print(f"{len(pages):,} pages, of {sum(map(len, pages)) // len(pages):,} characters each")
        for name, work in [
            ("ingest", lambda: extract_pdfs(read, limits)),
            ("PDFium alone", lambda: raw_text(read)),
        ]:
            print(f"{name:14}{1000 * _best_seconds(work) / len(pages):.2f} ms a page")


if __name__ == "__main__":
    main()
