"""The result of `report`."""

from collections.abc import Iterator

from redpajama_spark.api.results.base import Fields, Result


class Report(Result):
    """Where the HTML page was written, and all the figures that it shows."""

    out: str
    lake: str
    snapshots: list[str]
    corpus: Fields
    made: str
    sample: float | None
    ingested: Fields
    documents: int
    kept: int
    words: int
    copies: int
    words_with_copies: int
    by_copies: dict[str, int]
    """How many kept documents have each number of copies."""
    cut_paragraphs: int
    dropped: dict[str, int]
    languages: dict[str, dict[str, int]]
    domains: dict[str, dict[str, int]]
    cluster_sizes: dict[str, dict[str, int]]
    largest_clusters: list[Fields]
    recipes: list[Fields]
    diff: Fields | None

    def lines(self) -> Iterator[str]:
        yield f"Wrote {self.out}, about {self.corpus['label']}."
