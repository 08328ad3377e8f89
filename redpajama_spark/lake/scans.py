"""Give Spark a folder lake's table, at a cost that follows the snapshots that are wanted."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.tasks import spark_schema
from redpajama_spark.lake.data_files import DataFile
from redpajama_spark.lake.delta_log import DeltaLog
from redpajama_spark.lake.log_files import Action, add_action, commit_file
from redpajama_spark.lake.scratch import read_parquet
from redpajama_spark.lake.tables import quote

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Spark looks at each file that it is given by name before it starts.
_FEW_LOCAL_FILES, _FEW_REMOTE_FILES = 1000, 64
# Beyond both of these, the list of files is left to Spark's executors.
_FEW_SNAPSHOTS, _SMALL_LOG_BYTES = 4, 4 << 20


class Scanned(NamedTuple):
    address: str
    log: DeltaLog
    schema: pa.Schema
    version: int | None


def scan(
    spark: "SparkSession", table: Scanned, snapshots: Collection[str] | None, scratch: str | None
) -> "DataFrame":
    """Return at least the rows of `snapshots`. `scratch` must outlive the frame."""
    is_few = snapshots is not None and len(snapshots) <= _FEW_SNAPSHOTS
    if is_few or table.log.log_bytes <= _SMALL_LOG_BYTES:
        files = table.log.files(snapshots, table.version)
        few = _FEW_LOCAL_FILES if storage.is_local(table.address) else _FEW_REMOTE_FILES
        if len(files) <= few:
            return _by_name(spark, table, files)
        if scratch and snapshots is not None:
            return _from_shallow_clone(spark, table, files, storage.join(scratch, uuid.uuid4().hex))
    reader = spark.read.format("delta")
    if table.version is not None:
        reader = reader.option("versionAsOf", table.version)
    return reader.load(storage.spark_uri(table.address))


def _by_name(spark: "SparkSession", table: Scanned, files: Sequence[DataFile]) -> "DataFrame":
    """Replaying the log again would cost a small job seconds."""
    schema = spark_schema(table.schema)
    if not files:
        return spark.createDataFrame([], schema)
    paths = [storage.join(table.address, file.path) for file in files]
    reader = spark.read.schema(schema).option("basePath", storage.spark_uri(table.address))
    # `select` would make six calls to the JVM for each column.
    return read_parquet(reader, *paths).selectExpr(*map(quote, schema.names))


def _from_shallow_clone(
    spark: "SparkSession", table: Scanned, files: Sequence[DataFile], folder: str
) -> "DataFrame":
    """Write a log that lists only these files, since Delta's connector replays all of a log."""
    base = storage.spark_uri(table.address)
    actions: list[Action] = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": table.log.header.metadata | {"id": str(uuid.uuid4()), "configuration": {}}},
        *(add_action(replace(file, path=storage.join(base, file.path)), 0) for file in files),
    ]
    storage.write_bytes(storage.join(folder, "_delta_log", f"{0:020}.json"), commit_file(actions))
    return spark.read.format("delta").load(storage.spark_uri(folder))
