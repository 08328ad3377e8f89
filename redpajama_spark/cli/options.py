"""The flags that commands share, and the job that they describe."""

from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from redpajama_spark.job.job import Job

LakeFlag = Annotated[str, typer.Option("--lake", help="A folder, a URI, or catalog.schema.")]
WorkDirFlag = Annotated[
    str | None,
    typer.Option("--work-dir", help="Shared folder for staging and models; needed for a catalog."),
]
ConfigFlag = Annotated[
    str | None, typer.Option("--config", help="Settings: a preset's name or a YAML file.")
]
RecipeFlag = Annotated[
    str | None, typer.Option("--recipe", help="What to keep: a preset's name or a YAML file.")
]
SetFlag = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")
]
SnapshotFlag = Annotated[
    str | None, typer.Option("--snapshot", help="The snapshot to ingest into, or to work on.")
]
ReleaseFlag = Annotated[
    str | None, typer.Option("--release", help="A release's name, or a version's number.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and stop.")]


def open_job(
    lake: str,
    work_dir: str | None = None,
    config: str | None = None,
    assignments: list[str] | None = None,
    recipe: str | None = None,
    snapshot: str | None = None,
    recompute: bool = False,
) -> "Job":
    """Check the settings and open the lake. Spark starts when something first needs it."""
    # Imported here, so that --help is quick.
    from redpajama_spark.config.loading import read_overrides
    from redpajama_spark.engine.session import get_spark
    from redpajama_spark.job.display import progress_display
    from redpajama_spark.job.job import Job
    from redpajama_spark.lake.store import LakeStore

    overrides = read_overrides(config, assignments or [], recipe)
    opened: LakeStore | None = None

    @cache
    def spark() -> "SparkSession":
        # A lake that needs Spark just to be opened has no known size.
        is_small = opened is not None and opened.is_small
        return get_spark(overrides.spark(), [lake, work_dir or ""], is_small)

    opened = LakeStore(lake, spark, work_dir)
    return Job(opened, overrides, snapshot, recompute, progress_display())
