"""Tables that only Spark can write: in a catalog, or on a file system such as HDFS."""

import math
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.hadoop import temporary_hadoop_folder
from redpajama_spark.engine.session import task_slots, temporary_conf, unlogged_query_errors
from redpajama_spark.engine.tasks import Batches, Item, Rows, rows_from_tasks, spark_schema
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.conflicts import retrying_conflicts
from redpajama_spark.lake.data_files import dictionary_columns
from redpajama_spark.lake.schemas import DOCUMENTS, Table
from redpajama_spark.lake.spill import read_spilled, spill
from redpajama_spark.lake.tables import (
    Append,
    Commit,
    Derivation,
    Tables,
    Write,
    one_of,
    quote,
    same_keys,
)

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_FILE_CHARACTERS = 256 << 20
# A language with fewer documents than this in each batch has small files.
_RARE_DOCUMENTS = 7000
# Databricks turns both on by default. Deletion vectors would shut out other readers, and optimized
# writes would shuffle all rows once more and lose their order.
_PORTABLE = {"delta.enableDeletionVectors": "false", "delta.autoOptimize.optimizeWrite": "false"}
_RETENTION, _DEFAULT_RETENTION = "delta.deletedFileRetentionDuration", timedelta(days=7)
_LISTING_TASKS = "spark.sql.sources.parallelPartitionDiscovery.parallelism"
_WRITE_CONF = {
    "spark.sql.parquet.compression.codec": "zstd",
    "parquet.compression.codec.zstd.level": "1",
    "parquet.size.statistics.enabled": "false",
    # For tables that were made without the property.
    "spark.databricks.delta.optimizeWrite.enabled": "false",
    # Spark 3.5 limits batches by rows alone, and a column of pages must stay under 2 GiB.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "400",
    "spark.sql.parquet.columnarReaderBatchSize": "400",
}
_FEW_ROWS_CONF = {
    # Generating code for Delta's own queries takes longer than interpreting them.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    # Delta would first copy a merge's rows, in case they differ when read again.
    "spark.databricks.delta.merge.materializeSource": "none",
}


class SparkTables(Tables):
    # Spark writes and commits in one step, so these jobs cannot overlap. They are long instead.
    derived_per_core = 1_000_000
    purge_keeps_versions = False

    def __init__(self, location: str, spark: Callable[[], "SparkSession"], catalog: bool) -> None:
        super().__init__(location, spark)
        self._in_catalog = catalog
        self._checked: set[str] = set()
        self._created: set[str] = set()
        self._versions: dict[str, int] = {}

    @contextmanager
    def committing(self, name: str) -> Iterator[None]:
        with super().committing(name):
            try:
                yield
            finally:
                self._versions.pop(name, None)

    def address(self, name: str) -> str:
        return f"{self.location}.{name}" if self._in_catalog else f"{self.location}/{name}"

    def exists(self, name: str) -> bool:
        from pyspark.errors import AnalysisException

        if name not in self._checked:
            try:
                with unlogged_query_errors():
                    properties = self._sql(f"SHOW TBLPROPERTIES {self.sql_name(name)}")
            except AnalysisException as error:
                if any(sign in str(error) for sign in ("NOT_FOUND", "NOT_EXIST", "MISSING_DELTA")):
                    return False
                if "REQUIRES_SINGLE_PART_NAMESPACE" in str(error):
                    raise UsageError(
                        f"--lake {self.location}: Spark has no catalog "
                        f"'{self.location.partition('.')[0]}'. Its own is spark_catalog. If you "
                        f"meant a folder, write ./{self.location}"
                    ) from error
                raise
            self._check_format(name, {row[0]: row[1] for row in properties})
            self._checked.add(name)
        return True

    def create(self, table: Table, may_replace: bool = True) -> None:
        # In Unity Catalog, even IF NOT EXISTS needs the right to create schemas.
        if self._in_catalog and not self._checked and not self._has_schema():
            self._sql(f"CREATE SCHEMA IF NOT EXISTS {self._schema_name}")
        columns = _columns_ddl(table.schema)
        partitions = f"PARTITIONED BY ({', '.join(table.partitions)})" if table.partitions else ""
        properties = ", ".join(
            f"'{k}' = '{v}'" for k, v in (table.properties() | _PORTABLE).items()
        )
        verb = "REPLACE" if may_replace and self.exists(table.name) else "CREATE"
        with self._on_few_rows():
            self._sql(
                f"{verb} TABLE {self.sql_name(table.name)} ({columns}) USING delta {partitions} "
                f"TBLPROPERTIES ({properties})"
            )
        self._checked.add(table.name)
        self._versions.pop(table.name, None)
        if verb == "CREATE":
            self._created.add(table.name)

    @property
    def _schema_name(self) -> str:
        return quote(*self.location.split("."))

    def _has_schema(self) -> bool:
        return bool(self._spark().catalog.databaseExists(self._schema_name))

    @contextmanager
    def temporary(self, table: Table) -> Iterator[None]:
        with ExitStack() as undo:
            if self._in_catalog:
                if not self._has_schema():
                    undo.callback(self._drop_schema_if_empty)
            elif storage.is_local(self.location):
                undo.enter_context(storage.temporary_folder(self.address(table.name)))
            else:
                undo.enter_context(temporary_hadoop_folder(self._spark(), self.address(table.name)))
            self.create(table)
            undo.callback(self._checked.discard, table.name)
            if self._in_catalog:
                undo.callback(self._sql, f"DROP TABLE {self.sql_name(table.name)}")
            yield

    def _drop_schema_if_empty(self) -> None:
        # A run may have begun in it meanwhile.
        with suppress(Exception):
            self._sql(f"DROP SCHEMA {self._schema_name} RESTRICT")

    def schema(self, name: str) -> pa.Schema:
        from pyspark.sql.pandas.types import to_arrow_type

        # Each version of Spark has its own way to be told a timestamp's zone.
        time = pa.timestamp("us", "UTC")
        return pa.schema(
            (f.name, time if f.dataType.typeName() == "timestamp" else to_arrow_type(f.dataType))
            for f in self._read(name, None).schema
        )

    def add_columns(self, name: str, columns: pa.Schema) -> None:
        self._sql(f"ALTER TABLE {self.sql_name(name)} ADD COLUMNS ({_columns_ddl(columns)})")
        self._versions.pop(name, None)

    def version(self, name: str) -> int:
        # Asking takes a Spark job, and while we are the writer nobody else changes the rows.
        if not self.scratch or name not in self._versions:
            history = self._sql(f"DESCRIBE HISTORY {self.sql_name(name)} LIMIT 1")
            self._versions[name] = int(history[0]["version"])
        return self._versions[name]

    def size(self, name: str) -> int:
        return int(self._sql(f"DESCRIBE DETAIL {self.sql_name(name)}")[0]["sizeInBytes"])

    def _read(
        self, name: str, version: int | None, snapshots: Collection[str] | None = None
    ) -> "DataFrame":
        self.exists(name)
        as_of = "" if version is None else f" VERSION AS OF {version:d}"
        return self._spark().sql(f"SELECT * FROM {self.sql_name(name)}{as_of}")

    def _rows(self, name: str, columns: Sequence[str], where: str | None) -> pa.Table:
        found = self._read(name, None).where(where or "true").select(*columns).collect()
        return pa.table({column: [_in_utc(row[column]) for row in found] for column in columns})

    def insert(self, table: Table, rows: pa.Table) -> None:
        with self._on_few_rows(), self.committing(table.name):
            self._from_driver(table, rows).writeTo(self.sql_name(table.name)).append()

    def upsert(
        self, table: Table, rows: pa.Table, keys: Sequence[str], if_new: Append | None = None
    ) -> None:
        frame = self._from_driver(table, rows)
        if if_new:
            with self._on_few_rows():
                self._commit(table, frame, if_new)
            return
        view = f"new_rows_{uuid.uuid4().hex}"
        frame.createTempView(view)
        same = same_keys(table, rows, keys)
        with self._on_few_rows(), self.committing(table.name):
            self._sql(
                f"MERGE INTO {self.sql_name(table.name)} old USING {view} new ON {same} "
                "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
            )
        self._spark().catalog.dropTempView(view)

    def _on_few_rows(self) -> AbstractContextManager[None]:
        return temporary_conf(self._spark(), _FEW_ROWS_CONF)

    def _from_driver(self, table: Table, rows: pa.Table) -> "DataFrame":
        values = [tuple(row.values()) for row in rows.to_pylist()]
        return self._spark().createDataFrame(values, spark_schema(table.schema)).coalesce(1)

    def write(self, table: Table, rows: Callable[[], Rows], commit: Commit) -> None:
        with temporary_conf(self._spark(), _WRITE_CONF | _column_conf(table)):
            # Spark sorts by partition before it writes, and would lose the order of ids.
            order = (*table.partitions, table.sorted_by)
            frame = _as_frame(rows(), table.schema).sortWithinPartitions(*order)
            self._commit(table, frame, commit)

    def _commit(self, table: Table, frame: "DataFrame", commit: Commit) -> None:
        from pyspark.sql import functions as F

        # Not saveAsTable, whose overwrite can replace the table's definition as well.
        writer = frame.writeTo(self.sql_name(table.name))
        with self.committing(table.name):
            if isinstance(commit, Append):
                writer.options(txnAppId=commit.writer, txnVersion=commit.sequence).append()
            else:
                replaced = F.expr(one_of("snapshot", commit.snapshots))
                retrying_conflicts(lambda: writer.overwrite(replaced))

    def delete(self, name: str, where: str) -> None:
        with self.committing(name):
            self._sql(f"DELETE FROM {self.sql_name(name)} WHERE {where}")

    def append(
        self,
        outputs: Sequence[tuple[Table, Sequence[Sequence[Item]]]],
        read: Callable[[Table, Sequence[Item]], Batches],
    ) -> Write:
        planned = [(table, self.shares(tasks)) for table, tasks in outputs]

        def write_all(_: None, commits: Sequence[Append]) -> None:
            for (table, shares), commit in zip(planned, commits, strict=True):
                rows = partial(rows_from_tasks, self._spark(), shares, partial(read, table))
                self.write(table, rows, commit)

        return Write(lambda: None, write_all)

    def derive(
        self,
        snapshot: str,
        batches: range,
        columns: Sequence[str],
        derivation: Derivation,
        tables: Sequence[Table],
    ) -> Write:
        def write_all(_: None, commits: Sequence[Append]) -> None:
            documents = self.read(DOCUMENTS.name, snapshots=[snapshot])
            documents = documents.where(f"batch BETWEEN {batches[0]:d} AND {batches[-1]:d}")
            made = Rows(documents.select(*columns))
            if len(tables) == 1:
                made = made.then(lambda some: (rows for _, rows in derivation(some, tables)))
                self.write(tables[0], lambda: made, commits[0])
                return
            assert self.scratch, "Only the writer derives rows."
            folder = storage.join(self.scratch, uuid.uuid4().hex)
            with temporary_conf(self._spark(), _WRITE_CONF):
                files = made.consume(lambda some: spill(folder, derivation(some, tables)))
            outputs = [(t, [[uri] for name, uri in files if name == t.name]) for t in tables]
            self.append(outputs, read_spilled).commit(None, commits)
            storage.remove(folder)

        return Write(lambda: None, write_all)

    def derived_through(self, name: str, snapshot: str, known: Append) -> int:
        later = self.read(name, snapshots=[snapshot]).where(f"batch > {known.sequence:d}")
        return int(later.selectExpr("max(batch)").collect()[0][0] or known.sequence)

    def join_documents(
        self, snapshot: str, chosen: "DataFrame", sizes: Mapping[str, int], columns: Sequence[str]
    ) -> Rows:
        from pyspark.sql import functions as F

        files = {language: math.ceil(size / _FILE_CHARACTERS) for language, size in sizes.items()}
        counts = F.create_map(*(F.lit(part) for pair in files.items() for part in pair))
        file = F.pmod(F.xxhash64(F.substring("id", 1, 16)), counts[F.col("language")])
        documents = self.read(DOCUMENTS.name, snapshots=[snapshot])
        keys = ["language", "file", "id"]
        values = [column for column in [*chosen.columns, *columns] if column not in keys]
        # A join would shuffle text by id, and a second time into files. Grouping needs one shuffle.
        merged = (
            documents.select("language", "id", *columns)
            .unionByName(chosen, allowMissingColumns=True)
            .withColumn("file", file if files else F.lit(0))
            .repartition(2 * sum(files.values()) or 1, "language", "file")
            .groupBy(*keys)
            .agg(*(F.first(column, ignorenulls=True).alias(column) for column in values))
        )
        return Rows(merged.where("batch IS NOT NULL AND text IS NOT NULL").drop("file"))

    def free(
        self,
        name: str,
        keep: Sequence[int],
        snapshots: Collection[str] | None = None,
        dry_run: bool = False,
    ) -> None:
        if not dry_run and not self._is_too_young_to_vacuum(name):
            self._vacuum(name)

    def compact(
        self, names: Sequence[str], snapshot: str | None = None, dry_run: bool = False
    ) -> dict[str, None]:
        where = ""
        if snapshot:
            # OPTIMIZE would rewrite every file of under a gigabyte, and so the whole snapshot.
            counts = self.read(DOCUMENTS.name, snapshots=[snapshot]).groupBy("language", "batch")
            languages = counts.count().groupBy("language").max("count").collect()
            rare = [language for language, most in languages if most < _RARE_DOCUMENTS]
            where = f" WHERE {one_of('snapshot', [snapshot])} AND {one_of('language', rare)}"
        for name in () if dry_run else names:
            if not snapshot or "language" in self.definition(name).partitions:
                with self.committing(name):
                    self._sql(f"OPTIMIZE {self.sql_name(name)}{where}")
        return dict.fromkeys(names)

    def purge(self, name: str, keep: Sequence[int]) -> None:
        table, retention = self.sql_name(name), repr(_RETENTION)
        # Delta 4.4 ignores RETAIN in favour of this property.
        self._sql(f"ALTER TABLE {table} SET TBLPROPERTIES ({retention} = 'interval 0 hours')")
        try:
            self._vacuum(name)
        finally:
            self._sql(f"ALTER TABLE {table} UNSET TBLPROPERTIES ({retention})")

    def sql_name(self, name: str) -> str:
        if self._in_catalog:
            return quote(*self.location.split("."), name)
        return quote("delta", self.address(name))

    def _is_too_young_to_vacuum(self, name: str) -> bool:
        if name in self._created:
            return True
        detail = self._sql(f"DESCRIBE DETAIL {self.sql_name(name)}")[0]
        age = datetime.now(UTC) - _in_utc(detail["createdAt"])
        return bool(age < _DEFAULT_RETENTION and _RETENTION not in detail["properties"])

    def _vacuum(self, name: str) -> None:
        # By default the listing takes 10,000 tasks, however small the table.
        tasks = str(2 * task_slots(self._spark()))
        with temporary_conf(self._spark(), {_LISTING_TASKS: tasks}):
            self._sql(f"VACUUM {self.sql_name(name)}")
        self._versions.pop(name, None)


def _column_conf(table: Table) -> dict[str, str]:
    """Give each column the statistics and the dictionary that it has in a folder lake."""
    chosen = {
        "parquet.column.statistics.enabled": table.indexed,
        "parquet.enable.dictionary": dictionary_columns(table.schema),
    }
    return dict.fromkeys(chosen, "false") | {
        f"{key}#{column}": "true" for key, columns in chosen.items() for column in columns
    }


def _columns_ddl(schema: pa.Schema) -> str:
    return ", ".join(f"{quote(f.name)} {f.dataType.simpleString()}" for f in spark_schema(schema))


def _as_frame(rows: Rows, schema: pa.Schema) -> "DataFrame":
    """Match columns by name and cast them, as mapInArrow does neither."""
    frame, transform = rows.frame, rows.transform
    if transform is iter:
        return frame.select(*(frame[f.name].cast(f.dataType) for f in spark_schema(schema)))

    def conformed(batches: Batches) -> Batches:
        for batch in transform(batches):
            yield from pa.Table.from_batches([batch]).select(schema.names).cast(schema).to_batches()

    return Rows(frame, conformed).to_frame(schema)


def _in_utc(value: Any) -> Any:
    return value.astimezone(UTC) if isinstance(value, datetime) else value
