"""`import`: RedPajama-V2's published files into a lake."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from redpajama_spark.cli.options import (
    ConfigFlag,
    DryRunFlag,
    JsonFlag,
    LakeFlag,
    SetFlag,
    SnapshotFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.cli.stages import LimitFlag, describe_unread
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.text.terminal import emit, plural

PublishedFlag = Annotated[
    list[str],
    typer.Option("--input", help="The folder that holds documents/, or a path inside documents/."),
]


def import_published(
    inputs: PublishedFlag,
    lake: LakeFlag,
    limit: LimitFlag = None,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    snapshot: SnapshotFlag = None,
    work_dir: WorkDirFlag = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Take in RedPajama-V2's published documents, signals, signatures and duplicates."""
    from redpajama_spark.redpajama_v2.files import find_shards
    from redpajama_spark.redpajama_v2.importing import import_shards, plan_import

    job = open_job(lake, work_dir, config, assignments, snapshot=snapshot)
    shards = find_shards(inputs, job.settings.crawl)[:limit]
    if dry_run:
        plans = plan_import(job, shards)
        pending = {plan.snapshot: plan.files for plan in plans if plan.files}
        changed = {uri: why for plan in plans for uri, why in plan.changed.items()}
        emit({"pending": pending, "unread": changed}, as_json, _render_pending)
        return
    outcome = import_shards(job, shards)
    counts = {name: outcome.counts[name] for name in ("done", "failed", "documents", "rejected")}
    snapshots = {name: entry.documents for name, entry in job.lake.state.snapshots.items()}
    result = {"lake": job.lake.location, **counts, "snapshots": snapshots, "unread": outcome.unread}
    emit(result, as_json, _render)
    if outcome.unread:
        raise RedPajamaError("\n".join(describe_unread(outcome.unread)))


def _render(result: Mapping[str, Any]) -> Iterator[str]:
    if result["done"]:
        rejects = f", and rejected {plural(result['rejected'], 'line')}" * bool(result["rejected"])
        documents, files = plural(result["documents"], "document"), plural(result["done"], "file")
        yield f"Imported {documents} from {files}{rejects}."
    elif not result["unread"]:
        yield "Nothing is new."
    for name, documents in result["snapshots"].items():
        yield f"  {name}: {plural(documents, 'document')}"
    if any(result["snapshots"].values()):
        yield f"To dedup and filter them: redpajama-spark run --lake {result['lake']}"


def _render_pending(result: Mapping[str, Any]) -> Iterator[str]:
    for uri, why in result["unread"].items():
        yield f"{uri} is left unread. {why}"
    for name, files in result["pending"].items():
        yield f"{name}: {plural(files, 'file')} to import"
    if not result["pending"]:
        yield "Nothing is new."
