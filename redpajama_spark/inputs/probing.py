"""Turning an address into a `Source`, looking at the file only where the address is not enough."""

import os
import stat
from dataclasses import dataclass
from urllib.parse import urlsplit

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import Blocked, SourceFailed, UsageError
from redpajama_spark.fetch.download import Download, Missing
from redpajama_spark.inputs import sources
from redpajama_spark.inputs.fields import text_field
from redpajama_spark.inputs.formats.base import FileStart, InputFormat, start_of
from redpajama_spark.inputs.formats.registry import detect, format_from_name, format_labels
from redpajama_spark.inputs.listings import has_listing_name, looks_like_listing, read_listing
from redpajama_spark.inputs.sources import Source


@dataclass(frozen=True)
class NonDataFile:
    """A file that holds no pages."""

    uri: str
    why: str
    named_as_data: Source | None  # The same file, if its suffix is that of an input format.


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

    def __init__(self, crawl: CrawlSettings) -> None:
        self._crawl = crawl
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

    def _identify(self, file: Download) -> Source | Listing | NonDataFile:
        uri, name = file.uri, sources.name_of(file.uri)
        file.read(0, 1)
        start = start_of(file, name)
        found = detect(start)
        if found is None and (has_listing_name(uri) or looks_like_listing(start.head)):
            return Listing(uri, read_listing(file, self._crawl))
        source, why = None, _why_not_data(start, found)
        if read_as := format_from_name(name) if why else found:
            snapshot = sources.crawl_id_in(sources.path_of(uri))
            if read_as.kind in ("warc", "wet"):
                snapshot = snapshot or sources.snapshot_in_warcinfo(start.head)
            source = Source(sources.content_key(file), uri, snapshot, read_as.kind, file.size())
        return source if source and not why else NonDataFile(uri, why, source)


def _why_not_data(start: FileStart, found: InputFormat | None) -> str:
    if found:
        fields = found.fields(start)
        if fields is None or text_field(fields):
            return ""
        return f"has no field 'text', only {ascii(list(fields)[:20])[1:-1]}"
    if not start.head.strip():
        return "is empty"
    if start.head.lstrip().startswith((b"[", b"{")):
        return "is not JSON Lines, which has one whole object on each line"
    return f"is not a {format_labels()} file, or a listing of them"
