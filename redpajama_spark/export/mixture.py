"""Choose how often each document is written, so as to meet a token budget and language weights.

A pool is the documents that share one weight: those of a language, or all the others. They are
ranked by a seeded hash, and taken in that order until the pool's budget is used up. So that the
driver needs only a histogram, ranks are grouped into bins, called tiers, each 0.2% wider than the
last. Whole tiers are taken, so a sample falls short of its budget by about 0.2% or one document.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from redpajama_spark.errors import UsageError
from redpajama_spark.export.options import OTHER_LANGUAGES, ExportOptions
from redpajama_spark.lake.page_keys import split_key
from redpajama_spark.models.tokenizer import Tokenizer

_log = logging.getLogger(__name__)
_TIERS_PER_E_FOLD = 500
# Few tokenizers average this many bytes a token, so this much text nearly always fills a budget.
_GENEROUS_BYTES_PER_TOKEN = 8
# The column with `corpus.copies`. Rows have it only if some document has several.
RECIPE_COPIES = "recipe_copies"
Histogram = dict[str, list[tuple[int, int]]]


class SamplingPlan(BaseModel):
    """Write the whole pool `epochs` times, and its tiers up to `last_tier` once more."""

    epochs: int
    last_tier: int | None = None


def with_split(corpus: DataFrame, options: ExportOptions, key_version: int) -> DataFrame:
    """Add `split`. It ignores the seed and the snapshot, so a page never changes its split."""
    if not options.validation:
        return corpus.withColumn("split", F.lit("train"))
    page = F.coalesce(split_key(F.col("url"), key_version), F.col("text"))
    held_out = _uniform(F.lit("validation"), page) <= options.validation
    return corpus.withColumn("split", F.when(held_out, "validation").otherwise("train"))


def with_copies(
    rows: DataFrame, options: ExportOptions, plans: Mapping[str, SamplingPlan]
) -> DataFrame:
    """Add `copies`, the times that a row is written, and drop the rows that are not."""
    epochs = F.lit(0 if plans else 1)
    for pool, plan in plans.items():
        extra = F.lit(0) if plan.last_tier is None else (_tier(options) <= plan.last_tier)
        epochs = F.when(_pool(options) == pool, plan.epochs + extra.cast("int")).otherwise(epochs)
    once = F.least(epochs, F.lit(1))
    copies = F.when(F.col("split") == "train", epochs * _upsampling(rows, options)).otherwise(once)
    return rows.withColumn("copies", copies).where(F.col("copies") > 0)


def plan_sampling(
    rows: DataFrame, options: ExportOptions, tokenizer: Tokenizer | None
) -> dict[str, SamplingPlan]:
    """Return a plan for each pool of `rows`, or {} if every document is written once."""
    if not options.weights and not options.max_tokens:
        return {}
    weights = {pool: Fraction(w) for pool, w in (options.weights or {OTHER_LANGUAGES: 1}).items()}
    pooled = rows.select(
        "text",
        F.col("text_bytes").alias("size"),
        _pool(options).alias("pool"),
        _tier(options).alias("tier"),
        F.when(F.col("split") == "train", _upsampling(rows, options)).otherwise(1).alias("copies"),
    ).where(F.col("pool").isin(list(weights)))
    sizes = _histogram(pooled)
    if absent := sorted(options.weights.keys() - sizes.keys()):
        raise UsageError(f"--weight names {', '.join(absent)}, of which there is no document.")
    if not sizes:
        return {}

    if options.max_tokens and tokenizer:
        scale = options.max_tokens / sum(weights.values())
        budgets = {pool: int(scale * weight) for pool, weight in weights.items()}
        sizes = _enough_tokens(pooled, tokenizer, sizes, budgets)
    else:
        sizes = _token_histogram(pooled, tokenizer) if tokenizer else sizes
        scale = options.max_epochs * min(_total(sizes[pool]) / weights[pool] for pool in weights)
        budgets = {pool: int(scale * weight) for pool, weight in weights.items()}

    for pool, budget in budgets.items():
        if (most := options.max_epochs * _total(sizes[pool])) < budget:
            _log.warning(
                "%s gives %s of the %s tokens asked of it. Raise --max-epochs to repeat it.",
                *(f"'{pool}'" if options.weights else "The corpus", f"{most:,}", f"{budget:,}"),
            )
    return {
        pool: largest_sample(sizes[pool], budgets[pool], options.max_epochs) for pool in budgets
    }


def largest_sample(tiers: list[tuple[int, int]], budget: int, max_epochs: int) -> SamplingPlan:
    """Return the largest sample that fits `budget`. `tiers` are a pool's sorted (tier, size)."""
    epochs, left = divmod(budget, max(_total(tiers), 1))
    if epochs >= max_epochs:
        return SamplingPlan(epochs=max_epochs)
    plan = SamplingPlan(epochs=epochs)
    for tier, size in tiers:
        if (left := left - size) < 0:
            break
        plan.last_tier = tier
    return plan


def _enough_tokens(
    pooled: DataFrame, tokenizer: Tokenizer, text_bytes: Histogram, budgets: Mapping[str, int]
) -> Histogram:
    """Count the tokens of each tier, but skip the tiers that the budgets cannot reach."""
    reach = {}
    for pool, budget in budgets.items():
        plan = largest_sample(text_bytes[pool], _GENEROUS_BYTES_PER_TOKEN * budget, max_epochs=1)
        if plan.last_tier is not None:
            reach[pool] = plan.last_tier
    near = pooled
    for pool, last_tier in reach.items():
        near = near.where((F.col("pool") != pool) | (F.col("tier") <= last_tier))
    tokens = _token_histogram(near, tokenizer)
    if all(_total(tokens[pool]) > budgets[pool] for pool in reach):
        return tokens
    return _token_histogram(pooled, tokenizer)


def _token_histogram(pooled: DataFrame, tokenizer: Tokenizer) -> Histogram:
    names = ["pool", "tier", "copies"]

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            size = pc.list_value_length(tokenizer.encode(batch["text"]))
            yield pa.record_batch([*batch.select(names).columns, size], [*names, "size"])

    return _histogram(pooled.mapInArrow(count, "pool string, tier long, copies int, size int"))


def _histogram(sized: DataFrame) -> Histogram:
    totals = sized.groupBy("pool", "tier").agg(F.sum(F.col("size").cast("long") * F.col("copies")))
    histogram: Histogram = {}
    for pool, tier, size in sorted(totals.collect()):
        histogram.setdefault(pool, []).append((tier, size))
    return histogram


def _total(tiers: list[tuple[int, int]]) -> int:
    return sum(size for _, size in tiers)


def _pool(options: ExportOptions) -> Column:
    language = F.col("language")
    return F.when(language.isin(list(options.weights)), language).otherwise(OTHER_LANGUAGES)


def _tier(options: ExportOptions) -> Column:
    rank = _uniform(F.lit("rank"), F.lit(options.seed), F.col("id"))
    return F.floor(F.log(rank) * _TIERS_PER_E_FOLD)


def _upsampling(rows: DataFrame, options: ExportOptions) -> Column:
    copies = F.col(RECIPE_COPIES) if RECIPE_COPIES in rows.columns else F.lit(1)
    for least, count in sorted(options.upsample.items()):
        copies = F.when(F.col("cluster_size") >= least, count).otherwise(copies)
    return copies


def _uniform(*values: Column) -> Column:
    """Return a number above 0 and at most 1 that depends on `values` alone."""
    return (F.shiftrightunsigned(F.xxhash64(*values), 11) + 1) / float(2**53)
