"""Find the pages of a takedown. Spark goes through the URLs, and Python sees only the few left."""

from typing import TYPE_CHECKING

import pyarrow as pa

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.urls import target_host

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Keys that no target can equal: for a host that SQL cannot read, and before a host for such a path.
_UNREAD = " "
_KEYS = f"""
    if(_host IS NULL, array('{_UNREAD}'), concat(
        array(coalesce(_host || _rest, '{_UNREAD}' || _host)),
        transform(_labels, (_, first) -> array_join(slice(_labels, first + 1, 128), '.'))))
"""


def candidates(takedowns: Takedowns, pages: "DataFrame") -> "DataFrame":
    """Return the pages that are covered, and those whose URL only Python can judge."""
    from pyspark.sql import functions as F

    from redpajama_spark.lake.page_keys import name_parts

    names = {*takedowns.targets, *takedowns.aliases}
    hosts = set(map(target_host, names))
    keys = sorted({*names, _UNREAD, *(_UNREAD + host for host in hosts)})
    wanted = pages.sparkSession.createDataFrame([(key,) for key in keys], "_key string")
    host, rest = name_parts(F.col("url"))
    return (
        pages.where("url IS NOT NULL")
        .select("*", host.alias("_host"), rest.alias("_rest"))
        .selectExpr("*", "split(_host, '[.]') AS _labels")
        .selectExpr(*pages.columns, f"explode({_KEYS}) AS _key")
        .join(F.broadcast(wanted), "_key", "left_semi")
        .select(*pages.columns)
        .distinct()
    )


def covered_by(takedowns: Takedowns, pages: "DataFrame") -> "DataFrame":
    """Return the `pages` whose `url` is taken down, with all `targets` that cover each.

    `target` is the narrowest of them.
    """

    def covered(batches: Batches) -> Batches:
        for batch in batches:
            found = [takedowns.all_covering(url) for url in batch["url"].to_pylist()]
            first = pa.array([each[0] if each else None for each in found], pa.string())
            columns = [*batch.columns, first, pa.array(found, pa.list_(pa.string()))]
            marked = pa.record_batch(columns, [*batch.schema.names, "target", "targets"])
            yield marked.filter(first.is_valid())

    added = [("target", "string"), ("targets", "array<string>")]
    columns = ", ".join(f"{name} {kind}" for name, kind in [*pages.dtypes, *added])
    return candidates(takedowns, pages).mapInArrow(covered, columns)
