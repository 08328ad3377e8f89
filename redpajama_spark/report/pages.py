"""From what a person types, an id or a URL, to the ids of the pages that it means."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from redpajama_spark.lake.removals import Takedowns, requests
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS, REMOVED
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of
from redpajama_spark.recipes.sql import quote
from redpajama_spark.report.selection import rows_by_id
from redpajama_spark.urls import normalised_url

MAX_CAPTURES = 100
_ID = re.compile(r"[0-9a-f]{32}")
_HOST = re.compile(r"(?:[a-z][a-z0-9+.-]*://(?:[^/?#]*@)?)?(?:www\.)?([a-z0-9.-]*[a-z0-9])?")


def as_id(query: str) -> str | None:
    return query.lower() if _ID.fullmatch(query.lower()) else None


def ids_named(
    lake: LakeStore, snapshots: Sequence[str], queries: Sequence[str]
) -> dict[str, list[str]]:
    """Return, for each URL or imported id, its documents and rejects. This takes one Spark job."""
    if not queries:
        return {}
    names = f"array({', '.join(map(quote, queries))})"
    wanted = lake.spark.range(1).selectExpr(f"explode({names}) AS query")
    wanted = wanted.selectExpr("query", f"explode(array(query, {normalised_url('query')})) AS name")
    # Finding the host in a URL costs far less than normalising it.
    hosts = {host[1] or "" for query in queries if (host := _HOST.match(query.lower()))}
    has_host = f"exists(array({', '.join(map(quote, hosts))}), host -> instr(lower(url), host) > 0)"
    documents = lake.tables.read(DOCUMENTS.name).select("id", "snapshot", "url", "imported_id")
    rejects = lake.tables.read(REJECTS.name).select("id", "snapshot", "url")
    found = (
        documents.unionByName(rejects, allowMissingColumns=True)
        .where(one_of("snapshot", snapshots))
        .where(f"{has_host} OR array_contains({names}, imported_id)")
        .selectExpr("id", "snapshot", f"explode(array(imported_id, {normalised_url()})) AS name")
        .join(wanted.hint("broadcast"), "name")
        .orderBy("snapshot", "id", ascending=False)
        # A page can match under both spellings of a query.
        .limit(2 * MAX_CAPTURES * len(queries))
        .collect()
    )
    ids: dict[str, dict[str, None]] = defaultdict(dict)
    for row in found:
        ids[row.query][row.id] = None
    return {query: list(matches)[:MAX_CAPTURES] for query, matches in ids.items()}


def takedowns_of(lake: LakeStore, queries: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return the takedown that covers each of these ids or URLs, for those that have one."""
    by_target = {request["target"]: request for request in requests(lake)}
    if not by_target:
        return {}
    ids = [one for one in map(as_id, queries) if one]
    erased = rows_by_id(lake, ids, ["url", "target"], REMOVED)
    barred = Takedowns(frozenset(by_target))
    found = {}
    for query in queries:
        page = erased.get(as_id(query) or "", {})
        url = page.get("url", query)
        target = page.get("target") or barred.covering(url)
        if target in by_target:
            found[query] = {"id": page.get("id"), "url": url, "takedown": by_target[target]}
    return found
