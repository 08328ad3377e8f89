"""How long a `run` takes: the real planners are given made-up files, and their tasks played out."""

import math
from collections import deque
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from redpajama_spark import storage
from redpajama_spark.annotate import head_start
from redpajama_spark.annotate.run import WINDOW, group_batches
from redpajama_spark.dedup.sizes import (
    DOCUMENTS_IN_ONE_TASK,
    DOCUMENTS_PER_PARTITION,
    EDGES_IN_ONE_TASK,
    TWO_STEPS_ABOVE,
)
from redpajama_spark.engine.overlap import overlap
from redpajama_spark.estimate.cluster import Cluster, Scheduler, Tasks
from redpajama_spark.ingest.gather import plan_writes
from redpajama_spark.ingest.parts import Part, likely_parts
from redpajama_spark.ingest.plan import Plan, reading_window
from redpajama_spark.ingest.reading import reading_tasks
from redpajama_spark.ingest.worker import Assignment
from redpajama_spark.inputs.sources import Source
from redpajama_spark.lake.compaction import merging_tasks, small_file_groups
from redpajama_spark.lake.data_files import DataFile
from redpajama_spark.lake.path_tables import PathTables, file_tasks
from redpajama_spark.lake.staging import Located, Piece, StagedSource, laid_out, requests_for
from redpajama_spark.lake.tables import NARROW_ROWS_PER_FILE

# Shares of a document's bytes in memory that it takes staged, in `documents`, and in all the
# tables that annotate fills.
_STAGED, STORED, _ANNOTATED = 0.55, 0.33, 0.3
# Raw bytes that a core turns into Parquet in a second.
_WRITTEN_BYTES = 100e6
# CPU seconds for a request, for opening a piece or small file, and for a piece on the driver.
_REQUEST_CPU, _OPENING_CPU, _DRIVER_CPU = 2e-3, 5e-4, 1e-5
# CPU seconds for writing a Parquet file, whatever its size.
_FILE_CPU = 0.01
# Seconds before a job's first task starts, and for starting each task on its core.
_JOB_SECONDS, _TASK_SECONDS = 0.3, 0.03
# Roughly how many requests the driver waits for in a row at each step.
_REQUESTS = {
    "stage": 30,
    "staged": 10,
    "ingested": 22,
    "annotated": 14,
    "merged": 60,
    "scratch": 45,
    "replaced": 30,
}
# The stages that Spark runs one after another. For each: its share of the CPU time, the bytes it
# reads for a document, and whether it stores its result in the work folder. A scan of a table has
# tasks twice as large as a shuffle's, so its bytes are halved here.
_CANDIDATES = [(0.22, 275, False), (0.24, 420, False), (0.04, 30, True)]
_PAIRED = [(0.10, 275, False), (0.04, 550, False), (0.02, 130, True)]
_EDGES = [(0.03, 130, False), (0.04, 300, False), (0.04, 300, True)]
_MEMBERS = [(0.02, 30, False), (0.02, 30, False), (0.03, 60, True)]
_NAMED = [(0.015, 30, False), (0.015, 30, True)]
_SUMMED_AND_SORTED = [(0.0, 10, False)] * 3
_DECIDING = [(0.6, 400, True), *[(0.1, 50, False)] * 2, (0.1, 100, True), *[(0.03, 50, False)] * 3]
# A round of contraction, by its share of the round's time and the bytes for an edge: counting,
# merging, contracting, and later undoing it. The last is there only if it looks two steps away.
_ROUND = [(1 / 9, 40, stage in (2, 6)) for stage in range(9)]
_ROUNDS_SHARE = 0.13
# Three documents in ten are taken to be near-copies, with four edges each.
_DUPLICATES, _EDGES_PER_DOCUMENT = 0.3, 1.2
# The share of the edges that a round of one step leaves, and of two. These err high: in made-up
# clusters with sizes by Zipf's law, a first round leaves a tenth and a thousandth.
_LEFT_BY_A_ROUND = {False: 1 / 4, True: 1 / 30}
# CPU seconds to label an edge in the last task, and to sort and write a row of `duplicates`.
_ROW_CPU = 2e-6
_PARTITION_BYTES, _LEAST_PARTITION_BYTES = 64 << 20, 1 << 20

_Steps = Generator[Tasks, None, None]


@dataclass(frozen=True)
class Workload:
    sources: Sequence[Source]
    documents: float
    # In memory.
    document_bytes: float
    # The share of the documents in each.
    languages: Mapping[str, float]
    # CPU seconds for each document, in the tasks of ingest, annotate and build.
    task_seconds: Mapping[str, float]
    # The same for Spark's own joins and shuffles, in dedup and build.
    spark_seconds: Mapping[str, float]
    # The standard deviation of the logarithm of a file's time.
    unevenness: float = 0.25
    batch_files: int | None = None
    connections: int | None = None


@dataclass
class Simulated:
    cores: int
    # By stage: its wall time, and its core-seconds of work.
    seconds: dict[str, float] = field(default_factory=dict)
    worked: dict[str, float] = field(default_factory=dict)
    # Of `documents`, at the end.
    files: int = 0

    @property
    def wall_seconds(self) -> float:
        return sum(self.seconds.values())

    @property
    def share_at_work(self) -> float:
        return sum(self.worked.values()) / self.cores / self.wall_seconds


class _Writes(NamedTuple):
    tasks: Tasks
    pieces: int
    # A language and a size for each file.
    files: list[tuple[str, int]]


def simulate(
    load: Workload, cluster: Cluster, start_seconds: float = 0, seed: int = 0
) -> Simulated:
    """`start_seconds` is what the driver needs before its first task."""
    run, result = _Run(load, cluster, seed), Simulated(cluster.cores)
    result.seconds["start"] = start_seconds
    for stage in (run.ingest, run.annotate, run.merge, run.dedup, run.build):
        clock, worked = run.scheduler.now, run.scheduler.worked
        stage()
        result.seconds[stage.__name__] = run.scheduler.now - clock
        result.worked[stage.__name__] = run.scheduler.worked - worked
    result.files = len(run.files)
    return result


class _Run:
    def __init__(self, load: Workload, cluster: Cluster, seed: int) -> None:
        self._load, self._cluster = load, cluster
        self.scheduler = Scheduler(cluster, _JOB_SECONDS, seed)
        self._per_file = load.documents / len(load.sources)
        self._stored_bytes = STORED * load.document_bytes
        ingest = load.task_seconds["ingest"]
        self._writing = min(load.document_bytes / _WRITTEN_BYTES, ingest / 2)
        self._batches: dict[int, list[DataFile]] = {}
        self._annotated: set[int] = set()
        self._head_starts = 0
        self.files: list[DataFile] = []

    def ingest(self) -> None:
        load, cores = self._load, self._cluster.cores
        plan = Plan("", {}, [[source] for source in load.sources])
        batches = list(plan.batches(load.batch_files, cores))
        parts = likely_parts(load.sources, min(cores, load.connections or cores))
        waiting = deque(enumerate(batches))
        # Batches of one size have much the same plan, which is slow to make.
        writes_for = cache(self._writes)

        def read_and_commit(number: int, groups: list[list[Source]]) -> _Steps:
            assignments = [
                Assignment(group, {}, Part(share=1 / count))
                for group in groups
                for count in [parts.get(group[0].key, 1)]
                for _ in range(count)
            ]
            tasks = reading_tasks(assignments, cores, load.connections)
            files = np.array([sum(one.part.share for one in task) for task in tasks])
            spread = load.unevenness / np.sqrt(np.maximum(files, 1))
            documents = (
                self._per_file * files * self.scheduler.random.lognormal(-(spread**2) / 2, spread)
            )
            work = documents * (load.task_seconds["ingest"] - self._writing)
            # Its share of the plan, the look for a refusal, the download and the upload.
            yield self._tasks(work, 4, sent=documents * load.document_bytes * _STAGED)
            writes = writes_for(len(groups))
            self._wait_for("staged", _DRIVER_CPU * writes.pieces)
            yield writes.tasks
            self._wait_for("ingested")
            self._batches[number] = [
                DataFile("", "", {"language": language}, size, lowest={"batch": number})
                for language, size in writes.files
            ]
            room = cores * head_start.DOCUMENTS_PER_CORE - self._documents_in(self._annotated)
            is_idle = cores >= head_start.LEAST_CORES and not waiting and number < len(batches) - 1
            if is_idle and room > 0:
                self._head_starts += 1
                yield self._annotating(next(self._groups(room)))

        self._wait_for("stage")
        window = reading_window(len(batches[0]), cores, load.connections)
        overlap(self.scheduler, (read_and_commit(*waiting.popleft()) for _ in batches), window)

    def annotate(self) -> None:
        def annotate_group(numbers: list[int]) -> _Steps:
            yield self._annotating(numbers)
            self._wait_for("annotated")

        early, wanted = self._head_starts, self._cluster.cores * PathTables.derived_per_core
        self._wait_for("stage")
        groups = [*[[]] * early, *self._groups(wanted)]
        overlap(self.scheduler, map(annotate_group, groups), WINDOW)

    def _groups(self, wanted: int) -> Iterator[list[int]]:
        sizes = {n: self._documents_in([n]) for n in self._batches if n not in self._annotated}
        return (group for group, _ in group_batches(sizes, {n: [] for n in sizes}, wanted))

    def _annotating(self, numbers: Sequence[int]) -> Tasks:
        self._annotated.update(numbers)
        files = [file for number in numbers for file in self._batches[number]]
        return self._reading(files, self._load.task_seconds["annotate"], 2, _ANNOTATED / STORED)

    def _documents_in(self, numbers: Collection[int]) -> int:
        return round(sum(f.size for n in numbers for f in self._batches[n]) / self._stored_bytes)

    def merge(self) -> None:
        files = [file for files in self._batches.values() for file in files]
        files.sort(key=lambda file: file.partition["language"])
        groups = list(small_file_groups(files)) if len(self._batches) > 1 else []
        merged = {id(file) for group in groups for file in group}
        self.files = [file for file in files if id(file) not in merged]
        self.files += [DataFile("", "", {}, sum(file.size for file in group)) for group in groups]
        if groups:
            tasks = [[f.size for group in task for f in group] for task in merging_tasks(groups)]
            # `signals` and `signatures` have as many files, and share the annotated bytes.
            share = _ANNOTATED / STORED / 2
            sizes = np.outer([1, share, share], list(map(sum, tasks))).ravel()
            counts = np.tile(list(map(len, tasks)), 3)
            work = 2 * sizes / STORED / _WRITTEN_BYTES + counts * (_OPENING_CPU + _REQUEST_CPU)
            self.scheduler.run(self._tasks(work, 2 + counts / storage.CONNECTIONS, sizes))
            self._wait_for("merged", self._listing(3 * len(files)))

    def dedup(self) -> None:
        documents = self._load.documents
        seconds = documents * self._load.spark_seconds["dedup"]
        self._wait_for("stage")
        if documents <= DOCUMENTS_IN_ONE_TASK:
            self.scheduler.run(self._tasks(np.array([seconds]), 4 * len(self.files)))
            self._wait_for("scratch")
        else:
            stages = [*_CANDIDATES, *_PAIRED, *_EDGES, *_MEMBERS, *_NAMED]
            self._spark_stages(stages, seconds, documents)
            edges, seconds = _EDGES_PER_DOCUMENT * documents, _ROUNDS_SHARE * seconds
            while edges > EDGES_IN_ONE_TASK:
                two_steps = edges > TWO_STEPS_ABOVE * EDGES_IN_ONE_TASK
                left = _LEFT_BY_A_ROUND[two_steps]
                self._spark_stages(
                    _ROUND if two_steps else _ROUND[:-1], (1 - left) * seconds, edges
                )
                edges, seconds = left * edges, left * seconds
            self._spark_stages([(0.5, 40, False)] * 2, seconds, edges)
            self.scheduler.run(self._tasks(np.array([edges * _ROW_CPU]), 1))
        self._spark_stages(_SUMMED_AND_SORTED, 0, documents)
        files = math.ceil(_DUPLICATES * documents / NARROW_ROWS_PER_FILE)
        work = np.full(files, _DUPLICATES * documents * _ROW_CPU / max(files, 1))
        self.scheduler.run(self._tasks(work, 2))
        self._wait_for("replaced")

    def build(self) -> None:
        seconds = self._load.documents * self._load.spark_seconds["build"]
        self._wait_for("stage")
        self._spark_stages(_DECIDING, seconds, self._load.documents)
        files = math.ceil(self._load.documents / NARROW_ROWS_PER_FILE)
        self._spark_stages(_SUMMED_AND_SORTED[1:], 0, self._load.documents)
        work = np.full(files, self._load.documents * _ROW_CPU / max(files, 1))
        self.scheduler.run(self._tasks(work, 2))
        self._wait_for("replaced")
        self.scheduler.run(self._reading(self.files, self._load.task_seconds["build"], 1, 0.5))
        self._wait_for("replaced", self._listing(len(self.files)))

    def _writes(self, files: int) -> _Writes:
        """Plan the writes of a batch of `files`, staged as the real ones are."""
        load, random = self._load, np.random.default_rng(0)
        counts = random.poisson(
            self._per_file * np.array([*load.languages.values()]), (files, len(load.languages))
        )
        sources = []
        for number, raw in enumerate((counts * load.document_bytes).astype(int).tolist()):
            streams = [
                Piece(language, 0, round(_STAGED * size) + 1, size)
                for language, size in zip(load.languages, raw, strict=True)
                if size
            ]
            name, pieces = f"{number:016x}", [piece for piece, _ in laid_out(streams, 0)]
            sources.append(StagedSource.model_construct(id_prefix=name, file=name, pieces=pieces))
        tasks = [task for some in plan_writes(sources).values() for task in some]
        raw = np.array([sum(piece.raw_bytes for _, piece in task) for task in tasks])
        requests = np.array([len(requests_for(task)) for task in tasks])
        work = raw / load.document_bytes * self._writing + requests * _REQUEST_CPU
        work += _OPENING_CPU * np.array(list(map(len, tasks)))
        written = [list(_files_of(task)) for task in tasks]
        work += _FILE_CPU * np.array(list(map(len, written)))
        return _Writes(
            self._tasks(work, 3 + requests / storage.CONNECTIONS, STORED * raw),
            sum(map(len, tasks)),
            [file for files in written for file in files],
        )

    def _reading(
        self, files: Sequence[DataFile], per_document: float, tables: int, written: float
    ) -> Tasks:
        """Tasks that read these `documents` and fill `tables` with `written` times their bytes."""
        tasks = file_tasks(files)
        sizes = np.array([sum(file.size for file in task) for task in tasks])
        each = _OPENING_CPU + 3 * _REQUEST_CPU + tables * _FILE_CPU
        opening = each * np.array(list(map(len, tasks)))
        # Its share of the plan, a footer, the first row group and the last upload.
        return self._tasks(sizes / self._stored_bytes * per_document + opening, 4, written * sizes)

    def _spark_stages(
        self, stages: Sequence[tuple[float, int, bool]], seconds: float, rows: float
    ) -> None:
        """Adaptive execution merges small partitions, but leaves every core one if it can."""
        cores = self._cluster.cores
        for share, row_bytes, is_stored in stages:
            size = min(max(rows * row_bytes / cores, _LEAST_PARTITION_BYTES), _PARTITION_BYTES)
            count = math.ceil(
                min(rows * row_bytes / size, max(rows / DOCUMENTS_PER_PARTITION, cores))
            )
            # A task that stores a result also moves its file into place.
            work = np.full(count, share * seconds / max(count, 1))
            self.scheduler.run(self._tasks(work, 12 if is_stored else 1))
            if is_stored:
                self._wait_for("scratch", self._listing(count))

    def _tasks(
        self, work: np.ndarray, requests: np.ndarray | float, sent: np.ndarray | float = 0
    ) -> Tasks:
        cluster = self._cluster
        sending = sent / cluster.bandwidth if cluster.request_seconds else 0
        return Tasks(work, _TASK_SECONDS + requests * cluster.request_seconds + sending)

    def _listing(self, files: int) -> float:
        """Seconds to list files, a thousand in a request."""
        return files * (self._cluster.request_seconds / 1000 + 1e-4)

    def _wait_for(self, step: str, seconds: float = 0) -> None:
        self.scheduler.now += _REQUESTS[step] * self._cluster.request_seconds + seconds


def _files_of(task: Sequence[Located]) -> Iterator[tuple[str, int]]:
    sizes: dict[str, int] = {}
    for _, piece in task:
        sizes[piece.language or ""] = sizes.get(piece.language or "", 0) + piece.raw_bytes
    return ((language, round(STORED * size)) for language, size in sizes.items())
