"""The executors' three steps of paragraph dedup. `paragraphs.py` has the plan that joins them.

A chunk is some pages that follow each other by id. A page is known by its number: its
chunk's, and then PLACE_BITS for its place in the chunk.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.lake.data_files import runs_of
from redpajama_spark.lake.schemas import TOKEN_HASHES
from redpajama_spark.text.buffers import Int64s, utf8_buffers

PLACE_BITS = 16
MAX_BUCKETS = 1 << PLACE_BITS
_PLACE = MAX_BUCKETS - 1
# In a reply, in place of an earlier page: the n-gram is new here, and a later chunk has it too.
_NO_PAGE = -1
_CUT, _KEPT = b"01"
# `index` counts within what the chunk sent to the bucket.
_REPLY = np.dtype([("index", "<i4"), ("page", "<i8")])
MESSAGES = pa.schema([("chunk", pa.int64()), ("bucket", pa.int32()), ("message", pa.binary())])
CUTS = pa.schema(
    [
        *(("id", pa.string()), ("chunk", pa.int64()), ("marks", pa.string())),
        *(("lines", pa.list_(pa.int32())), ("holders", pa.list_(pa.int64()))),
        ("is_dropped", pa.bool_()),
    ]
)


@dataclass(frozen=True)
class ParagraphWorker:
    min_words: int
    ngram: int
    threshold: float
    buckets: int

    def send(self, batches: Batches) -> Batches:
        """Send each distinct n-gram of a chunk to its bucket, once, with its first page's place."""
        for number, pages in _groups(batches, "chunk"):
            chunk = _Chunk(self, pages)
            entries = chunk.grams[chunk.sent] & ~_PLACE | chunk.places[chunk.sent]
            yield _messages(number, np.arange(self.buckets), entries, chunk.sent_bounds)

    def answer(self, batches: Batches) -> Batches:
        """Tell each chunk which of its n-grams other chunks have. They come in order of chunk."""
        from redpajama_spark.dedup.paragraph_kernels import first_places

        for bucket, messages in _groups(batches, "bucket"):
            entries, bounds = _values(messages["message"], np.dtype("<i8"))
            chunks, firsts = messages["chunk"].to_numpy(), first_places(entries >> PLACE_BITS)
            is_shared = firsts != np.arange(len(firsts), dtype=np.int32)
            is_shared[firsts[is_shared]] = True
            shared = np.flatnonzero(is_shared)
            first, reply_bounds = firsts[shared], np.searchsorted(shared, bounds)
            pages = chunks[_owners(bounds, first)] << PLACE_BITS | entries[first] & _PLACE
            replies = np.empty(len(shared), _REPLY)
            replies["index"] = shared - np.repeat(bounds[:-1], np.diff(reply_bounds))
            replies["page"] = np.where(first == shared, _NO_PAGE, pages)
            yield _messages(chunks, bucket, replies, reply_bounds)

    def cut(self, batches: Batches) -> Batches:
        """Given a chunk's pages and its replies, yield a row for each page that loses a line."""
        for number, rows in _groups(batches, "chunk"):
            is_page = rows["id"].is_valid()
            pages = rows.filter(is_page)
            chunk = _Chunk(self, pages)
            holders, is_needed = chunk.holders(number, rows.filter(pc.invert(is_page)))
            yield self._cuts(number, pages["id"].combine_chunks(), chunk, holders, is_needed)

    def _cuts(
        self, number: int, ids: pa.Array, chunk: "_Chunk", holders: Int64s, is_needed: NDArray[Any]
    ) -> pa.RecordBatch:
        from redpajama_spark.dedup.paragraph_kernels import choose_holders

        bounds, page_lines = chunk.line_bounds, chunk.page_lines
        total, seen = np.diff(bounds), _sums(holders != _NO_PAGE, bounds)
        is_cut = seen / np.maximum(total, 1) > self.threshold
        share = _sums(seen, page_lines) / np.maximum(_sums(total, page_lines), 1)
        # Unlike BFF, keep a page on whose account a later one may lose text.
        has_only_copy = _sums(_sums(is_needed, bounds) * ~is_cut, page_lines) > 0
        cut = np.flatnonzero(is_cut)
        offsets = np.searchsorted(cut, page_lines).astype(np.int32)
        lines = cut - np.repeat(page_lines[:-1], np.diff(offsets)) + 1
        chosen = choose_holders(holders, bounds[cut], bounds[cut + 1], 1 - self.threshold)
        columns = [
            ids,
            pa.repeat(number, len(ids)),
            _binary(np.where(is_cut, _CUT, chunk.marks).astype(np.uint8), page_lines).cast(
                "string"
            ),
            pa.ListArray.from_arrays(offsets, lines.astype(np.int32)),
            pa.ListArray.from_arrays(offsets, chosen),
            pa.array((share > self.threshold) & ~has_only_copy),
        ]
        return pa.record_batch(columns, schema=CUTS).filter(pa.array(np.diff(offsets) > 0))


class _Chunk:
    """The n-grams of one chunk. The last step lists them anew, which beats storing them."""

    def __init__(self, worker: ParagraphWorker, pages: pa.Table) -> None:
        # Imported here so that the driver never loads Numba.
        from redpajama_spark.dedup.paragraph_kernels import first_places, list_ngrams
        from redpajama_spark.text.segments import LINE_END

        tokens, bounds = _values(pages[TOKEN_HASHES], np.dtype("<u2"))
        self.page_lines = np.searchsorted(np.flatnonzero(tokens == LINE_END), bounds)
        self.marks = np.full(self.page_lines[-1], _KEPT, np.uint8)
        has_marks = np.repeat(pages["kept_lines"].is_valid().to_numpy(), np.diff(self.page_lines))
        self.marks[has_marks] = _values(pages["kept_lines"].drop_null(), np.dtype("u1"))[0]
        self.grams, self.line_bounds = list_ngrams(
            tokens, self.marks, worker.min_words, worker.ngram
        )
        sizes = np.diff(self.line_bounds[self.page_lines])
        self.places = np.repeat(np.arange(len(pages), dtype=np.uint16), sizes)
        self.firsts = first_places(self.grams)
        distinct = np.flatnonzero(self.firsts == np.arange(len(self.grams), dtype=np.int32))
        # The bits that choose the bucket need not travel, so the place takes their room.
        buckets = ((self.grams[distinct] & _PLACE) * worker.buckets >> PLACE_BITS).astype(np.uint16)
        self.sent = distinct[np.argsort(buckets, kind="stable")]
        self.sent_bounds = np.append(0, np.cumsum(np.bincount(buckets, minlength=worker.buckets)))

    def holders(self, number: int, messages: pa.Table) -> tuple[Int64s, NDArray[np.bool_]]:
        """Return the earlier page that has each n-gram, and which new ones a later page has."""
        replies, bounds = _values(messages["message"], _REPLY)
        starts = self.sent_bounds[messages["bucket"].to_numpy().astype(np.int64)]
        answered = self.sent[np.repeat(starts, np.diff(bounds)) + replies["index"]]
        holders = np.full(len(self.grams), _NO_PAGE, np.int64)
        holders[answered] = replies["page"]
        is_needed = np.zeros(len(self.grams), bool)
        is_needed[answered] = True

        later = np.flatnonzero(self.firsts != np.arange(len(self.grams), dtype=np.int32))
        first = self.firsts[later]
        # An n-gram that only repeats within its own paragraph is still new.
        is_in_earlier_line = first < self.line_bounds[_owners(self.line_bounds, later)]
        own = self.places[first].astype(np.int64) | number << PLACE_BITS
        own[~is_in_earlier_line] = _NO_PAGE
        holders[later] = np.where(holders[first] == _NO_PAGE, own, holders[first])
        is_needed[first[self.places[first] != self.places[later]]] = True
        return holders, is_needed & (holders == _NO_PAGE)


def _groups(batches: Batches, column: str) -> Iterator[tuple[int, pa.Table]]:
    runs = (run for batch in batches for run in runs_of(batch, [column]))
    for value, group in itertools.groupby(runs, lambda run: run[column][0].as_py()):
        yield value, pa.Table.from_batches(list(group))


def _values(column: pa.ChunkedArray, kind: np.dtype[Any]) -> tuple[NDArray[Any], Int64s]:
    """Return the arrays that a column's rows hold as one, and the bounds of each row in it."""
    data, offsets = utf8_buffers(column.cast(pa.large_binary()).combine_chunks())
    return data.view(kind), offsets // kind.itemsize


def _binary(values: NDArray[Any], bounds: Int64s) -> pa.Array:
    buffers = [None, pa.py_buffer(bounds * values.itemsize), pa.py_buffer(values.view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers).cast(pa.binary())


def _messages(chunks: Any, buckets: Any, values: NDArray[Any], bounds: Int64s) -> pa.RecordBatch:
    keys = (np.broadcast_to(key, len(bounds) - 1) for key in (chunks, buckets))
    rows = pa.record_batch([*keys, _binary(values, bounds)], schema=MESSAGES)
    return rows.filter(pa.array(np.diff(bounds) > 0))


def _owners(bounds: Int64s, indexes: NDArray[Any]) -> Int64s:
    """Return the group that each index lies in."""
    return np.searchsorted(bounds, indexes, "right") - 1


def _sums(values: NDArray[Any], bounds: Int64s) -> Int64s:
    return np.diff(np.append(0, np.cumsum(values, dtype=np.int64))[bounds])
