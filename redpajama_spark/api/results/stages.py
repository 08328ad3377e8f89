"""The results of `run`, of each of its stages, and of `import`."""

from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.audit import render_audit
from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.api.results.funnel import Funnel, render_funnel
from redpajama_spark.text.terminal import plural

_LISTED_UNREAD = 20


class RunResult(Funnel):
    """What the lake holds after a run. After a dry run, only `pending` is set."""

    work: dict[str, dict[str, int]]
    """How much each stage did. A stage that found nothing new has an empty entry."""
    unread: dict[str, str]
    """Input files that could not be read, each with the reason."""
    audit: Fields | None = None
    pending: dict[str, list[str]] | None = None
    """For each stage, what it would compute and why."""
    selection: dict[str, int] | None = None
    """After a dry run on an index: the chosen `files`, `records`, `bytes` and `requests`."""

    def lines(self) -> Iterator[str]:
        if self.pending is None:
            yield from render_audit(self.audit) if self.audit else render_funnel(vars(self))
        for stage, reasons in (self.pending or {}).items():
            yield from (f"{stage:<9} {reason}" for reason in reasons or ["up to date"])


class ImportResult(Result):
    """After a dry run, only `pending` and `unread` are set."""

    lake: str
    done: int
    failed: int
    documents: int
    rejected: int
    snapshots: dict[str, int]
    """How many documents each snapshot of the lake now has."""
    unread: dict[str, str]
    pending: dict[str, int] | None = None
    """How many files would be imported into each snapshot."""

    def lines(self) -> Iterator[str]:
        return (_render_import if self.pending is None else _render_pending)(vars(self))


def _render_import(result: Mapping[str, Any]) -> Iterator[str]:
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


def describe_unread(unread: Mapping[str, str]) -> Iterator[str]:
    yield f"{plural(len(unread), 'file')} could not be read. The same command takes only these:"
    for uri, why in list(unread.items())[:_LISTED_UNREAD]:
        yield f"  {why}" if uri in why else f"  {uri}: {why}"
    if len(unread) > _LISTED_UNREAD:
        yield "  The rest are the rows of `sources` with the status `failed`."
