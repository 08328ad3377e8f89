"""The files in a folder or behind a glob, without markers, checksums and listings."""

import glob
import logging
import os
import re
from collections.abc import Callable, Iterator

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.inputs.listings import has_listing_name
from redpajama_spark.inputs.sources import common_crawl_key, crawl_id_in, kind_by_address

# Markers such as _SUCCESS, and downloads that are still under way.
_HIDDEN = re.compile(r"(?:^|/)[._]|\.(?:crc|part|partial|crdownload|tmp)$")
_NOT_PAGES = re.compile(r"/crawl-data/CC-MAIN-.*/(?:wat|robotstxt|crawldiagnostics)/[^/]+$")


def files_in(folder: str, crawl: CrawlSettings) -> list[str]:
    """Return the files at any depth that may hold pages, in order."""
    uris = [uri for uri in every_file_in(folder) if not _NOT_PAGES.search(uri)]
    return _one_format_per_crawl(uris, folder, crawl)


def every_file_in(folder: str) -> list[str]:
    if storage.is_local(folder):
        if os.path.isdir(storage.join(folder, "_delta_log")):
            raise UsageError(
                f"{folder} is a Delta table, whose files include old versions. "
                "Write its rows out as Parquet or JSONL, and give that."
            )
        uris = list(_walk(folder, seen=set()))
    else:
        uris = [uri for uri in _list(folder, "find") if not _HIDDEN.search(uri[len(folder) :])]
    return sorted(uri for uri in uris if not has_listing_name(uri))


def files_matching(
    pattern: str,
    crawl: CrawlSettings,
    in_folder: Callable[[str, CrawlSettings], list[str]] = files_in,
) -> list[str]:
    """Return the files that match, and those in the folders that match, in order."""
    if storage.is_local(pattern):
        matches = glob.glob(pattern, recursive=True)
    else:
        matches = _list(pattern, "glob")
    # What the pattern spells out is wanted, hidden or not.
    fixed = len(re.split(r"[*?[]", pattern)[0])
    uris = set()
    for match in matches:
        if _HIDDEN.search(f"x{match[fixed - 1 :]}"):
            continue
        if os.path.isdir(match) or match.endswith("/"):
            uris.update(in_folder(match.rstrip("/"), crawl))
        else:
            uris.add(match)
    return sorted([uri for uri in uris if not has_listing_name(uri)] or uris)


def _walk(folder: str, seen: set[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in seen:  # A link back to a folder above.
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise UsageError(f"{folder} cannot be listed: {error.strerror}.") from error
    for entry in entries:
        if _HIDDEN.search(entry.name):
            continue
        if os.path.isdir(os.path.join(entry.path, "_delta_log")):
            logging.getLogger(__name__).warning("Left out %s, a Delta table.", entry.path)
        elif entry.is_dir():
            yield from _walk(entry.path, seen)
        elif entry.is_file() or entry.is_symlink():
            yield entry.path


def _list(uri: str, method: str) -> list[str]:
    """Return the results of fsspec's `find` or `glob` as URIs, with `/` after each folder."""
    files, path = storage.filesystem(uri)
    try:
        found = getattr(files, method)(path, detail=True)
    except FileNotFoundError:
        return []
    except Exception as error:  # Each client library has its own family of errors.
        raise RedPajamaError(
            f"{uri} cannot be listed: {error}. Check the address and the credentials."
        ) from error
    prefix = uri.partition("://")[0] + "://" + "/" * path.startswith("/")
    return [
        prefix + name.lstrip("/") + "/" * (info["type"] == "directory")
        for name, info in found.items()
        if not name.endswith("/")
    ]


def _one_format_per_crawl(uris: list[str], folder: str, crawl: CrawlSettings) -> list[str]:
    """A crawl's WARC and WET files hold the same pages, so keep those of `crawl.format`."""
    forms = {uri: (crawl_id_in(uri), kind_by_address(uri)) for uri in uris if common_crawl_key(uri)}
    available = {snapshot for snapshot, kind in forms.values() if kind == crawl.format}
    twins = {uri for uri, form in forms.items() if form[0] in available and form[1] != crawl.format}
    if twins:
        logging.getLogger(__name__).warning(
            "%s holds both WARC and WET files. Reading the %s files, as crawl.format says.",
            folder,
            crawl.format.upper(),
        )
    return [uri for uri in uris if uri not in twins]
