"""A lake that a test runs commands on and reads back."""

import io
import json
import os
import shutil
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deltalake import DeltaTable

from redpajama_spark.cli.app import run_command

_ROW_KEYS = ("release", "id", "snapshot", "source", "id_prefix", "run", "removal", "target", "out")


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        """The result of a command that was given `--json`."""
        return json.loads(self.stdout)


@dataclass(frozen=True)
class TemporaryLake:
    path: Path

    def command(self, *arguments: str | os.PathLike[str], expect: int = 0) -> Result:
        """Run `redpajama-spark ARGUMENTS --lake ...` in this process, and check its exit code."""
        stdout, stderr = io.StringIO(), io.StringIO()
        with redirect_stdout(stdout), redirect_stderr(stderr):
            code = run_command([*map(str, arguments), "--lake", str(self.path)])
        if code != expect:
            raise AssertionError(f"Exit code {code}, not {expect}:\n{stderr.getvalue()}")
        return Result(code, stdout.getvalue(), stderr.getvalue())

    def rows(self, table: str, columns: Sequence[str] | None = None) -> list[dict[str, Any]]:
        """Return a table's rows in the order of their ids, read without Spark."""
        # Not through pyarrow, whose version 14 lacks the string type that delta-rs gives.
        found = DeltaTable(self.path / table).scan().read_all().to_struct_array().to_pylist()
        rows = sorted(found, key=lambda row: [row[key] or "" for key in _ROW_KEYS if key in row])
        return [{column: row[column] for column in columns or row} for row in rows]

    def versions(self) -> dict[str, int]:
        """Return the Delta version of every table."""
        tables = sorted(log.parent for log in self.path.glob("*/_delta_log"))
        return {table.name: DeltaTable(table).version() for table in tables}

    def copy_to(self, path: Path) -> "TemporaryLake":
        return TemporaryLake(shutil.copytree(self.path, path))
