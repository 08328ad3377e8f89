"""Take pages down: out of every table, version and release, and off the disk."""

import uuid
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from redpajama_spark.errors import RedPajamaError
from redpajama_spark.ingest.run import finish_staged
from redpajama_spark.job.job import Job
from redpajama_spark.lake.erasure import erase_pages, start_erasure
from redpajama_spark.lake.exports import ExportRecord, recorded_exports
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS, DUPLICATES, REJECTS, REMOVED
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append, in_files, one_of
from redpajama_spark.lake.versions import Version, find_version, is_readable, pinned_versions
from redpajama_spark.upkeep.matching import covered_by

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_EXAMPLES, _COPIES_LOOKED_UP = 10, 1000
Preview = dict[str, Any]


def remove(
    job: Job, takedowns: Takedowns, reason: str, agreed: Callable[[Preview], bool]
) -> Preview:
    """Show `agreed` what would go, and erase it if that returns true.

    Others may write while the question waits. If they did, the pages are looked for again.
    """
    lake = job.lake
    lake.require_existing()
    # Not in the writer's scratch space, which the next writer clears.
    with Scratch(lake.spark, lake.work("readers", uuid.uuid4().hex)) as scratch:
        with lake.writing("remove"):
            _make_ready(job)
            pages, per_batch, preview = _search(lake, takedowns, scratch)
            searched = lake.last_run
        if not agreed(preview):
            return preview | {"erased": False}
        with lake.writing("remove"):
            _make_ready(job)
            if lake.last_run != searched:
                pages, per_batch, preview = _search(lake, takedowns, scratch)
            with job.recorded("remove") as run, job.tracking("remove", "steps", 1) as tracker:
                run.counts = {key: preview[key] for key in ("documents", "rejects", "releases")}
                _record(lake, takedowns, reason, pages, preview["documents"], run)
                start_erasure(lake, per_batch, preview["versions"], preview["releases"])
                run.save()
                erase_pages(lake, run, tracker.step)
                tracker.settle(done=1)
    return preview | {"erased": True}


def _make_ready(job: Job) -> None:
    """Refuse while the lake is being read, and finish what a killed command left."""
    lake = job.lake
    if pinned_versions(lake):
        raise RedPajamaError(
            "An export or a report is reading this lake, and its files cannot be erased under "
            "it. Wait for it, or stop it."
        )
    if lake.state.erasing is not None:
        with job.recorded("remove") as run:
            erase_pages(lake, run)
    finish_staged(job)


def _search(
    lake: LakeStore, takedowns: Takedowns, scratch: Scratch
) -> tuple["DataFrame", dict[tuple[str, int], int], Preview]:
    """Return the documents and rejects that the takedown covers. A reject's language is null."""
    keys = ["id", "url", "snapshot", "batch"]
    documents = lake.tables.read(DOCUMENTS.name).select(*keys, "language")
    rejects = lake.tables.read(REJECTS.name).select(*keys)
    everything = documents.unionByName(rejects, allowMissingColumns=True)
    pages = scratch.keep(covered_by(takedowns, everything), "pages")
    per_batch = _per_batch(pages)
    return pages, per_batch, _preview(lake, takedowns, pages, per_batch)


def _per_batch(pages: "DataFrame") -> dict[tuple[str, int], int]:
    counts = pages.where("language IS NOT NULL").groupBy("snapshot", "batch").count().collect()
    return {(snapshot, batch): count for snapshot, batch, count in counts}


def _preview(
    lake: LakeStore,
    takedowns: Takedowns,
    pages: "DataFrame",
    per_batch: Mapping[tuple[str, int], int],
) -> Preview:
    documents, snapshots = sum(per_batch.values()), {snapshot for snapshot, _ in per_batch}

    def held_by(version: Version) -> int:
        return version.members(snapshots).join(pages, "id", "left_semi").count() if documents else 0

    state = lake.state
    return {
        "targets": len(takedowns.targets),
        "documents": documents,
        "rejects": pages.where("language IS NULL").count(),
        "examples": [row.url for row in pages.select("url").distinct().sort("url").take(_EXAMPLES)],
        "versions": {str(b.number): held_by(Version(lake, b)) for b in state.builds},
        "releases": {name: held_by(find_version(lake, name)) for name in state.releases},
        "exports": [
            {"out": export.out, "format": export.format, **held}
            for export in (recorded_exports(lake) if documents else [])
            if (held := _held_by_export(lake, export, pages, snapshots))["documents"]
        ],
        "copies": _copies_elsewhere(lake, pages, snapshots) if documents else [],
    }


def _held_by_export(
    lake: LakeStore, export: ExportRecord, pages: "DataFrame", snapshots: Collection[str]
) -> dict[str, Any]:
    """Count an export's pages. If clean-up has removed its version, this is an upper bound."""
    covered = [
        f"{one_of('snapshot', [name])} AND batch <= {last}"
        for name, last in export.through_batch.items()
    ]
    held = pages.where(" OR ".join(covered) or "false").where("language IS NOT NULL")
    if export.languages:
        held = held.where(one_of("language", export.languages))
    is_exact = is_readable(lake, export.version)
    if is_exact:
        held = held.join(find_version(lake, export.version).members(snapshots), "id", "left_semi")
    return {"documents": held.count(), "exact": is_exact}


def _copies_elsewhere(lake: LakeStore, pages: "DataFrame", snapshots: Collection[str]) -> list[str]:
    """Return some URLs that are not taken down, but have the same or nearly the same text."""
    own = lake.tables.read(DUPLICATES.name, snapshots=snapshots)
    clusters = own.join(pages, "id", "left_semi").select("cluster_id")
    members = lake.tables.read(DUPLICATES.name).join(clusters, "cluster_id", "left_semi")
    # Some are enough, and few ids let the look-up of their URLs skip most files.
    others = members.join(pages, "id", "left_anti").sort("id").take(_COPIES_LOOKED_UP)
    if not others:
        return []
    copies = lake.tables.read(DOCUMENTS.name, snapshots={row.snapshot for row in others})
    for column in ("language", "id"):
        copies = copies.where(one_of(column, {row[column] for row in others}))
    names = copies.selectExpr("coalesce(url, id) AS name").distinct().sort("name")
    return [row.name for row in names.take(_EXAMPLES)]


def _record(
    lake: LakeStore, takedowns: Takedowns, reason: str, pages: "DataFrame", count: int, run: Run
) -> None:
    from pyspark.sql import functions as F

    number = lake.state.removals + 1
    run.save()
    lake.create_tables([REMOVED])
    # Delete the rows of an earlier attempt, if it was killed before the state recorded it.
    lake.tables.delete(REMOVED.name, f"removal = {number}")
    targets = [(target,) for target in sorted(takedowns.targets)]
    asked = lake.spark.createDataFrame(targets, "target string")
    about = {"removal": F.lit(number), "time": F.lit(datetime.now(UTC)), "reason": F.lit(reason)}
    rows = asked.unionByName(pages, allowMissingColumns=True).withColumns(about)
    once = Append("redpajama-remove", run.number)
    lake.tables.write(REMOVED, lambda: in_files(REMOVED, rows, count), once)
