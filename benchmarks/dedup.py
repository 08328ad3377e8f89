"""Deduplicate stored signatures with two huge clusters among them, on two cores in a 4 GB heap.

A tenth of the documents are near-copies of one page, a tenth are one text, and a tenth are
near-copies in pairs.

    python -m benchmarks.dedup [DOCUMENTS]       its cost, by step
    python -m benchmarks.dedup --repeat N        N runs, with every stack dumped if one stalls
    python -m benchmarks.dedup --tenth 500000    the shuffle for a tenth snapshot with --scope all
"""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from benchmarks.stalls import watching_for_stalls
from redpajama_spark.config.dedup import SIGNATURE_VALUES, DedupSettings
from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.dedup.clusters import find_duplicates
from redpajama_spark.dedup.incremental import extend, find_indexed_duplicates
from redpajama_spark.dedup.index import Index
from redpajama_spark.dedup.kernels import as_binary
from redpajama_spark.engine.session import get_spark, temporary_conf
from redpajama_spark.lake.scratch import Scratch

FILE_ROWS = 50_000
SIMILARITY = 0.9


def write_signatures(folder: Path, documents: int, file_rows: int = FILE_ROWS) -> None:
    """The files are dealt out to ten snapshots. Half of the pairs are in neighbouring ones."""
    folder.mkdir()
    random = np.random.default_rng(0)
    notice, copied = random.integers(2**32, size=(2, SIGNATURE_VALUES), dtype=np.uint32)
    before = random.integers(2**32, size=SIGNATURE_VALUES, dtype=np.uint32)
    for file in range(documents // file_rows):
        values = random.integers(2**32, size=(file_rows, SIGNATURE_VALUES), dtype=np.uint32)
        hashes = random.integers(2**63, size=(file_rows, 2))
        for rows, original in ((values[0::20], notice), (values[1::20], notice)):
            np.copyto(rows, original, where=random.random(rows.shape) < SIMILARITY)
        for rows, original in ((values[2::40], values[3::40]), (values[22::40], before)):
            np.copyto(rows, original, where=random.random(rows.shape) < SIMILARITY)
        before = values[23::40]
        values[4::10], hashes[4::10] = copied, 1
        columns = {
            "id": [f"{file:016x}{row:016x}" for row in range(file_rows)],
            "text_hash": as_binary(hashes),
            "digest": pa.nulls(file_rows, pa.string()),
            "minhash": as_binary(values),
            "snapshot": pa.repeat(f"s{file % 10}", file_rows),
            "language": pa.repeat("en", file_rows),
        }
        pq.write_table(pa.table(columns), folder / f"{file}.parquet", compression="zstd")


class Meter:
    """Counts the CPU seconds of this process tree, and the bytes that Spark has shuffled."""

    def __init__(self, spark: SparkSession) -> None:
        self._listeners = spark.sparkContext._jsc.sc().listenerBus()
        self._status = spark.sparkContext._jsc.sc().statusStore()
        self._seconds: dict[int, float] = {}

    def read(self) -> np.ndarray:
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                self._seconds[process.pid] = sum(process.cpu_times()[:2])
        self._listeners.waitUntilEmpty()
        shuffled = self._status.executorList(True).apply(0).totalShuffleWrite()
        return np.array([time.monotonic(), sum(self._seconds.values()), shuffled])


def run(spark: SparkSession, folder: Path, documents: int) -> float:
    if not (folder / f"{documents}").exists():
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


def shuffle_for_a_tenth_snapshot(spark: SparkSession, folder: Path, documents: int) -> list[float]:
    """Return the bytes shuffled for adding it, and for all ten without an index.

    Raise if the two give different clusters.
    """
    write_signatures(folder / "ten", documents, documents // 10)
    signatures, settings = spark.read.parquet(str(folder / "ten")), DedupSettings()
    nine, tenth = (signatures.where(f"snapshot {sign} 's9'") for sign in ("!=", "="))
    meter, index, quiet = Meter(spark), Index(str(folder / "index"), []), lambda step: None
    # At full size no table is small enough to be broadcast, which would hide its shuffle.
    conf = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
    with temporary_conf(spark, conf), Scratch(spark, str(folder / "scratch")) as scratch:
        index = extend(index, nine, documents * 9 // 10, settings, scratch, quiet)
        readings = [meter.read()]
        index = extend(index, tenth, documents // 10, settings, scratch, quiet)
        added = find_indexed_duplicates(index, signatures, documents, settings, scratch, quiet)
        readings.append(meter.read())
        rows = sorted(added.collect())
        whole = find_duplicates(signatures, settings, scratch, documents, quiet)
        readings.append(meter.read())
        assert rows == sorted(whole.collect())
    return np.diff(readings, axis=0)[:, 2].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=int, nargs="?", default=5_000_000)
    parser.add_argument("--repeat", type=int)
    parser.add_argument("--tenth", action="store_true")
    arguments = parser.parse_args()
    documents, tenth = arguments.documents, arguments.documents // 10
    spark = get_spark(SparkSettings(cores=2, memory="4g"))
    with tempfile.TemporaryDirectory() as folder, watching_for_stalls() as stalls:
        if arguments.tenth:
            added, whole = shuffle_for_a_tenth_snapshot(spark, Path(folder), documents)
            print(f"{added / 1e6:,.0f} MB against {whole / 1e6:,.0f} MB: {added / whole:.1%}")
            return
        if arguments.repeat:
            for _ in range(arguments.repeat):
                run(spark, Path(folder), documents)
            print(f"{arguments.repeat} runs, with {len(stalls)} quiet minutes")
            return
        # The large run goes first and pays for warming up the JVM, so both figures err high.
        large, small = (run(spark, Path(folder), size) for size in (documents, tenth))
    print(f"CPU per added document: {1e6 * (large - small) / (documents - tenth):.0f} microseconds")
    print(f"CPU for the whole, over that for a tenth: {large / small:.1f}")


if __name__ == "__main__":
    main()
