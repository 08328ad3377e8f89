"""The `estimate` command."""

import math
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

import typer

from redpajama_spark.cli.options import (
    ConfigFlag,
    JsonFlag,
    RecipeFlag,
    SetFlag,
    SnapshotFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.cli.stages import InputFlag
from redpajama_spark.errors import UsageError
from redpajama_spark.text.terminal import byte_size, duration, emit, plural, table


def estimate(
    inputs: InputFlag = None,
    cores: Annotated[
        int | None,
        typer.Option(min=1, max=10**6, help="Cores of the cluster. Unset: this machine."),
    ] = None,
    price: Annotated[float | None, typer.Option(min=0, help="The price of a core-hour.")] = None,
    sample_files: Annotated[
        int | None, typer.Option(min=1, help="Files to process. Unset: a tenth, but 4 at most.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Estimate for this many files.")] = None,
    seed: Annotated[int, typer.Option(help="Chooses the sample.")] = 0,
    lake: Annotated[
        str | None, typer.Option(help="Use this lake's settings and work folder. No table changes.")
    ] = None,
    config: ConfigFlag = None,
    recipe: RecipeFlag = None,
    assignments: SetFlag = None,
    snapshot: SnapshotFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Predict time, storage and cost, from a run on a few of the files."""
    from redpajama_spark import storage
    from redpajama_spark.config.loading import remembered_form
    from redpajama_spark.estimate import run as estimating
    from redpajama_spark.ingest.plan import Inputs
    from redpajama_spark.lake.store import LakeStore

    if not inputs:
        raise UsageError("estimate needs --input: a file, folder, glob, listing or crawl id.")
    if price is not None and not math.isfinite(price):
        raise UsageError(f"--price cannot be {price}. Give the price of a core-hour, such as 0.02.")
    name = f"redpajama-estimate-{uuid.uuid4().hex}"
    folder = storage.join(storage.absolute(work_dir or tempfile.gettempdir()), name)
    given = open_job(lake or folder, work_dir, config, assignments, recipe, snapshot)
    if lake and (given.lake.last_run or not storage.is_local(lake)):
        folder = given.lake.work(name)
    overrides = replace(given.overrides, config=remembered_form(given.settings))
    job = replace(given, lake=LakeStore(folder, lambda: given.lake.spark), overrides=overrides)
    try:
        chosen, cores = Inputs(inputs, limit, seed), cores or os.cpu_count() or 1
        result = estimating.estimate(job, chosen, sample_files, cores, price)
    finally:
        storage.remove(folder)
    emit(result, as_json, render_estimate)


def render_estimate(result: Mapping[str, Any]) -> Iterator[str]:
    def row(label: str, figure: Mapping[str, float], show: Callable[[float], Any]) -> list[Any]:
        return [label, *(show(figure[key]) for key in ("expected", "low", "high"))]

    sample, cores = result["sample"], plural(result["cores"], "core")
    yield (
        f"{plural(result['files'], 'file')}, judged from {sample['files']:,} "
        f"with {plural(sample['pages'], 'page')}."
    )
    yield ""
    rows = [
        ["", "Expected", "Low", "High"],
        *(row(key.title(), result[key], round) for key in ("pages", "documents", "kept", "words")),
        row("Storage", result["storage_bytes"], byte_size),
        *(row(f"  {name}", size, byte_size) for name, size in result["table_bytes"].items()),
        row("Shuffle", result["shuffle_bytes"], byte_size),
        row("Core-hours", result["core_hours"], _amount),
        row(f"Time on {cores}", result["wall_hours"], lambda hours: duration(3600 * hours)),
    ]
    if result["cost"]:
        rows.append(row(f"Cost at {result['price']:g} a core-hour", result["cost"], _amount))
    yield from table(rows)
    yield ""
    stages = ", ".join(f"{stage} {ms:.2f}" for stage, ms in result["cpu_ms_per_page"].items())
    yield f"CPU: {duration(result['fixed_cpu_seconds'])} once, then in ms a page: {stages}."
    yield "Waiting for downloads, and the price of storage and transfer, are not included."
    if result["bottleneck"]:
        yield result["bottleneck"]


def _amount(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3f}" if number < 1 else f"{number:.2f}"
