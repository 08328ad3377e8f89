"""The `status` command."""

from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.cli.funnel import render_funnel
from redpajama_spark.cli.options import (
    ConfigFlag,
    JsonFlag,
    LakeFlag,
    RecipeFlag,
    ReleaseFlag,
    SetFlag,
    SnapshotFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.text.terminal import byte_size, emit, table


def status(
    lake: LakeFlag,
    snapshot: SnapshotFlag = None,
    release: ReleaseFlag = None,
    config: ConfigFlag = None,
    recipe: RecipeFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a lake's counts, versions and progress; with --release, that version's lineage."""
    from redpajama_spark.lake.versions import find_version
    from redpajama_spark.report.status import lake_status

    job = open_job(lake, work_dir, config, assignments, recipe, snapshot)
    if release:
        emit(find_version(job.lake, release).lineage(), as_json, _render_lineage)
    else:
        emit(lake_status(job), as_json, _render)


def _render(status: Mapping[str, Any]) -> Iterator[str]:
    from redpajama_spark.job.display import describe
    from redpajama_spark.job.progress import Progress

    if status["writer"]:
        yield f"Running: {status['writer']}"
        if progress := status["progress"]:
            yield f"  {progress['stage']}: {describe(Progress(**progress))}"
        yield ""
    yield from render_funnel(status)
    versions = [_row(str(version["version"]), version) for version in status["versions"]]
    versions += [_row(f"{r['name']} ({r['version']})", r) for r in status["releases"]]
    if versions:
        yield ""
        header = ("Version", "Recipe", "Built (UTC)", "Documents", "Words", "Size")
        yield from table([header, *versions], left=3)
    if status["troubled_sources"]:
        yield ""
    for source in status["troubled_sources"]:
        yield f"{source['status'].title()}: {source['error'] or source['uri']}"
    yield ""
    yield "Out of date:" if status["out_of_date"] else "Every stage is up to date."
    for stage, reasons in status["out_of_date"].items():
        yield from (f"  {stage:<9} {reason}" for reason in reasons)


def _row(name: str, version: Mapping[str, Any]) -> tuple[Any, ...]:
    built = version["time"][:16].replace("T", " ")
    sizes = version["documents"], version["words"], byte_size(version["bytes"])
    return name, version["recipe"], built, *sizes


def _render_lineage(lineage: Mapping[str, Any]) -> Iterator[str]:
    import yaml

    yield yaml.safe_dump(dict(lineage), sort_keys=False, allow_unicode=True).rstrip()
