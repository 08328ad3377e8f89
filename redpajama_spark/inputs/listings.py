"""Listings such as `warc.paths.gz`: the addresses of a crawl's files, one to a line."""

import logging
import os
import re
from pathlib import Path

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.decoding import decode_typed
from redpajama_spark.errors import UsageError
from redpajama_spark.fetch.download import Download, Missing
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.formats.base import Precedence
from redpajama_spark.inputs.formats.registry import format_from_name
from redpajama_spark.inputs.sources import name_of, path_of

_MAX_LISTING_BYTES = 256 << 20
_LINES_LOOKED_AT = 5
_LISTING_NAME = re.compile(r"(?i)\.paths(?: ?\(\d+\))?(?:\.txt)?(?:\.gz)?$")


def has_listing_name(uri: str) -> bool:
    return bool(_LISTING_NAME.search(name_of(uri)))


def looks_like_listing(head: bytes) -> bool:
    """Say whether a file's first lines name data files. A document may begin with `page.html`."""
    named = [format_from_name(path_of(entry)) for entry in _entries(head)[:_LINES_LOOKED_AT]]
    kinds = [one.precedence if one else Precedence.LOOSE for one in named]
    return bool(kinds) and (kinds[0] is Precedence.CORPUS or Precedence.LOOSE not in kinds)


def read_crawl(crawl_id: str, crawl: CrawlSettings, kind: str | None = None) -> list[str]:
    """Return the files of a crawl such as CC-MAIN-2024-10 or CC-NEWS-2024-03.

    `kind`, such as `robotstxt`, names another listing than that of `crawl.format`.
    """
    folder = re.sub(r"NEWS-(\d+)-", r"NEWS/\1/", crawl_id)
    name = f"{kind or crawl.format}.paths"
    uri = storage.join(storage.absolute(crawl.base), "crawl-data", folder, name)
    # People unpack listings to look at them.
    unpacked = os.path.isfile(uri) and not os.path.exists(f"{uri}.gz")
    try:
        with Download(uri if unpacked else f"{uri}.gz", crawl) as file:
            return read_listing(file, crawl)
    except Missing as error:
        settings = " and crawl.base" if kind else ", crawl.base and crawl.format"
        raise UsageError(
            f"The crawl {crawl_id} has no listing at {uri}.gz. Check the id (they are listed at "
            f"https://index.commoncrawl.org/collinfo.json){settings}."
        ) from error


def read_listing(file: Download, crawl: CrawlSettings) -> list[str]:
    """Return the distinct URIs in a listing, in its order."""
    content = bytearray()
    for piece in compression.pieces(file):
        content += piece.data
        if piece.fault:
            raise UsageError(f"The listing {file.uri} is cut off or corrupt. Download it again.")
        if len(content) > _MAX_LISTING_BYTES:
            raise UsageError(f"The listing {file.uri} is over 256 MiB. Split it.")
    entries = _entries(bytes(content))
    if not entries:
        raise UsageError(f"The listing {file.uri} is empty. It should name one file on each line.")
    if re.search(r"^<|[\x00-\x08]", entries[0]) or any("\0" in entry for entry in entries):
        raise UsageError(f"{file.uri} is not a listing of files. Download it again.")
    relative = next((entry for entry in entries if "://" not in entry and entry[0] != "/"), "")
    base = _base(file.uri, relative, crawl)
    return list(dict.fromkeys(_address(entry, base, file.uri) for entry in entries))


def _entries(content: bytes) -> list[str]:
    text = decode_typed(content)
    lines = (line.strip().strip("\ufeff\"'\x1a").replace("\\", "/") for line in text.splitlines())
    return [line.removeprefix("./") for line in lines if line and not line.startswith("#")]


def _base(listing: str, entry: str, crawl: CrawlSettings) -> str:
    """Return the folder that a listing's entries, of which `entry` is one, are relative to."""
    address = listing.partition("?")[0] if not storage.is_local(listing) else listing
    above, inside_crawl_data, _ = address.rpartition("/crawl-data/")
    folder = address.rpartition("/")[0]
    if not entry.startswith("crawl-data/"):
        beside = not inside_crawl_data or os.path.exists(storage.join(folder, entry))
        return folder if beside else above
    if inside_crawl_data:
        return above
    # The listing was saved somewhere else, with or without the files.
    if storage.is_local(listing):
        for parent in Path(listing).parents:
            if (parent / entry).exists():
                return str(parent)
    if crawl.base == CrawlSettings().base:
        if not storage.is_local(listing) or os.path.isdir(storage.join(folder, "crawl-data")):
            return folder
        logging.getLogger(__name__).warning(
            "The files of %s are not beside it, so they are read from %s (crawl.base).",
            listing,
            crawl.base,
        )
    return storage.absolute(crawl.base)


def _address(entry: str, base: str, listing: str) -> str:
    if "://" not in entry and not (entry.startswith("/") and storage.is_local(listing)):
        uri = f"{base}/{entry.lstrip('/')}"
        return os.path.normpath(uri) if "/." in uri and storage.is_local(uri) else uri
    if storage.is_local(entry) and not storage.is_local(listing):
        raise UsageError(f"The remote listing {listing} names a local file, {entry}. Remove it.")
    return storage.absolute(entry)
