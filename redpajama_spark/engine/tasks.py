"""Run plain Python work on executors, with DataFrames alone."""

import heapq
import itertools
import math
import pickle
import uuid
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.clock import cpu_seconds, running_clock

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

Item = TypeVar("Item")
Result = TypeVar("Result")
Batches = Iterator[pa.RecordBatch]

# Even a small job gets this many tasks, so that a small machine uses its cores.
_MIN_TASKS = 4
# Sending a plan of this size to every task is quicker than a request for one's own share.
_SMALL_PLAN_BYTES = 64 << 10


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
    items: Sequence[Item],
    size: Callable[[Item], int],
    task_size: int,
    at_most: int | None = None,
    cores: int = 1,
) -> list[list[Item]]:
    """Share `items` evenly among tasks of about `task_size`, each keeping the items' order."""
    wanted = max(_MIN_TASKS, cores, math.ceil(sum(map(size, items)) / task_size))
    count = min(wanted, len(items), at_most or wanted)
    loads = [(0, task) for task in range(count)]
    members: list[list[int]] = [[] for _ in range(count)]
    for index in sorted(range(len(items)), key=lambda index: -size(items[index])):
        load, task = heapq.heappop(loads)
        members[task].append(index)
        heapq.heappush(loads, (load + size(items[index]) + 1, task))
    return [[items[index] for index in sorted(indexes)] for indexes in members]


class Shares(Generic[Item]):
    """Each task's list of items. A large plan waits in `folder`, and a task reads only its own."""

    def __init__(self, tasks: Sequence[Sequence[Item]], folder: str | None) -> None:
        parts = [pickle.dumps(list(items)) for items in tasks]
        self._bounds = array("q", itertools.accumulate(map(len, parts), initial=0))
        self._content, self._uri = b"".join(parts), None
        if folder and len(self._content) > _SMALL_PLAN_BYTES:
            self._uri = storage.join(folder, uuid.uuid4().hex)
            storage.write_bytes(self._uri, self._content)
            self._content = b""

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, task: int) -> list[Item]:
        start, end = self._bounds[task : task + 2]
        part = storage.read_bytes(self._uri, start, end) if self._uri else self._content[start:end]
        items: list[Item] = pickle.loads(part)
        return items


def rows_from_tasks(
    spark: "SparkSession", shares: Shares[Item], read: Callable[[list[Item]], Batches]
) -> Rows:
    """Return the rows that `read` gives for every list of items, with one Spark task for each."""

    def transform(numbers: Batches) -> Batches:
        for items in _lists(numbers, shares):
            yield from read(items)

    return Rows(_numbers(spark, len(shares)), transform)


def run_tasks(
    spark: "SparkSession", shares: Shares[Item], work: Callable[[list[Item]], Iterable[Result]]
) -> list[Result]:
    """Call `work` on each list of items in a Spark task of its own, and gather the results."""
    if not shares:
        return []
    return Rows(_numbers(spark, len(shares))).consume(
        lambda numbers: itertools.chain.from_iterable(map(work, _lists(numbers, shares)))
    )


def _numbers(spark: "SparkSession", count: int) -> "DataFrame":
    return spark.range(0, count, 1, max(count, 1))


def _lists(numbers: Batches, shares: Shares[Item]) -> Iterator[list[Item]]:
    return (shares[number] for batch in numbers for number in batch.column(0).to_pylist())
