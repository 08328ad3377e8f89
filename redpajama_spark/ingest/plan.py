"""Work out which inputs still have to be read. On a folder lake, this needs no Spark."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar

from redpajama_spark.config.extraction import EXTRACTOR_VERSION
from redpajama_spark.engine.overlap import Window
from redpajama_spark.errors import UsageError, require
from redpajama_spark.inputs.ccnet_scopes import scope_groups
from redpajama_spark.inputs.field_names import FieldNames
from redpajama_spark.inputs.resolve import Source, connection_limit
from redpajama_spark.inputs.sources import end_differently
from redpajama_spark.job.job import Job, differences
from redpajama_spark.lake.ids import id_prefix
from redpajama_spark.lake.schemas import SOURCES
from redpajama_spark.lake.state import MadeWith
from redpajama_spark.lake.tables import one_of
from redpajama_spark.models.language import UNDETERMINED, LanguageIdentifier

DEFAULT_SNAPSHOT = "local"
# The entry of a snapshot's `MadeWith` that holds EXTRACTOR_VERSION.
EXTRACTOR_ENTRY = "the extractor's version"
# How WARC files were read by releases that did not record these.
_BEFORE_THEY_WERE_SETTINGS: MadeWith = {"ingest.format": "plain", "ingest.pdf": False}
_PAGES_IN_A_CRAWL_FILE = 30_000
# A rare language's task makes a request for each file of its batch.
_LARGEST_BATCH = 2048
# Each batch writes a file for each language and table, however small its input files are.
_LEAST_BATCH_BYTES = 512 << 20
# Enough files are handed out to keep the other cores busy while one file takes this many times as
# long as most.
_FILES_PER_CORE = 10
_SNAPSHOT_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)
_log = logging.getLogger(__name__)


class InputFile(Protocol):
    @property
    def bytes_to_read(self) -> int | None: ...


File = TypeVar("File", bound=InputFile)


@dataclass
class Plan(Generic[File]):
    """The files that `ingest` or `import` has to read into one snapshot."""

    snapshot: str
    made_with: MadeWith
    # The files of a group are read by one task, and are stored together or not at all.
    groups: list[list[File]] = field(default_factory=list)
    # URI -> why the file is left unread.
    changed: dict[str, str] = field(default_factory=dict)
    # The keys that have a row in this snapshot's `sources`.
    known: set[str] = field(default_factory=set)
    # How many files the whole job may read at once, if that is limited.
    connections: int | None = None

    @property
    def files(self) -> int:
        return sum(map(len, self.groups))

    @property
    def likely_documents(self) -> int:
        """A guess that errs high: a page takes 3 kB in a WET file, and more in most others."""
        sizes = (source.bytes_to_read for group in self.groups for source in group)
        return sum(_PAGES_IN_A_CRAWL_FILE if size is None else size // 3000 for size in sizes)

    def batches(self, files_in_batch: int | None, cores: int) -> Iterator[list[list[File]]]:
        wanted = batch_size(
            [file for group in self.groups for file in group], files_in_batch, cores
        )
        batch: list[list[File]] = []
        files = 0
        for group in self.groups:
            batch.append(group)
            files += len(group)
            if files >= wanted:
                yield batch
                batch, files = [], 0
        if batch:
            yield batch


@dataclass
class SnapshotPlan(Plan[Source]):
    """The plan of `ingest`, which can also read a file again."""

    # Keys of sources that have documents in the lake already.
    read_before: set[str] = field(default_factory=set)
    # URI -> the id prefix of its failed row in `sources`, if that was under another key.
    superseded: dict[str, str] = field(default_factory=dict)
    # Old key -> new key of a repaired file. It keeps its old key, so that its ids stay the same.
    repaired_as: dict[str, str] = field(default_factory=dict)
    # How many of the inputs were read by earlier runs.
    finished: int = 0
    # By key: the row in `sources` of a file of which only selections have been read.
    selected_before: dict[str, dict[str, Any]] = field(default_factory=dict)
    retries_damaged: bool = False
    # By key: into how many parts to split a large file. The first batch works it out.
    parts: dict[str, int] = field(default_factory=dict)


def batch_size(files: Sequence[InputFile], given: int | None, cores: int) -> int:
    sizes = [file.bytes_to_read for file in files if file.bytes_to_read is not None]
    enough = _LEAST_BATCH_BYTES * len(sizes) // max(sum(sizes), 1)
    return given or min(max(len(files) // 50, 32, 4 * cores, enough), _LARGEST_BATCH)


def reading_window(tasks_in_batch: int, cores: int, connections: int | None) -> Window:
    """A limit on connections is kept by each batch's number of tasks, so one reads at a time."""
    # Each unfinished batch has a thread, which rules out thousands of tiny ones.
    reading = min(1 + math.ceil(_FILES_PER_CORE * cores / tasks_in_batch), 128)
    return Window(1 if connections else reading, 2 * reading + 2)


def language_filter(job: Job) -> tuple[LanguageIdentifier, frozenset[str]]:
    """Return the language model, and the languages to store; none means all."""
    settings = job.settings
    identifier = LanguageIdentifier(job.models.require(settings.language.model), settings.language)
    try:
        return identifier, frozenset(map(identifier.canonical, settings.ingest.languages))
    except UsageError as error:
        raise UsageError(f"ingest.languages: {error} `{UNDETERMINED}` means unsure.") from error


def plan_ingest(job: Job, sources: Sequence[Source], retry_damaged: bool) -> list[SnapshotPlan]:
    """Raises a UsageError if a snapshot was ingested in another way."""
    if job.settings.ingest.extractor == "trafilatura":
        require("trafilatura", "trafilatura")
    if job.settings.ingest.pdf or any(source.kind == "pdf" for source in sources):
        require("pypdfium2", "pdf")
    snapshots = by_snapshot(job, sources, lambda source: source.snapshot or DEFAULT_SNAPSHOT)
    return [_plan_snapshot(job, name, snapshots[name], retry_damaged) for name in sorted(snapshots)]


def by_snapshot(
    job: Job, files: Sequence[File], own_snapshot: Callable[[File], str]
) -> dict[str, list[File]]:
    """Group files by the snapshot that they go into, spelled as the lake spells it."""
    grouped: dict[str, list[File]] = defaultdict(list)
    spelling = {name.lower(): name for name in job.lake.state.snapshots}
    for file in files:
        name = job.snapshot or own_snapshot(file)
        grouped[spelling.get(name.lower(), name)].append(file)
    for name in grouped:
        check_snapshot_name(name)
    return grouped


def damaged_sources(job: Job) -> dict[tuple[str, FieldNames], list[str]]:
    """Return the URIs of the selected snapshots' damaged files, by snapshot and field names."""
    found: dict[tuple[str, FieldNames], list[str]] = defaultdict(list)
    where = f"status = 'damaged' AND {one_of('snapshot', job.snapshots)}"
    rows = job.lake.tables.rows(SOURCES, ["snapshot", "uri", "fields", "selections"], where)
    for row in rows.to_pylist():
        if not row["selections"]:
            found[row["snapshot"], FieldNames.from_flags(row["fields"])].append(row["uri"])
    if rows["selections"].null_count < len(rows):
        _log.warning(
            "Damaged records that an index chose are read again only with their --input and "
            "their --where or --site."
        )
    return found


def check_snapshot_name(snapshot: str) -> None:
    if not _SNAPSHOT_NAME.fullmatch(snapshot):
        raise UsageError(
            f"'{snapshot}' cannot name a snapshot, as it names folders too. Give --snapshot up to "
            "100 letters, digits, dots, hyphens and underscores."
        )


def _plan_snapshot(job: Job, snapshot: str, sources: list[Source], retry: bool) -> SnapshotPlan:
    plan = SnapshotPlan(snapshot, _checked_made_with(job, snapshot, sources), retries_damaged=retry)
    rows = _known_sources(job, snapshot)
    by_key = {row["source"]: row for row in rows if row["snapshot"] == snapshot}
    plan.known = set(by_key)
    by_key |= {row["repaired_as"]: row for row in by_key.values() if row["repaired_as"]}
    by_uri = {row["uri"]: row for row in [*rows, *by_key.values()]}
    usable, unread = [], set()
    for source in sources:
        row = by_key.get(source.key) or by_uri.get(source.uri)
        if row is None or row["status"] == "failed":
            unread.add(source.key)
            if row and row["id_prefix"] != id_prefix(snapshot, source.key):
                plan.superseded[source.uri] = row["id_prefix"]
        elif (row["selections"] or source.selection) and (retry or not _has_changed(source, row)):
            if _adds_records(source, row, retry):
                plan.selected_before[source.key] = row
                unread.add(_read_before(plan, source, row["source"]).key)
        elif _names_other_fields(source, row) and row["documents"]:
            plan.changed[source.uri] = (
                f"Snapshot {snapshot} took it in with {row['fields'] or 'no flag for its fields'}. "
                "To read it in another way, give --snapshot NEW."
            )
            continue
        elif _names_other_fields(source, row):
            source = _read_before(plan, source, row["source"])
            unread.add(source.key)
        elif retry and row["status"] == "damaged" and row["source"] in unread:
            continue  # A second copy of a file that is already being read again.
        elif retry and row["status"] == "damaged":
            source = _read_before(plan, source, row["source"])
            unread.add(source.key)
        elif _has_changed(source, row):
            repaired = row["status"] == "damaged"
            plan.changed[source.uri] = (
                f"It has changed since snapshot {snapshot} took it in. "
                + ("If it was repaired, add --retry damaged. " if repaired else "")
                + "To add it as a new file, rename it or give --snapshot NEW."
            )
            continue
        else:
            _warn_if_misread(source, row)
            source = _read_before(plan, source, row["source"])
        usable.append(source)
    ccnet = job.settings.ccnet
    groups = scope_groups(usable, ccnet) if ccnet.enabled else [[source] for source in usable]
    plan.groups = [group for group in groups if any(source.key in unread for source in group)]
    plan.connections = connection_limit([group[0] for group in plan.groups], job.settings.crawl)
    plan.finished = len(usable) - plan.files
    return plan


def _adds_records(source: Source, row: dict[str, Any], retry: bool) -> bool:
    """For a file that an index chose from, now or before: whether any of it may be unread."""
    if not row["selections"] or source.selection is None:
        return bool(row["selections"])
    is_new = source.selection.digest not in row["selections"].split()
    return is_new or (retry and row["status"] == "damaged")


def _names_other_fields(source: Source, row: dict[str, Any]) -> bool:
    """A command without such flags takes a file as it was read, unless that gave nothing."""
    if not any(source.names) and (row["documents"] or not row["fields"]):
        return False
    return source.names.spelled_out() != FieldNames.from_flags(row["fields"]).spelled_out()


def _warn_if_misread(source: Source, row: dict[str, Any]) -> None:
    if source.kind != row["kind"] and not source.problem:
        _log.warning(
            "%s is a %s file, but an earlier release read it as %s, and may have lost documents. "
            "To read it whole, give --snapshot NEW.",
            *(source.uri, source.kind, row["kind"]),
        )


def _read_before(plan: SnapshotPlan, source: Source, key: str) -> Source:
    plan.read_before.add(key)
    if source.key == key:
        return source
    plan.repaired_as[key] = source.key
    return replace(source, key=key)


def _has_changed(source: Source, row: dict[str, Any]) -> bool:
    """Size is unknown for a remote file that is in a listing, or that cannot be reached now."""
    if source.size is None:
        return False
    if source.uri != row["uri"] and end_differently(source.uri, row["uri"]):
        return True
    key = row["repaired_as"] or row["source"]
    return bool(source.key != key or row["size"] not in (None, source.size))


def _known_sources(job: Job, snapshot: str) -> list[dict[str, Any]]:
    """Include files that could not be reached: their rows are in the default snapshot."""
    if not job.lake.state.snapshots:
        return []
    columns = ["snapshot", "source", "id_prefix", "uri", "status", "size", "repaired_as"]
    columns += ["kind", "documents", "reject_reasons", "fields", "selections"]
    guessed = f"status = 'failed' AND size IS NULL AND snapshot = '{DEFAULT_SNAPSHOT}'"
    where = f"{one_of('snapshot', [snapshot])} OR ({guessed})"
    return list(job.lake.tables.rows(SOURCES, columns, where).to_pylist())


def _checked_made_with(job: Job, snapshot: str, sources: Sequence[Source]) -> MadeWith:
    settings = job.settings
    identifier, languages = language_filter(job)
    made_with: MadeWith = {
        "language.model": f"sha256:{identifier.model.sha256[:12]}",
        "language.method": settings.language.method,
        "language.min_score": settings.language.min_score,
        "the language identifier": identifier.fingerprint,
        "ingest.languages": ",".join(sorted(languages)) or "all",
        **{f"limits.{key}": value for key, value in settings.limits},
        "ccnet.enabled": settings.ccnet.enabled,
    }
    if settings.ccnet.enabled:
        made_with |= {f"ccnet.{k}": v for k, v in settings.ccnet if k != "max_scope_files"}
    archives = {s.kind.upper(): s for s in sources if s.kind in ("warc", "wet") and not s.problem}
    if len(archives) > 1:
        raise UsageError(
            f"Snapshot {snapshot} would get WARC files ({archives['WARC'].uri}) and WET files "
            f"({archives['WET'].uri}), and so every page twice. Give one kind now, and the other "
            "with --snapshot NEW."
        )
    if archives:
        made_with["the archive format"] = next(iter(archives))
    if any(source.holds_html and not source.problem for source in sources):
        made_with["ingest.extractor"] = settings.ingest.extractor
        made_with["ingest.format"] = settings.ingest.format
        made_with["ingest.pdf"] = settings.ingest.pdf
        made_with[EXTRACTOR_ENTRY] = EXTRACTOR_VERSION
    stored = job.lake.state.snapshots.get(snapshot)
    before = dict(stored.basis) if stored else {}
    if "ingest.extractor" in before:
        before = _BEFORE_THEY_WERE_SETTINGS | before
    # A snapshot may go on under a newer extractor, but not under an older one.
    if before.get(EXTRACTOR_ENTRY, 0) < EXTRACTOR_VERSION:
        before.pop(EXTRACTOR_ENTRY, None)
    if changes := differences(before, made_with):
        raise UsageError(
            f"Snapshot {snapshot} was ingested in another way: {changes[0]}. Ingest these files "
            "with --snapshot NEW, or go back to what it was."
        )
    return made_with
