"""Compare `estimate`, from a tenth of the files, with a run on all of them.

python -m benchmarks.estimate [warc|wet] [--pages 30000]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable

from benchmarks.cpu import measure
from benchmarks.pages import make_pages
from redpajama_spark import extract_text, minhash, quality_signals

COMMAND = [sys.executable, "-m", "redpajama_spark"]
FILES = 30


def table_bytes(table: Path) -> int:
    return sum(pa.table(DeltaTable(table).get_add_actions())["size_bytes"].to_pylist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", choices=["warc", "wet"], default="warc")
    parser.add_argument("--pages", type=int, default=30_000)
    arguments = parser.parse_args()
    pages = make_pages(arguments.kind, arguments.pages, FILES)
    # Compile the kernels now. Otherwise only the first command would pay for that.
    texts = [extract_text(b"<p>one two three four five</p>")]
    quality_signals(texts), minhash(texts)

    estimate = json.loads(measure([*COMMAND, "estimate", "--input", pages, "--json"]).stdout)
    with tempfile.TemporaryDirectory() as lake:
        usage = measure([*COMMAND, "run", "--input", pages, "--lake", lake])
        sizes = {name: table_bytes(Path(lake, name)) for name in estimate["table_bytes"]}

    rows = [
        ("CPU seconds", estimate["core_hours"]["expected"] * 3600, usage.cpu_seconds),
        ("Wall seconds", estimate["wall_hours"]["expected"] * 3600, usage.wall_seconds),
        ("All tables", estimate["storage_bytes"]["expected"], sum(sizes.values())),
        *((name, estimate["table_bytes"][name]["expected"], size) for name, size in sizes.items()),
    ]
    print(f"{arguments.pages:,} pages in {FILES} files, judged from {estimate['sample']['files']}")
    print(f"{'':14}{'Estimated':>14}{'Measured':>14}{'Error':>8}")
    for name, expected, measured in rows:
        error = f"{expected / measured - 1:+.0%}" if measured else ""
        print(f"{name:14}{expected:14,.0f}{measured:14,.0f}{error:>8}")
    print(f"Estimated CPU: {estimate['fixed_cpu_seconds']:.0f} s once, and in ms a page:", end=" ")
    print(", ".join(f"{stage} {ms:.2f}" for stage, ms in estimate["cpu_ms_per_page"].items()))
    print("Measured CPU:", ", ".join(f"{kind} {s:.0f} s" for kind, s in usage.cpu_by_kind.items()))


if __name__ == "__main__":
    main()
