"""Is one file of 1 GB ingested faster on two cores, with the same tables?

    python -m benchmarks.large_file [--case warc --case parquet --case one-group --case jsonl]

Each file repeats the benchmark crawl. All but `one-group`, which is Parquet in a single row group,
have 2,000 bytes zeroed across the middle split. A third run is killed half-way and run again.
Start-up is the time for a file of ten pages, and is left out of the ratio.
"""

import argparse
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from benchmarks.cpu import measure
from benchmarks.labels import crawl_files, read_records
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.ingest.parts import find_parts, parts_wanted
from redpajama_spark.inputs.resolve import resolve_inputs

CASES = ("warc", "parquet", "one-group", "jsonl")
SIZE = 1_000_000_000


def text_rows() -> Iterator[dict[str, str]]:
    """Yield the crawl's WET pages without end, each copy with a URL and a last line of its own."""
    pages = [record for file in crawl_files("wet") for record in read_records(file)]
    for number, (url, text, _) in enumerate(itertools.cycle(pages)):
        yield {"url": f"{url}?{number}", "text": f"{text.decode(errors='replace')}\n{number}"}


def write(case: str, path: Path, size: int) -> None:
    rows = text_rows()
    with path.open("wb") as file:
        if case in ("warc", "jsonl"):
            archives = itertools.cycle([one.read_bytes() for one in crawl_files("warc")])
            while file.tell() < size:
                file.write(
                    next(archives) if case == "warc" else f"{json.dumps(next(rows))}\n".encode()
                )
            return
        tables = (
            pa.Table.from_pylist(list(itertools.islice(rows, 1000))) for _ in itertools.count()
        )
        first = next(tables)
        with pq.ParquetWriter(file, first.schema, write_page_checksum=True) as writer:
            writer.write_table(first)
            if case == "one-group":
                rest = list(itertools.islice(tables, size // file.tell()))
                writer.write_table(pa.concat_tables(rest))
            while file.tell() < size:
                writer.write_table(next(tables))


def damage_middle_split(path: Path) -> None:
    [source] = resolve_inputs([path], CrawlSettings())
    wanted = [(source, parts_wanted([source], 2)[source.key])]
    [parts] = find_parts(
        wanted, CrawlSettings(), None, lambda f, items: list(map(f, items))
    ).values()
    offset, position = parts[len(parts) // 2].start
    if source.kind == "parquet":
        offset = pq.read_metadata(path).row_group(position // 1000).column(0).dictionary_page_offset
    with path.open("r+b") as file:
        file.seek(offset - 1000)
        file.write(bytes(2000))


def ingest(file: Path, lake: Path, cores: int) -> list[str]:
    flags = [f"--input={file}", f"--lake={lake}", f"--set=spark.cores={cores}", "--json"]
    return [sys.executable, "-m", "redpajama_spark", "ingest", *flags]


def kill_after(command: list[str], seconds: float) -> None:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as child:
        time.sleep(seconds)
        for process in (*psutil.Process(child.pid).children(recursive=True), child):
            os.kill(process.pid, signal.SIGKILL)


def fingerprint(lake: Path) -> list[tuple[int, int]]:
    """Return the number of rows, and a sum of their hashes, for each table that ingest writes."""
    sums = []
    for name in ("documents", "rejects", "sources"):
        rows = duckdb.from_arrow(DeltaTable(lake / name).to_pyarrow_dataset())
        sums += rows.query("t", "SELECT count(*), sum(hash(t)) FROM t").fetchall()
    return sums


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES)
    print("case         MB  documents  rejects  one core  two cores  ratio  equal  after a kill")
    with tempfile.TemporaryDirectory() as scratch:
        small = Path(scratch, "small")
        small.write_text(
            "".join(json.dumps(row) + "\n" for row in itertools.islice(text_rows(), 10))
        )
        measure(ingest(small, Path(scratch, "cold"), 2))  # The first run also fills caches.
        start_up = [measure(ingest(small, Path(scratch, f"{n}"), n)).wall_seconds for n in (1, 2)]
    for case in parser.parse_args().case or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            file, lakes = Path(scratch, "input"), [Path(scratch, f"lake-{n}") for n in range(3)]
            write(case, file, SIZE)
            if case != "one-group":
                damage_middle_split(file)
            walls = [measure(ingest(file, lakes[n], n + 1)).wall_seconds for n in (0, 1)]
            kill_after(ingest(file, lakes[2], 2), walls[1] * 0.6)
            measure(ingest(file, lakes[2], 2))
            one, two, killed = map(fingerprint, lakes)
            seconds = [wall - fixed for wall, fixed in zip(walls, start_up, strict=True)]
            print(
                f"{case:10}{file.stat().st_size / 1e6:5.0f}{one[0][0]:11,}{one[1][0]:9,}"
                f"{seconds[0]:8.1f} s{seconds[1]:9.1f} s{seconds[0] / seconds[1]:7.2f}"
                f"{one == two!s:>7}{one == killed!s:>14}",
                flush=True,
            )
    print(f"Start-up: {start_up[0]:.1f} s on one core, {start_up[1]:.1f} s on two.")


if __name__ == "__main__":
    main()
