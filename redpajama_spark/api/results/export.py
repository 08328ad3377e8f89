"""The result of `export`."""

from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.text.terminal import byte_size, plural, table


class ExportResult(Result):
    """The export's manifest, without its list of shards and its lineage."""

    out: str
    version: str
    format: str
    fingerprint: str
    options: Fields
    tokenizer: Fields | None
    documents: int
    bytes: int
    tokens: int | None = None
    examples: int | None = None
    tokens_dropped: int | None = None
    splits: dict[str, Fields]
    shards: int
    shards_written: int
    """Fewer than `shards` if an earlier run had written the rest."""

    def lines(self) -> Iterator[str]:
        return _render(vars(self))


def _render(result: Mapping[str, Any]) -> Iterator[str]:
    columns = [name for name in ("documents", "tokens", "examples") if name in result]
    rows = [
        (split, *(totals[name] for name in columns), byte_size(totals["bytes"]))
        for split, totals in result["splits"].items()
    ]
    yield from table([("Split", *map(str.capitalize, columns), "Size"), *rows])
    if dropped := result.get("tokens_dropped"):
        yield f"{plural(dropped, 'token')} at the ends of shards filled no example."
    shards = f"{plural(result['shards'], 'shard')} of {result['format']}"
    if kept := result["shards"] - result["shards_written"]:
        shards += f" ({kept:,} there already)"
    yield f"Version {result['version']} is in {result['out']}, as {shards}."
