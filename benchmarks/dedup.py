"""Deduplicate stored signatures with two huge clusters among them, on two cores in a 4 GB heap.

A tenth of the documents are near-copies of one page, a tenth are one text, and a tenth are
near-copies in pairs. Run as `python -m benchmarks.dedup [DOCUMENTS]`.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from redpajama_spark.config.dedup import SIGNATURE_VALUES, DedupSettings
from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.dedup.clusters import find_duplicates
from redpajama_spark.dedup.kernels import as_binary
from redpajama_spark.engine.session import get_spark
from redpajama_spark.lake.scratch import Scratch

FILE_ROWS = 50_000
SIMILARITY = 0.9


def write_signatures(folder: Path, documents: int) -> None:
    folder.mkdir()
    random = np.random.default_rng(0)
    notice, copied = random.integers(2**32, size=(2, SIGNATURE_VALUES), dtype=np.uint32)
    for file in range(documents // FILE_ROWS):
        values = random.integers(2**32, size=(FILE_ROWS, SIGNATURE_VALUES), dtype=np.uint32)
        hashes = random.integers(2**63, size=(FILE_ROWS, 2))
        for rows, original in ((values[0::20], notice), (values[1::20], notice)):
            np.copyto(rows, original, where=random.random(rows.shape) < SIMILARITY)
        paired = values[2::20]
        np.copyto(paired, values[3::20], where=random.random(paired.shape) < SIMILARITY)
        values[4::10], hashes[4::10] = copied, 1
        columns = {
            "id": [f"{file:016x}{row:016x}" for row in range(FILE_ROWS)],
            "text_hash": as_binary(hashes),
            "digest": pa.nulls(FILE_ROWS, pa.string()),
            "minhash": as_binary(values),
            "snapshot": pa.repeat("CC-MAIN-2024-10", FILE_ROWS),
            "language": pa.repeat("en", FILE_ROWS),
        }
        pq.write_table(pa.table(columns), folder / f"{file}.parquet", compression="zstd")


class Meter:
    """Counts the CPU seconds of this process tree, and the bytes that Spark has shuffled."""

    def __init__(self, spark: SparkSession) -> None:
        self._status = spark.sparkContext._jsc.sc().statusStore()
        self._seconds: dict[int, float] = {}

    def read(self) -> np.ndarray:
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                self._seconds[process.pid] = sum(process.cpu_times()[:2])
        shuffled = self._status.executorList(True).apply(0).totalShuffleWrite()
        return np.array([time.monotonic(), sum(self._seconds.values()), shuffled])


def run(spark: SparkSession, folder: Path, documents: int) -> float:
    write_signatures(folder / f"{documents}", documents)
    signatures = spark.read.parquet(str(folder / f"{documents}"))
    meter = Meter(spark)
    steps: list[tuple[str, np.ndarray]] = []

    def on_step(name: str) -> None:
        steps.append((name, meter.read()))

    with Scratch(spark, str(folder / "scratch")) as scratch:
        duplicates = find_duplicates(signatures, DedupSettings(), scratch, documents, on_step)
        on_step("all")
        sizes = duplicates.groupBy("cluster_size").count().orderBy("cluster_size").collect()

    print(f"{documents:,} documents; members by cluster size: {dict(sizes)}")
    spent = np.diff([reading for _, reading in steps], axis=0)
    for (name, _), (wall, cpu, shuffled) in zip(steps, [*spent, spent.sum(axis=0)], strict=True):
        print(f"  {name:48}{wall:6.0f} s{cpu:6.0f} CPU s{shuffled / documents:6.0f} B a document")
    return float(spent.sum(axis=0)[1])


def main() -> None:
    documents = int(sys.argv[1]) if sys.argv[1:] else 5_000_000
    tenth = documents // 10
    spark = get_spark(SparkSettings(cores=2, memory="4g"))
    with tempfile.TemporaryDirectory() as folder:
        # The large run goes first and pays for warming up the JVM, so both figures err high.
        large, small = (run(spark, Path(folder), size) for size in (documents, tenth))
    print(f"CPU per added document: {1e6 * (large - small) / (documents - tenth):.0f} microseconds")
    print(f"CPU for the whole, over that for a tenth: {large / small:.1f}")


if __name__ == "__main__":
    main()
