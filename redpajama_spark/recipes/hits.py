"""What the lists and evaluation sets matched, for a run's summary."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from redpajama_spark.scores.registry import holds_matches


def hits_per_set(scores: DataFrame) -> dict[str, int]:
    """Count the documents that each `overlap_<set>` and `listed_<list>` column of `scores` flags.

    Without such a column no Spark job starts.
    """
    names = sorted(filter(holds_matches, scores.columns))
    if not names:
        return {}
    counts = scores.select(*(F.count_if(F.col(name).cast("boolean")) for name in names))
    return dict(zip(names, counts.collect()[0], strict=True))
