"""The two kinds of file in a Delta log, as protocol 1/2 defines them: commits and checkpoints."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import pyarrow.parquet as pq

from redpajama_spark import storage
from redpajama_spark.lake.data_files import DataFile
from redpajama_spark.lake.schemas import PARTITIONS
from redpajama_spark.lake.transfers import Range, read_ahead, row_groups, with_footers
from redpajama_spark.parquet import open_parquet

Action = dict[str, Any]

_CHUNK_BYTES = 4 << 20
_ROW_GROUP_ROWS = 20_000
_TEXT, _LONG, _FLAG = pa.string(), pa.int64(), pa.bool_()
_MAP = pa.map_(_TEXT, _TEXT)
_FILE = {"path": _TEXT, "partitionValues": _MAP, "size": _LONG, "dataChange": _FLAG}
_FILE_ACTIONS = {
    "add": _FILE | {"modificationTime": _LONG, "stats": _TEXT},
    "remove": _FILE | {"deletionTimestamp": _LONG, "extendedFileMetadata": _FLAG},
}
_HEADER_ACTIONS = {
    "txn": {"appId": _TEXT, "version": _LONG, "lastUpdated": _LONG},
    "protocol": {"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()},
    "metaData": {
        **dict.fromkeys(("id", "name", "description", "schemaString"), _TEXT),
        "format": pa.struct({"provider": _TEXT, "options": _MAP}),
        "partitionColumns": pa.list_(_TEXT),
        "configuration": _MAP,
        "createdTime": _LONG,
    },
}
_CHECKPOINT = pa.schema({k: pa.struct(v) for k, v in (_FILE_ACTIONS | _HEADER_ACTIONS).items()})
# Arrow's JSON reader has no maps, so it is given every partition column that a lake has.
_VALUES = pa.struct(dict.fromkeys(("release", *PARTITIONS), _TEXT))
_JSON = pa.schema(
    {kind: pa.struct(f | {"partitionValues": _VALUES}) for kind, f in _FILE_ACTIONS.items()}
)
_SNAPSHOT = re.compile(rb'"snapshot"\s*:\s*"([^"]*)"')


@dataclass
class Header:
    """The newest of a log's actions that are not about files."""

    protocol: Action = field(default_factory=dict)
    metadata: Action = field(default_factory=dict)
    # By application id.
    transactions: dict[str, Action] = field(default_factory=dict)

    @property
    def partitions(self) -> list[str]:
        return list(self.metadata["partitionColumns"])

    def update(self, row: Action) -> None:
        self.protocol = row.get("protocol") or self.protocol
        if metadata := row.get("metaData"):
            self.metadata = metadata | {"configuration": dict(metadata.get("configuration") or {})}
            self.metadata["format"] = {"provider": "parquet", "options": {}}
        if transaction := row.get("txn"):
            self.transactions[transaction["appId"]] = transaction


def add_action(file: DataFile, now: int) -> Action:
    return {"add": _about(file) | {"modificationTime": now, "stats": file.stats()}}


def remove_action(file: DataFile, now: int) -> Action:
    return {"remove": _about(file) | {"deletionTimestamp": now, "extendedFileMetadata": True}}


def _about(file: DataFile) -> Action:
    path = quote(file.path, "/=:@")
    return {"path": path, "partitionValues": file.partition, "size": file.size, "dataChange": True}


def commit_file(actions: Iterable[Action]) -> bytes:
    return "".join(json.dumps(action, separators=(",", ":")) + "\n" for action in actions).encode()


def chunks_of(commits: Sequence[tuple[str, int]]) -> Iterator[Iterator[bytes]]:
    """For each commit, of which the size is known, yield its lines a few megabytes at a time."""
    fetched = read_ahead(
        Range(uri, start, min(start + _CHUNK_BYTES, size))
        for uri, size in commits
        for start in range(0, size, _CHUNK_BYTES)
    )

    def whole_lines(size: int) -> Iterator[bytes]:
        rest = b""
        for start in range(0, size, _CHUNK_BYTES):
            lines, rest = rest + next(fetched), b""
            if start + _CHUNK_BYTES < size:
                lines, _, rest = lines.rpartition(b"\n")
            if lines and not lines.isspace():
                yield lines

    return (whole_lines(size) for _, size in commits)


def skim(lines: bytes, header: Header) -> set[str | None]:
    """Bring `header` up to date, and return the snapshots that the lines may be about.

    This is ten times as quick as `parse`. None stands for any: a `remove` need not name its own.
    """
    for key in (f'"{kind}"'.encode() for kind in _HEADER_ACTIONS):
        at = lines.find(key)
        while at >= 0:
            end = lines.find(b"\n", at) % (len(lines) + 1)
            header.update(json.loads(lines[lines.rfind(b"\n", 0, at) + 1 : end]))
            at = lines.find(key, end)
    named = {name.decode() for name in set(_SNAPSHOT.findall(lines))}
    return {*named, *([None] if b'"remove"' in lines else [])}


def parse(lines: bytes) -> pa.RecordBatch:
    """Return the columns `add` and `remove`, as a checkpoint has them."""
    rows = pyarrow.json.read_json(
        pa.BufferReader(lines),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
        pyarrow.json.ParseOptions(explicit_schema=_JSON, unexpected_field_behavior="ignore"),
    )
    return pa.record_batch(
        [_conformed(kind, rows[kind].combine_chunks()) for kind in _FILE_ACTIONS], [*_FILE_ACTIONS]
    )


def _conformed(kind: str, actions: pa.StructArray) -> pa.StructArray:
    """Give actions the type that our checkpoints have, whoever wrote them."""
    found = dict(zip((f.name for f in actions.type), actions.flatten(), strict=True))
    if found["partitionValues"].type == _VALUES:
        found["partitionValues"] = _as_map(found["partitionValues"])
    fields = _FILE_ACTIONS[kind]
    arrays = [found.get(name, pa.nulls(len(actions))).cast(type) for name, type in fields.items()]
    return pa.StructArray.from_arrays(arrays, list(fields), mask=actions.is_null())


def _as_map(values: pa.StructArray) -> pa.MapArray:
    columns = values.flatten()
    given = np.stack([column.is_valid().to_numpy(zero_copy_only=False) for column in columns], 1)
    rows, keys = np.nonzero(given)
    offsets = np.concatenate([[0], given.sum(axis=1).cumsum()]).astype(np.int32)
    names = pa.array([column.name for column in _VALUES]).take(keys)
    return pa.MapArray.from_arrays(
        offsets, names, pa.concat_arrays(columns).take(keys * len(values) + rows)
    )


def file_actions(
    batch: pa.RecordBatch, snapshots: Collection[str] | None
) -> Iterator[tuple[str, pa.StructArray]]:
    """Yield the adds, then the removes, that may be about `snapshots`."""
    for kind in batch.schema.names:
        actions = batch[kind].drop_null()
        if snapshots is not None and len(actions):
            wanted = pa.array([*snapshots, None], _TEXT)
            actions = actions.filter(pc.is_in(_snapshots(actions), wanted))
        if len(actions):
            yield kind, actions


def _snapshots(actions: pa.StructArray) -> pa.Array:
    return pc.map_lookup(pc.struct_field(actions, "partitionValues"), "snapshot", "first")


def plain_paths(actions: pa.StructArray) -> pa.Array:
    """Return the paths without percent signs, as writers differ in what they encode."""
    paths = pc.struct_field(actions, "path")
    if pc.any(pc.match_substring(paths, "%")).as_py():
        return pa.array(map(unquote, paths.to_pylist()), _TEXT)
    return paths


def checkpoint_header(parts: Sequence[tuple[str, int]]) -> Header:
    header = Header()
    for stream in with_footers(parts):
        parquet = open_parquet(stream, buffer_size=1 << 20)
        kinds = [kind for kind in _HEADER_ACTIONS if kind in parquet.schema_arrow.names]
        wanted = [n for n in range(parquet.num_row_groups) if not _only_files(parquet, n)]
        for number in row_groups(stream, parquet, kinds, wanted):
            for batch in parquet.iter_batches(_ROW_GROUP_ROWS, [number], kinds, use_threads=False):
                for kind in kinds:
                    for action in batch[kind].drop_null().to_pylist():
                        header.update({kind: action})
    return header


def read_checkpoint(
    parts: Sequence[tuple[str, int]],
    snapshots: Collection[str] | None,
    fields: Sequence[str] | None,
) -> Iterator[pa.RecordBatch]:
    """Stream `fields` of the adds, or if None, all that we keep of adds and removes."""
    columns = [f"{kind}.{name}" for kind, names in _FILE_ACTIONS.items() for name in names]
    if fields is not None:
        columns = [f"add.{n}" for n in {*fields, *(["partitionValues"] if snapshots else [])}]
    for stream in with_footers(parts):
        parquet = open_parquet(stream, buffer_size=1 << 20)
        wanted = [n for n in range(parquet.num_row_groups) if _may_hold(parquet, n, snapshots)]
        for number in row_groups(stream, parquet, columns, wanted):
            yield from parquet.iter_batches(_ROW_GROUP_ROWS, [number], columns, use_threads=False)


def _statistics(parquet: pq.ParquetFile, number: int, path: str) -> Any:
    group = parquet.metadata.row_group(number)
    chunks = (group.column(index) for index in range(group.num_columns))
    return next((chunk.statistics for chunk in chunks if chunk.path_in_schema == path), None)


def _only_files(parquet: pq.ParquetFile, number: int) -> bool:
    found = (_statistics(parquet, number, f"{kind}.path") for kind in _FILE_ACTIONS)
    files = sum(statistics.num_values for statistics in found if statistics)
    return bool(files == parquet.metadata.row_group(number).num_rows)


def _may_hold(parquet: pq.ParquetFile, number: int, snapshots: Collection[str] | None) -> bool:
    names = _statistics(parquet, number, "add.path")
    if snapshots is None or not names:
        return True
    if not names.has_min_max:
        return bool(names.num_values)
    low, high = names.min, names.max
    if not (low.startswith("snapshot=") and high.startswith("snapshot=")):
        return True
    folders = (f"snapshot={name}/" for name in snapshots)
    return any(low[: len(folder)] <= folder <= high for folder in folders)


def write_checkpoint(
    folder: str, version: int, header: Header, actions: Iterable[tuple[str, pa.StructArray]]
) -> tuple[str, int]:
    """Return its address and size. Row groups follow the commits, so a snapshot is in few."""
    uri = storage.join(folder, f"{version:020}.checkpoint.parquet")
    rows = [{"protocol": header.protocol}, {"metaData": _with_pairs(header.metadata)}]
    rows += [{"txn": transaction} for transaction in header.transactions.values()]
    count = len(rows)
    with storage.create_file(uri) as stream:
        with pq.ParquetWriter(
            stream,
            _CHECKPOINT,
            compression="snappy",
            use_dictionary=False,
            write_statistics=[f"{kind}.path" for kind in _FILE_ACTIONS],
            store_schema=False,
        ) as writer:
            writer.write_table(pa.Table.from_pylist(rows, _CHECKPOINT))
            for kind, group in _in_row_groups(actions):
                columns = [
                    group if f.name == kind else pa.nulls(len(group), f.type) for f in _CHECKPOINT
                ]
                writer.write_table(pa.table(columns, schema=_CHECKPOINT))
                count += len(group)
        size = stream.tell()
    pointer = json.dumps({"version": version, "size": count}).encode()
    storage.write_bytes(storage.join(folder, "_last_checkpoint"), pointer)
    return uri, size


def _with_pairs(metadata: Action) -> Action:
    maps = {"configuration": list(metadata["configuration"].items())}
    return metadata | maps | {"format": {"provider": "parquet", "options": []}}


def _in_row_groups(
    actions: Iterable[tuple[str, pa.StructArray]],
) -> Iterator[tuple[str, pa.ChunkedArray]]:
    waiting: dict[str, list[pa.StructArray]] = {}
    for kind, some in actions:
        waiting.setdefault(kind, []).append(_conformed(kind, some))
        if sum(map(len, waiting[kind])) >= _ROW_GROUP_ROWS // 2:
            yield kind, pa.chunked_array(waiting.pop(kind))
    yield from ((kind, pa.chunked_array(r)) for kind, r in waiting.items() if sum(map(len, r)))
