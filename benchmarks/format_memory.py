"""Does the memory of reading depend on a file's size, in any format?

    python -m benchmarks.format_memory [--format csv --format zip]

Each format holds 30 MB of text, and then ten times that. A fresh process resolves the file, as the
driver does, and reads every record, as a worker does. `benchmarks.ingest_memory` covers what comes
after reading, which is the same for all formats.
"""

import argparse
import csv
import io
import itertools
import json
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from benchmarks.cpu import measure
from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.inputs.compression import Checks, zstd
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import Content
from redpajama_spark.inputs.resolve import resolve_inputs

Rows = Iterator[dict[str, str]]
SMALL_BYTES = 30_000_000


def lines(rows: Rows) -> Iterator[bytes]:
    return (f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows)


def write_jsonl(path: Path, rows: Rows) -> None:
    with path.open("wb") as file:
        file.writelines(lines(rows))


def write_json(path: Path, rows: Rows) -> None:
    path.write_text(json.dumps(list(rows), indent=1, ensure_ascii=False))


def write_csv(path: Path, rows: Rows) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["url", "text"])
        writer.writeheader()
        writer.writerows(rows)


def write_arrow(path: Path, rows: Rows) -> None:
    table = pa.Table.from_pylist(list(rows))
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)


def write_zstd(path: Path, rows: Rows) -> None:
    with zstd.ZstdFile(path, "w", options={zstd.CompressionParameter.window_log: 28}) as file:
        file.writelines(lines(rows))


def write_tar(path: Path, rows: Rows) -> None:
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for number, row in enumerate(rows):
            entry, content = tarfile.TarInfo(f"{number}.txt"), row["text"].encode()
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))


def write_zip(path: Path, rows: Rows) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("rows.jsonl", b"".join(lines(rows)))


def write_folder(path: Path, rows: Rows) -> None:
    path.mkdir()
    for number, row in enumerate(rows):
        (path / f"{number}.txt").write_text(row["text"])


WRITERS: dict[str, Callable[[Path, Rows], None]] = {
    "jsonl": write_jsonl,
    "json": write_json,
    "csv": write_csv,
    "arrow": write_arrow,
    "long.zst": write_zstd,
    "tar.gz": write_tar,
    "zip": write_zip,
    "folder": write_folder,
}


def read(path: str) -> None:
    started, crawl = time.process_time(), CrawlSettings()
    items = (
        item
        for source in resolve_inputs([path], crawl)
        for item in read_source(source, crawl, LimitSettings(), checks=Checks.AFTER)
    )
    print(sum(isinstance(item, Content) for item in items), time.process_time() - started)


def main() -> None:
    from benchmarks.large_file import text_rows

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="append", choices=list(WRITERS))
    sizes = itertools.accumulate(len(row["text"].encode()) for row in text_rows())
    count = next(number for number, size in enumerate(sizes) if size > SMALL_BYTES)
    print("format    peak MB: 30 MB  300 MB  MB of text a CPU second")
    for name in parser.parse_args().format or WRITERS:
        peaks = []
        for rows in (count, 10 * count):
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, f"rows.{name}")
                WRITERS[name](path, itertools.islice(text_rows(), rows))
                program = f"import sys, {__spec__.name} as m; m.read(sys.argv[1])"
                usage = measure([sys.executable, "-c", program, path])
            pages, seconds = usage.stdout.split()
            if int(pages) != rows:
                raise SystemExit(f"{name} gave {pages} of {rows} pages.")
            peaks.append(usage.peak_mb)
        speed = 10 * SMALL_BYTES / 1e6 / float(seconds)
        print(f"{name:10}{peaks[0]:14.0f}{peaks[1]:8.0f}{speed:25.0f}", flush=True)


if __name__ == "__main__":
    main()
