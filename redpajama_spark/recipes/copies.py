"""Turn a recipe's `copies` into a whole number for each page that is kept."""

import logging
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from redpajama_spark.errors import UsageError
from redpajama_spark.lake.tables import uniform
from redpajama_spark.recipes.columns import BIN, joined
from redpajama_spark.recipes.model import COPIES, QUALITY, TOKENS, TOPIC, Recipe
from redpajama_spark.recipes.quantiles import find_cuts
from redpajama_spark.recipes.rates import bin_rates, kept_bins, share_out
from redpajama_spark.recipes.sections import TopicRates, Upsampling, UpsamplingPlan
from redpajama_spark.recipes.vocabulary import DOWNSAMPLED, MAX_COPIES

log = logging.getLogger(__name__)

# The characters that a page has left, and all that upsampling reads of a page.
CHARS = "_chars"
UPSAMPLING_COLUMNS = (QUALITY, TOPIC, TOKENS, CHARS)
# A page gets one more copy if this is below 0: its fraction is above a hash of its id.
_MARGIN = f"if({COPIES} % 1 > 0, {uniform('id', -4)} - {COPIES} % 1, NULL)"
_OFFSET_STEPS = 10_000


def with_copies(decided: DataFrame, recipe: Recipe) -> DataFrame:
    """Add `copies`, and drop a page that gets none. As with a rule, a null drops it too."""
    if recipe.copies is None:
        return decided.selectExpr("*", "1 AS copies")
    offset = 0.0
    if isinstance(recipe.copies, Upsampling):
        assert recipe.copies.plan, "The recipe is resolved."
        decided, offset = _with_rates(decided, recipe.copies.plan.topics), recipe.copies.plan.offset
    # One above the limit is enough for the build to refuse.
    whole = (
        f"least(floor({COPIES}) + int(coalesce({_MARGIN} < {offset!r}D, false)), {MAX_COPIES + 1})"
    )
    copies = f"int(if(dropped_by IS NULL AND {COPIES} > 0, {whole}, 0))"
    reason = f"coalesce(dropped_by, if(copies = 0, '{DOWNSAMPLED}', NULL))"
    decided = decided.withColumn("copies", F.expr(copies)).withColumn("dropped_by", F.expr(reason))
    return decided.drop(COPIES, *UPSAMPLING_COLUMNS)


def plan_upsampling(kept: DataFrame, recipe: Recipe) -> Recipe:
    """Return `recipe` with the rates that meet its budget. `kept` is read four times."""
    settings = recipe.copies
    assert isinstance(settings, Upsampling)
    kept = kept.where(f"{TOPIC} IS NOT NULL AND abs({QUALITY}) < double('inf')")
    values = kept.selectExpr("id", f"{QUALITY} AS _value", f"{TOPIC} AS _group")
    cuts = find_cuts(values, settings.bins, f"Recipe '{recipe.name}': copies.within")
    tokens, per_char = _tokens_in_bins(kept, cuts, recipe, settings)
    targets = _targets(tokens, recipe, settings)
    topics = {
        topic: TopicRates(
            cuts=cuts[topic],
            rates=bin_rates(tokens[topic], target, settings.drop, settings.max_copies),
            tokens_per_char=per_char[topic],
        )
        for topic, target in targets.items()
        if target
    }
    offset, reached = _best_offset(_with_rates(kept, topics), sum(targets.values()))
    plan = UpsamplingPlan(topics=topics, offset=offset, tokens=round(reached))
    return recipe.model_copy(update={"copies": settings.model_copy(update={"plan": plan})})


def _with_rates(rows: DataFrame, topics: Mapping[str, TopicRates]) -> DataFrame:
    table = [(name, one.cuts, one.rates, one.tokens_per_char) for name, one in topics.items()]
    schema = f"{TOPIC} string, _cuts array<double>, _rates array<double>, _per_char double"
    rows = joined(rows, table, schema).withColumn("_value", F.col(QUALITY))
    added = {COPIES: f"get(_rates, {BIN})", TOKENS: f"coalesce({TOKENS}, {CHARS} * _per_char)"}
    rows = rows.withColumns({name: F.expr(value) for name, value in added.items()})
    return rows.drop("_cuts", "_rates", "_per_char", "_value")


def _tokens_in_bins(
    kept: DataFrame, cuts: Mapping[str, list[float]], recipe: Recipe, settings: Upsampling
) -> tuple[dict[str, list[float]], dict[str, float]]:
    """Return each topic's tokens in each bin, and the tokens per character of its counted pages."""
    rows = joined(kept, list(cuts.items()), f"{TOPIC} string, _cuts array<double>")
    sums = (TOKENS, f"if({TOKENS} IS NULL, 0, {CHARS})", f"if({TOKENS} IS NULL, {CHARS}, 0)")
    bins = rows.withColumn("_value", F.col(QUALITY)).groupBy(TOPIC, F.expr(BIN))
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(sums), settings.bins)))
    # Whole numbers add up alike in any order.
    for topic, place, *found in bins.agg(
        *(F.expr(f"sum(bigint({one}))") for one in sums)
    ).collect():
        totals[topic][:, place] = [value or 0 for value in found]
    all_tokens, all_chars, _ = sum(totals.values(), np.zeros((len(sums), 1))).sum(axis=1)
    if totals and not (all_tokens > 0 and all_chars):
        raise UsageError(
            f"Recipe '{recipe.name}': copies.page_tokens ({settings.page_tokens}) has no count for "
            "any page that is kept. If its score has a `sample`, raise that."
        )
    tokens, per_char = {}, {}
    for topic, (counted, chars, uncounted) in sorted(totals.items()):
        per_char[topic] = counted.sum() / chars.sum() if chars.sum() else all_tokens / all_chars
        tokens[topic] = np.maximum(counted + per_char[topic] * uncounted, 0).tolist()
    return {topic: sizes for topic, sizes in tokens.items() if sum(sizes)}, per_char


def _targets(
    tokens: Mapping[str, list[float]], recipe: Recipe, settings: Upsampling
) -> dict[str, float]:
    start = f"Recipe '{recipe.name}'"
    if not tokens:
        log.warning("%s: no page that passes the rules has both a quality and a topic.", start)
        return {}
    totals = {topic: sum(sizes) for topic, sizes in tokens.items()}
    shares, budget = settings.shares or totals, settings.tokens or sum(totals.values())
    if not any(map(shares.get, totals)):
        raise UsageError(
            f"{start}: copies.shares has none of the lake's topics ({_some(totals)}). Name those, "
            "or write `copies: {shares: null}` to keep their present shares."
        )
    if unnamed := [topic for topic in totals if topic not in shares]:
        log.warning("%s drops the topics that copies.shares lacks: %s.", start, _some(unnamed))
    limits = {
        topic: settings.max_copies * float(np.dot(sizes, kept_bins(sizes, settings.drop)))
        for topic, sizes in tokens.items()
    }
    targets = share_out(budget, shares, limits)
    whole = sum(shares.values())
    if (reached := sum(targets.values())) < 0.999 * budget:
        log.warning(
            "%s reaches %s of its %s tokens. Add pages, or raise copies.max_copies.",
            *(start, f"{reached:,.0f}", f"{budget:,.0f}"),
        )
    elif short := [t for t in shares if targets.get(t, 0) < 0.999 * budget * shares[t] / whole]:
        log.warning("%s: other topics make up for what these lack: %s.", start, _some(short))
    return targets


def _some(topics: Mapping[str, float] | list[str]) -> str:
    names = [name[:80] for name in topics]
    return ", ".join(map(repr, names[:24])) + (f" and {len(names) - 24:,} more" * (len(names) > 24))


def _best_offset(rated: DataFrame, budget: float) -> tuple[float, float]:
    """Return the offset that comes closest to `budget`, and the tokens that it gives."""
    size = f"bigint(round({TOKENS}))"
    steps = rated.where(f"{COPIES} > 0").groupBy(F.expr(f"floor({_MARGIN} * {_OFFSET_STEPS})"))
    rows = steps.agg(F.expr(f"sum({size} * floor({COPIES}))"), F.expr(f"sum({size})")).collect()
    reached = sum(whole for _, whole, _ in rows)
    choices = [(-1.0, reached)]
    for step, _, extra in sorted(row for row in rows if row[0] is not None):
        reached += extra
        choices.append(((step + 1) / _OFFSET_STEPS, reached))
    return min(choices, key=lambda choice: abs(choice[1] - budget))
