"""Join rows to their documents' text without moving the text.

The narrow rows are sent to the task that reads the file holding their ids.
"""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.engine.partitions import partition_keys
from redpajama_spark.engine.tasks import Batches, Rows, Shares
from redpajama_spark.lake.data_files import DataFile, read_files, runs_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_RANGES = "key int, task int, file int, language string, batch int, first_id string, last_id string"


def look_up_text(
    spark: "SparkSession",
    lake: str,
    tasks: Sequence[Sequence[DataFile]],
    chosen: "DataFrame",
    columns: Sequence[str],
    scratch: str | None,
) -> Rows:
    """Return the rows of `chosen` that are in the files of `tasks`, with their `columns`."""
    from pyspark.sql import functions as F

    keys, shares = partition_keys(len(tasks)), Shares(tasks, scratch)
    ranges = [
        (keys[task], task, index, language, batch, file.lowest["id"], file.highest["id"])
        for task, files in enumerate(tasks)
        for index, file in enumerate(files)
        for language in [file.partition["language"]]
        for batch in range(file.lowest["batch"], file.highest["batch"] + 1)
    ]
    routed = (
        chosen.join(F.broadcast(spark.createDataFrame(ranges, _RANGES)), ["language", "batch"])
        .where("id BETWEEN first_id AND last_id")
        .repartition(len(tasks) or 1, "key")
        .sortWithinPartitions("task", "file")
        .select("task", "file", *chosen.columns)
    )

    def add_text(batches: Batches) -> Batches:
        runs = (run for batch in batches for run in runs_of(batch, ["task", "file"]))
        for task, of_task in itertools.groupby(runs, lambda run: run["task"][0].as_py()):
            opened = enumerate(read_files(lake, shares[task], ["id", *columns]))
            for index, group in itertools.groupby(of_task, lambda run: run["file"][0].as_py()):
                wanted = pa.Table.from_batches(list(group)).drop_columns(["task", "file"])
                yield from _join(wanted, next(rows for n, (_, rows) in opened if n == index))

    return Rows(routed, add_text)


def _join(wanted: pa.Table, documents: Batches) -> Batches:
    wanted = wanted.combine_chunks()
    for batch in documents:
        found = pc.index_in(wanted["id"], batch["id"]).combine_chunks()
        positions = found.drop_null()
        order = pc.sort_indices(positions)
        rows = wanted.filter(found.is_valid()).take(order)
        for column in batch.schema.names[1:]:
            rows = rows.append_column(column, batch[column].take(positions.take(order)))
        yield from rows.to_batches()
