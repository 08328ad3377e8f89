"""The tables of a folder lake. Executors write the Parquet files, and delta-rs commits them.

Rows then never cross from Python to the JVM, which is slow at text and slower at arrays.
"""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable, Schema, WriterProperties
from deltalake.exceptions import TableNotFoundError
from deltalake.transaction import AddAction, CommitProperties, RemoveAction, Transaction

from redpajama_spark import storage
from redpajama_spark.engine.tasks import Batches, Rows, pack, run_tasks, spark_schema
from redpajama_spark.lake.compaction import merge_files, small_file_groups
from redpajama_spark.lake.data_files import DataFile, read_file, write_files
from redpajama_spark.lake.schemas import DOCUMENTS, Table
from redpajama_spark.lake.tables import Append, Commit, Derivation, Tables, quote
from redpajama_spark.lake.text_lookup import look_up_text

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_TASK_BYTES = 32 << 20
# Larger tables are read through Delta's connector, which can skip files.
_FEW_FILES = 1000
_ZSTD = WriterProperties(compression="ZSTD", compression_level=1)
# We delete old files ourselves. Delta must not refuse a kept version for its age.
_RETENTION = dict.fromkeys(
    ("delta.logRetentionDuration", "delta.deletedFileRetentionDuration"), "interval 36500 days"
)


class PathTables(Tables):
    def __init__(self, location: str, spark: Callable[[], "SparkSession"]) -> None:
        super().__init__(location, spark)
        self._opened: dict[str, DeltaTable] = {}

    def address(self, name: str) -> str:
        return storage.join(self.location, name)

    def exists(self, name: str) -> bool:
        if name not in self._opened and not storage.exists(self.address(f"{name}/_delta_log")):
            return False
        try:
            self._open(name)
        except TableNotFoundError:
            return False
        return True

    def create(self, table: Table) -> None:
        if storage.is_local(self.location):
            os.makedirs(self.address(table.name), exist_ok=True)
        self._opened[table.name] = DeltaTable.create(
            self._uri(table.name),
            table.schema,
            mode="overwrite" if self.exists(table.name) else "error",
            partition_by=list(table.partitions),
            configuration={**table.properties(), **_RETENTION},
            storage_options=_storage_options(self.location),
            raise_if_key_not_exists=False,
        )

    def schema(self, name: str) -> pa.Schema:
        return pa.schema(self._open(name).schema().to_arrow())

    def add_columns(self, name: str, columns: pa.Schema) -> None:
        self._open(name).alter.add_columns(Schema.from_arrow(columns).fields)

    def version(self, name: str) -> int:
        return self._open(name).version()

    def size(self, name: str) -> int:
        return sum(file.size for file in self.files(name))

    def _read(self, name: str, version: int | None) -> "DataFrame":
        table = self._open(name)
        if storage.is_local(self.location) and len(table.file_uris()) <= _FEW_FILES:
            return self._read_listed(name, self.files(name, version=version))
        reader = self._spark().read.format("delta")
        if version is not None:
            reader = reader.option("versionAsOf", version)
        return reader.load(storage.spark_uri(self.address(name)))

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

    def upsert(self, table: Table, rows: pa.Table, keys: Sequence[str]) -> None:
        same = " AND ".join(f"old.{key} = new.{key}" for key in keys)
        merge = self._open(table.name).merge(
            rows, same, source_alias="new", target_alias="old", writer_properties=_ZSTD
        )
        with self.committing(table.name):
            merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def write(self, table: Table, rows: Callable[[], Rows], commit: Commit) -> None:
        if not self._is_done(table, commit):
            lake = self.location
            files = rows().consume(lambda made: write_files(lake, ((table, b) for b in made)))
            self._commit(table, files, commit)

    def delete(self, name: str, where: str) -> None:
        with self.committing(name):
            self._open(name).delete(where, writer_properties=_ZSTD)

    def derive(
        self,
        snapshot: str,
        batch: int,
        columns: Sequence[str],
        derivation: Derivation,
        outputs: Sequence[tuple[Table, Append]],
    ) -> None:
        outputs = [(table, commit) for table, commit in outputs if not self._is_done(table, commit)]
        if not outputs:
            return
        lake, wanted = self.location, [table for table, _ in outputs]

        def documents(files: Iterator[DataFile]) -> Batches:
            for file in files:
                for rows in read_file(lake, file, columns):
                    # Compaction puts several batches in one file.
                    is_mixed = file.lowest["batch"] != file.highest["batch"]
                    yield rows.filter(rows["batch"].to_numpy() == batch) if is_mixed else rows

        inputs = [
            file
            for file in self.files(DOCUMENTS.name, snapshot)
            if file.lowest["batch"] <= batch <= file.highest["batch"]
        ]
        written = run_tasks(
            self._spark(),
            pack(inputs, lambda file: file.size, _TASK_BYTES),
            lambda files: write_files(lake, derivation(documents(files), wanted)),
        )
        for table, commit in outputs:
            self._commit(table, [file for file in written if file.table == table.name], commit)

    def join_documents(
        self, snapshot: str, chosen: "DataFrame", sizes: Mapping[str, int], columns: Sequence[str]
    ) -> Rows:
        files = [
            f for f in self.files(DOCUMENTS.name, snapshot) if f.partition["language"] in sizes
        ]
        tasks = pack(files, lambda file: file.size, _TASK_BYTES)
        return look_up_text(self._spark(), self.location, tasks, chosen, columns)

    def free(self, name: str, keep: Sequence[int], dry_run: bool = False) -> int:
        versions = {self.version(name), *keep}
        needed = {file.path for version in versions for file in self.files(name, version=version)}
        files, folder = storage.filesystem(self.address(name))
        unneeded = {
            path: int(details["size"])
            for path, details in files.find(folder, detail=True).items()
            if (relative := path.removeprefix(folder).lstrip("/")) not in needed
            and not relative.startswith("_")
            and relative.endswith((".parquet", ".partial", ".crc"))
        }
        if unneeded and not dry_run:
            # `rm` would read brackets in a local path as a pattern.
            if storage.is_local(self.location):
                for path in unneeded:
                    os.remove(path)
            else:
                files.rm(list(unneeded))
        return sum(unneeded.values())

    def purge(self, name: str, keep: Sequence[int]) -> bool:
        self.free(name, keep)
        return True

    def compact(self, name: str, dry_run: bool = False) -> int:
        groups = list(small_file_groups(self.files(name)))
        if groups and not dry_run:
            # The stored schema, so that merging drops no column that a later release added.
            lake, table = self.location, replace(self.definition(name), schema=self.schema(name))
            tasks = pack(groups, lambda group: sum(file.size for file in group), _TASK_BYTES)
            merged = run_tasks(self._spark(), tasks, lambda some: merge_files(lake, table, some))
            self._swap(name, merged, [file for group in groups for file in group])
        return sum(len(group) - 1 for group in groups)

    def sql_name(self, name: str) -> str:
        return quote("delta", storage.spark_uri(self.address(name)))

    def files(
        self, name: str, snapshot: str | None = None, version: int | None = None
    ) -> list[DataFile]:
        """Return the files that the log lists, by partition and first id."""
        table = self._open(name)
        if version not in (None, table.version()):
            table = DeltaTable(self._uri(name), version, _storage_options(self.location))
        actions = pa.table(table.get_add_actions(flatten=True))
        if snapshot and len(actions):
            actions = actions.filter(actions["partition.snapshot"].to_numpy() == snapshot)
        files = [
            DataFile(
                name,
                unquote(action["path"]),
                _with_prefix(action, "partition."),
                action["size_bytes"],
                action["num_records"],
                _with_prefix(action, "min."),
                _with_prefix(action, "max."),
            )
            for action in actions.to_pylist()
        ]
        return sorted(files, key=lambda f: (*f.partition.values(), f.lowest.get("id") or ""))

    def _read_listed(self, name: str, files: Sequence[DataFile]) -> "DataFrame":
        """Give Spark the files directly. Replaying the log again would cost a small job seconds."""
        spark, schema = self._spark(), spark_schema(self.schema(name))
        if not files:
            return spark.createDataFrame([], schema)
        folder = storage.spark_uri(self.address(name))
        paths = [storage.spark_pattern(self.address(f"{name}/{file.path}")) for file in files]
        reader = spark.read.schema(schema).option("basePath", folder)
        return reader.parquet(*paths).select(*schema.names)

    def _uri(self, name: str) -> str:
        address = self.address(name)
        if storage.is_local(address):
            return address
        return f"{storage.scheme(address)}://{address.partition('://')[2]}"

    def _open(self, name: str) -> DeltaTable:
        if name in self._opened:
            self._opened[name].update_incremental()
        else:
            table = DeltaTable(self._uri(name), storage_options=_storage_options(self.location))
            self._check_format(name, table.metadata().configuration)
            self._opened[name] = table
        return self._opened[name]

    def _is_done(self, table: Table, commit: Commit) -> bool:
        if not isinstance(commit, Append):
            return False
        reached = self._open(table.name).transaction_version(commit.writer)
        return reached is not None and reached >= commit.sequence

    def _commit(self, table: Table, added: Sequence[DataFile], commit: Commit) -> None:
        if isinstance(commit, Append):
            if added:
                self._swap(table.name, added, [], Transaction(commit.writer, commit.sequence))
            return
        removed = [file for name in commit.snapshots for file in self.files(table.name, name)]
        if added or removed:
            self._swap(table.name, added, removed)

    def _swap(
        self,
        name: str,
        added: Sequence[DataFile],
        removed: Sequence[DataFile],
        *transactions: Transaction,
    ) -> None:
        now = math.floor(time.time() * 1000)
        actions: list[AddAction | RemoveAction] = [
            *(AddAction(f.path, f.size, f.partition, now, True, f.stats()) for f in added),
            *(RemoveAction(f.path, True, now, f.size, dict(f.partition)) for f in removed),
        ]
        table = self._open(name)
        with self.committing(name):
            table.create_write_transaction(
                actions,
                "append",
                table.schema(),
                table.metadata().partition_columns,
                commit_properties=CommitProperties(app_transactions=list(transactions)),
            )


def _with_prefix(action: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): v for key, v in action.items() if key.startswith(prefix)}


def _storage_options(location: str) -> dict[str, str]:
    plain_http = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")
    return {"allow_http": "true"} if plain_http and storage.scheme(location) == "s3" else {}
