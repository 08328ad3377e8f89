"""Intermediate results in shared storage, where they outlive a lost executor."""

from typing import TYPE_CHECKING, Self

from redpajama_spark import storage

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameReader, DataFrameWriter, SparkSession


def read_parquet(reader: "DataFrameReader", *uris: str) -> "DataFrame":
    """Read files or folders of one parent by name, even if it has brackets or stars."""
    if ":" in uris[0].rpartition("://")[2]:
        # Hadoop cannot match a pattern that has a colon. Spark Connect ignores this option.
        return reader.option("__globPaths__", "false").parquet(*map(storage.spark_uri, uris))
    return reader.parquet(*map(storage.spark_pattern, uris))


def write_parquet(writer: "DataFrameWriter", folder: str) -> None:
    # Each task moves its own files into place. Else the driver moves them all, one at a time.
    writer = writer.option("mapreduce.fileoutputcommitter.algorithm.version", "2")
    writer.mode("overwrite").parquet(storage.spark_uri(folder), compression="snappy")


class Scratch:
    """A folder of Parquet data that exists for the length of a `with` block.

    With `in_memory`, frames stay in Spark's own storage, which is lost along with an executor.
    """

    def __init__(self, spark: "SparkSession", folder: str, in_memory: bool = False) -> None:
        self.spark = spark
        self._folder, self._in_memory = folder, in_memory

    def __enter__(self) -> Self:
        storage.remove(self._folder)
        return self

    def __exit__(self, *exception: object) -> None:
        storage.remove(self._folder)

    def address(self, name: str) -> str:
        return storage.join(self._folder, name)

    def keep(self, frame: "DataFrame", name: str) -> "DataFrame":
        """Compute `frame` now, and return it with its lineage cut."""
        if self._in_memory:
            return frame.localCheckpoint()
        location = self.address(name)
        write_parquet(frame.write, location)
        return read_parquet(self.spark.read.schema(frame.schema), location)

    def drop(self, name: str) -> None:
        storage.remove(self.address(name))
