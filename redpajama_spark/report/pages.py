"""From what a person types, an id or a URL, to the ids of the pages that it means."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from redpajama_spark.engine.session import is_at_hand
from redpajama_spark.lake.duck import Duck, listed
from redpajama_spark.lake.removals import Takedowns, requests, takedowns
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS, REMOVED
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.report.selection import rows_by_id
from redpajama_spark.upkeep.matching import covered_by
from redpajama_spark.urls import target_host, url_target

MAX_CAPTURES = 100
# A host that needs no more than lower case. For any other URL it gives nothing.
_PLAIN_HOST = r"^https?://(?:www\.)?([a-z0-9_.-]{0,200}[a-z0-9])(?::[0-9]+)?(?:[/?#]|$)"
_ID = re.compile(r"[0-9a-f]{32}")


def as_id(query: str) -> str | None:
    return query.lower() if _ID.fullmatch(query.lower()) else None


def ids_named(
    lake: LakeStore,
    snapshots: Sequence[str],
    queries: Sequence[str],
    duck: Duck | None = None,
    most: int = MAX_CAPTURES,
) -> dict[str, list[str]]:
    """Return, for each URL or imported id, its documents and rejects. This takes one query.

    A URL's pages are found as `remove` finds them, so the two always agree.
    """
    if not queries:
        return {}
    by_target = defaultdict(list)
    for query in queries:
        by_target[url_target(query)].append(query)
    asked = Takedowns(frozenset(filter(None, by_target)))
    # Every URL is read. For a large lake, a cluster that is there anyway does that sooner.
    if duck and (lake.is_small or not is_at_hand()):
        found = _found_by_duckdb(duck, snapshots, queries, asked)
    else:
        found = _found_by_spark(lake, snapshots, queries, asked, most)
    ids: dict[str, dict[str, None]] = defaultdict(dict)
    for row in found:
        named = [query for target in row["targets"] or () for query in by_target[target]]
        for query in named or [row["imported_id"]]:
            ids[query][row["id"]] = None
    return {query: list(matches)[:most] for query, matches in ids.items()}


def _found_by_duckdb(
    duck: Duck, snapshots: Sequence[str], queries: Sequence[str], asked: Takedowns
) -> list[Any]:
    """DuckDB keeps the URLs that may be on the right host, and Python judges those."""
    hosts = {target_host(name) for name in (*asked.targets, *asked.aliases)}
    documents, rejects = (duck.scan(table.name, snapshots) for table in (DOCUMENTS, REJECTS))
    candidates = duck.connection.sql(f"""
        SELECT id, snapshot, url, imported_id FROM (
            SELECT id, snapshot, url, imported_id FROM {documents}
            UNION ALL SELECT id, snapshot, url, NULL FROM {rejects})
        WHERE imported_id IN {listed(queries)} OR url IS NOT NULL
            AND regexp_extract(lower(url), '{_PLAIN_HOST}', 1) IN {listed(["", *hosts])}
    """).arrow(10_000)
    found = []
    for row in (row for batch in candidates for row in batch.to_pylist()):
        targets = asked.all_covering(row["url"])
        if targets or row["imported_id"] in queries:
            found.append(row | {"targets": targets})
    return sorted(
        found, key=lambda row: (row["url"] in queries, row["snapshot"], row["id"]), reverse=True
    )


def _found_by_spark(
    lake: LakeStore, snapshots: Sequence[str], queries: Sequence[str], asked: Takedowns, most: int
) -> list[Any]:
    from pyspark.sql import functions as F

    keys = ["id", "snapshot", "url"]
    documents, rejects = (
        lake.tables.read(table.name, snapshots=snapshots) for table in (DOCUMENTS, REJECTS)
    )
    pages = documents.select(keys).union(rejects.select(keys))
    by_url = covered_by(asked, pages)
    by_id = documents.where(F.col("imported_id").isin(*queries)).select(*keys, "imported_id")
    return (
        by_url.unionByName(by_id, allowMissingColumns=True)
        .orderBy(F.col("url").isin(*queries), "snapshot", "id", ascending=False)
        # A page can match both by its URL and by its imported id.
        .limit(2 * most * len(queries))
        .collect()
    )


def takedowns_of(lake: LakeStore, queries: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return the takedown that covers each of these ids or URLs, for those that have one."""
    by_target = {request["target"]: request for request in requests(lake)}
    if not by_target:
        return {}
    ids = [one for one in map(as_id, queries) if one]
    erased = rows_by_id(lake, ids, ["url", "target"], REMOVED)
    barred = takedowns(lake)
    found = {}
    for query in queries:
        page = erased.get(as_id(query) or "", {})
        url = page.get("url", query)
        target = page.get("target") or barred.covering(url)
        if target in by_target:
            found[query] = {"id": page.get("id"), "url": url, "takedown": by_target[target]}
    return found
