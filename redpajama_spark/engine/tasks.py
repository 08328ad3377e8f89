"""Run plain Python work on executors, with DataFrames alone."""

import heapq
import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from redpajama_spark.engine.clock import cpu_seconds, running_clock

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

Item = TypeVar("Item")
Result = TypeVar("Result")
Batches = Iterator[pa.RecordBatch]

# Even a small job gets this many tasks, so that a small machine uses its cores.
_MIN_TASKS = 4


@dataclass(frozen=True)
class Rows:
    """Rows that `transform` will make, on executors, from each partition of `frame`."""

    frame: "DataFrame"
    transform: Callable[[Batches], Batches] = iter

    def then(self, step: Callable[[Batches], Batches]) -> "Rows":
        """Return these rows after a further step, which runs in the same task."""
        transform = self.transform
        return Rows(self.frame, lambda batches: step(transform(batches)))

    def to_frame(self, schema: pa.Schema) -> "DataFrame":
        return self.frame.mapInArrow(self.transform, spark_schema(schema))

    def consume(self, sink: Callable[[Batches], Iterable[Result]]) -> list[Result]:
        """Pass each partition's rows to `sink`, and bring its small results to the driver."""
        transform, clock = self.transform, running_clock.get()

        def run(batches: Batches) -> Batches:
            if clock:
                clock.warm_up()
            before = cpu_seconds() if clock else 0.0
            results = [pickle.dumps(result) for result in sink(transform(batches))]
            seconds = cpu_seconds() - before if clock else 0.0
            columns = [pa.array([results], pa.list_(pa.binary())), pa.array([seconds])]
            yield pa.record_batch(columns, names=["results", "seconds"])

        rows = self.frame.mapInArrow(run, "results array<binary>, seconds double").collect()
        if clock:
            clock.seconds += sum(row.seconds for row in rows)
        return [pickle.loads(result) for row in rows for result in row.results]


def spark_schema(schema: pa.Schema) -> "StructType":
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(schema)


def pack(
    items: Sequence[Item], size: Callable[[Item], int], task_size: int, at_most: int | None = None
) -> list[list[Item]]:
    """Share `items` evenly among tasks of about `task_size`, each keeping the items' order."""
    wanted = max(_MIN_TASKS, math.ceil(sum(map(size, items)) / task_size))
    count = min(wanted, len(items), at_most or wanted)
    loads = [(0, task) for task in range(count)]
    members: list[list[int]] = [[] for _ in range(count)]
    for index in sorted(range(len(items)), key=lambda index: -size(items[index])):
        load, task = heapq.heappop(loads)
        members[task].append(index)
        heapq.heappush(loads, (load + size(items[index]) + 1, task))
    return [[items[index] for index in sorted(indexes)] for indexes in members]


def rows_from_tasks(
    spark: "SparkSession", tasks: Sequence[Sequence[Item]], read: Callable[[Item], Batches]
) -> Rows:
    """Return the rows that `read` gives for every item, with one Spark task per list."""

    def transform(numbers: Batches) -> Batches:
        for item in _items(numbers, tasks):
            yield from read(item)

    return Rows(_numbers(spark, len(tasks)), transform)


def run_tasks(
    spark: "SparkSession",
    tasks: Sequence[Sequence[Item]],
    work: Callable[[Iterator[Item]], Iterable[Result]],
) -> list[Result]:
    """Call `work` on each list of items in a Spark task of its own, and gather the results."""
    if not tasks:
        return []
    return Rows(_numbers(spark, len(tasks))).consume(lambda numbers: work(_items(numbers, tasks)))


def _numbers(spark: "SparkSession", count: int) -> "DataFrame":
    return spark.range(0, count, 1, max(count, 1))


def _items(numbers: Batches, tasks: Sequence[Sequence[Item]]) -> Iterator[Item]:
    for batch in numbers:
        for number in batch.column(0).to_pylist():
            yield from tasks[number]
