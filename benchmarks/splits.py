"""All labelled pages, and how their sites are split for training and testing."""

import hashlib

import pyarrow.parquet as pq

from benchmarks.labels import DATA, LabelledPage, load_pages

WCXB_DEV = "wcxb-dev"
FOLDS = 4


def all_pages() -> list[LabelledPage]:
    """Return the pages of the benchmark crawl, and those of WCXB's development set."""
    rows = pq.read_table(DATA / "extraction" / f"{WCXB_DEV}.parquet").to_pylist()
    return load_pages() + [
        LabelledPage(
            row["url"],
            row["html"].encode() if isinstance(row["html"], str) else row["html"],
            "text/html; charset=utf-8",
            WCXB_DEV,
            row["text"] or None,
            row["must_contain"] or (),
            row["must_not_contain"] or (),
            row["page_type"],
        )
        for row in rows
    ]


def is_set_aside(page: LabelledPage) -> bool:
    """Whether the page is among the quarter of the sites that nothing is fitted on."""
    return _digest(page)[0] % 4 == 0


def fold_of(page: LabelledPage) -> int:
    return _digest(page)[1] % FOLDS


def _digest(page: LabelledPage) -> bytes:
    return hashlib.sha256(page.site.encode()).digest()
