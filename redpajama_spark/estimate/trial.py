"""Run the whole job on a few files in a temporary lake, and measure it."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.clock import cpu_seconds, timed_tasks
from redpajama_spark.engine.session import task_slots
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.ingest.inputs import Inputs
from redpajama_spark.ingest.plan import language_filter
from redpajama_spark.job.job import Job
from redpajama_spark.lake.data_files import growing_bytes
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.lake.schemas import BASE_TABLES, DECISIONS, DOCUMENTS, RUNS, SOURCES
from redpajama_spark.models.wordlists import WordLists, all_word_lists
from redpajama_spark.pipeline import STAGES, run_stages

_WARM_UP_PAGE = "<p>One page loads the code that every page needs.</p>"


@dataclass(frozen=True)
class SampledFile:
    size: int | None
    pages: int
    documents: int


@dataclass(frozen=True)
class Trial:
    files: list[SampledFile]
    kept: int
    words: int
    # By stage: the part of the CPU time that grows with the input.
    task_seconds: dict[str, float]
    cpu_seconds: float
    wall_seconds: float
    # By table: the bytes that grow with the rows, and the rest.
    growing_bytes: dict[str, int]
    fixed_bytes: dict[str, int]
    # The documents in each.
    languages: Counter[str] = field(default_factory=Counter)
    # Whether its lake was on object storage, and how many cores it had.
    is_remote: bool = False
    cores: int = 1


def run_trial(job: Job, sample: Inputs) -> Trial:
    """`job` is on an empty lake."""
    tables = job.lake.tables
    if not isinstance(tables, PathTables):
        raise UsageError("estimate needs a --work-dir that is a local folder, s3:// or gs://.")
    started, cpu_before = time.monotonic(), cpu_seconds()
    task_seconds = {}
    for stage in STAGES:
        with timed_tasks(_warm_up(job, stage, sample)) as clock:
            outcome = run_stages(job, [stage], sample if stage == "ingest" else Inputs())
        for uri, why in outcome.unread.items():
            raise RedPajamaError(f"{uri} could not be read: {why} Try again, or another --seed.")
        task_seconds[stage] = clock.seconds
    cpu, wall = cpu_seconds() - cpu_before, time.monotonic() - started

    sources = tables.rows(SOURCES, ["size", "documents", "rejected"]).to_pylist()
    names = [*(table.name for table in BASE_TABLES if table != RUNS), *job.lake.state.score_columns]
    names += [DECISIONS.name] if job.lake.state.builds else []
    growing = {
        name: sum(growing_bytes(tables.location, file) for file in tables.files(name))
        for name in names
    }
    builds = job.lake.state.builds
    languages: Counter[str] = Counter()
    for file in tables.files(DOCUMENTS.name):
        languages[file.partition["language"]] += file.rows
    return Trial(
        [SampledFile(s["size"], s["documents"] + s["rejected"], s["documents"]) for s in sources],
        sum(build.documents for build in builds),
        sum(build.words for build in builds),
        task_seconds,
        cpu,
        wall,
        growing,
        {name: tables.size(name) - growing[name] for name in names},
        languages,
        not storage.is_on_disk(tables.location),
        task_slots(job.lake.spark),
    )


def _warm_up(job: Job, stage: str, sample: Inputs) -> Callable[[], object]:
    settings = job.settings
    if stage == "ingest":
        # Only a writer puts models where executors can read them.
        with job.lake.writing("estimate"):
            identifier, _ = language_filter(job)
        has_html = any(source.holds_html for source in sample.resolve(job))

        def read() -> None:
            from redpajama_spark.ingest.warm_up import extract_samples

            # pyarrow imports pandas when it makes its first array.
            identifier.identify(pa.array([_WARM_UP_PAGE]).to_pylist())
            if has_html:
                extract_samples(settings)

        return read
    lists = all_word_lists(job.models).get("en", WordLists())

    def annotate() -> None:
        from redpajama_spark.signals.measure import measure

        measure(pa.array([_WARM_UP_PAGE]), lists, settings.minhash)

    return annotate if stage == "annotate" else lambda: None
