"""Decide which shards an export has, and send each row to its place in one of them."""

import itertools
import math
from collections.abc import Collection, Iterator

from pydantic import BaseModel, Field
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from redpajama_spark.engine.partitions import partition_keys
from redpajama_spark.errors import UsageError
from redpajama_spark.export.formats.registry import Layout, load_format
from redpajama_spark.export.mixture import RECIPE_COPIES, SamplingPlan, plan_sampling, with_copies
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.models.tokenizer import Tokenizer

MAX_SHARDS = 1_000_000
# A row's sort key is one positive 64-bit number: its shard's index, then this many random bits.
_PLACE_BITS = 63 - MAX_SHARDS.bit_length()
# Adding a snapshot or a language to a Hub dataset leaves its other shards unchanged.
HUB_LAYOUT = Layout("data/{language}/{snapshot}/{split}-#")


def folder_layout(format: str) -> Layout:
    return load_format(format).layout


class Series(BaseModel):
    """The shards whose names differ only in their number."""

    stem: str
    split: str
    shards: int
    # Known only in a new plan: manifests do not store it.
    text_bytes: int = Field(default=0, exclude=True)


class Plan(BaseModel):
    # By pool. Manifests store it under this name.
    takes: dict[str, SamplingPlan]
    series: list[Series]

    def shards(self, layout: Layout) -> Iterator[tuple[str, str]]:
        """Yield each shard's stem and split. A shard that gets no rows is never written."""
        for series in self.series:
            for number in range(series.shards):
                yield series.stem.replace("#", f"{number:0{layout.digits}}"), series.split


def make_plan(
    rows: DataFrame, options: ExportOptions, layout: Layout, tokenizer: Tokenizer | None
) -> Plan:
    """`rows` are the corpus with its `split`, as they are for `shuffled`."""
    takes = plan_sampling(rows, options, tokenizer)
    size = F.col("text_bytes").cast("long") * F.col("copies")
    totals = with_copies(rows, options, takes).groupBy(_series(layout), "split").agg(F.sum(size))
    series = [
        Series(
            stem=stem,
            split=split,
            shards=max(1, math.ceil(total / options.shard_size)),
            text_bytes=total,
        )
        for stem, split, total in sorted(totals.collect())
    ]
    if not series:
        remedy = "Raise --max-tokens" if takes else "Check --language and --snapshot, or the recipe"
        raise UsageError(f"There is no document to export. {remedy}.")
    if (shards := sum(each.shards for each in series)) > MAX_SHARDS:
        raise UsageError(f"{shards:,} shards are more than {MAX_SHARDS:,}. Raise --shard-size.")
    return Plan(takes=takes, series=series)


def shuffled(
    corpus: DataFrame, options: ExportOptions, layout: Layout, plan: Plan, wanted: Collection[str]
) -> DataFrame:
    """Return the rows of the `wanted` shards, with `shard` and `copy`, in the order of writing.

    A row's shard and place are hashes of the seed, its id and its copy, and of nothing else.
    """
    spark = corpus.sparkSession
    starts = itertools.accumulate((series.shards for series in plan.series), initial=0)
    counts = [(s.stem, s.shards, start) for s, start in zip(plan.series, starts, strict=False)]
    numbering = spark.createDataFrame(counts, "series string, shards long, first_shard long")
    seeded = F.lit(options.seed), F.col("id"), F.col("copy")
    number = F.pmod(F.xxhash64(F.lit("shard"), *seeded), F.col("shards"))
    padded = F.format_string(f"%0{layout.digits}d", number)
    place = F.shiftrightunsigned(F.xxhash64(F.lit("place"), *seeded), 64 - _PLACE_BITS)
    repeats = plan.takes or options.upsample or RECIPE_COPIES in corpus.columns
    rows = (
        with_copies(corpus, options, plan.takes)
        # Exploding copies every row, even one that is written once.
        .withColumn("copy", F.explode(F.sequence(F.lit(1), "copies")) if repeats else F.lit(1))
        .withColumn("series", _series(layout))
        .join(F.broadcast(numbering), "series")
        .select(
            *corpus.drop("text_bytes", "split", RECIPE_COPIES).columns,
            "copy",
            F.replace("series", F.lit("#"), padded).alias("shard"),
            # One number, so that the sort need not look at the rows themselves.
            (F.shiftleft(F.col("first_shard") + number, _PLACE_BITS) + place).alias("order"),
        )
    )
    keys = zip(sorted(wanted), partition_keys(len(wanted)), strict=True)
    routes = spark.createDataFrame(list(keys), "shard string, key int")
    in_shards = rows.join(F.broadcast(routes), "shard").repartition(len(wanted), "key")
    return in_shards.sortWithinPartitions("order", "id", "copy").drop("order", "key")


def _series(layout: Layout) -> Column:
    """Return each row's stem, with `#` where the shard's number goes."""
    pieces = layout.stem.replace("}", "{").split("{")
    return F.concat(*(F.col(p) if n % 2 else F.lit(p) for n, p in enumerate(pieces)))
