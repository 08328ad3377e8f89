"""Simulate `run` on a made-up snapshot of Common Crawl. Nothing here runs on a cluster.

python -m benchmarks.cluster [CORES ...]
"""

import random
import statistics
import sys

from redpajama_spark.estimate.cluster import Cluster
from redpajama_spark.estimate.model import Workload, simulate
from redpajama_spark.estimate.run import SPARK_SECONDS
from redpajama_spark.inputs.sources import Source

FILES, DOCUMENTS, DOCUMENT_BYTES = 90_000, 2e9, 3600
# From docs/performance.md. Spark's own part of the build is in SPARK_SECONDS.
TASK_SECONDS = {
    "warc": {"ingest": 0.94e-3, "annotate": 0.18e-3, "build": 0.06e-3},
    "wet": {"ingest": 0.23e-3, "annotate": 0.37e-3, "build": 0.07e-3},
}
# Imports, the listing, models, and each executor's first task.
START_SECONDS = 45
COMMON_LANGUAGES = (44, 6, 5.5, 5, 5, 4.5, 4.3, 2.5, 2.1, 1.9, 1.8)
SEEDS = range(5)


def language_mix():
    """Return about Common Crawl's shares of 150 languages, under made-up names."""
    tail = [(rank + 40) ** -5 for rank in range(150 - len(COMMON_LANGUAGES))]
    rest = 100 - sum(COMMON_LANGUAGES)
    percentages = [*COMMON_LANGUAGES, *(rest * weight / sum(tail) for weight in tail)]
    names = random.Random(0).sample([f"l{number:03}" for number in range(150)], 150)
    return {name: percentage / 100 for name, percentage in zip(names, percentages, strict=True)}


def snapshot(kind="warc", files=FILES):
    sources = [Source(f"{n}", f"s3://commoncrawl/{n}.{kind}.gz", None, kind) for n in range(files)]
    documents = DOCUMENTS * files / FILES
    return Workload(
        sources, documents, DOCUMENT_BYTES, language_mix(), TASK_SECONDS[kind], SPARK_SECONDS
    )


def main():
    for kind in TASK_SECONDS:
        load = snapshot(kind)
        for cores in list(map(int, sys.argv[1:])) or (512, 4096):
            for speculation in (True, False):
                cluster = Cluster(cores, speculation=speculation)
                runs = [simulate(load, cluster, START_SECONDS, seed) for seed in SEEDS]
                shares = [run.share_at_work for run in runs]
                hours = statistics.mean(run.wall_seconds for run in runs) / 3600
                print(
                    f"{kind}, {cores:,} cores, {speculation=}: {hours:.2f} hours, "
                    f"{hours * cores:,.0f} core-hours, {statistics.mean(shares):.1%} at work "
                    f"({min(shares):.1%} to {max(shares):.1%}), {runs[0].files:,} files"
                )
                idle = (
                    f"{stage} {seconds - runs[0].worked.get(stage, 0) / cores:.0f} of {seconds:.0f}"
                    for stage, seconds in runs[0].seconds.items()
                )
                print(f"  idle seconds: {', '.join(idle)}", flush=True)


if __name__ == "__main__":
    main()
