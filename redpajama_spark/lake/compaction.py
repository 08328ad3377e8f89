"""Merging a folder lake's small files on the executors, keeping each file sorted."""

import itertools
import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.tasks import pack
from redpajama_spark.lake.data_files import DataFile, read_files, write_files
from redpajama_spark.lake.schemas import Table
from redpajama_spark.text.terminal import byte_size

# A group is sorted in memory, where it takes several times its size on disk.
_GROUP_BYTES = 16 << 20
# Fetching and opening a file takes about as long as merging this many bytes.
_FILE_BYTES = 64 << 10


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


def has_room(lake: str, size: int) -> bool:
    """Whether `size` bytes of files can be merged. They stay until the new ones are committed."""
    needed = size * 5 // 4 + _FILE_BYTES
    if storage.is_on_disk(lake) and shutil.disk_usage(lake).free < needed:
        logging.getLogger(__name__).warning(
            "Small files are not merged, since the disk has less than the %s free that it takes.",
            byte_size(needed),
        )
        return False
    return True


def merging_tasks(groups: Sequence[list[DataFile]]) -> list[list[list[DataFile]]]:
    return pack(groups, lambda group: sum(f.size + _FILE_BYTES for f in group), _GROUP_BYTES)


def merge_files(
    lake: str, tables: Mapping[str, Table], groups: Sequence[list[DataFile]]
) -> Iterator[DataFile]:
    def merged() -> Iterator[tuple[Table, pa.RecordBatch]]:
        for name, members in itertools.groupby(groups, lambda group: group[0].table):
            table, some = tables[name], list(members)
            files = read_files(lake, [file for group in some for file in group], table.schema.names)
            for group in some:
                parts = (
                    pa.Table.from_batches([batch]).cast(table.schema)
                    for _, batches in itertools.islice(files, len(group))
                    for batch in batches
                )
                rows = pa.concat_tables([table.schema.empty_table(), *parts])
                yield from ((table, b) for b in rows.sort_by(table.sorted_by).to_batches(1024))

    return write_files(lake, merged())
