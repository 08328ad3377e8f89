"""Measure what `run` costs for each added page, by stage and by kind of process.

python -m benchmarks.pipeline wet [--catalog]
"""

import argparse
import json
import statistics
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cpu import KINDS, Usage, added_and_fixed, measure
from benchmarks.pages import ROUND, make_pages
from redpajama_spark.kernels import compile_kernels
from redpajama_spark.testing import TemporaryLake

COMMAND = [sys.executable, "-m", "redpajama_spark"]
SMALL, LARGE = ROUND, 30 * ROUND
STAGES = ("ingest", "annotate", "dedup", "build")


@dataclass(frozen=True)
class Measured:
    run: Usage
    cpu_by_stage: dict[str, float]
    rebuild: Usage | None


@dataclass(frozen=True)
class Cost:
    small: list[Measured]
    large: Measured

    def of(self, seconds):
        """Split the time that `seconds` picks from a run into ms per page and fixed seconds."""
        small = SMALL, statistics.median(map(seconds, self.small))
        return added_and_fixed(small, (LARGE, seconds(self.large)))

    @property
    def run(self):
        return self.of(lambda one: one.run.cpu_seconds)

    @property
    def rebuild(self):
        return self.of(lambda one: one.rebuild.cpu_seconds)

    def breakdown(self):
        """Return the ms for each added page in each stage, and in each kind of process."""
        stages = {s: self.of(lambda one, s=s: one.cpu_by_stage[s])[0] for s in STAGES}
        return stages | {k: self.of(lambda one, k=k: one.run.cpu_by_kind[k])[0] for k in KINDS}


def lake_in(folder, catalog):
    """Return a lake and its flags, for commands that start in `folder`."""
    # A local Spark keeps its catalog in the current folder.
    lake = TemporaryLake(Path(folder, "spark-warehouse/crawl.db" if catalog else "lake"))
    place = ["spark_catalog.crawl", "--work-dir", "work"] if catalog else [lake.path]
    return lake, ["--lake", *place]


def measure_run(kind, pages, cores=None, rebuild=False, catalog=False):
    """Time `run` with default settings, and if asked, a build with another recipe."""
    source = make_pages(kind, pages)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        lake, flags = lake_in(folder, catalog)
        flags += ["--set", f"spark.cores={cores}"] if cores else []
        run = measure([*COMMAND, "run", "--input", source, "--json", *flags])
        assert json.loads(run.stdout)["duplicates"] < pages / 10, "dedup got these pages for free"
        by_stage = {row["stage"]: row["cpu_seconds"] for row in lake.rows("runs")}
        again = measure([*COMMAND, "build", "--recipe", "gopher", *flags]) if rebuild else None
    return Measured(run, by_stage, again)


def measure_cost(kind, **options):
    """Time one large run and three small ones, since start-up time makes small runs noisy."""
    first, large, *others = (
        measure_run(kind, pages, **options) for pages in (SMALL, LARGE, SMALL, SMALL)
    )
    return Cost([first, *others], large)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["warc", "wet"])
    parser.add_argument("--catalog", action="store_true", help="write catalog tables")
    arguments = parser.parse_args()
    compile_kernels()
    cost = measure_cost(arguments.kind, catalog=arguments.catalog)
    print("{:.2f} ms for each added page, and {:.0f} s fixed".format(*cost.run))
    print(f"  {SMALL:,} pages take", *(f"{one.run.cpu_seconds:.0f} s" for one in cost.small))
    for part, ms in cost.breakdown().items():
        print(f"  {part:9}{ms:6.2f}")


if __name__ == "__main__":
    main()
