"""The `diff` command."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from redpajama_spark.cli.options import (
    ConfigFlag,
    JsonFlag,
    LakeFlag,
    SetFlag,
    SnapshotFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.text.terminal import emit, table

_SIDE = "A release, a version such as 3 or latest, or a recipe's name or file."
FirstSide = Annotated[str, typer.Argument(metavar="A", help=_SIDE)]
SecondSide = Annotated[str, typer.Argument(metavar="B", help="Likewise.")]
SampleFlag = Annotated[
    str | None,
    typer.Option(metavar="SHARE", help="Look at this share of the clusters, such as 0.01 or 1%."),
]

_LISTED = 12


def diff(
    a: FirstSide,
    b: SecondSide,
    lake: LakeFlag,
    sample: SampleFlag = None,
    examples: Annotated[int, typer.Option(min=0, max=50, help="Examples of each change.")] = 3,
    snapshot: SnapshotFlag = None,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Count the documents added, removed and changed from A to B, built or not."""
    from redpajama_spark.report.corpora import opened
    from redpajama_spark.report.diff import diff as compare
    from redpajama_spark.report.selection import parse_share

    share = parse_share(sample)
    job = open_job(lake, work_dir, config, assignments, snapshot=snapshot)
    with opened(job, a, b) as (first, second):
        emit(compare(job, first, second, share, examples), as_json, render_diff)


def sample_note(result: Mapping[str, Any]) -> Iterator[str]:
    if result["sample"]:
        yield f"Counts are of a sample, {100 * result['sample']:g}% of the clusters, not scaled up."


def render_diff(result: Mapping[str, Any]) -> Iterator[str]:
    from redpajama_spark.report.diff import CHANGES, breakdown

    sides = [(n.upper(), *(result[n][k] for k in ("label", "documents", "words"))) for n in "ab"]
    yield from table([("", "", "Documents", "Words"), *sides], left=2)
    yield from sample_note(result)
    yield ""
    yield "From A to B: " + ", ".join(f"{result[key]:,} {key}" for key in (*CHANGES, "unchanged"))
    for facet in ("rule", "language", "domain"):
        rows = [(key, *(n or "" for n in counts)) for key, counts in breakdown(result, facet)]
        if rows:
            yield ""
            yield from table([(facet.title(), *map(str.title, CHANGES)), *rows[:_LISTED]])
        if len(rows) > _LISTED:
            yield "(--json lists more)"
    for change in CHANGES:
        for example in result["examples"][change]:
            yield ""
            url = " ".join((example["url"] or "").split())
            yield f"{change.title()} ({example['rule']}): {example['id']} {url}"
            marks = {"text": " ", "before": "A", "after": "B"}
            yield from (f"  {mark} {example[key]}" for key, mark in marks.items() if key in example)
