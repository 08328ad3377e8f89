"""Turning an address into a `Source`, looking at the file only where the address is not enough."""

import os
import stat
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import Blocked, PastLimit, SourceFailed, UsageError
from redpajama_spark.fetch.download import Download, Missing
from redpajama_spark.inputs import sources
from redpajama_spark.inputs.compression import Checks, is_compressed
from redpajama_spark.inputs.formats.base import (
    FileStart,
    InputFormat,
    Precedence,
    ReadOptions,
    start_of,
)
from redpajama_spark.inputs.formats.registry import corpus_format_from_name, detect, format_labels
from redpajama_spark.inputs.listings import has_listing_name, looks_like_listing, read_listing
from redpajama_spark.inputs.sources import Source


@dataclass(frozen=True)
class NonDataFile:
    """A file that holds no pages."""

    uri: str
    why: str
    named_as_data: Source | None  # The same file, if its suffix is that of a corpus format.
    lacks_field: bool = False


@dataclass(frozen=True)
class Listing:
    uri: str
    entries: list[str]


def local_size(uri: str) -> int:
    try:
        status = os.stat(uri)
    except (OSError, ValueError) as error:
        why = "does not exist" if isinstance(error, FileNotFoundError) else f"is unusable ({error})"
        raise UsageError(f"The input {sources.printable(uri)} {why}. Check the path.") from error
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(f"The input {uri} is not a regular file. Save it as one, and give that.")
    if uri != sources.printable(uri):
        raise UsageError(f"The path {sources.printable(uri)} is not valid UTF-8. Rename the file.")
    return status.st_size


def from_address(uri: str) -> Source | None:
    """Return a Common Crawl file's source, which needs no request; None for other files."""
    is_local = storage.is_local(uri)
    size = local_size(uri) if is_local else None
    key = sources.common_crawl_key(uri)
    if key is None and is_local:
        key = sources.common_crawl_key(os.path.realpath(uri))
    if key is None:
        return None
    return Source(key, uri, sources.crawl_id_in(key), sources.kind_by_address(key), size)


class Prober:
    """Reads the start of files. Threads may share one."""

    def __init__(self, crawl: CrawlSettings, options: ReadOptions | None = None) -> None:
        self._crawl, self._options = crawl, replace(options or ReadOptions(), checks=Checks.NONE)
        self._failing_hosts: set[str] = set()
        self.missing: set[str] = set()

    def probe(self, uri: str) -> Source | Listing | NonDataFile:
        host, crawl = "" if storage.is_local(uri) else urlsplit(uri).netloc, self._crawl
        if host in self._failing_hosts:
            # Waiting out every retry for each file of a dead server would take hours.
            crawl = crawl.model_copy(update={"retries": min(crawl.retries, 1)})
        try:
            with Download(uri, crawl) as file:
                return self._identify(file)
        except Blocked:
            raise
        except SourceFailed as error:
            if storage.is_local(uri) or (isinstance(error, Missing) and has_listing_name(uri)):
                raise UsageError(str(error)) from error
            if has_listing_name(uri):
                raise
            if isinstance(error, Missing):
                self.missing.add(uri)
            else:
                self._failing_hosts.add(host)
            snapshot, kind = sources.crawl_id_in(uri), sources.kind_by_address(uri)
            return Source(f"unreachable:{uri}", uri, snapshot, kind, problem=str(error))

    def passes_for_corpus_file(self, uri: str) -> bool:
        """The first release took some tar files and JSON arrays for JSONL, and read them."""
        with Download(uri, self._crawl) as file:
            start = start_of(file, sources.name_of(uri), self._options)
            mistaken = detect(start, only=Precedence.CORPUS)
            is_read = mistaken is not None and not mistaken.lacking(start)
        return is_read or corpus_format_from_name(start.name) is not None

    def _identify(self, file: Download) -> Source | Listing | NonDataFile:
        uri, name = file.uri, sources.name_of(file.uri)
        file.read(0, 1)
        start = start_of(file, name, self._options)
        found = detect(start)
        is_typed = found is None or not (found.precedence is Precedence.CORPUS or found.is_archive)
        if is_typed and (has_listing_name(uri) or looks_like_listing(start.head)):
            return Listing(uri, read_listing(file, self._crawl))
        source, lacking = None, found.lacking(start) if found else None
        why = lacking or _why_not_data(start, found)
        if read_as := corpus_format_from_name(name) if why else found:
            snapshot = sources.crawl_id_in(sources.path_of(uri))
            if read_as.kind in ("warc", "wet"):
                snapshot = snapshot or sources.snapshot_in_warcinfo(start.head)
            source = Source(sources.content_key(file), uri, snapshot, read_as.kind, file.size())
            if read_as.fields or read_as.is_archive:
                source = replace(source, names=self._options.names)
        return source if source and not why else NonDataFile(uri, why, source, bool(lacking))


def _why_not_data(start: FileStart, found: InputFormat | None) -> str:
    if found:
        try:
            return found.problem(start) or ""
        except PastLimit as error:
            inner = error.uri.removeprefix(start.file.uri).lstrip("/")
            return f"holds {inner[:200]!a}, which {error.problem}" if inner else error.problem
    if not start.head.strip():
        return "is empty" + ", or its compressed data is corrupt" * is_compressed(start.file)
    if start.head.lstrip().startswith((b"[", b"{")):
        return "is not JSON Lines, or a JSON array of objects"
    if start.suffix == "json":
        return "does not begin with [ or {: remove the title or comment above its JSON"
    return f"is not a {format_labels()} file, or a listing of them"
