"""Count the same rows by several keys in one query, and keep the largest counts of each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Up to this rank, Spark drops the surplus rows of a window before the shuffle.
_MOST = 1000

Entry = dict[str, Any]
# Facet -> group -> entries, largest first. What is absent reads as empty.
Tallies = dict[str, dict[str, list[Entry]]]


@dataclass(frozen=True)
class Facet:
    """Within each `group`, count the rows of each `key`. Both are SQL; a null skips the row."""

    key: str
    group: str = "''"
    top: int = _MOST


def tally(rows: "DataFrame", facets: Mapping[str, Facet], sums: Sequence[str] = ()) -> Tallies:
    """Return entries with `key`, `documents` and each of `sums`.

    A hash breaks ties, so a facet whose keys are unique gives a fixed random sample.
    """
    from pyspark.sql import functions as F

    entries = ", ".join(
        f"struct('{name}' AS facet, {facet.top} AS most, "
        f"CAST({facet.group} AS STRING) AS part, CAST({facet.key} AS STRING) AS key)"
        for name, facet in facets.items()
    )
    order = "PARTITION BY facet, part ORDER BY documents DESC, xxhash64(key), key"
    found = (
        rows.selectExpr(f"inline(array({entries}))", *sums)
        .where("part IS NOT NULL AND key IS NOT NULL")
        .groupBy("facet", "most", "part", "key")
        .agg(F.expr("count(*) AS documents"), *(F.expr(f"sum({s}) AS {s}") for s in sums))
        .selectExpr("*", f"row_number() OVER ({order}) AS place")
        .where(f"place <= {_MOST} AND place <= most")
        .collect()
    )
    tallies: Tallies = {name: defaultdict(list) for name in facets}
    for row in sorted(found, key=lambda row: (-row.documents, row.key)):
        counts = {name: row[name] or 0 for name in ("documents", *sums)}
        tallies[row.facet][row.part].append({"key": row.key, **counts})
    return tallies


def documents_by_key(entries: Sequence[Entry]) -> dict[str, int]:
    return {entry["key"]: entry["documents"] for entry in entries}


def total(entries: Sequence[Entry], column: str = "documents") -> int:
    return sum(entry[column] for entry in entries)
