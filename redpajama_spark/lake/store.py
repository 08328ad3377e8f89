"""A lake: its tables, its work folder, its state and its one writer."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.session import is_yarn_driver
from redpajama_spark.errors import RedPajamaError, UsageError, did_you_mean
from redpajama_spark.lake import work_folder
from redpajama_spark.lake.locks import describe_process, lock_at
from redpajama_spark.lake.odd_paths import refuse_misread_path
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.lake.schemas import BASE_TABLES, RUNS, TABLES, Table
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.spark_tables import SparkTables
from redpajama_spark.lake.state import LakeState
from redpajama_spark.lake.tables import Tables

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SMALL_DOCUMENTS = 500_000


class LakeStore:
    """Opening a lake changes nothing. Spark starts only when something needs it."""

    def __init__(
        self,
        location: str | os.PathLike[str],
        spark: Callable[[], "SparkSession"],
        work_dir: str | None = None,
    ) -> None:
        self.tables = _tables_at(location, spark)
        self.location = self.tables.location
        self._spark = spark
        self.given_work_dir = storage.absolute(work_dir) if work_dir else None
        self.is_writer = False
        # About how many documents this command is going to add.
        self.incoming = 0
        self.reload()

    @property
    def spark(self) -> "SparkSession":
        return self._spark()

    @property
    def is_small(self) -> bool:
        stored = sum(snapshot.documents for snapshot in self.state.snapshots.values())
        return stored + self.incoming < _SMALL_DOCUMENTS

    def reload(self) -> None:
        self.state, self.last_run = self.stored_state()

    def stored_state(self) -> tuple[LakeState, int]:
        """Return the state as it was last saved, and the number of the run that saved it."""
        last_run = self.tables.highest(RUNS) if self.tables.exists(RUNS.name) else 0
        if not last_run:
            return LakeState(split_key_version=2), 0
        row = self.tables.rows(RUNS, ["state"], f"run = {last_run}")
        return LakeState.model_validate_json(row["state"][0].as_py()), last_run

    def require_existing(self) -> None:
        if not self.last_run:
            raise UsageError(
                f"There is no lake at {self.location}. Check --lake, or make one with "
                "`redpajama-spark run --input ...`."
            )

    def require_lasting_folders(self) -> None:
        for flag, folder in (("--lake", self.location), ("--work-dir", self.work())):
            if is_yarn_driver() and folder.startswith(os.path.join(os.getcwd(), "")):
                raise UsageError(
                    f"{flag} {folder} is in the driver's YARN container, which executors do not "
                    "share and YARN deletes. Give a URI, or a folder that every node mounts."
                )

    def require_readable(self) -> None:
        self.require_existing()
        self.require_no_takedown()

    def require_no_takedown(self) -> None:
        if self.state.erasing is not None:
            raise RedPajamaError(
                f"A takedown in {self.location} is not finished. Wait for it, or if it was "
                "interrupted, run that `remove` again."
            )

    def require_own_work_folder(self) -> None:
        if owner := self._other_owner(self.work()):
            raise UsageError(
                f"The work folder {self.work()} belongs to {owner}. Give {self.location} its own "
                "with --work-dir, or delete that folder if its lake has gone."
            )

    def _other_owner(self, folder: str) -> str | None:
        def exists(location: str) -> bool:
            return _tables_at(location, self._spark).exists(RUNS.name)

        return work_folder.other_owner(folder, self.location, not self.last_run, exists)

    def snapshots(self, selected: str | None = None) -> list[str]:
        """Return the snapshots that `--snapshot` selects."""
        known = sorted(self.state.snapshots)
        chosen = [name for name in known if selected is None or name.lower() == selected.lower()]
        if selected and not chosen:
            raise UsageError(
                f"{self.location} has no snapshot '{selected}'. It has: "
                f"{', '.join(known) or 'none'}.{did_you_mean(selected, known)}"
            )
        return chosen

    def work(self, *names: str) -> str:
        """Return a path in the work folder, which the driver and the executors share."""
        default = None
        if isinstance(self.tables, PathTables) or storage.is_mount(self.location):
            default = storage.join(self.location, work_folder.OWN_NAME)
        remembered = self.state.work_dir or (default if self.last_run else None)
        if remembered and self.given_work_dir not in (None, remembered):
            # A copy of a lake remembers the original's folder, and must be able to leave it.
            if not self._other_owner(remembered):
                raise UsageError(
                    f"The work folder of {self.location} is {remembered}, which holds its lock "
                    "and models. Leave --work-dir out."
                )
            remembered = self.state.work_dir = self.given_work_dir
        folder = remembered or self.given_work_dir or default
        if folder is None:
            raise UsageError(
                f"The lake {self.location} needs --work-dir, a folder or URI that the driver and "
                f"the executors can write to. If you meant a local folder, write ./{self.location}"
            )
        return storage.join(folder, *names)

    @property
    def index_folder(self) -> str:
        return self.work("dedup-index")

    def scratch(self, name: str, in_memory: bool = False) -> Scratch:
        """Return scratch space for the writer. The next writer clears what a kill leaves."""
        return Scratch(self.spark, self.work("scratch", name), in_memory)

    def writer(self) -> str | None:
        """Describe the process that holds the writer's lock, if any does."""
        return lock_at(self.work("lock")).holder()

    @contextmanager
    def writing(self, command: str, during_takedown: bool = False) -> Iterator[None]:
        """Hold the writer's lock for the block, and reload the state once it is held."""
        self.require_lasting_folders()
        self.require_own_work_folder()
        lock = lock_at(self.work("lock"))
        try:
            acquired = lock.acquire(describe_process(command))
        except OSError as error:
            raise UsageError(
                f"{self.work()} cannot be written ({error}). Give --lake a folder that can."
            ) from error
        if not acquired:
            raise RedPajamaError(
                f"{self.location} already has a writer: {lock.holder() or 'another process'}. "
                "Wait for it, or stop it. The lock of a dead job ends by itself, on object "
                "storage after two minutes."
            )
        try:
            self.is_writer, self.tables.guard = True, lock.check
            self.reload()
            folder, is_new = self.work(), not self.last_run
            if is_new:
                # Another new lake may have taken the folder before the lock was ours.
                self.require_own_work_folder()
                if folder != storage.join(self.location, work_folder.OWN_NAME):
                    self.state.work_dir = folder
            work_folder.claim(folder, self.location, is_new)
            if not during_takedown:
                self.require_no_takedown()
            storage.remove(self.work("scratch"))
            self.tables.scratch = self.work("scratch", "plans")
            yield
            storage.remove(self.work("scratch"))
        finally:
            self.is_writer, self.tables.scratch = False, None
            lock.release()

    def create_tables(self, tables: Sequence[Table] = BASE_TABLES) -> None:
        missing = [table for table in tables if not self.tables.exists(table.name)]
        for table in missing:
            with self.tables.committing("a new table"):
                self.tables.create(table, may_replace=False)

    def migrate(self) -> None:
        """Add the tables and columns that were declared after this lake was made.

        Each step is one commit, and looks first at what is there, so a kill does no harm.
        """
        self.create_tables([t for t in BASE_TABLES if self.tables.is_not_created_yet(t.name)])
        for name, table in TABLES.items():
            if table.added_columns and self.tables.exists(name):
                stored = self.tables.schema(name).names
                if missing := [field for field in table.schema if field.name not in stored]:
                    with self.tables.committing(f"new columns of {name}"):
                        self.tables.add_columns(name, pa.schema(missing))


def _tables_at(location: str | os.PathLike[str], spark: Callable[[], "SparkSession"]) -> Tables:
    if isinstance(location, str):
        if not location.strip():
            raise UsageError("--lake is empty. Give a folder, a URI or catalog.schema.")
        if storage.is_catalog_name(location):
            return SparkTables(location, spark, catalog=True)
    uri = storage.absolute(location)
    if os.path.isfile(uri):
        raise UsageError(f"--lake {uri} is a file. Give a folder, a URI or catalog.schema.")
    if storage.scheme(uri) in ("file", "s3", "gs") and not storage.is_mount(uri):
        refuse_misread_path(uri)
        return PathTables(uri, spark)
    return SparkTables(uri, spark, catalog=False)
