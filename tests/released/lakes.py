"""Fresh copies of two lakes that the first release wrote: one in a folder, one in a catalog.

Both were made by the same commands, `steps.write_lake`, from the pages of `pages.py`:

- the snapshot `HTML_SNAPSHOT` from WARC, and `TEXT_SNAPSHOT` from WET;
- the score table `scores_listed_blocked`, and a recipe that cuts lines and masks addresses;
- the release `first`, the materialized release `copy`, and the note of an export;
- a takedown of `TAKEN_DOWN`;
- a second batch of `TEXT_SNAPSHOT`, which SIGKILL left staged but in no table.
"""

import hashlib
import io
import json
import shutil
import tarfile
import uuid
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from deltalake import DeltaTable

from redpajama_spark.cli.app import run_command
from redpajama_spark.testing import Result, TemporaryLake
from tests.released.recorded import DATA

ARCHIVE = DATA / "lakes.tar.xz"
# Where the release wrote them. Paths inside the lakes begin with this.
MADE_IN = Path("/var/tmp/first-release")


@dataclass(frozen=True)
class ReleasedLake(TemporaryLake):
    """`path` is the folder of the tables, so `rows` and `versions` work on both kinds of lake."""

    # What `--lake`, `read_corpus` and `read_signals` take.
    location: str
    work: Path
    # The files of `pages.write_inputs`. The lake has not seen `more.warc.gz`.
    inputs: Path

    def command(self, *arguments, expect=0):
        return _run(*arguments, "--lake", self.location, expect=expect)

    def state(self):
        return json.loads(self.rows("runs", ["state"])[-1]["state"])

    def files(self):
        """Return a digest of each file of the tables and the work folder."""
        paths = (path for top in (self.path, self.work) for path in top.rglob("*"))
        return {p: hashlib.sha256(p.read_bytes()).hexdigest() for p in paths if p.is_file()}


def folder_lake(tmp_path):
    lake = lake_in(_unpack("folder", tmp_path))
    _restore_language_model(lake)
    return lake


def catalog_lake(spark, tmp_path):
    """The tables are in a new schema of Spark's own catalog, which ends with the session."""
    lake = lake_in(_unpack("catalog", tmp_path), f"spark_catalog.released_{uuid.uuid4().hex}")
    _restore_language_model(lake)
    _move_work_folder(lake)
    spark.sql(f"CREATE SCHEMA {lake.location} LOCATION '{lake.path}'")
    for table in lake.path.iterdir():
        spark.sql(f"CREATE TABLE {lake.location}.{table.name} USING delta LOCATION '{table}'")
    return lake


def lake_in(folder, schema=None):
    if schema:
        return ReleasedLake(folder / "catalog", schema, folder / "shared", folder / "inputs")
    path = folder / "folder"
    return ReleasedLake(path, str(path), path / "_work", folder / "inputs")


def _unpack(kind, tmp_path):
    folder = tmp_path / f"released-{kind}"
    wanted = (kind, "inputs", "shared") if kind == "catalog" else (kind, "inputs")
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            if member.name.startswith(wanted):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def _restore_language_model(lake):
    """The lake kept a copy under its checksum, which the archive leaves out for its size."""
    [model] = _run("models", "lid.176.ftz", "--json").json["models"]
    shutil.copy(model["path"], lake.work / "models" / model["sha256"])


def _move_work_folder(lake):
    """A catalog lake remembers the path of its work folder, and no command can change that."""
    last = lake.rows("runs", ["run"])[-1]["run"]
    moved = f"replace(state, '{MADE_IN / lake.work.name}', '{lake.work}')"
    DeltaTable(lake.path / "runs").update({"state": moved}, predicate=f"run = {last}")


def _run(*arguments, expect=0):
    stdout, stderr = io.StringIO(), io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr):
        code = run_command(list(map(str, arguments)))
    assert code == expect, stderr.getvalue()
    return Result(code, stdout.getvalue(), stderr.getvalue())
