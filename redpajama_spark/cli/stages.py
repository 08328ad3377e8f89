"""`run`, and each of its four stages as a command."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from redpajama_spark.cli.funnel import render_funnel
from redpajama_spark.cli.options import (
    ConfigFlag,
    DryRunFlag,
    JsonFlag,
    LakeFlag,
    RecipeFlag,
    SetFlag,
    SnapshotFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.text.terminal import emit, plural

if TYPE_CHECKING:
    from redpajama_spark.ingest.plan import Inputs
    from redpajama_spark.job.job import Job

_LISTED_UNREAD = 20


class Retry(StrEnum):
    damaged = "damaged"


InputFlag = Annotated[
    list[str] | None,
    typer.Option("--input", help="A file, folder, glob, *.paths.gz listing or crawl id."),
]
LimitFlag = Annotated[int | None, typer.Option(min=1, help="Take only this many files.")]
SeedFlag = Annotated[int | None, typer.Option(help="Make --limit a random sample, with this seed.")]
RetryFlag = Annotated[
    Retry | None,
    typer.Option(case_sensitive=False, help="Read damaged files again, and add what is new."),
]
RecomputeFlag = Annotated[
    bool, typer.Option("--recompute", help="Replace signals made with other settings or models.")
]
ScopeFlag = Annotated[
    str | None,
    typer.Option(metavar="snapshot|all", help="Look for duplicates in each snapshot, or in all."),
]
AuditFlag = Annotated[
    bool, typer.Option("--audit", help="Then check a sample of the clusters against their text.")
]

# The flags that only some stages have a use for.
_FLAGS_OF = {
    "ingest": {"inputs", "limit", "seed", "retry"},
    "annotate": {"recompute"},
    "dedup": {"scope", "audit"},
    "build": {"scope"},
}


def stage_command(*stages: str) -> Callable[..., None]:
    """Return the command that runs `stages`, with the flags that apply to them."""

    def command(
        lake: LakeFlag,
        inputs: InputFlag = None,
        limit: LimitFlag = None,
        seed: SeedFlag = None,
        retry: RetryFlag = None,
        config: ConfigFlag = None,
        recipe: RecipeFlag = None,
        assignments: SetFlag = None,
        snapshot: SnapshotFlag = None,
        scope: ScopeFlag = None,
        recompute: RecomputeFlag = False,
        audit: AuditFlag = False,
        work_dir: WorkDirFlag = None,
        dry_run: DryRunFlag = False,
        as_json: JsonFlag = False,
    ) -> None:
        from redpajama_spark.ingest.plan import Inputs
        from redpajama_spark.pipeline import pending_work

        if seed is not None and limit is None:
            raise UsageError("--seed chooses which files --limit takes. Give --limit too.")
        assignments = [*(assignments or []), *([f"dedup.scope={scope}"] if scope else [])]
        job = open_job(lake, work_dir, config, assignments, recipe, snapshot, recompute)
        chosen = Inputs(inputs or (), limit, seed, retry_damaged=retry is not None)
        if dry_run:
            emit({"pending": pending_work(job, stages, chosen)}, as_json, _render_pending)
        else:
            _run(job, stages, chosen, audit, as_json)

    unused = set().union(*_FLAGS_OF.values()).difference(*(_FLAGS_OF[stage] for stage in stages))
    signature = inspect.signature(command)
    kept = [flag for flag in signature.parameters.values() if flag.name not in unused]
    command.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    return command


def _run(job: "Job", stages: Sequence[str], inputs: "Inputs", audit: bool, as_json: bool) -> None:
    from redpajama_spark.pipeline import run_stages
    from redpajama_spark.report.funnel import funnel

    outcome = run_stages(job, stages, inputs)
    result = funnel(job.lake, job.snapshots) | {"work": outcome.work, "unread": outcome.unread}
    if not any(outcome.work.values()) and not outcome.unread:
        logging.getLogger(__name__).info("Nothing is new.")
    elif result["records"] and not result["documents"]:
        logging.getLogger(__name__).warning("The lake holds no document; the funnel says why.")
    elif result["built_from"] and not result["kept"]:
        logging.getLogger(__name__).warning("The recipe keeps no document; the funnel says why.")
    if audit:
        from redpajama_spark.cli.audit import render_audit
        from redpajama_spark.dedup.run import audit_lake

        emit(result | {"audit": audit_lake(job)}, as_json, lambda r: render_audit(r["audit"]))
    else:
        emit(result, as_json, render_funnel)
    if outcome.unread:
        raise RedPajamaError("\n".join(describe_unread(outcome.unread)))


def describe_unread(unread: Mapping[str, str]) -> Iterator[str]:
    yield f"{plural(len(unread), 'file')} could not be read. The same command takes only these:"
    for uri, why in list(unread.items())[:_LISTED_UNREAD]:
        yield f"  {why}" if uri in why else f"  {uri}: {why}"
    if len(unread) > _LISTED_UNREAD:
        yield "  The rest are the rows of `sources` with the status `failed`."


def _render_pending(result: Mapping[str, Any]) -> Iterator[str]:
    for stage, reasons in result["pending"].items():
        for reason in reasons or ["up to date"]:
            yield f"{stage:<9} {reason}"
