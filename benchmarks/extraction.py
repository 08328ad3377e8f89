"""Measure the extractors on the benchmark crawl: python -m benchmarks.extraction [EXTRACTOR ...].

The shipped model was trained on these pages, so its scores here are too high. For scores on
unseen sites, run `python -m benchmarks.train_extractor --validate`.
"""

import sys
from collections.abc import Sequence

import psutil

from benchmarks.labels import LabelledPage, load_pages, score
from redpajama_spark.config.extraction import ExtractionLimits
from redpajama_spark.extract.isolation import Page, extract_pages


def measure(pages: Sequence[LabelledPage], extractor: str = "main") -> dict[str, float | None]:
    """Return `token_f1`, `snippet_f1` and `ms_per_page`, extracting in the way ingest does."""
    inputs = [(page.html, page.content_type) for page in pages]
    extract_pages(inputs[:1], extractor, ExtractionLimits())
    started = _cpu_seconds()
    results = extract_pages(inputs, extractor, ExtractionLimits())
    ms_per_page = 1000 * (_cpu_seconds() - started) / len(pages)
    texts = [result.text if isinstance(result, Page) else "" for result in results]
    return {**score(pages, texts), "ms_per_page": ms_per_page}


def _cpu_seconds() -> float:
    this = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (this, *this.children()))


def main() -> None:
    pages = load_pages()
    print(f"{len(pages):,} pages. `main` was trained on them: see train_extractor --validate.")
    for extractor in sys.argv[1:] or ["main", "all"]:
        figures = measure(pages, extractor)
        print(f"{extractor:12}", *(f"{name} {value:.3f} " for name, value in figures.items()))


if __name__ == "__main__":
    main()
