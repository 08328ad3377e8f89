"""Keep a task from waiting for storage: fetch ahead, and upload in the background."""

import bisect
import io
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import pyarrow.parquet as pq

from redpajama_spark import storage

# What a task holds of reads that it has not used yet, and of uploads that are not finished.
AHEAD_BYTES = 32 << 20
# Reading through a gap of this size is quicker than another request.
GAP_BYTES = 256 << 10
_WHOLE_FILE_BYTES = 8 << 20


# Given an address and a small file's content, starts to upload it.
Send = Callable[[str, bytes], None]


class Range(NamedTuple):
    uri: str
    start: int
    end: int


def read_ahead(ranges: Iterable[Range]) -> Iterator[bytes]:
    """Yield the content of each range in order, while the following ones are fetched."""
    pending: deque[tuple[Future[bytes], int]] = deque()
    with ThreadPoolExecutor(storage.CONNECTIONS) as pool:
        held = 0
        for uri, start, end in ranges:
            while pending and (
                held + end - start > AHEAD_BYTES or len(pending) >= storage.CONNECTIONS
            ):
                future, size = pending.popleft()
                held -= size
                yield future.result()
            if storage.is_on_disk(uri) and not pending:
                yield storage.read_bytes(uri, start, end)
            else:
                pending.append((pool.submit(storage.read_bytes, uri, start, end), end - start))
                held += end - start
        while pending:
            yield pending.popleft()[0].result()


def coalesced(ranges: Iterable[Range], longest: int = AHEAD_BYTES // 2) -> list[Range]:
    """Return fewer ranges that cover the same bytes, sorted."""
    joined: list[Range] = []
    for one in sorted(ranges):
        last = joined[-1] if joined else None
        is_near = last and last.uri == one.uri and one.start - last.end <= GAP_BYTES
        if last and is_near and one.end - last.start <= longest:
            joined[-1] = last._replace(end=max(last.end, one.end))
        else:
            joined.append(one)
    return joined


@contextmanager
def uploading() -> Iterator[Send]:
    """Give a function that starts to upload a file. All have arrived when the block ends."""
    pending: deque[tuple[Future[None], int]] = deque()
    with ThreadPoolExecutor(storage.CONNECTIONS) as pool:

        def send(uri: str, content: bytes) -> None:
            while pending and (pending[0][0].done() or sum(n for _, n in pending) > AHEAD_BYTES):
                pending.popleft()[0].result()
            pending.append((pool.submit(storage.write_bytes, uri, content), len(content)))

        yield send
        for future, _ in pending:
            future.result()


def with_footers(files: Sequence[tuple[str, int]]) -> Iterator[IO[bytes]]:
    """Open Parquet files of known sizes in turn. Their footers, and small files whole, come ahead.

    Each stream is closed when the next is asked for.
    """
    tails = read_ahead(
        Range(uri, 0 if size <= _WHOLE_FILE_BYTES else size - GAP_BYTES, size)
        for uri, size in files
        if not storage.is_on_disk(uri)
    )
    for uri, size in files:
        stream: Any = (
            storage.open_file(uri) if storage.is_on_disk(uri) else _Remote(uri, size, next(tails))
        )
        with stream:
            yield stream


def row_groups(
    stream: IO[bytes],
    parquet: pq.ParquetFile,
    columns: Sequence[str],
    wanted: Sequence[int] | None = None,
) -> Iterator[int]:
    """Yield the number of each row group once its `columns` are at hand, and fetch the next.

    `stream` is from `with_footers`, and `parquet` reads from it.
    """
    wanted = range(parquet.num_row_groups) if wanted is None else wanted
    remote: Any = stream
    if not isinstance(remote, _Remote) or remote.is_whole:
        yield from wanted
        return
    needed = [_chunks(remote.uri, parquet.metadata.row_group(n), columns) for n in wanted]
    # Another writer's row group can be of any size. It is then read as it is needed.
    needed = [[] if sum(r.end - r.start for r in rs) > AHEAD_BYTES else rs for rs in needed]
    fetched = read_ahead(one for ranges in needed for one in ranges)
    for number, ranges in zip(wanted, needed, strict=True):
        remote.hold([(one.start, next(fetched)) for one in ranges])
        yield number


def _chunks(uri: str, group: pq.RowGroupMetaData, columns: Sequence[str]) -> list[Range]:
    prefixes = tuple(f"{column}." for column in columns)
    chunks = (group.column(index) for index in range(group.num_columns))
    return coalesced(
        Range(uri, start, start + chunk.total_compressed_size)
        for chunk in chunks
        if f"{chunk.path_in_schema}.".startswith(prefixes)
        for start in [chunk.dictionary_page_offset or chunk.data_page_offset]
    )


class _Remote(io.RawIOBase):
    """A remote file of which some parts are in memory. Reading any other part is a request."""

    def __init__(self, uri: str, size: int, tail: bytes) -> None:
        self.uri, self.is_whole = uri, len(tail) == size
        self._size, self._offset = size, 0
        self._tail = size - len(tail), tail
        self.hold([])

    def hold(self, parts: list[tuple[int, bytes]]) -> None:
        self._parts = sorted([*parts, self._tail], key=lambda part: part[0])

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self._size)[whence]
        return self._offset

    def read(self, count: int = -1) -> bytes:
        start = self._offset
        self._offset = end = self._size if count < 0 else min(start + count, self._size)
        last = bisect.bisect(self._parts, start, key=lambda part: part[0])
        for first, content in reversed(self._parts[:last]):
            if end <= first + len(content):
                return content[start - first : end - first]
        return storage.read_bytes(self.uri, start, end) if start < end else b""
