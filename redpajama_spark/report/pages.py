"""From what a person types, an id or a URL, to the ids of the pages that it means."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from redpajama_spark.lake.removals import Takedowns, requests, takedowns
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS, REMOVED
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.report.selection import rows_by_id
from redpajama_spark.upkeep.matching import covered_by
from redpajama_spark.urls import url_target

MAX_CAPTURES = 100
_ID = re.compile(r"[0-9a-f]{32}")


def as_id(query: str) -> str | None:
    return query.lower() if _ID.fullmatch(query.lower()) else None


def ids_named(
    lake: LakeStore, snapshots: Sequence[str], queries: Sequence[str]
) -> dict[str, list[str]]:
    """Return, for each URL or imported id, its documents and rejects. This takes one query.

    A URL's pages are found as `remove` finds them, so the two always agree.
    """
    from pyspark.sql import functions as F

    if not queries:
        return {}
    by_target = defaultdict(list)
    for query in queries:
        by_target[url_target(query)].append(query)
    keys = ["id", "snapshot", "url"]
    documents, rejects = (
        lake.tables.read(table.name, snapshots=snapshots) for table in (DOCUMENTS, REJECTS)
    )
    pages = documents.select(keys).union(rejects.select(keys))
    by_url = covered_by(Takedowns(frozenset(filter(None, by_target))), pages)
    by_id = documents.where(F.col("imported_id").isin(*queries)).select(*keys, "imported_id")
    found = (
        by_url.unionByName(by_id, allowMissingColumns=True)
        .orderBy(F.col("url").isin(*queries), "snapshot", "id", ascending=False)
        # A page can match both by its URL and by its imported id.
        .limit(2 * MAX_CAPTURES * len(queries))
        .collect()
    )
    ids: dict[str, dict[str, None]] = defaultdict(dict)
    for row in found:
        named = [query for target in row.targets or () for query in by_target[target]]
        for query in named or [row.imported_id]:
            ids[query][row.id] = None
    return {query: list(matches)[:MAX_CAPTURES] for query, matches in ids.items()}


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
