"""Reading only the chosen records of WARC files, with the next ones already on their way."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs import archive, compression
from redpajama_spark.inputs.files import HeldFile
from redpajama_spark.inputs.formats.base import ReadOptions
from redpajama_spark.inputs.pages import to_item
from redpajama_spark.inputs.records import RECORD_TOO_LARGE, Item, Reject, Skipped
from redpajama_spark.inputs.sources import Source

# The reasons for which `--retry damaged` fetches a record again.
DAMAGE = (*(fault.value for fault in compression.Fault), "bad_framing")


class _Request(NamedTuple):
    source: Source
    records: NDArray[np.int64]
    content: Future[bytes]


class RecordFetcher:
    """Fetches ahead across files, as a site has only a record or two in each.

    `read` must be given the sources in their order. It may leave some out, or stop early.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        crawl: CrawlSettings,
        options: ReadOptions,
        connections: int,
    ) -> None:
        self._crawl, self._options, self._connections = crawl, options, connections
        self._waiting = deque(source for source in sources if source.selection)
        self._begun: tuple[Source, Iterator[NDArray[np.int64]]] | None = None
        self._ahead: deque[_Request] = deque()
        self._pool = ThreadPoolExecutor(connections)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def read(self, source: Source) -> Iterator[Item]:
        """Yield one item for each chosen record, at the position that it has in the whole file."""
        if not source.selection:
            return
        self._pass_on_to(source)
        while self._fill() and self._ahead[0].source is source:
            _, records, content = self._ahead.popleft()
            start = int(records[0, 0])
            for offset, length in records.tolist():
                member = content.result()[offset - start : offset - start + length]
                yield self._item(HeldFile(source.uri, member, offset), offset, length)

    def _pass_on_to(self, source: Source) -> None:
        while self._ahead and self._ahead[0].source is not source:
            self._ahead.popleft().content.cancel()
        if not self._ahead and not (self._begun and self._begun[0] is source):
            self._begun = None
            while self._waiting[0] is not source:
                self._waiting.popleft()

    def _fill(self) -> bool:
        while len(self._ahead) < 2 * self._connections and (self._begun or self._waiting):
            if not self._begun:
                source = self._waiting.popleft()
                assert source.selection
                self._begun = source, source.selection.requests()
            source, requests = self._begun
            if (records := next(requests, None)) is None:
                self._begun = None
            else:
                content = self._pool.submit(self._fetch, source.uri, records)
                self._ahead.append(_Request(source, records, content))
        return bool(self._ahead)

    def _fetch(self, uri: str, records: NDArray[np.int64]) -> bytes:
        if len(records) == 1 and records[0, 1] > self._options.limits.max_record_bytes:
            return b""
        return Download(uri, self._crawl).read_range(int(records[0, 0]), int(records[-1].sum()))

    def _item(self, member: HeldFile, offset: int, length: int) -> Item:
        limits = self._options.limits
        if length > limits.max_record_bytes:
            detail = f"{length:,} bytes, over {limits.max_record_bytes:,} (limits.max_record_bytes)"
            return Reject(offset, None, RECORD_TOO_LARGE, detail)
        pieces = compression.pieces(member, archive.WARC.start, offset=offset)
        record = next(archive.split_records(pieces, archive.WARC, limits), None)
        if record is None:
            detail = "the file ends before the record that the index names"
            return Reject(offset, None, compression.Fault.CUT.value, detail, damage=True)
        pdfs = self._options.pdfs
        item = to_item(record, limits, pdfs) if isinstance(record, archive.Record) else record
        # Each chosen record leaves a row, by which a wider selection knows that it was read.
        if isinstance(item, Skipped):
            return Reject(offset, None, "bad_index", "the index names a record that is no page")
        item.position = offset
        return item
