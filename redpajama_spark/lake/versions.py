"""Reading the corpus: the latest build, an earlier one, or a release."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.engine.tasks import Batches, Rows
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.lake.pins import reading
from redpajama_spark.lake.runs import read_runs
from redpajama_spark.lake.schemas import (
    CORPUS,
    DECISIONS,
    DOCUMENTS,
    PAGE_COLUMNS,
    PARTITIONS,
    RELEASE_COPIES,
    RELEASE_DECISIONS,
    RELEASES,
)
from redpajama_spark.lake.state import Build
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

BUILD_NAME = re.compile(r"[vV]?([0-9]{1,9})")
LATEST = "latest"


@dataclass(frozen=True)
class Version:
    """A build or a release. Every command reads a corpus through this class."""

    lake: LakeStore
    build: Build
    release: str | None = None

    @property
    def name(self) -> str:
        return self.release or str(self.build.number)

    @property
    def corpus_version(self) -> int | None:
        """The Delta version of `corpus` that holds it. Merging files gives a build a new one."""
        return None if self.release else self.build.versions[CORPUS.name]

    def members(self, snapshots: Collection[str] = ()) -> "DataFrame":
        """Return which documents it holds, and their edits, without `url` and the text."""
        if self.release:
            return _with_copies(_chosen(self._released(RELEASES.name), snapshots, ()))
        return self.read(snapshots).drop(*PAGE_COLUMNS)

    def has_decisions(self, snapshots: Collection[str] | None = None) -> bool:
        """Whether those of `snapshots` that it holds have stored decisions. By default, all."""
        held = (name for name in self.build.decided_by if snapshots is None or name in snapshots)
        return DECISIONS.name in self.build.versions and set(held) <= {*self.build.with_decisions}

    def decisions(self, snapshots: Collection[str] | None = None) -> "DataFrame":
        """Return the stored rows of `decisions`."""
        held = [
            name for name in self.build.with_decisions if snapshots is None or name in snapshots
        ]
        if self.release:
            return self._released(RELEASE_DECISIONS.name).where(one_of("snapshot", held))
        return self.lake.tables.read(DECISIONS.name, self.build.versions[DECISIONS.name], held)

    def read(self, snapshots: Collection[str] = (), languages: Collection[str] = ()) -> "DataFrame":
        """Return its rows, with their text. With no snapshots or languages given, return all."""
        tables, held = self.lake.tables, self.build.through_batch
        listed = [name for name in held if name in snapshots or not snapshots]
        if not self.release:
            rows = tables.read(CORPUS.name, self.corpus_version, listed if snapshots else None)
            return _with_copies(_chosen(rows, (), languages))
        if self.lake.state.releases[self.release].materialized:
            return _with_copies(_chosen(self._released(RELEASE_COPIES.name), snapshots, languages))
        documents = tables.read(DOCUMENTS.name, snapshots=listed)
        documents = documents.where(f"batch <= {max(held.values(), default=0):d}")
        documents = _chosen(documents, (), languages).select("id", "url", "text", *PARTITIONS)
        # Spark cannot push a filter below the Python step, so it is applied before the join.
        joined = _chosen(self.members(snapshots), (), languages).join(
            documents, ["id", *PARTITIONS]
        )
        return Rows(joined, with_edits_applied).to_frame(CORPUS.schema)

    def lineage(self) -> dict[str, Any]:
        """Return, as JSON-like data, all that this version was made from."""
        run = read_runs(self.lake, f"run = {self.build.run}")[0]
        return {
            "lake": self.lake.location,
            "release": self.release,
            "build": self.build.number,
            "built": self.build.time.isoformat(),
            **{key: run[key] for key in ("code_version", "recipe", "settings", "models")},
            "table_versions": run["versions_read"] | run["versions_written"],
            # Its source files are the rows of `sources` up to these batches.
            "snapshots": self.build.through_batch,
        }

    def _released(self, table: str) -> "DataFrame":
        return self.lake.tables.read(table).where(one_of("release", [self.name])).drop("release")


def _with_copies(rows: "DataFrame") -> "DataFrame":
    return rows.fillna({"copies": 1})


def _chosen(
    rows: "DataFrame", snapshots: Collection[str], languages: Collection[str]
) -> "DataFrame":
    for column, values in zip(PARTITIONS, (snapshots, languages), strict=True):
        rows = rows.where(rows[column].isin(list(values))) if values else rows
    return rows


def edited_text(text: pa.Array, kept_lines: pa.Array, splices: pa.Array) -> pa.Array:
    """Return documents' text as a corpus has it: with lines cut, and spans replaced."""
    if kept_lines.null_count == splices.null_count == len(text):
        return text
    # Imported here so that a corpus without edits never loads Numba.
    from redpajama_spark.text.editing import apply_edits

    return apply_edits(text, kept_lines, splices)


def with_edits_applied(batches: Batches) -> Batches:
    """Turn documents' text, `kept_lines` and `splices` into rows of the corpus."""
    for batch in batches:
        text = edited_text(batch["text"], batch["kept_lines"], batch["splices"])
        edited = {"text": text, "text_bytes": pc.binary_length(text)}
        columns = [edited[name] if name in edited else batch[name] for name in CORPUS.schema.names]
        yield pa.RecordBatch.from_arrays(columns, schema=CORPUS.schema)


def is_version_name(lake: LakeStore, name: str) -> bool:
    return name.lower() in (LATEST, *lake.state.releases) or bool(BUILD_NAME.fullmatch(name))


def find_version(lake: LakeStore, name: str | None = None) -> Version:
    """Return a release by name, else a build as `3` or `v3`, or by default the latest build."""
    lake.require_readable()
    builds, releases = lake.state.builds, lake.state.releases
    if not builds:
        raise UsageError(f"{lake.location} has no corpus yet. Run `redpajama-spark run` first.")
    name = (name or LATEST).lower()
    if name in releases:
        return Version(lake, releases[name].build, name)
    numbered = BUILD_NAME.fullmatch(name)
    number = int(numbered[1]) if numbered else builds[-1].number if name == LATEST else 0
    for build in builds:
        if build.number == number:
            return Version(lake, build)
    readable = ", ".join([*(str(build.number) for build in builds), *releases])
    if 0 < number < builds[-1].number:
        raise UsageError(
            f"Clean-up has removed version {number} of the corpus. These can be read: {readable}. "
            "Use `release` to keep a version for good."
        )
    raise UsageError(
        f"{lake.location} has no release or version '{name}'. These can be read: {readable}."
        + did_you_mean(name, releases)
    )


@contextmanager
def pinned(lake: LakeStore, name: str | None = None) -> Iterator[Version]:
    """Give a version, and keep clean-up from deleting its files until the block or process ends."""
    version = find_version(lake, name)
    while True:
        needed = version.corpus_version
        with reading(lake, needed):
            # Clean-up forgets a build before it looks for pins, so one still listed now is safe.
            version = find_version(lake, version.name)
            if version.corpus_version == needed:
                yield version
                return
