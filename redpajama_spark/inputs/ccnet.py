"""CCNet's first steps: split off the title, reject short texts, and dedup lines within a scope."""

import json
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redpajama_spark.config.models import CCNetSettings
from redpajama_spark.inputs.ccnet_census import LineCensus
from redpajama_spark.inputs.records import Content, Item, Reject
from redpajama_spark.inputs.resolve import Source

# str.isspace, which is not quite Arrow's idea of white space.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_CHUNK_CHARS = 1 << 20
_CHUNK_ITEMS = 2000
_LZ4 = pa.Codec("lz4")


@dataclass(frozen=True)
class _Chunk:
    """Consecutive records of one source. The text of each `Content` is in a row of `lines`."""

    source: int  # An index into the scope, since pickling a Source would give a copy.
    items: list[Item]
    lines: pa.ListArray


def ccnet_records(
    read: Callable[[Source], Iterator[Item]], group: Sequence[Source], ccnet: CCNetSettings
) -> Iterator[tuple[Source, Item]]:
    """Yield an item for each record of one scope, in order. Each source is read once.

    With line dedup, nothing is yielded until all of them have been read to their end.
    """
    chunks = (
        _prepare(place, items, source.kind == "wet", ccnet.min_length)
        for place, source in enumerate(group)
        for items in _batched(read(source))
    )
    if not ccnet.dedup_lines:
        for chunk in chunks:
            yield from _finish(
                group[chunk.source], chunk, np.ones(len(chunk.lines.values), np.bool_)
            )
        return
    # Imported here, so that a driver that only plans scopes never loads Numba.
    from redpajama_spark.text.ccnet import line_hashes

    with _spill_file() as held_chunks, _spill_file() as held_hashes:
        census, count = LineCensus(held_hashes), 0
        for chunk in chunks:
            census.add(line_hashes(chunk.lines.values), np.diff(chunk.lines.offsets.to_numpy()))
            _hold(chunk, held_chunks)
            count += 1
        survivors, first = census.survivors(), 0
        held_chunks.seek(0)
        for _ in range(count):
            chunk = _release(held_chunks)
            end = first + len(chunk.lines.values)
            bits = np.unpackbits(survivors[first // 8 : end // 8 + 1], bitorder="little")
            yield from _finish(
                group[chunk.source], chunk, bits[first % 8 :][: end - first].view(np.bool_)
            )
            first = end


def _batched(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch, chars = [], 0
    for item in items:
        batch.append(item)
        chars += item.size if isinstance(item, Content) else 0
        if chars >= _CHUNK_CHARS or len(batch) >= _CHUNK_ITEMS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch


def _prepare(source: int, items: list[Item], has_titles: bool, min_length: int) -> _Chunk:
    texts = pa.array([item.text or "" for item in items if isinstance(item, Content)], pa.string())
    texts = pc.replace_substring(pc.replace_substring(texts, "\r\n", "\n"), "\r", "\n")
    # A final newline ends the last line, and starts no other.
    texts = pc.if_else(pc.ends_with(texts, "\n"), pc.utf8_slice_codeunits(texts, 0, -1), texts)
    split = pc.split_pattern(texts, "\n")
    lines = pa.ListArray.from_arrays(split.offsets, pc.utf8_trim(split.values, _SPACES))
    titles = [None] * len(lines)
    if has_titles:
        titles, lines = pc.list_element(lines, 0).to_pylist(), pc.list_slice(lines, 1)
    lengths = pc.utf8_length(pc.binary_join(lines, "\n")).to_pylist()

    prepared, measured = [], zip(titles, lengths, strict=True)
    for item in items:
        if isinstance(item, Content):
            title, length = next(measured)
            if length < min_length:
                detail = f"{length} characters, and ccnet.min_length is {min_length}"
                item = Reject(item.position, item.url, "too_short", detail)
            else:
                item = replace(item, text=None, title=title or item.title)
        prepared.append(item)
    long_enough = pa.array([length >= min_length for length in lengths], pa.bool_())
    return _Chunk(source, prepared, lines.filter(long_enough))


def _finish(
    source: Source, chunk: _Chunk, keep: NDArray[np.bool_]
) -> Iterator[tuple[Source, Item]]:
    starts = chunk.lines.offsets.to_numpy()
    kept = np.flatnonzero(keep)
    kept_starts = np.searchsorted(kept, starts).astype(np.int32)
    kept_lines = pa.ListArray.from_arrays(kept_starts, chunk.lines.values.take(kept))
    texts = enumerate(pc.binary_join(kept_lines, "\n").to_pylist())
    for item in chunk.items:
        if isinstance(item, Content):
            row, text = next(texts)
            if text:
                line_ids = kept[kept_starts[row] : kept_starts[row + 1]] - starts[row]
                fields = {
                    "original_nlines": int(starts[row + 1] - starts[row]),
                    "original_length": item.record_length,
                    "line_ids": line_ids.tolist(),
                }
                item = replace(item, text=text, metadata=_with_fields(item.metadata, fields))
            else:
                item = Reject(item.position, item.url, "no_unique_lines", "line dedup left no text")
        yield source, item


def _with_fields(metadata: str | None, fields: dict[str, Any]) -> str:
    merged = {**json.loads(metadata or "{}"), **fields}
    return json.dumps(merged, ensure_ascii=False, separators=(",", ":"))


def _spill_file() -> IO[bytes]:
    """Return a nameless file on Spark's scratch disk, which not even a kill leaves behind."""
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0]
    return tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None)


def _hold(chunk: _Chunk, spill: IO[bytes]) -> None:
    raw = pickle.dumps(chunk)
    pickle.dump((_LZ4.compress(raw, asbytes=True), len(raw)), spill)


def _release(spill: IO[bytes]) -> _Chunk:
    chunk: _Chunk = pickle.loads(_LZ4.decompress(*pickle.load(spill)))
    return chunk
