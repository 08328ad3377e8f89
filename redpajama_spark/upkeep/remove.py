"""Take pages down: out of every table, version and release, and off the disk."""

import logging
import uuid
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.ingest.run import finish_staged
from redpajama_spark.job.job import Job
from redpajama_spark.lake.erasure import delete_unused, erase_pages, start_erasure
from redpajama_spark.lake.exports import recorded_exports
from redpajama_spark.lake.pins import require_no_reader, without_readers
from redpajama_spark.lake.removals import Takedowns, takedowns
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import REMOVED
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append
from redpajama_spark.text.terminal import plural
from redpajama_spark.upkeep.covered import EXAMPLES, Covered, find_covered
from redpajama_spark.upkeep.removal_report import (
    Report,
    about_targets,
    combined,
    report_on,
    unreported,
)

_log = logging.getLogger(__name__)


class _Search:
    def __init__(self, lake: LakeStore, asked: Takedowns, scratch: str) -> None:
        self._lake, self._run, self._exports = lake, lake.last_run, recorded_exports(lake)
        self.pages, interrupted = find_covered(lake, asked, scratch), unreported(lake)
        self.own = report_on(lake, self.pages, self._exports)
        self.with_interrupted = combined(interrupted, self.own)
        self.report = about_targets(asked, self.pages, interrupted) | self.with_interrupted

    def is_stale(self) -> bool:
        return (self._run, self._exports) != (self._lake.last_run, recorded_exports(self._lake))


def remove(
    job: Job, asked: Takedowns, reason: str, agreed: Callable[[Report], bool], dry_run: bool
) -> Report:
    """Show `agreed` what would go, and erase it if that returns true.

    Others may write while the question waits. If they did, the pages are looked for again.
    """
    lake = job.lake
    lake.require_existing()
    # Not in the writer's scratch space, which the next writer clears.
    scratch = lake.work("readers", uuid.uuid4().hex)
    with storage.temporary_folder(scratch):
        with lake.writing("remove", during_takedown=True):
            if not dry_run:
                require_no_reader(lake)
            finish_staged(job)
            found = _Search(lake, asked, scratch)
        _warn_of_unmatched(found.report["unmatched"])
        if dry_run or not agreed(found.report):
            return found.report | {"erased": False}
        with lake.writing("remove", during_takedown=True), without_readers(lake):
            if lake.state.erasing is not None:
                lake.state.unreported = unreported(lake)
                with job.recorded("remove") as run:
                    erase_pages(lake, run)
            finish_staged(job)
            if found.is_stale():
                found = _Search(lake, asked, scratch)
            _require_no_export_inside(lake, found.report)
            _erase(job, asked, reason, found)
    return found.report | {"erased": True}


def _erase(job: Job, asked: Takedowns, reason: str, found: _Search) -> None:
    lake, per_batch = job.lake, Counter[tuple[str, int]]()
    for (snapshot, _, batch), count in found.pages.documents.items():
        per_batch[snapshot, batch] += count
    with job.recorded("remove") as run, job.tracking("remove", "steps", 1) as tracker:
        run.counts = {key: found.report[key] for key in ("documents", "rejects", "releases")}
        # A takedown that is given again is recorded once.
        if found.pages.counts or asked.targets - takedowns(lake).targets:
            _record(lake, asked, reason, found.pages, run)
            start_erasure(lake, per_batch, found.own["versions"], found.own["releases"])
            lake.state.unreported = found.with_interrupted
            run.save()
            erase_pages(lake, run, tracker.step)
        else:
            delete_unused(lake, after_erasing=False)
        lake.state.unreported = None
        tracker.settle(done=1)


def _warn_of_unmatched(targets: list[str]) -> None:
    if targets:
        shown = ", ".join(targets[:EXAMPLES]) + (", ..." if len(targets) > EXAMPLES else "")
        _log.warning(
            "No page in the lake matches %s: %s. Check the spelling; a URL covers only its own "
            "page, and --domain a whole site.",
            *(plural(len(targets), "target"), shown),
        )


def _require_no_export_inside(lake: LakeStore, report: Report) -> None:
    for out in (export["out"] for export in report["exports"]):
        if out.startswith(storage.join(lake.location, "")) and storage.total_size(out):
            raise RedPajamaError(
                f"The export at {out} is inside the lake's folder, where it would keep the "
                "pages. Delete it or move it out, and run `remove` again."
            )


def _record(lake: LakeStore, asked: Takedowns, reason: str, pages: Covered, run: Run) -> None:
    number = lake.state.removals + 1
    run.save()
    lake.create_tables([REMOVED])
    # An earlier attempt left these rows, if it was killed before the state recorded it.
    if lake.tables.highest(REMOVED) >= number:
        lake.tables.delete(REMOVED.name, f"removal >= {number}")
    about = {"removal": number, "time": datetime.now(UTC), "reason": reason}
    pages.record(asked.targets, about, Append("redpajama-remove", run.number))
