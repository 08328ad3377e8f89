"""The WARC files that an input of `scores.robots` stands for."""

import os
import re

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import SourceFailed, UsageError
from redpajama_spark.fetch.download import Download
from redpajama_spark.fetch.transports import is_http
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.inputs import sources
from redpajama_spark.inputs.folders import every_file_in, files_matching
from redpajama_spark.inputs.listings import has_listing_name, read_crawl
from redpajama_spark.inputs.probing import Listing, NonDataFile, Prober, local_size
from redpajama_spark.inputs.resolve import as_uri

# Up to this many local files are told apart by their first bytes too, and more by size alone.
_FEW_FILES = 64


def crawl_id(name: str) -> str | None:
    """A folder of such a name was made an absolute path when the settings were read."""
    found = sources.CRAWL_ID.fullmatch(name.strip().upper())
    return found[0] if found else None


def files_of(name: str, crawl: CrawlSettings) -> list[str]:
    """Return the URIs. Only a file that is given by name is opened."""
    if snapshot := crawl_id(name):
        return read_crawl(snapshot, crawl, "robotstxt")
    uri = as_uri(name)
    if is_http(uri) or os.path.isfile(uri):
        return _named_file(uri, crawl)
    if re.search(r"[*?[]", name) and not os.path.isdir(uri):
        matches = files_matching(uri, crawl, _in_folder)
        listed = (_named_file(one, crawl) if has_listing_name(one) else [one] for one in matches)
        found = [file for files in listed for file in files]
    elif os.path.isdir(uri):
        found = _in_folder(uri, crawl)
    else:
        # Object stores have no folders, only names that other names begin with.
        below = [] if storage.is_local(uri) else _in_folder(uri, crawl)
        found = [file for file in below if file != uri] or _named_file(uri, crawl)
    if not found:
        raise UsageError(f"{uri} has no files to read. Check the path; give a listing by name.")
    return found


def checksum(files: list[str], crawl: CrawlSettings) -> str:
    """Return a value that stays when files move. A remote file counts by its address alone."""

    def identity(uri: str) -> str:
        if not storage.is_on_disk(uri):
            return sources.common_crawl_key(uri) or sources.path_of(uri)
        size = local_size(uri)
        if len(files) > _FEW_FILES:
            return f"{sources.name_of(uri)}:{size}"
        with Download(uri, crawl) as file:
            return sources.content_key(file)

    return fingerprint(sorted(map(identity, files)))


def _in_folder(folder: str, crawl: CrawlSettings) -> list[str]:
    """Of a copy of a whole crawl, take only the robots.txt files."""
    files = every_file_in(folder)
    return [uri for uri in files if "/robotstxt/" in uri[len(folder) :]] or files


def _named_file(uri: str, crawl: CrawlSettings) -> list[str]:
    if storage.is_local(uri):
        local_size(uri)
    elif sources.common_crawl_key(uri):
        return [uri]
    found = Prober(crawl).probe(uri)
    if isinstance(found, Listing):
        return found.entries
    if isinstance(found, NonDataFile) or found.kind != "warc":
        raise UsageError(
            f"{uri} is not a WARC file, or a listing of them. Give those of a crawl's "
            "robotstxt.paths.gz, or the crawl's id."
        )
    if found.problem:
        raise SourceFailed(found.problem)
    return [uri]
