"""The row of `runs` that records one stage run, and with it the lake's state."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import pyarrow as pa

from redpajama_spark.engine.clock import cpu_seconds
from redpajama_spark.lake.exports import move_records_to_table
from redpajama_spark.lake.schemas import RUNS
from redpajama_spark.lake.store import LakeStore

_JSON_COLUMNS = ("settings", "recipe", "models", "versions_read", "versions_written", "counts")


def code_version() -> str:
    return metadata.version("redpajama-spark")


class Run:
    """One run of one stage. If it is killed, its row keeps the status `started`."""

    def __init__(self, lake: LakeStore, stage: str) -> None:
        self.number = lake.last_run + 1
        # As last saved.
        self.status: str | None = None
        self.build: int | None = None
        self.recipe = lake.state.recipe
        self.counts: dict[str, Any] = {}
        self.versions_read: dict[str, int] = {}
        self.versions_written: dict[str, int] = {}
        self._lake, self._stage = lake, stage
        self._started, self._cpu_before = datetime.now(UTC), cpu_seconds()

    def reads(self, *tables: str) -> None:
        self.versions_read |= {name: self._lake.tables.version(name) for name in tables}

    def wrote(self, *tables: str) -> None:
        self.versions_written |= {name: self._lake.tables.version(name) for name in tables}

    def save(self, status: str = "started") -> None:
        """Commit the lake's state as it is now."""
        state = self._lake.state
        details = (
            *(state.settings, self.recipe, state.models),
            *(self.versions_read, self.versions_written, self.counts),
        )
        row = {
            "run": self.number,
            "stage": self._stage,
            "status": status,
            "build": self.build,
            "started": self._started,
            "ended": None if status == "started" else datetime.now(UTC),
            "cpu_seconds": max(0.0, round(cpu_seconds() - self._cpu_before, 2)),
            "code_version": code_version(),
            **dict(zip(_JSON_COLUMNS, map(json.dumps, details), strict=True)),
            "state": state.model_dump_json(),
        }
        tables, rows = self._lake.tables, pa.Table.from_pylist([row], RUNS.schema)
        if self._lake.last_run < self.number:
            tables.insert(RUNS, rows)
        else:
            tables.upsert(RUNS, rows, ["run"])
        self._lake.last_run, self.status = self.number, status


@contextmanager
def recorded(lake: LakeStore, stage: str) -> Iterator[Run]:
    """Record a run of `stage`. Every write to a lake happens inside this block.

    If the block raises, the lake's state stays as it was last saved.
    """
    if lake.last_run:
        lake.migrate()
        move_records_to_table(lake)
    else:
        lake.create_tables()
    run = Run(lake, stage)
    yield run
    if run.status != "done":
        run.save("done")


def read_runs(lake: LakeStore, where: str | None = None) -> list[dict[str, Any]]:
    """Return rows of `runs`, oldest first, with their JSON parsed."""
    columns = [column for column in RUNS.schema.names if column != "state"]
    rows = sorted(lake.tables.rows(RUNS, columns, where).to_pylist(), key=lambda row: row["run"])
    return [row | {column: json.loads(row[column]) for column in _JSON_COLUMNS} for row in rows]
