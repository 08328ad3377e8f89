"""Sharing one large file among tasks, and joining what they read.

A part stops at the first record that begins a later part. If damage hides that record, it reads on
to the next, and the part in between is dropped. So the result is always that of a single reader.
"""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import SourceFailed
from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs.compression import Checks
from redpajama_spark.inputs.formats.base import ReadOptions, Split, has_compression_suffix, start_of
from redpajama_spark.inputs.formats.registry import detect, format_of_kind
from redpajama_spark.inputs.sources import Source, name_of
from redpajama_spark.lake.staging import StagedSource

LEAST_PART_BYTES = 16 << 20
# With several parts for each core, the last one keeps the others waiting for only a short time.
_PARTS_PER_CORE = 4
# The driver finds the splits of one file in turn.
_MOST_PARTS = 256
_CRAWL_FILE_BYTES = 1 << 30


class Part(NamedTuple):
    start: Split | None = None
    # The positions at which the later parts begin.
    stops: frozenset[int] = frozenset()
    # Its share of the file.
    share: float = 1


WHOLE = Part()
# Runs a function on each of some items, on the executors.
OnExecutors = Callable[[Callable[[Any], Any], list[Any]], list[Any]]


def parts_wanted(sources: Sequence[Source], cores: int) -> dict[str, int]:
    """Return, by key, the files that would keep other cores waiting, and how many parts to make."""
    whole = [source for source in sources if source.selection is None and not source.problem]
    sizes = {s.key: _CRAWL_FILE_BYTES if s.size is None else s.size for s in whole}
    part_bytes = max(sum(sizes.values()) // (_PARTS_PER_CORE * cores), LEAST_PART_BYTES)
    # A crawl's files are all alike, and the size of a remote one costs a request.
    judged = (source for source in whole if source.size is not None or len(whole) < cores)
    large = (source for source in judged if cores > 1 and sizes[source.key] >= 2 * part_bytes)
    return {
        source.key: min(sizes[source.key] // part_bytes, _MOST_PARTS)
        for source in large
        if format_of_kind(source.kind).splits
    }


def likely_parts(sources: Sequence[Source], cores: int) -> dict[str, int]:
    """Like `parts_wanted`, without the JSONL files whose names say that they are compressed."""
    streams = {s.key for s in sources if s.kind == "jsonl" and has_compression_suffix(s.name)}
    return {key: parts for key, parts in parts_wanted(sources, cores).items() if key not in streams}


def find_parts(
    wanted: Sequence[tuple[Source, int]],
    crawl: CrawlSettings,
    connections: int | None,
    on_executors: OnExecutors,
) -> dict[str, list[Part]]:
    """Return the parts of the files that can be split, by key."""
    with ThreadPoolExecutor(connections or storage.CONNECTIONS) as pool:
        found = pool.map(lambda one: _splits(crawl, *one), wanted)
        splits = {source.key: some for (source, _), some in zip(wanted, found, strict=True) if some}
    uncounted = [s for s, _ in wanted if s.key in splits and format_of_kind(s.kind).count_records]
    stretches = [
        (source, start, end)
        for source in uncounted
        for start, end in itertools.pairwise([0, *(split.offset for split in splits[source.key])])
    ]
    counted = dict(on_executors(lambda one: _count(crawl, *one), stretches)) if stretches else {}
    for source in uncounted:
        counts = [counted[source.key, split.offset] for split in splits[source.key]]
        offsets = [split.offset for split in splits.pop(source.key)]
        if None not in counts:
            before = itertools.accumulate(counts)
            splits[source.key] = [Split(at, n + 1) for at, n in zip(offsets, before, strict=True)]
    return {key: _parts(some) for key, some in splits.items()}


def _splits(crawl: CrawlSettings, source: Source, parts: int) -> list[Split]:
    """A file that cannot be fetched stays whole, and its task reports the failure."""
    impatient = crawl.model_copy(update={"retries": min(crawl.retries, 2)})
    with suppress(SourceFailed), Download(source.uri, impatient, source.size) as file:
        # This gives the size, and fails on a server that would send each part the whole file.
        file.read_range(1, 2)
        if (parts := min(parts, (file.known_size or 0) // LEAST_PART_BYTES)) > 1:
            options = ReadOptions(names=source.names, checks=Checks.NONE)
            found = detect(start := start_of(file, name_of(source.uri), options))
            if found and found.kind == source.kind and found.splits:
                return found.splits(start, parts)
    return []


def _count(
    crawl: CrawlSettings, source: Source, start: int, end: int
) -> tuple[tuple[str, int], int | None]:
    count, records = format_of_kind(source.kind).count_records, None
    with suppress(SourceFailed), Download(source.uri, crawl, source.size) as file:
        records = count(file, start, end) if count else None
    return (source.key, end), records


def _parts(splits: Sequence[Split]) -> list[Part]:
    positions, share = [split.position for split in splits], 1 / (len(splits) + 1)
    return [Part(start, frozenset(positions[n:]), share) for n, start in enumerate([None, *splits])]


def joined(staged: Sequence[StagedSource]) -> list[StagedSource]:
    """Return one result for each source, from those of its parts."""
    by_start = {(part.source, part.began_at): part for part in staged}
    sources = []
    for whole in (part for part in staged if part.began_at is None):
        while whole.stopped_at is not None and whole.status != "failed":
            whole = _followed_by(whole, by_start[whole.source, whole.stopped_at])
        sources.append(whole)
    return sources


def _followed_by(first: StagedSource, second: StagedSource) -> StagedSource:
    if second.status == "failed":
        return first.failed(second.error or "")
    first.documents += second.documents
    first.skipped += second.skipped
    first.reject_reasons += second.reject_reasons
    first.warnings += second.warnings
    first.examples = second.examples | first.examples
    first.pieces += [piece._replace(file=second.file) for piece in second.pieces]
    first.status = "damaged" if second.status == "damaged" else first.status
    first.stopped_at = second.stopped_at
    return first
