"""Take pages down: out of every table, version and release, and off the disk."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.ingest.run import finish_staged
from redpajama_spark.job.job import Job
from redpajama_spark.lake.erasure import erase_pages, start_erasure
from redpajama_spark.lake.exports import ExportRecord, recorded_exports
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS, DUPLICATES, REJECTS, REMOVED
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append, in_files, one_of
from redpajama_spark.lake.versions import Version, find_version, is_readable, pinned_versions

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_EXAMPLES = 10
Preview = dict[str, Any]


def remove(
    job: Job, takedowns: Takedowns, reason: str, agreed: Callable[[Preview], bool]
) -> Preview:
    """Show `agreed` what would go, and erase it if that returns true."""
    lake = job.lake
    lake.require_existing()
    with lake.writing("remove"):
        if pinned_versions(lake):
            raise RedPajamaError(
                "An export or a report is reading this lake, and its files cannot be erased under "
                "it. Wait for it, or stop it."
            )
        if lake.state.erasing is not None:
            with job.recorded("remove") as run:
                erase_pages(lake, run)
        finish_staged(job)
        with lake.scratch("remove") as scratch:
            pages = scratch.keep(_matching(lake, takedowns), "pages")
            per_batch = _per_batch(pages)
            preview = _preview(lake, takedowns, pages, sum(per_batch.values()))
            if not agreed(preview):
                return preview | {"erased": False}
            with job.recorded("remove") as run, job.tracking("remove", "steps", 1) as tracker:
                run.counts = {key: preview[key] for key in ("documents", "rejects", "releases")}
                _record(lake, takedowns, reason, pages, preview["documents"], run)
                start_erasure(lake, per_batch, preview["versions"], preview["releases"])
                run.save()
                erase_pages(lake, run, tracker.step)
                tracker.settle(done=1)
    return preview | {"erased": True}


def _matching(lake: LakeStore, takedowns: Takedowns) -> "DataFrame":
    """Return the documents and rejects that the takedown covers. A reject's language is null."""
    keys = ["id", "url", "snapshot", "batch"]
    documents = lake.tables.read(DOCUMENTS.name).select(*keys, "language")
    rejects = lake.tables.read(REJECTS.name).select(*keys)
    pages = documents.unionByName(rejects, allowMissingColumns=True).where("url IS NOT NULL")

    def covered(batches: Batches) -> Batches:
        for batch in batches:
            targets = pa.array(map(takedowns.covering, batch["url"].to_pylist()), pa.string())
            marked = pa.record_batch([*batch.columns, targets], [*batch.schema.names, "target"])
            yield marked.filter(targets.is_valid())

    columns = "id string, url string, snapshot string, batch int, language string, target string"
    return pages.mapInArrow(covered, columns)


def _per_batch(pages: "DataFrame") -> dict[tuple[str, int], int]:
    counts = pages.where("language IS NOT NULL").groupBy("snapshot", "batch").count().collect()
    return {(snapshot, batch): count for snapshot, batch, count in counts}


def _preview(lake: LakeStore, takedowns: Takedowns, pages: "DataFrame", documents: int) -> Preview:
    def held_by(version: Version) -> int:
        return version.members().join(pages, "id", "left_semi").count() if documents else 0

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
            if (held := _held_by_export(lake, export, pages))["documents"]
        ],
        "copies": _copies_elsewhere(lake, pages) if documents else [],
    }


def _held_by_export(lake: LakeStore, export: ExportRecord, pages: "DataFrame") -> dict[str, Any]:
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
        held = held.join(find_version(lake, export.version).members(), "id", "left_semi")
    return {"documents": held.count(), "exact": is_exact}


def _copies_elsewhere(lake: LakeStore, pages: "DataFrame") -> list[str]:
    """Return some URLs that are not taken down, but have the same or nearly the same text."""
    members = lake.tables.read(DUPLICATES.name)
    clusters = members.join(pages, "id", "left_semi").select("cluster_id")
    others = members.join(clusters, "cluster_id", "left_semi").join(pages, "id", "left_anti")
    copies = lake.tables.read(DOCUMENTS.name).join(others, "id", "left_semi")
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
