"""A Delta table that is not part of a lake, such as a user's table of scores."""

from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
from deltalake import DeltaTable

from redpajama_spark import storage
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.path_tables import delta_uri, storage_options

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class ForeignTable(NamedTuple):
    """One version of it."""

    uri: str
    id: str
    version: int
    schema: pa.Schema

    def read(self, spark: "SparkSession") -> "DataFrame":
        reader = spark.read.format("delta").option("versionAsOf", self.version)
        return reader.load(storage.spark_uri(self.uri))


def find_delta_table(uri: str) -> ForeignTable | None:
    if not storage.exists(storage.join(uri, "_delta_log")):
        return None
    try:
        table = DeltaTable(delta_uri(uri), storage_options=storage_options(uri))
    except Exception as error:
        raise UsageError(f"{uri} is not a readable Delta table ({error}). Check it.") from error
    schema = pa.schema(table.schema().to_arrow())
    return ForeignTable(uri, str(table.metadata().id), table.version(), schema)
