"""Rewriting a folder lake's files without some documents."""

import bisect
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.lake.data_files import DataFile, read_file, read_files, write_files
from redpajama_spark.lake.schemas import Table


def may_hold(file: DataFile, ids: Sequence[str]) -> bool:
    """`ids` must be sorted."""
    low, high = file.lowest.get("id"), file.highest.get("id")
    if low is None or high is None:
        return True
    first = bisect.bisect_left(ids, low)
    return first < len(ids) and ids[first] <= high


def rewrite_without(
    lake: str, table: Table, ids: pa.Array, files: Sequence[DataFile]
) -> Iterator[tuple[str, list[DataFile]]]:
    """Yield the path of each file that holds any of `ids`, with the files that replace it."""
    holding = [
        file
        for file, batches in read_files(lake, files, ["id"])
        if sum(pc.is_in(batch["id"], ids).true_count for batch in batches)
    ]
    for file in holding:
        batches = read_file(lake, file, table.schema.names)
        kept = (batch.filter(pc.invert(pc.is_in(batch["id"], ids))) for batch in batches)
        yield file.path, list(write_files(lake, ((table, batch) for batch in kept)))
