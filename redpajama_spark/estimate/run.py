"""From a trial on a sample of the files to the time, storage and cost of all of them."""

import logging
import math
import os
import statistics
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from redpajama_spark import storage
from redpajama_spark.config.loading import Overrides, remembered_form
from redpajama_spark.config.settings import Settings
from redpajama_spark.estimate.cluster import Cluster
from redpajama_spark.estimate.model import STORED, Workload, simulate
from redpajama_spark.estimate.trial import SampledFile, Trial, run_trial
from redpajama_spark.ingest.inputs import Inputs
from redpajama_spark.ingest.parts import likely_parts
from redpajama_spark.ingest.plan import batch_size, reading_window
from redpajama_spark.inputs.resolve import Source, connection_limit
from redpajama_spark.inputs.selection import totals
from redpajama_spark.job.job import Job
from redpajama_spark.lake.pins import reading
from redpajama_spark.lake.schemas import CORPUS, DOCUMENTS, DUPLICATES
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.scores.robots import input_files

_MOST_SAMPLED_FILES = 4
# Of those that an index chose.
_SAMPLED_RECORDS = 500
# Costs per document of Spark's joins and shuffles, which are too small to measure in a sample.
# Dedup's is from benchmarks/dedup.py. Build's is the JVM's added CPU from 0.3 to 1.2 million
# documents, rounded up from 23 microseconds because those had no duplicates to rank.
SPARK_SECONDS = {"dedup": 60e-6, "build": 30e-6}
_MOST_ROBOTS_FILES = 16
_SHUFFLE_BYTES, _SHUFFLE_BYTES_PER_BAND = 1000, 30
# Factors for what a sample cannot show, beyond chance: other hardware, waits and retries.
_CPU_RANGE, _WALL_RANGE, _SIZE_RANGE = (0.7, 1.5), (0.7, 2.0), (0.9, 1.1)
# The whole input has copies that the sample lacks.
_CORPUS_RANGE = (0.5, 1.0)
_DUPLICATES_RANGE = (1.0, 10.0)


def estimate(
    job: Job, inputs: Inputs, sample_files: int | None, cores: int | None, price: float | None
) -> dict[str, Any]:
    """Run a sample of `inputs`, which has a seed, in a temporary lake with `job`'s settings."""
    lake, name = job.lake, f"redpajama-estimate-{uuid.uuid4().hex}"
    # On a cluster, the executors can reach the lake's work folder but not the driver's disk.
    has_work_folder = lake.last_run or lake.given_work_dir or not storage.is_local(lake.location)
    parent = lake.work("readers") if has_work_folder else tempfile.gettempdir()
    folder = storage.join(parent, name)
    overrides = replace(job.overrides, config=remembered_form(job.settings))
    overrides = _with_few_robots_files(overrides, job.settings)
    temporary = LakeStore(folder, lambda: lake.spark)
    job = replace(job, lake=temporary, overrides=overrides, given_recipe=job.recipe)
    sources = inputs.resolve(job)
    wanted = sample_files or _files_to_sample(sources)
    # The trial lake has text, which a takedown must not leave in the work folder.
    with reading(lake) if lake.last_run else nullcontext(), storage.temporary_folder(folder):
        trial = run_trial(job, replace(inputs, limit=min(wanted, len(sources))))
    return extrapolate(trial, sources, job.settings, cores or os.cpu_count() or 1, price)


def _files_to_sample(sources: Sequence[Source]) -> int:
    if chosen := totals(source.selection for source in sources):
        return math.ceil(len(sources) * _SAMPLED_RECORDS / chosen["records"])
    return min(math.ceil(len(sources) / 10), _MOST_SAMPLED_FILES)


def _with_few_robots_files(overrides: Overrides, settings: Settings) -> Overrides:
    """Reading all of a crawl's robots.txt files would take far longer than the trial."""
    given = settings.scores.robots
    files = [uri for _, uri in input_files(given, settings.crawl)] if given else []
    if len(files) <= _MOST_ROBOTS_FILES:
        return overrides
    logging.getLogger(__name__).warning(
        "The trial reads %d of the %s files of scores.robots.input. The estimate leaves out the "
        "time to read the others, and counts the pages that they block as kept.",
        *(_MOST_ROBOTS_FILES, f"{len(files):,}"),
    )
    return overrides.and_set({"scores.robots.input": files[:_MOST_ROBOTS_FILES]})


def extrapolate(
    trial: Trial, sources: Sequence[Source], settings: Settings, cores: int, price: float | None
) -> dict[str, Any]:
    scale, error = _scale(trial.files, sources)

    def ranged(expected: float, factors: tuple[float, float] = (1, 1)) -> dict[str, float]:
        low, high = expected * factors[0] / (1 + error), expected * factors[1] * (1 + error)
        return {"low": low, "expected": expected, "high": high}

    pages = sum(file.pages for file in trial.files)
    documents = sum(file.documents for file in trial.files)
    sampled = {
        stage: seconds + documents * SPARK_SECONDS.get(stage, 0)
        for stage, seconds in trial.task_seconds.items()
    }
    growing = sum(sampled.values())
    fixed = max(0.0, trial.cpu_seconds - growing)
    wall = _wall_seconds(trial, sources, settings, cores, scale)
    is_partial = len(trial.files) < len(sources)
    unseen_copies = {CORPUS.name: _CORPUS_RANGE, DUPLICATES.name: _DUPLICATES_RANGE}
    size_ranges = unseen_copies if is_partial else {}
    tables = {
        name: ranged(size * scale + trial.fixed_bytes[name], size_ranges.get(name, _SIZE_RANGE))
        for name, size in trial.growing_bytes.items()
    }
    bands = 0 if settings.dedup.exact_only else settings.dedup.banding()[0]
    shuffle = documents * scale * (_SHUFFLE_BYTES + bands * _SHUFFLE_BYTES_PER_BAND)
    return {
        "files": len(sources),
        "selection": totals(source.selection for source in sources),
        "sample": {"files": len(trial.files), "pages": pages, "documents": documents},
        "pages": ranged(pages * scale),
        "documents": ranged(documents * scale),
        "kept": ranged(trial.kept * scale, size_ranges.get(CORPUS.name, (1, 1))),
        "words": ranged(trial.words * scale, size_ranges.get(CORPUS.name, (1, 1))),
        "fixed_cpu_seconds": fixed,
        "cpu_ms_per_page": {stage: 1000 * cpu / max(pages, 1) for stage, cpu in sampled.items()},
        "core_hours": ranged((fixed + growing * scale) / 3600, _CPU_RANGE),
        "table_bytes": tables,
        "storage_bytes": {key: sum(size[key] for size in tables.values()) for key in ranged(0)},
        "shuffle_bytes": ranged(shuffle, _CPU_RANGE),
        "cores": cores,
        "wall_hours": ranged(wall / 3600, _WALL_RANGE),
        "price": price,
        # Idle cores are paid for too.
        "cost": None if price is None else ranged(wall / 3600 * cores * price, _WALL_RANGE),
        "bottleneck": _bottleneck(sources, settings, cores),
    }


def _scale(sample: Sequence[SampledFile], sources: Sequence[Source]) -> tuple[float, float]:
    """Return how many times larger the input is than the sample, and twice its relative error."""
    if len(sample) >= len(sources):
        return 1.0, 0.0
    if chosen := totals(source.selection for source in sources):
        pages = sum(file.pages for file in sample)
        return chosen["records"] / pages, 2 * math.sqrt(max(1 / pages - 1 / chosen["records"], 0))
    # The sizes of files in a remote listing are unknown, so each counts the same.
    by_size = all(source.size is not None for source in sources) and all(f.size for f in sample)
    weights = [file.size or 1 if by_size else 1 for file in sample]
    total = sum(source.size or 0 for source in sources) if by_size else len(sources)
    yields = [file.pages / weight for file, weight in zip(sample, weights, strict=True)]
    # One file says nothing of how files differ.
    spread = 0.25
    if len(yields) > 1 and any(yields):
        spread = statistics.stdev(yields) / statistics.mean(yields)
    return total / sum(weights), 2 * spread * math.sqrt(1 / len(sample) - 1 / len(sources))


def _wall_seconds(
    trial: Trial, sources: Sequence[Source], settings: Settings, cores: int, scale: float
) -> float:
    """Simulate the run, and add as much as the trial took beyond a simulation of itself."""
    documents = max(sum(file.documents for file in trial.files), 1)
    languages = {code: count / documents for code, count in trial.languages.items()}
    whole = Workload(
        sources,
        documents * scale,
        max(trial.growing_bytes[DOCUMENTS.name] / documents / STORED, 1),
        languages or {"": 1.0},
        dict.fromkeys(("ingest", "annotate", "build"), 0),
        dict.fromkeys(SPARK_SECONDS, 0),
        batch_files=settings.ingest.batch_files,
        connections=connection_limit(sources, settings.crawl),
    )
    sample = replace(whole, sources=sources[: len(trial.files)], documents=documents, unevenness=0)
    tried = Cluster(trial.cores, slow_share=0)
    if not trial.is_remote:
        tried = replace(tried, request_seconds=0)
    # The model charges for each file and request itself, and a sample's files are very small.
    charged, measured = simulate(sample, tried).worked, trial.task_seconds
    tasks = {
        stage: max(measured.get(stage, 0) - charged[stage], measured.get(stage, 0) / 2) / documents
        for stage in whole.task_seconds
    }
    whole = replace(whole, task_seconds=tasks, spark_seconds=SPARK_SECONDS)
    sample = replace(sample, task_seconds=tasks, spark_seconds=SPARK_SECONDS)
    # More cores than the trial had are taken for one of the clusters in conf/clusters.
    cluster = (
        Cluster(cores, speculation=True) if cores > trial.cores else replace(tried, cores=cores)
    )
    start = max(0.0, trial.wall_seconds - simulate(sample, tried).wall_seconds)
    return simulate(whole, cluster, start).wall_seconds


def _bottleneck(sources: Sequence[Source], settings: Settings, cores: int) -> str | None:
    """Say what keeps ingest from using all cores, if anything does."""
    batch = batch_size(sources, settings.ingest.batch_files, cores)
    connections = connection_limit(sources, settings.crawl)
    extra_parts = sum(parts - 1 for parts in likely_parts(sources, cores).values())
    limits = [
        (cores, None),
        (
            len(sources) + extra_parts,
            "a file that is small, or compressed as a whole, is read by one core",
        ),
        (
            connections or cores,
            "crawl.max_connections allows no more; on AWS, --set crawl.base=s3://commoncrawl",
        ),
        (
            extra_parts + batch * reading_window(batch, cores, connections).starting,
            "batches are too small; --set ingest.batch_files=null",
        ),
    ]
    readers, why = min(limits, key=lambda limit: limit[0])
    return why and f"Ingest can use {readers:,} of the {cores:,} cores: {why}."
