"""The results of `release`, `remove` and `gc`."""

from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.text.terminal import byte_size, plural, table


class ReleaseResult(Result):
    release: str
    version: int
    documents: int
    materialized: bool

    def lines(self) -> Iterator[str]:
        copy = ", with a full copy" if self.materialized else ""
        documents = plural(self.documents, "document")
        yield f"Released version {self.version} as '{self.release}': {documents}{copy}."


class Verification(Result):
    release: str
    sources: int
    different: int
    """How many of its sources no longer match their stored digests."""

    def lines(self) -> Iterator[str]:
        matching = self.sources - self.different
        yield f"'{self.release}': {matching:,} of {plural(self.sources, 'source')} match."


class Removal(Result):
    """What a takedown erased, or would erase."""

    erased: bool
    targets: int
    unmatched: list[str]
    """The targets that match no page, now or in an earlier takedown."""
    erased_before: int
    """How many documents of these targets an earlier takedown erased."""
    documents: int
    rejects: int
    examples: list[str]
    versions: dict[str, int]
    releases: dict[str, int]
    exports: list[Fields]
    """Earlier exports that hold some of the pages, or, unless `exact` is true, may hold them."""
    copies: list[str]
    """Other URLs with the same text, which are not taken down."""

    def lines(self) -> Iterator[str]:
        return _render_removal(vars(self))


class GcResult(Result):
    dry_run: bool
    bytes_freed: int
    scratch_bytes: int
    tables: dict[str, dict[str, int | None]]

    def lines(self) -> Iterator[str]:
        return _render_gc(vars(self))


def _render_removal(result: Mapping[str, Any]) -> Iterator[str]:
    counts = f"{plural(result['documents'], 'document')} and {plural(result['rejects'], 'reject')}"
    if result["erased"]:
        yield f"Erased {counts}. No later ingest will store these pages."
    else:
        yield f"This would erase {counts}, and keep these pages out of later ingests."
    yield from (f"  {url}" for url in result["examples"])
    if result["erased_before"]:
        yield f"An earlier takedown erased {plural(result['erased_before'], 'document')} of these."
    for kind in ("version", "release"):
        for name, count in result[f"{kind}s"].items():
            if count:
                yield f"From {kind} {name}: {plural(count, 'document')}"
    for export in result["exports"]:
        holds = "still holds" if export["exact"] else "may hold"
        count = plural(export["documents"], "document")
        yield f"The export at {export['out']} {holds} {count}. Delete it and export again."
    if result["copies"]:
        yield "Copies of this text at other addresses stay, unless you take them down too:"
        yield from (f"  {url}" for url in result["copies"])


def _render_gc(result: Mapping[str, Any]) -> Iterator[str]:
    rows = [
        (name, byte_size(done["bytes"] or 0), done["files_merged"] or 0)
        for name, done in result["tables"].items()
        if done["bytes"] or done["files_merged"]
    ]
    if result["scratch_bytes"]:
        rows.append(("scratch data", byte_size(result["scratch_bytes"]), 0))
    if rows:
        yield from table([("", "Unused", "Files merged away"), *rows])
    yield f"{'Would free' if result['dry_run'] else 'Freed'} {byte_size(result['bytes_freed'])}."
    if any(done["bytes"] is None for done in result["tables"].values()):
        yield "Its tables are cleaned by OPTIMIZE and VACUUM, which go by age and are not counted."
