"""The checks, in order. One that fails stops only those that need it."""

import os
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property

from packaging.requirements import Requirement

from redpajama_spark import storage
from redpajama_spark.doctor import packages, places, spark, workers
from redpajama_spark.doctor.checks import Check, Checks
from redpajama_spark.engine.session import task_slots
from redpajama_spark.ingest.inputs import Inputs
from redpajama_spark.inputs.resolve import Source
from redpajama_spark.job.job import Job
from redpajama_spark.models.store import ModelStore
from redpajama_spark.pipeline import check_run
from redpajama_spark.text.terminal import plural

DRIVER, EXECUTORS, JVM = "driver", "executors", "Spark"
# Spark deals tasks out to its executors in turn, so this many reach every one of a large job.
_MOST_TASKS = 256
_WAREHOUSE = "spark-warehouse"
_EXTRAS = {"s3": "s3", "gs": "gcs", "hf": "hub"}
_RIGHTS = "the right to read, write, list and delete there"
_CONNECTOR = "Spark needs a connector and credentials of its own: see docs/clusters.md."


def diagnose(
    open_job: Callable[[], Job], without_lake: Callable[[], Job], inputs: Inputs
) -> list[Check]:
    """If the lake cannot be opened, the job `without_lake` serves the checks that need none."""
    checks, opened = Checks(), []

    def open_lake() -> str:
        opened.append(open_job())
        lake = opened[0].lake
        return plural(len(lake.state.snapshots), "snapshot") if lake.last_run else "not made yet"

    remedy = f"Check --lake, and give the driver {_RIGHTS}."
    with ExitStack() as leftovers:
        # Spark makes this folder at its first SQL statement, even if it keeps no table there.
        if not os.path.exists(_WAREHOUSE):
            leftovers.callback(_remove_if_empty, _WAREHOUSE)
        lake = checks.run("lake", DRIVER, open_lake, remedy)
        _Doctor(opened[0] if opened else without_lake(), inputs, checks, leftovers).check_all(lake)
    return checks.done


def _remove_if_empty(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)


class _Doctor:
    _folder: str

    def __init__(self, job: Job, inputs: Inputs, checks: Checks, leftovers: ExitStack) -> None:
        self._job, self._inputs, self._checks, self._leftovers = job, inputs, checks, leftovers
        self._lake, self._check = job.lake, checks.run
        self._sources: list[Source] = []
        # Settings that cannot be read are the user's mistake, as they are for `run`.
        _ = job.settings, job.recipe

    def check_all(self, lake: Check) -> None:
        job, check = self._job, self._check
        check("packages", DRIVER, lambda: packages.check_driver(self._needed), packages.REMEDY)
        delta, tasks = self._check_spark()
        python = check(
            "packages",
            EXECUTORS,
            lambda: packages.check_executors(job.lake.spark, self._tasks, self._needed),
            f"Executors need the driver's minor version of Python. {packages.REMEDY}",
            tasks,
        )
        check(
            "kernels",
            EXECUTORS,
            lambda: workers.check_kernels(job, self._tasks),
            "Build the environment on the nodes' own system and CPU family, and give each Python "
            "worker 1 GB of memory.",
            python,
        )
        work, shared = self._check_work_folder(lake, tasks, python)
        check(
            "commits",
            EXECUTORS,
            lambda: places.check_commits(job.lake),
            f"Check --lake, and give the driver and the executors {_RIGHTS}, or in a catalog the "
            f"right to create tables. {_CONNECTOR}",
            *(lake, delta, python),
        )
        models = self._check_models(work, shared)
        if robots := job.settings.scores.robots:
            remedy = workers.INPUT_REMEDY.replace("--input", "scores.robots.input")
            check(
                "robots.txt",
                EXECUTORS,
                lambda: workers.check_robots(job, robots),
                remedy,
                python,
                models,
            )
        listed = self._check_input(python)
        remedy = "`run --dry-run` with the same flags may say more."
        check("plan", DRIVER, self._plan, remedy, lake, models, listed)

    def _check_spark(self) -> tuple[Check, Check]:
        lake = self._lake
        remedy = "Correct Spark's own settings; its log says more."
        started = self._check("session", JVM, lambda: lake.spark.version, remedy)
        remedy = spark.delta_remedy(started.detail) if started else ""
        delta = self._check("Delta", JVM, lambda: spark.check_delta(lake.spark), remedy, started)
        # A Delta for another Spark can fail every query.
        remedy = "See the executors' logs." if delta else "Put Delta right first."
        return delta, self._check(
            "tasks", EXECUTORS, lambda: spark.check_tasks(lake.spark), remedy, started
        )

    def _check_work_folder(self, opened: Check, tasks: Check, python: Check) -> tuple[Check, Check]:
        lake, check = self._lake, self._check
        flag = "--work-dir" if lake.given_work_dir or lake.state.work_dir else "--lake"

        def write() -> str:
            lake.require_lasting_folders()
            # If we are killed, the lake's next writer clears this.
            self._folder = lake.work("scratch", f"doctor-{uuid.uuid4().hex}")
            self._leftovers.enter_context(storage.temporary_folder(self._folder))
            return f"{lake.work()}: {places.check_driver_writes(self._folder)}"

        work = check("work folder", DRIVER, write, f"Check {flag}, and get {_RIGHTS}.", opened)
        remedy = (
            f"Give {flag} a file system where `flock` works, or a store with conditional writes."
        )
        check("lock", DRIVER, lambda: places.check_lock(lake, self._folder), remedy, work)
        shared = check(
            "work folder",
            EXECUTORS,
            lambda: places.check_executors_write(lake, self._folder, self._tasks),
            f"Give {flag} a bucket or a folder that all nodes share, and the executors {_RIGHTS}.",
            *(work, python),
        )
        remedy = f"Check {flag}. {_CONNECTOR}"
        check(
            "work folder",
            JVM,
            lambda: places.check_spark_writes(lake, self._folder),
            remedy,
            work,
            tasks,
        )
        return work, shared

    def _check_models(self, work: Check, shared: Check) -> Check:
        job, lake = self._job, self._lake
        remembered = {} if job.recompute else lake.state.models
        job.models = (
            ModelStore(lake.work("models"), remembered, storage.join(self._folder, "models"))
            if work
            else ModelStore(None, remembered)
        )
        remedy = "`redpajama-spark models` with the same settings says where each is looked for."
        found = self._check("models", DRIVER, lambda: workers.check_models(job), remedy)
        self._check(
            "models",
            EXECUTORS,
            lambda: workers.check_models_load(job, self._tasks),
            "Give each node the disk for a copy of every model, the extras that the scores need, "
            "and memory for each model: once for a node, or for a transformer once for every core.",
            *(found, shared),
        )
        return found

    def _check_input(self, python: Check) -> Check:
        job, remedy = self._job, workers.INPUT_REMEDY
        if not self._inputs.names:
            skipped = self._checks.skip("input", DRIVER, "no --input")
            # A lake that exists can be run without one.
            return Check("input", DRIVER, "ok", "") if job.lake.last_run else skipped

        def resolve() -> str:
            self._sources = self._inputs.resolve(job)
            return workers.check_listing(self._sources)

        listed = self._check("input", DRIVER, resolve, remedy)
        self._check(
            "input",
            EXECUTORS,
            lambda: workers.check_reading(job, self._sources),
            remedy,
            listed,
            python,
        )
        return listed

    def _plan(self) -> str:
        files = sum(plan.files for plan in check_run(self._job, self._sources, self._inputs))
        return f"{plural(files, 'file')} to read, recipe {self._job.recipe.name}"

    @cached_property
    def _tasks(self) -> int:
        return min(task_slots(self._lake.spark), _MOST_TASKS)

    @cached_property
    def _needed(self) -> list[Requirement]:
        lake, settings = self._lake, self._job.settings
        work = lake.given_work_dir or lake.state.work_dir or ""
        places = [lake.location, work, settings.crawl.base, *self._inputs.names]
        places += settings.scores.robots.input if settings.scores.robots else ()
        extras = {_EXTRAS.get(storage.scheme(uri), "") for uri in places}
        extras |= {settings.ingest.extractor, "pdf" if settings.ingest.pdf else ""}
        return packages.requirements(extras)
