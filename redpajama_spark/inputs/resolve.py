"""Turns the files, folders, globs, listings and crawl ids of `--input` into files to read."""

import hashlib
import logging
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

from redpajama_spark import storage
from redpajama_spark.config.crawl import COMMON_CRAWL_HOST, CrawlSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.fetch.download import Download
from redpajama_spark.fetch.transports import is_http
from redpajama_spark.inputs.folders import files_in, files_matching
from redpajama_spark.inputs.formats.base import Precedence, ReadOptions, suffix_of
from redpajama_spark.inputs.formats.loose import is_about_the_data
from redpajama_spark.inputs.formats.registry import corpus_format_from_name, format_of_kind
from redpajama_spark.inputs.listings import has_listing_name, read_crawl
from redpajama_spark.inputs.probing import Listing, NonDataFile, Prober, from_address
from redpajama_spark.inputs.sources import CRAWL_ID, Source, common_crawl_key, name_of

__all__ = ["Source", "as_uri", "connection_limit", "connection_limit_for", "resolve_inputs"]

_COMMON_CRAWL_CONNECTIONS = 10
_PROBING_THREADS = 8
_log = logging.getLogger(__name__)


class _Candidate(NamedTuple):
    uri: str
    rank: int = 0  # Its place in the listing or folder that it came from.
    listing_size: int | None = None
    folder: str | None = None  # Or the glob that it matched.


def resolve_inputs(
    inputs: Sequence[str | os.PathLike[str]],
    crawl: CrawlSettings,
    limit: int | None = None,
    seed: int | None = None,
    options: ReadOptions | None = None,
) -> list[Source]:
    """Return the files that `inputs` stand for, each once, sorted by key.

    `limit` keeps the first files, taking from each input in turn, or with `seed` a random sample.
    Either way a larger limit keeps the same files and more, whatever the order of `inputs`.
    """
    if limit is not None and limit < 1:
        raise UsageError(f"--limit is {limit}, but must be 1 or more.")
    resolver = _Resolver(crawl, options)
    candidates = resolver.expand([os.fspath(name) for name in inputs])
    candidates.sort(key=lambda candidate: _turn(candidate, seed))
    chosen: dict[str, Source] = {}
    left_out, done = [], 0
    while done < len(candidates) and (limit is None or len(chosen) < limit):
        wave = candidates[done : None if limit is None else done + limit - len(chosen)]
        done += len(wave)
        for found in resolver.identify(wave):
            if isinstance(found, NonDataFile):
                left_out.append(f"{found.uri} {found.why}")
            elif found.key in chosen:
                chosen[found.key] = _same_file(chosen[found.key], found, crawl)
            else:
                chosen[found.key] = found
    lacking = [f"{uri} {why}" for uri, why in resolver.lacking.items()]
    if candidates and all(source.uri in resolver.lacking for source in chosen.values()):
        raise UsageError(f"The input holds nothing to read: {_summary(lacking or left_out)}.")
    if left_out:
        _log.warning("Left out of the input: %s.", _summary(left_out))
    if read_anyway := sorted(set(lacking).difference(left_out)):
        _log.warning("Read all the same: %s.", _summary(read_anyway))
    return _without_links([chosen[key] for key in sorted(chosen)])


def _summary(reasons: Sequence[str]) -> str:
    return "; ".join(reasons[:3]) + (f"; and {len(reasons) - 3:,} more" if reasons[3:] else "")


def first_files(uris: Sequence[str], limit: int | None, seed: int | None) -> list[str]:
    """Choose among files as `resolve_inputs` does among those of one listing."""
    return [one.uri for one in sorted(_listed(list(uris)), key=lambda c: _turn(c, seed))[:limit]]


def connection_limit(sources: Iterable[Source], crawl: CrawlSettings) -> int | None:
    """Return how many of `sources` the whole job may read at once; None for any number."""
    return connection_limit_for((source.uri for source in sources), crawl)


def connection_limit_for(uris: Iterable[str], crawl: CrawlSettings) -> int | None:
    remote = [uri for uri in uris if not storage.is_local(uri)]
    if remote and crawl.max_connections:
        return crawl.max_connections
    from_common_crawl = any(urlsplit(uri).hostname == COMMON_CRAWL_HOST for uri in remote)
    return _COMMON_CRAWL_CONNECTIONS if from_common_crawl else None


def _turn(candidate: _Candidate, seed: int | None) -> tuple[int | bytes, str, str]:
    name = common_crawl_key(candidate.uri) or name_of(candidate.uri)
    if seed is None:
        return candidate.rank, name, candidate.uri
    return hashlib.sha256(f"{seed}:{name}".encode()).digest(), name, candidate.uri


class _Resolver:
    def __init__(self, crawl: CrawlSettings, options: ReadOptions | None) -> None:
        self._crawl = crawl
        self._prober = Prober(crawl, options)
        # URI -> which field it lacks, for the files that were identified.
        self.lacking: dict[str, str] = {}
        self._folders: dict[str, list[str]] = {}
        self._first_precedence: dict[str, Precedence | None] = {}
        self._known: dict[str, Source | Listing | NonDataFile] = {}

    def expand(self, inputs: list[str]) -> list[_Candidate]:
        candidates, files = [], []
        for name in dict.fromkeys(inputs):
            uri = as_uri(name)
            exists = storage.is_local(uri) and os.path.exists(uri)
            if not exists and CRAWL_ID.fullmatch(name.strip().upper()):
                candidates += _listed(read_crawl(name.strip().upper(), self._crawl))
            elif exists and os.path.isdir(uri):
                candidates += self._found_by(files_in, uri)
            elif not exists and not is_http(uri) and re.search(r"[*?[]", name):
                matches = self._found_by(files_matching, uri)
                files += [match.uri for match in matches if has_listing_name(match.uri)]
                candidates += [match for match in matches if not has_listing_name(match.uri)]
            else:
                files.append(uri)
        self._look_at(files)
        for uri in files:
            candidates += self._named_file(uri)
        return candidates

    def identify(self, candidates: list[_Candidate]) -> Iterator[Source | NonDataFile]:
        self._look_at(candidate.uri for candidate in candidates)
        for uri, rank, listing_size, folder in candidates:
            found = self._known[uri]
            if isinstance(found, Listing):
                found = NonDataFile(uri, "is a listing, which must be given by name", None)
            if isinstance(found, NonDataFile):
                if found.lacks_field:
                    self.lacking[uri] = found.why
                found = found.named_as_data or found
            if isinstance(found, Source) and folder and self._stays_out(found, folder):
                found = NonDataFile(uri, _how_to_ask(uri, folder), None)
            if isinstance(found, Source) and listing_size:
                found = replace(found, listing_index=rank, listing_size=listing_size)
            yield found

    def _stays_out(self, source: Source, folder: str) -> bool:
        own = format_of_kind(source.kind).precedence
        if own is Precedence.CORPUS:
            return False
        if folder not in self._first_precedence:
            self._first_precedence[folder] = self._first_precedence_in(self._folders[folder])
        if own is self._first_precedence[folder]:
            return False
        return own is Precedence.LOOSE or not self._prober.passes_for_corpus_file(source.uri)

    def _first_precedence_in(self, uris: list[str]) -> Precedence | None:
        """A name often settles it, which spares `--limit` a look at every file."""
        if any(corpus_format_from_name(name_of(uri)) for uri in uris):
            return Precedence.CORPUS
        self._look_at(uris)
        found = (self._known[uri] for uri in uris if not is_about_the_data(name_of(uri)))
        kinds = {one.kind for one in found if isinstance(one, Source)}
        return min((format_of_kind(kind).precedence for kind in kinds), default=None)

    def _named_file(self, uri: str) -> list[_Candidate]:
        found = self._known[uri]
        if isinstance(found, Listing):
            return _listed(found.entries)
        if isinstance(found, NonDataFile):
            has_remedy = found.lacks_field or any(mark in found.why for mark in (". ", ": "))
            remedy = "" if has_remedy else " Correct it, or leave it out."
            raise UsageError(f"The input {uri} {found.why}.{remedy}")
        # Object stores have no folders, only names that other names begin with.
        maybe_folder = uri in self._prober.missing and not is_http(uri)
        files = files_in(uri, self._crawl) if maybe_folder else []
        return self._in_folder(uri, files) or [_Candidate(uri)]

    def _found_by(
        self, find: Callable[[str, CrawlSettings], list[str]], uri: str
    ) -> list[_Candidate]:
        if not (files := find(uri, self._crawl)):
            raise UsageError(
                f"The input {uri} has no files to read. Check the path; give a listing by name."
            )
        return self._in_folder(uri, files)

    def _in_folder(self, folder: str, files: list[str]) -> list[_Candidate]:
        self._folders[folder] = files
        return [_Candidate(file, rank, folder=folder) for rank, file in enumerate(files)]

    def _look_at(self, uris: Iterable[str]) -> None:
        unknown, new = [], [uri for uri in dict.fromkeys(uris) if uri not in self._known]
        # On a mount, the size of each file is a request.
        each = storage.for_each if new and storage.is_mount(new[0]) else map
        for uri, source in zip(new, each(from_address, new), strict=True):
            if source:
                self._known[uri] = source
            else:
                unknown.append(uri)
        pool = ThreadPoolExecutor(min(self._crawl.max_connections or 99, _PROBING_THREADS))
        try:
            self._known.update(zip(unknown, pool.map(self._prober.probe, unknown), strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _how_to_ask(uri: str, folder: str) -> str:
    name = name_of(uri)
    if is_about_the_data(name) or not suffix_of(name):
        return "is read only if it is given by name"
    ending = name[name.lower().rindex(f".{suffix_of(name)}") :]
    pattern = storage.join(re.split(r"/[^/]*[*?[]", folder)[0], "**", f"*{ending}")
    return (
        f"lies beside other data files (to read such files too, add --input {shlex.quote(pattern)})"
    )


def as_uri(name: str) -> str:
    if not name.strip():
        raise UsageError("An input is empty. Give a file, folder, glob, listing or crawl id.")
    try:
        if is_http(name) and not (urlsplit(name).hostname and urlsplit(name).port != 0):
            raise ValueError("no host")
    except ValueError as error:
        raise UsageError(f"The input {name} is not a valid URL ({error}).") from error
    return storage.absolute(name)


def _listed(uris: list[str]) -> list[_Candidate]:
    return [_Candidate(uri, index, len(uris)) for index, uri in enumerate(uris)]


def _same_file(first: Source, second: Source, crawl: CrawlSettings) -> Source:
    """Return one source for two that share a key, having made sure that they are one file."""
    uris = {first.uri, second.uri}
    both_local = all(storage.is_local(uri) for uri in uris)
    # A remote Common Crawl file is what its path says: comparing would download the crawl.
    comparable = both_local or None not in (first.size, second.size)
    linked = len(uris) == 1 or (both_local and os.path.samefile(*uris))
    if comparable and not linked and not _equal_bytes(first.uri, second.uri, crawl):
        raise UsageError(
            f"{first.uri} and {second.uri} differ, but would both be the source {first.key}. "
            "Rename one, or leave one out."
        )
    kept = min(first, second, key=lambda source: (not storage.is_local(source.uri), source.uri))
    listed = max(first, second, key=lambda source: source.listing_size or 0)
    return replace(kept, listing_index=listed.listing_index, listing_size=listed.listing_size)


def _equal_bytes(first: str, second: str, crawl: CrawlSettings) -> bool:
    with Download(first, crawl) as one, Download(second, crawl) as other:
        offset = 0
        while (block := one.read(offset, 1 << 20)) == other.read(offset, 1 << 20):
            if not block:
                return True
            offset += len(block)
    return False


def _without_links(sources: list[Source]) -> list[Source]:
    """Keep one of several links to a local file. A path in Common Crawl's layout is always kept."""
    others = [s for s in sources if storage.is_local(s.uri) and not s.key.startswith("crawl-data/")]
    if not others:
        return sources
    links = {source.key for source in others}
    seen = {_inode(s.uri) for s in sources if storage.is_local(s.uri) and s.key not in links}
    for source in others:
        if (inode := _inode(source.uri)) not in seen:
            seen.add(inode)
            links.remove(source.key)
    return [source for source in sources if source.key not in links]


def _inode(path: str) -> object:
    status = os.stat(path)
    # Some mounted file systems give many files one number, or none.
    return status.st_dev, status.st_ino or path, status.st_size, status.st_mtime_ns
