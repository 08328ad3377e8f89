"""Find the cuts that part each group of values into bins of equal size."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from redpajama_spark.errors import UsageError
from redpajama_spark.lake.tables import uniform

# A larger group is sampled. A cut's rank is then off by about 0.1%.
SAMPLE = 200_000
# The cuts are stored with the build, and sent to every executor.
MAX_CUTS = 500_000
_SAMPLE_SEED = -3


def find_cuts(rows: DataFrame, bins: int, what: str) -> dict[str, list[float]]:
    """Return, by `_group`, the least `_value` of each bin but the first. Nulls are left out.

    Unlike a sketch, a sample by the hash of `id` is the same however the rows are partitioned.
    Unlike a histogram, it tells apart the many scores that a classifier gives close to 1.
    """
    rows = rows.where("abs(_value) < double('inf')").select("id", "_group", "_value")
    most = MAX_CUTS // bins
    sizes = rows.groupBy("_group").count().limit(most + 1).collect()
    if len(sizes) > most:
        raise UsageError(f"{what} has over {most:,} groups. Use fewer groups, or fewer bins.")
    if large := [(group, SAMPLE / size) for group, size in sizes if size > SAMPLE]:
        shares = rows.sparkSession.createDataFrame(large, "_group string, _share double")
        rows = rows.join(F.broadcast(shares), "_group", "left")
        rows = rows.where(f"_share IS NULL OR {uniform('id', _SAMPLE_SEED)} < _share")
    cuts = f"transform(sequence(1L, {bins - 1}L), n -> _sorted[int(n * size(_sorted) div {bins})])"
    ordered = rows.groupBy("_group").agg(F.expr("sort_array(collect_list(_value + 0)) AS _sorted"))
    return dict(sorted(map(tuple, ordered.selectExpr("_group", cuts).collect())))
