"""`report`: gather the figures about a corpus, and write them as one HTML page."""

import os
from typing import Any

from redpajama_spark import storage
from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.lake.pins import require_no_takedown_since
from redpajama_spark.report.corpora import CorpusName, chosen_corpus, opened
from redpajama_spark.report.diff import diff
from redpajama_spark.report.html.page import render_page
from redpajama_spark.report.overview import overview

_EXAMPLES = 4


def write_report(
    job: Job, out: str, release: str | None, against: CorpusName | None, share: float | None
) -> dict[str, Any]:
    target = storage.absolute(out)
    _check_target(out, target)
    with chosen_corpus(job, release) as corpus, opened(job, *filter(None, [against])) as others:
        removals, facts = job.lake.state.removals, overview(job, corpus, share)
        facts["diff"] = diff(job, others[0], corpus, share, _EXAMPLES) if others else None
        require_no_takedown_since(job.lake, removals)
    storage.write_bytes(target, render_page(facts).encode(errors="replace"))
    return {"out": target, **facts}


def _check_target(out: str, target: str) -> None:
    """Find a bad --out now, not after the lake has been scanned."""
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
