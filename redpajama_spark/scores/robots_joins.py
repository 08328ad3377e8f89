"""From responses to each host's rules, and from those to each page's verdict, in Spark."""

from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.lake.page_keys import host_and_port
from redpajama_spark.lake.schemas import PARTITIONS
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.scores.robots_fetches import ALLOW_ALL_ID, DISALLOW_ALL_ID
from redpajama_spark.scores.robots_rules import ALLOW_ALL, ROBOTS_URL, Rules

MAX_REDIRECTS = 5
# The pages under one set of rules are split into parts of about this many.
PAGES_IN_A_PART = 200_000
_KEYS = ("id", "batch", *PARTITIONS)


def rules_by_host(responses: DataFrame, scratch: Scratch) -> DataFrame:
    """Return `host` and `rules_id`, which is null if the host's redirects lead to no response."""
    # At the same moment a file wins over a redirect, which may only have set a cookie.
    newest = F.max(F.struct("seconds", "rules_id", "location", "host")).alias("newest")
    latest = scratch.keep(responses.groupBy("url").agg(newest).select("url", "newest.*"), "latest")
    targets = latest.selectExpr("url AS target", "rules_id", "location")
    steps = [latest.where("host IS NOT NULL").drop("url")]
    for hop in range(MAX_REDIRECTS):
        redirected = steps[-1].where("location IS NOT NULL")
        if redirected.isEmpty():
            break
        followed = redirected.selectExpr("host", "seconds", "location AS target")
        steps.append(scratch.keep(followed.join(targets, "target").drop("target"), f"hop-{hop}"))
    # Of HTTP and HTTPS, the later fetch that led to a file.
    chosen = F.max(F.when(F.col("rules_id").isNotNull(), F.struct("seconds", "rules_id")))
    fetches = reduce(DataFrame.unionByName, steps)
    return fetches.groupBy("host").agg(chosen["rules_id"].alias("rules_id"))


def distinct_rules(responses: DataFrame) -> DataFrame:
    return responses.where("rules IS NOT NULL").select("rules_id", "rules").distinct()


def with_rules_id(documents: DataFrame, hosts: DataFrame) -> DataFrame:
    """A page takes along only the id of its rules, which may be a megabyte long."""
    pages = documents.select(*_KEYS, "url", host_and_port(F.col("url")).alias("host"))
    return pages.join(hosts, "host", "left").select(*_KEYS, "url", "rules_id")


def verdicts(pages: DataFrame, rules: DataFrame) -> DataFrame:
    """Return `robots_known` and `robots_blocked` for every page of `with_rules_id`."""
    rules_id = F.col("rules_id")
    is_common = rules_id.isNull() | rules_id.isin(ALLOW_ALL_ID, DISALLOW_ALL_ID)
    is_blocked = rules_id.eqNullSafe(DISALLOW_ALL_ID) & ~F.col("url").rlike(ROBOTS_URL)
    common = pages.where(is_common).select(
        *_KEYS, rules_id.isNotNull().alias("robots_known"), is_blocked.alias("robots_blocked")
    )
    arranged = _after_their_rules(pages.where(~is_common), rules)
    return common.unionByName(arranged.mapInArrow(_apply_rules, common.schema))


def _after_their_rules(pages: DataFrame, rules: DataFrame) -> DataFrame:
    """Put a row with the rules before each part of their pages, so that they travel once a part.

    One host can have millions of pages, and millions of hosts have WordPress's default file.
    """
    parts = F.ceil(F.count("*") / PAGES_IN_A_PART).alias("parts")
    sizes = pages.groupBy("rules_id").agg(parts)
    numbers = F.explode(F.sequence(F.lit(0), F.col("parts") - 1)).alias("part")
    heads = rules.join(sizes, "rules_id").select("rules_id", "rules", numbers)
    # Two billion pages have at most 10,000 such counts.
    split = pages.join(F.broadcast(sizes.where("parts > 1")), "rules_id", "left")
    part = F.pmod(F.xxhash64("id"), F.coalesce("parts", F.lit(1)))
    return (
        split.select(*pages.columns, part.alias("part"))
        .unionByName(heads, allowMissingColumns=True)
        .repartition("rules_id", "part")
        .sortWithinPartitions("rules_id", F.col("rules").isNull())
        .select(*_KEYS, "url", "rules")
    )


def _apply_rules(batches: Batches) -> Batches:
    rules = Rules(ALLOW_ALL)
    for batch in batches:
        blocked = []
        for url, reduced in zip(batch["url"].to_pylist(), batch["rules"].to_pylist(), strict=True):
            if reduced is None:
                blocked.append(rules.blocks(url))
            else:
                rules = Rules(reduced)
        keys = batch.select(_KEYS).filter(batch["rules"].is_null())
        columns = [*keys.columns, pa.repeat(True, len(keys)), pa.array(blocked, pa.bool_())]
        yield pa.record_batch(columns, names=[*_KEYS, "robots_known", "robots_blocked"])
