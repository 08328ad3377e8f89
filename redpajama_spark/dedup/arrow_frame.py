"""An Arrow table that stands in for a Spark DataFrame, so that dedup can run inside one task.

For a small input, starting Spark jobs costs far more than the work does. The steps of dedup are
written once, in the DataFrame methods that `ArrowFrame` has and the functions below it. Those
functions take either kind of frame, and cover what Spark can only say with a column expression.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

BATCH_ROWS = 10_000


@dataclass(frozen=True)
class ArrowFrame:
    """Each method returns the same rows as Spark's method of that name, but is not lazy."""

    table: pa.Table
    by_reference: bool = False

    def __getitem__(self, name: str) -> pc.Expression:
        return pc.field(name)

    def count(self) -> int:
        return len(self.table)

    def select(self, *names: str) -> "ArrowFrame":
        return ArrowFrame(self.table.select(names))

    def toDF(self, *names: str) -> "ArrowFrame":
        return ArrowFrame(self.table.rename_columns(names))

    def where(self, condition: pc.Expression) -> "ArrowFrame":
        return ArrowFrame(self.table.filter(condition))

    def dropna(self) -> "ArrowFrame":
        return ArrowFrame(self.table.drop_null())

    def distinct(self) -> "ArrowFrame":
        return ArrowFrame(self.table.group_by(self.table.column_names).aggregate([]))

    def union(self, other: "ArrowFrame") -> "ArrowFrame":
        renamed = other.table.rename_columns(self.table.column_names)
        return ArrowFrame(pa.concat_tables([self.table, renamed]))

    def repartition(self, by: int | str) -> "ArrowFrame":
        return self

    def sortWithinPartitions(self, *names: str) -> "ArrowFrame":
        return ArrowFrame(self.table.sort_by([(name, "ascending") for name in names]))

    def hint(self, strategy: str) -> "ArrowFrame":
        """Dedup asks for a merge join when the values are large, so `join` won't copy them."""
        return ArrowFrame(self.table, by_reference=strategy == "merge")

    def join(self, other: "ArrowFrame", key: str, how: str) -> "ArrowFrame":
        """Join `inner`, `left` or `left_semi`. No key may occur twice in `other`."""
        table, found = self.table, pc.index_in(self.table[key], other.table[key]).combine_chunks()
        if how != "left" and found.null_count:
            table, found = table.filter(found.is_valid()), found.drop_null()
        for name in () if how == "left_semi" else other.table.drop([key]).column_names:
            values = other.table[name].combine_chunks()
            # A dictionary array only points at the values, and is decoded a batch at a time later.
            # Copying the signatures of a million pairs would take a gigabyte.
            joined = pa.DictionaryArray.from_arrays(found, values)
            table = table.append_column(name, joined if other.by_reference else values.take(found))
        return ArrowFrame(table)

    def mapInArrow(self, function: Callable[[Any], Iterable[Any]], schema: str) -> "ArrowFrame":
        batches = list(function(batch for batch in self.table.to_batches(BATCH_ROWS) if len(batch)))
        fields = (field.replace(" long", " int64").split() for field in schema.split(","))
        return ArrowFrame(pa.Table.from_batches(batches, pa.schema(map(tuple, fields))))


def aggregate(frame: DataFrame, key: str, **columns: tuple[str, str]) -> DataFrame:
    """Group by `key`. Each new column is given as (column, "min" | "max" | "count")."""
    if isinstance(frame, ArrowFrame):
        grouped = ArrowFrame(frame.table.group_by(key).aggregate(list(columns.values())))
        return grouped.select(key, *map("_".join, columns.values())).toDF(key, *columns)
    return frame.groupBy(key).agg(*(getattr(F, f)(c).alias(n) for n, (c, f) in columns.items()))


def with_constant(frame: DataFrame, name: str, value: float) -> DataFrame:
    if isinstance(frame, ArrowFrame):
        return ArrowFrame(frame.table.append_column(name, pa.repeat(value, frame.count())))
    return frame.withColumn(name, F.lit(value))


def coalesce(frame: DataFrame, name: str, *columns: str) -> DataFrame:
    if isinstance(frame, ArrowFrame):
        values = pc.coalesce(*frame.table.select(columns).columns)
        return ArrowFrame(frame.table.append_column(name, values))
    return frame.withColumn(name, F.coalesce(*columns))
