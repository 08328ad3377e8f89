"""The tables of a folder lake. Executors write the Parquet files, and the driver commits them.

Rows then never cross from Python to the JVM, which is slow at text and slower at arrays.
"""

import json
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, Schema, WriterProperties
from deltalake.transaction import AddAction, CommitProperties, RemoveAction, Transaction

from redpajama_spark import storage
from redpajama_spark.engine.tasks import Batches, Item, Rows, pack, run_tasks
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.lake import scans
from redpajama_spark.lake.compaction import has_room, merge_files, merging_tasks, small_file_groups
from redpajama_spark.lake.data_files import DataFile, read_files, write_files
from redpajama_spark.lake.delta_log import DeltaLog
from redpajama_spark.lake.erased_files import may_hold, rewrite_without
from redpajama_spark.lake.log_files import add_action, remove_action
from redpajama_spark.lake.odd_paths import can_delete_rows
from redpajama_spark.lake.schemas import DOCUMENTS, Table
from redpajama_spark.lake.tables import (
    Append,
    Commit,
    Derivation,
    Erased,
    Replace,
    Tables,
    Write,
    quote,
    same_keys,
)
from redpajama_spark.lake.text_lookup import look_up_text

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_TASK_BYTES = 32 << 20
# Opening a file and writing what comes of it takes about as long as working on this many bytes.
_FILE_BYTES = 256 << 10
_ZSTD = WriterProperties(compression="ZSTD", compression_level=1)
# We delete old files ourselves. Delta must not refuse a kept version for its age.
_RETENTION = dict.fromkeys(
    ("delta.logRetentionDuration", "delta.deletedFileRetentionDuration"), "interval 36500 days"
)


def file_tasks(files: Sequence[DataFile]) -> list[list[DataFile]]:
    return pack(files, lambda file: file.size + _FILE_BYTES, _TASK_BYTES)


class PathTables(Tables):
    derived_per_core = 100_000
    purge_keeps_versions = True

    def __init__(self, location: str, spark: Callable[[], "SparkSession"]) -> None:
        super().__init__(location, spark)
        self._logs: dict[str, DeltaLog] = {}
        self._opened: dict[str, DeltaTable] = {}

    def address(self, name: str) -> str:
        return storage.join(self.location, name)

    def exists(self, name: str) -> bool:
        return name in self._logs or self._found(name) is not None

    def create(self, table: Table, may_replace: bool = True) -> None:
        if storage.is_local(self.location):
            os.makedirs(self.address(table.name), exist_ok=True)
        self._opened.pop(table.name, None)
        DeltaTable.create(
            delta_uri(self.address(table.name)),
            table.schema,
            mode="overwrite" if may_replace and self.exists(table.name) else "error",
            partition_by=list(table.partitions),
            configuration={**table.properties(), **_RETENTION},
            storage_options=storage_options(self.location),
            raise_if_key_not_exists=False,
        )

    @contextmanager
    def temporary(self, table: Table) -> Iterator[None]:
        with storage.temporary_folder(self.address(table.name)):
            self.create(table)
            yield

    def schema(self, name: str) -> pa.Schema:
        return _schema(self._log(name))

    def add_columns(self, name: str, columns: pa.Schema) -> None:
        self._open(name).alter.add_columns(Schema.from_arrow(columns).fields)

    def version(self, name: str) -> int:
        return self._log(name).version

    def size(self, name: str) -> int:
        return self._log(name).table_bytes()

    def highest(self, table: Table) -> int:
        files = self.files(table.name)
        if any(table.sorted_by not in file.highest for file in files):
            return super().highest(table)
        return int(max((file.highest[table.sorted_by] for file in files), default=0))

    def _read(
        self, name: str, version: int | None, snapshots: Collection[str] | None = None
    ) -> "DataFrame":
        log = self._log(name)
        table = scans.Scanned(self.address(name), log, _schema(log), version)
        return scans.scan(self._spark(), table, snapshots, self.scratch)

    def _rows(self, name: str, columns: Sequence[str], where: str | None) -> pa.Table:
        found = None
        while found is None:
            opened = self._open(name)
            version = opened.version()
            try:
                # `to_pyarrow_table` can abort the process at exit, or else needs a recent pyarrow.
                found = opened.scan(list(columns), where).read_all()
            except Exception:
                # The writer may have replaced the version, and deleted its files, under a reader.
                if self.version(name) == version:
                    raise
        return pa.table({column: found[column].to_pylist() for column in columns})

    def insert(self, table: Table, rows: pa.Table) -> None:
        added = write_files(self.location, ((table, batch) for batch in rows.to_batches()))
        self._swap(table.name, list(added), [])

    def upsert(
        self, table: Table, rows: pa.Table, keys: Sequence[str], if_new: Append | None = None
    ) -> None:
        if if_new and self._is_done(table, if_new):
            return
        replaced = [] if if_new else self._files_of_only(table, rows, keys)
        if replaced is not None:
            added = write_files(self.location, ((table, batch) for batch in rows.to_batches()))
            self._swap(table.name, list(added), replaced, if_new)
            return
        merge = self._open(table.name).merge(
            rows,
            same_keys(table, rows, keys),
            source_alias="new",
            target_alias="old",
            writer_properties=_ZSTD,
        )
        with self.committing(table.name):
            merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def _files_of_only(
        self, table: Table, rows: pa.Table, keys: Sequence[str]
    ) -> list[DataFile] | None:
        """Return the files that hold a single row's key, if the log shows they hold no other."""
        key = table.sorted_by
        if len(rows) != 1 or list(keys) != [key]:
            return None
        value, found = rows[key][0].as_py(), []
        for file in self.files(table.name):
            low, high = file.lowest.get(key), file.highest.get(key)
            if low == high == value:
                found.append(file)
            elif low is None or low <= value <= high:
                return None
        return found

    def write(self, table: Table, rows: Callable[[], Rows], commit: Commit) -> None:
        if not self._is_done(table, commit):
            lake = self.location
            files = rows().consume(lambda made: write_files(lake, ((table, b) for b in made)))
            self._commit(table, files, commit)

    def delete(self, name: str, where: str) -> None:
        table = self._open(name)
        with self.committing(name):
            if can_delete_rows(self.location):
                table.delete(where, writer_properties=_ZSTD)
                return
            merge = table.merge(pa.table({"_any": [0]}), where, writer_properties=_ZSTD)
            merge.when_matched_delete().execute()

    def clear(self, name: str, snapshot: str) -> None:
        self._swap(name, [], self.files(name, [snapshot]))

    def append(
        self,
        outputs: Sequence[tuple[Table, Sequence[Sequence[Item]]]],
        read: Callable[[Table, Sequence[Item]], Batches],
    ) -> Write:
        lake, tables = self.location, [table for table, _ in outputs]

        def write(tasks: list[tuple[int, Sequence[Item]]]) -> Iterator[DataFile]:
            rows = ((tables[n], batch) for n, items in tasks for batch in read(tables[n], items))
            return write_files(lake, rows)

        tasks = [[(n, items)] for n, (_, some) in enumerate(outputs) for items in some]
        return self._writing(tasks, write, tables)

    def derive(
        self,
        snapshot: str,
        batches: range,
        columns: Sequence[str],
        derivation: Derivation,
        tables: Sequence[Table],
    ) -> Write:
        lake, first, last = self.location, batches[0], batches[-1]

        def documents(files: list[DataFile]) -> Batches:
            for file, parts in read_files(lake, files, columns):
                # Compaction puts several batches in one file.
                is_mixed = file.lowest["batch"] < first or file.highest["batch"] > last
                for rows in parts:
                    numbers = rows["batch"].to_numpy()
                    yield rows.filter((first <= numbers) & (numbers <= last)) if is_mixed else rows

        inputs = [
            file
            for file in self.files(DOCUMENTS.name, [snapshot])
            if file.lowest["batch"] <= last and first <= file.highest["batch"]
        ]
        return self._writing(
            file_tasks(inputs),
            lambda files: write_files(lake, derivation(documents(files), tables)),
            tables,
        )

    def derived_through(self, name: str, snapshot: str, known: Append) -> int:
        reached = self._log(name).header.transactions.get(known.writer, {})
        return max(known.sequence, int(reached.get("version", 0)))

    def _writing(
        self,
        tasks: Sequence[Sequence[Item]],
        write: Callable[[list[Item]], Iterator[DataFile]],
        tables: Sequence[Table],
    ) -> Write:
        def commit(written: list[DataFile], commits: Sequence[Append]) -> None:
            for table, once in zip(tables, commits, strict=True):
                files = [file for file in written if file.table == table.name]
                if self._is_done(table, once):
                    # A killed run had got this far.
                    storage.remove_files(self.address(table.name), [file.path for file in files])
                else:
                    self._commit(table, files, once)

        return Write(partial(run_tasks, self._spark(), self.shares(tasks), write), commit)

    def join_documents(
        self, snapshot: str, chosen: "DataFrame", sizes: Mapping[str, int], columns: Sequence[str]
    ) -> Rows:
        files = self.files(DOCUMENTS.name, [snapshot])
        tasks = file_tasks([file for file in files if file.partition["language"] in sizes])
        return look_up_text(self._spark(), self.location, tasks, chosen, columns, self.scratch)

    def free(
        self,
        name: str,
        keep: Sequence[int],
        snapshots: Collection[str] | None = None,
        dry_run: bool = False,
    ) -> int:
        log, freed = self._log(name), 0
        # A snapshot at a time, so that the driver never lists a whole large table.
        for folder, some in self._folders(name, log, snapshots):
            needed = set().union(*(log.paths(some, version) for version in {log.version, *keep}))
            unneeded = {
                path: size
                for below, size in storage.sizes_in(self.address(f"{name}/{folder}")).items()
                if (path := folder + below) not in needed
                and not path.startswith("_")
                and path.endswith((".parquet", ".partial", ".crc"))
            }
            freed += sum(unneeded.values())
            if not dry_run:
                storage.remove_files(self.address(name), list(unneeded))
        return freed

    def _folders(
        self, name: str, log: DeltaLog, snapshots: Collection[str] | None
    ) -> list[tuple[str, list[str] | None]]:
        """Return the folders below a table's own that hold these snapshots, and which each has."""
        if log.header.partitions[:1] == ["snapshot"]:
            names = [n for n in storage.names_in(self.address(name)) if n[0] not in "_."]
            # Another writer may have put files elsewhere.
            if all(n.startswith("snapshot=") and "%" not in n for n in names):
                stored = (n.removeprefix("snapshot=") for n in names)
                return [
                    (f"snapshot={s}/", [s]) for s in stored if snapshots is None or s in snapshots
                ]
        return [("", None)]

    def purge(self, name: str, keep: Sequence[int]) -> None:
        self.free(name, keep)

    def erase(self, name: str, pages: Erased, versions: Sequence[int]) -> dict[int, int]:
        if pages.ids is None:
            return super().erase(name, pages, versions)
        replacements, successors = self._rewritten(name, pages, versions), {}
        for version in versions:
            successors[version] = self._restore(name, version, replacements)
        return successors

    def _rewritten(
        self, name: str, pages: Erased, versions: Sequence[int]
    ) -> dict[str, list[DataFile]]:
        """Write each file that holds a page again without it, once for all versions."""
        ids = pages.ids or []
        files = {
            file.path: file
            for snapshot in pages.snapshots
            for version in versions
            for file in self.files(name, [snapshot], version)
            if file.partition.get("language") in (None, *pages.languages) and may_hold(file, ids)
        }.values()
        rewrite = partial(rewrite_without, self.location, self._stored(name), pa.array(ids))
        if sum(file.size + _FILE_BYTES for file in files) <= _TASK_BYTES:
            # A Spark job would cost more than the work.
            return dict(rewrite(list(files)))
        return dict(run_tasks(self._spark(), self.shares(file_tasks(list(files))), rewrite))

    def _restore(self, name: str, version: int, replacements: Mapping[str, list[DataFile]]) -> int:
        """Make `version` current again, with some files replaced, and return its new number."""
        log, added, removed = self._log(name), [], []
        for _, some in self._folders(name, log, None):
            old = log.files(some, version)
            wanted = {new.path: new for file in old for new in replacements.get(file.path, [file])}
            current = {file.path: file for file in log.files(some)}
            added += [file for path, file in wanted.items() if path not in current]
            removed += [file for path, file in current.items() if path not in wanted]
        self._swap(name, added, removed)
        return log.version

    def compact(
        self, names: Sequence[str], snapshot: str | None = None, dry_run: bool = False
    ) -> dict[str, int]:
        groups = {name: list(self._small_files(name, snapshot)) for name in names}
        size = sum(file.size for some in groups.values() for group in some for file in group)
        if size and not dry_run:
            if not has_room(self.location, size):
                return dict.fromkeys(names, 0)
            merge = partial(merge_files, self.location, {n: self._stored(n) for n in names})
            tasks = merging_tasks([group for some in groups.values() for group in some])
            merged = run_tasks(self._spark(), self.shares(tasks), merge)
            for name, some in groups.items():
                added = [file for file in merged if file.table == name]
                self._swap(name, added, [file for group in some for file in group])
        return {name: sum(len(group) - 1 for group in some) for name, some in groups.items()}

    def _stored(self, name: str) -> Table:
        """The stored schema, so that rewriting a file drops no column of a later release."""
        return replace(self.definition(name), schema=self.schema(name))

    def _small_files(self, name: str, snapshot: str | None) -> Iterator[list[DataFile]]:
        log = self._log(name)
        for _, some in [("", [snapshot])] if snapshot else self._folders(name, log, None):
            yield from small_file_groups(log.files(some))

    def sql_name(self, name: str) -> str:
        return quote("delta", storage.spark_uri(self.address(name)))

    def files(
        self, name: str, snapshots: Collection[str] | None = None, version: int | None = None
    ) -> list[DataFile]:
        """Return the files that the log lists, by partition and first id."""
        return self._log(name).files(snapshots, version)

    def iter_rows(
        self, name: str, columns: Sequence[str], version: int | None = None, **partition: str
    ) -> Iterator[dict[str, Any]]:
        """Read a whole table, or one partition, on the driver. Columns that it lacks are null."""
        files = [
            f for f in self.files(name, None, version) if partition.items() <= f.partition.items()
        ]
        for _, batches in read_files(self.location, files, columns):
            for batch in batches:
                yield from batch.to_pylist()

    def on_driver(
        self, table: Table, columns: Sequence[str], snapshots: Collection[str]
    ) -> pa.Table:
        """Read snapshots that fit in memory, without Spark."""
        schema = pa.schema(map(table.schema.field, columns))
        opened = read_files(self.location, self.files(table.name, snapshots), columns)
        parts = [pa.table(batch).cast(schema) for _, batches in opened for batch in batches]
        return pa.concat_tables([schema.empty_table(), *parts]).combine_chunks()

    def write_from_driver(self, table: Table, rows: pa.Table, commit: Replace) -> None:
        """Store those of `rows` that are in the snapshots of `commit`, without Spark."""
        rows = rows.filter(pc.field("snapshot").isin(commit.snapshots))
        rows = rows.sort_by([(name, "ascending") for name in (*table.partitions, table.sorted_by)])
        added = write_files(self.location, ((table, batch) for batch in rows.to_batches()))
        self._commit(table, list(added), commit)

    def _found(self, name: str) -> DeltaLog | None:
        log = self._logs.get(name) or DeltaLog(self.address(name), name)
        log.refresh()
        if log.version < 0:
            return None
        self._check_format(name, log.header.metadata["configuration"])
        if log.header.protocol["minReaderVersion"] > 1:
            raise UsageError(
                f"Another program has given {self.address(name)} a Delta feature that this one "
                f"cannot read ({json.dumps(log.header.protocol)}). Drop it with Spark's "
                "ALTER TABLE ... DROP FEATURE."
            )
        self._logs[name] = log
        return log

    def _log(self, name: str) -> DeltaLog:
        if log := self._found(name):
            return log
        raise RedPajamaError(f"The table {self.address(name)} is missing. Restore its folder.")

    def _open(self, name: str) -> DeltaTable:
        """Give the table to delta-rs, which loads the list of all its files."""
        if name in self._opened:
            self._opened[name].update_incremental()
        else:
            self._log(name)
            options = storage_options(self.location)
            self._opened[name] = DeltaTable(delta_uri(self.address(name)), storage_options=options)
        return self._opened[name]

    def _is_done(self, table: Table, commit: Commit) -> bool:
        if not isinstance(commit, Append):
            return False
        reached = self._log(table.name).header.transactions.get(commit.writer)
        return reached is not None and reached["version"] >= commit.sequence

    def _commit(self, table: Table, added: Sequence[DataFile], commit: Commit) -> None:
        if isinstance(commit, Append):
            self._swap(table.name, added, [], commit)
        else:
            removed = [file for one in commit.snapshots for file in self.files(table.name, [one])]
            self._swap(table.name, added, removed)

    def _swap(
        self,
        name: str,
        added: Sequence[DataFile],
        removed: Sequence[DataFile],
        once: Append | None = None,
    ) -> None:
        """`removed` must come from the log as it was last read."""
        if not added and not removed:
            return
        log, now = self._logs.get(name) or self._log(name), int(time.time() * 1000)
        with self.committing(name):
            if log.header.protocol["minWriterVersion"] > 2:
                # Another program has turned on a feature. delta-rs knows which it can honour.
                _commit_with_features(self._open(name), added, removed, once, now)
                return
            actions = [
                *(add_action(f, now) for f in added),
                *(remove_action(f, now) for f in removed),
            ]
            if once:
                actions.append({"txn": {"appId": once.writer, "version": once.sequence}})
            log.commit(actions)


def _commit_with_features(
    table: DeltaTable,
    added: Sequence[DataFile],
    removed: Sequence[DataFile],
    once: Append | None,
    now: int,
) -> None:
    actions: list[AddAction | RemoveAction] = [
        *(AddAction(f.path, f.size, f.partition, now, True, f.stats()) for f in added),
        *(RemoveAction(f.path, True, now, f.size, dict(f.partition)) for f in removed),
    ]
    transactions = [Transaction(once.writer, once.sequence)] if once else []
    table.create_write_transaction(
        actions,
        "append",
        table.schema(),
        table.metadata().partition_columns,
        commit_properties=CommitProperties(app_transactions=transactions),
    )


def _schema(log: DeltaLog) -> pa.Schema:
    return pa.schema(Schema.from_json(log.header.metadata["schemaString"]).to_arrow())


def delta_uri(address: str) -> str:
    """Return an address as delta-rs takes it."""
    if storage.is_local(address):
        return address
    return f"{storage.scheme(address)}://{address.partition('://')[2]}"


def storage_options(location: str) -> dict[str, str]:
    if storage.scheme(location) != "s3":
        return {}
    options = {}
    if region := storage.s3_region(storage.bucket_of(location)):
        options["AWS_REGION"] = region
    if os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://"):
        options["allow_http"] = "true"
    return options
