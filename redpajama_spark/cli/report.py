"""The `report` command."""

import os
from typing import Annotated

import typer

from redpajama_spark.cli.diff import SampleFlag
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
from redpajama_spark.errors import UsageError
from redpajama_spark.text.terminal import emit

AgainstFlag = Annotated[
    str | None, typer.Option(help="Add the changes from this release, version or recipe.")
]

_EXAMPLES = 4


def report(
    lake: LakeFlag,
    out: Annotated[str, typer.Option(help="The HTML file to write.")] = "report.html",
    against: AgainstFlag = None,
    release: ReleaseFlag = None,
    recipe: RecipeFlag = None,
    sample: SampleFlag = None,
    snapshot: SnapshotFlag = None,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Write one offline HTML page about a corpus and what each rule does to it."""
    from redpajama_spark import storage
    from redpajama_spark.report.corpora import opened, subject
    from redpajama_spark.report.diff import diff
    from redpajama_spark.report.html.page import render_page
    from redpajama_spark.report.overview import overview
    from redpajama_spark.report.selection import parse_share

    share, target = parse_share(sample), storage.absolute(out)
    _check_target(out, target)
    job = open_job(lake, work_dir, config, assignments, recipe, snapshot)
    with subject(job, release) as side, opened(job, *filter(None, [against])) as others:
        facts = overview(job, side, share)
        facts["diff"] = diff(job, others[0], side, share, _EXAMPLES) if others else None
    storage.write_bytes(target, render_page(facts).encode(errors="replace"))
    summary = f"Wrote {target}, about {facts['corpus']['label']}."
    emit({"out": target, **facts}, as_json, lambda _: [summary])


def _check_target(out: str, target: str) -> None:
    """Find a bad --out now, not after the lake has been scanned."""
    from redpajama_spark import storage

    storage.filesystem(target)
    if not storage.is_local(target):
        return
    if os.path.isdir(target) or out.endswith("/"):
        raise UsageError(f"--out {target} is a folder. Give a file, such as {target}/report.html")
    folder = os.path.dirname(target)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise UsageError(f"--out {target} cannot be written: check {folder}.")
