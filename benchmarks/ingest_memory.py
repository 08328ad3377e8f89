"""Does ingest's memory depend on the size or the number of its files?

    python -m benchmarks.ingest_memory [--case usual --case large --case many]

`usual` is the benchmark crawl's WARC files, `many` is ten copies of each, and `large` is all of
them repeated in one file of 1 GB. Each case is a fresh process with default settings.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.cpu import measure
from benchmarks.labels import crawl_files

CASES = ("usual", "many", "large")
LARGE_BYTES = 1_000_000_000


def write_input(case: str, folder: Path) -> None:
    files = crawl_files("warc")
    folder.mkdir()
    if case == "large":
        with (folder / "large.warc.gz").open("wb") as large:
            while large.tell() < LARGE_BYTES:
                large.writelines(file.read_bytes() for file in files)
        return
    for copy in range(10 if case == "many" else 1):
        for number, file in enumerate(files):
            shutil.copy(file, folder / f"{copy}-{number}.warc.gz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES)
    print("case   files     MB  documents  seconds  peak MB: worker  driver    JVM  together")
    for case in parser.parse_args().case or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            folder, lake = Path(scratch, "input"), Path(scratch, "lake")
            write_input(case, folder)
            sizes = [file.stat().st_size for file in folder.iterdir()]
            ingest = ["ingest", "--input", folder, "--lake", lake, "--json"]
            usage = measure([sys.executable, "-m", "redpajama_spark", *ingest])
        documents = json.loads(usage.stdout)["work"]["ingest"]["documents"]
        peaks = usage.largest_process_mb
        print(
            f"{case:6}{len(sizes):6}{sum(sizes) / 1e6:7.0f}{documents:11,}"
            f"{usage.wall_seconds:9.0f}{peaks['workers']:17.0f}{peaks['driver']:8.0f}"
            f"{peaks['jvm']:7.0f}{usage.peak_mb:10.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
