"""Merging a folder lake's small files on the executors, keeping each file sorted."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from redpajama_spark.lake.data_files import DataFile, read_file, write_files
from redpajama_spark.lake.schemas import Table

# A group is sorted in memory, where it takes several times its size on disk.
_GROUP_BYTES = 16 << 20


def small_file_groups(files: Sequence[DataFile]) -> Iterator[list[DataFile]]:
    """Yield the files to merge into one. `files` must be in the order of their partitions."""
    small = (file for file in files if file.size < _GROUP_BYTES // 2)
    for _, members in itertools.groupby(small, lambda file: file.partition):
        groups: list[list[DataFile]] = [[]]
        size = 0
        # Neighbouring batches go together, so that a look-up by batch still skips most files.
        for file in sorted(members, key=lambda file: file.lowest.get("batch") or 0):
            if size + file.size > _GROUP_BYTES:
                groups.append([])
                size = 0
            groups[-1].append(file)
            size += file.size
        yield from (group for group in groups if len(group) > 1)


def merge_files(lake: str, table: Table, groups: Iterable[list[DataFile]]) -> Iterator[DataFile]:
    for group in groups:
        parts = (
            pa.Table.from_batches([batch]).cast(table.schema)
            for file in group
            for batch in read_file(lake, file, table.schema.names)
        )
        rows = pa.concat_tables([table.schema.empty_table(), *parts]).sort_by(table.sorted_by)
        yield from write_files(lake, ((table, batch) for batch in rows.to_batches(1024)))
