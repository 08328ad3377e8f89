"""A lake at a glance: its counts, its versions, what is out of date, and what is running."""

from dataclasses import asdict
from typing import Any

from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import current_progress
from redpajama_spark.lake.schemas import SOURCES
from redpajama_spark.lake.state import Build
from redpajama_spark.lake.tables import one_of
from redpajama_spark.pipeline import STAGES, pending_work
from redpajama_spark.report.funnel import funnel

_LISTED_SOURCES = 20


def lake_status(job: Job) -> dict[str, Any]:
    lake = job.lake
    writer = lake.writer()
    if not writer:
        lake.require_existing()
    progress = current_progress(lake) if writer else None
    return {
        **funnel(lake, job.snapshots),
        "writer": writer,
        "progress": asdict(progress) if progress else None,
        "versions": [_version(build) for build in lake.state.builds],
        "releases": [
            _version(release.build)
            | {"name": name, "materialized": release.materialized, "removed": release.removed}
            | {"documents": release.build.documents - release.removed}
            for name, release in lake.state.releases.items()
        ],
        "out_of_date": _out_of_date(job) if lake.last_run else {},
        "troubled_sources": _troubled_sources(job) if lake.last_run else [],
    }


def _version(build: Build) -> dict[str, Any]:
    sizes = build.model_dump(mode="json", include={"time", "documents", "words", "bytes"})
    return {"version": build.number, "recipe": build.recipe_name, **sizes}


def _out_of_date(job: Job) -> dict[str, list[str]]:
    if job.lake.state.erasing is not None:
        return {"remove": ["a takedown is not finished; if it was interrupted, run it again"]}
    try:
        return {stage: why for stage, why in pending_work(job, STAGES).items() if why}
    except UsageError as error:
        # A lost model must not hide the rest of the status.
        return {"run": [str(error)]}


def _troubled_sources(job: Job) -> list[dict[str, Any]]:
    totals = {name: job.lake.state.snapshots[name].sources for name in job.snapshots}
    troubled = [name for name, t in totals.items() if not t or t.files.total() > t.files["done"]]
    if not troubled:
        return []
    where = f"status != 'done' AND {one_of('snapshot', troubled)}"
    rows = job.lake.tables.rows(SOURCES, ["uri", "status", "error"], where).to_pylist()
    return sorted(rows, key=lambda row: (row["status"] != "failed", row["uri"]))[:_LISTED_SOURCES]
