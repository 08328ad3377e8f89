"""All model-free signals of a batch of texts."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.cleaning import cleaning_signals
from redpajama_spark.signals.columns import Columns, lengths
from redpajama_spark.signals.duplicate_blocks import duplicate_block_signals
from redpajama_spark.signals.lines import line_signals
from redpajama_spark.signals.markdown import keep_blocks_whole, without_marks
from redpajama_spark.signals.normalised_words import normalised_word_signals
from redpajama_spark.signals.raw_words import count_raw, raw_word_signals
from redpajama_spark.signals.registry import SIGNAL_SCHEMA, SIGNALS, Signal
from redpajama_spark.signals.signatures import signatures
from redpajama_spark.signals.tokens import token_signals
from redpajama_spark.text.blocks import lines_and_paragraphs
from redpajama_spark.text.buffers import (
    Flags,
    Int32s,
    Utf8,
    as_texts,
    pieces,
    scratch_for,
    utf8_buffers,
)
from redpajama_spark.text.layout import Layout, lay_out
from redpajama_spark.text.normalise import normalise
from redpajama_spark.text.spans import find_edit_spans
from redpajama_spark.text.tokens import tokenise

_BULLETS = "rps_lines_start_with_bulletpoint"


def measure(
    texts: pa.Array,
    lists: WordLists,
    minhash: MinHashSettings | None = None,
    language: str | None = None,
    is_markdown: Flags | bool = False,
) -> pa.RecordBatch:
    """Return SIGNAL_SCHEMA's columns, and `minhash` if asked, for texts of one language.

    A null text gives a row of nulls. A row depends on its own text alone. `is_markdown` says
    whether marks are to be left out, for all texts or for each.
    """
    schema = SIGNAL_SCHEMA.append(pa.field("minhash", pa.binary())) if minhash else SIGNAL_SCHEMA
    parts = []
    for piece, markdown in _pieces(texts, is_markdown):
        with scratch_for(piece):
            parts.append(_measure_piece(piece, markdown, lists, minhash, language))
    columns = [[part[name] for part in parts] for name in schema.names]
    joined = [pa.concat_arrays(column) if len(parts) > 1 else column[0] for column in columns]
    return pa.RecordBatch.from_arrays(joined, schema=schema)


def sign(
    texts: pa.Array, minhash: MinHashSettings, is_markdown: Flags | bool = False
) -> pa.RecordBatch:
    """Return just `text_hash` and `minhash`, as `measure` would. No text may be null."""
    hashes, signed = [], []
    for piece, markdown in _pieces(texts, is_markdown):
        stored = utf8_buffers(piece)
        measured = without_marks(stored, markdown).texts if markdown.any() else stored
        hashes.append(_text_hashes(stored))
        signed.append(signatures(measured, minhash))
    return pa.record_batch(list(map(pa.concat_arrays, (hashes, signed))), ["text_hash", "minhash"])


def _pieces(texts: pa.Array, is_markdown: Flags | bool) -> Iterator[tuple[pa.Array, Flags]]:
    """Yield each piece with the flags of its own texts."""
    texts = as_texts(texts)
    flags = np.broadcast_to(is_markdown, len(texts))
    for piece in pieces(texts):
        yield piece, flags[: len(piece)]
        flags = flags[len(piece) :]


def _measure_piece(
    texts: pa.Array,
    is_markdown: Flags,
    lists: WordLists,
    minhash: MinHashSettings | None,
    language: str | None,
) -> dict[str, pa.Array]:
    stored = utf8_buffers(texts)
    unmarked = without_marks(stored, is_markdown) if is_markdown.any() else None
    buffers = unmarked.texts if unmarked else stored
    layout = lay_out(buffers)
    word_signals, has_words, signed = _from_words(buffers, layout, lists, minhash)
    raw_counts = count_raw(layout, lists.stopwords or ())
    lines, paragraphs = lines_and_paragraphs(layout)
    tokenised = tokenise(layout)
    values: Columns = {
        **word_signals,
        **raw_word_signals(layout, raw_counts, has_words),
        **token_signals(layout, tokenised, raw_counts, language),
        **line_signals(layout, lines),
        **duplicate_block_signals(lines, paragraphs, layout.doc_chars),
    }
    values |= cleaning_signals(layout, lines, tokenised.tokens, values)
    if unmarked:
        keep_blocks_whole(unmarked.blocks, layout.doc_lines, values)

    columns = {"text_hash": _text_hashes(stored), "edit_spans": find_edit_spans(texts)}
    for signal in SIGNALS:
        if signal.word_list and getattr(lists, signal.word_list) is None:
            columns[signal.name] = pa.nulls(len(texts), signal.type)
        elif signal.name not in columns:
            columns[signal.name] = _to_arrow(signal, values[signal.name], layout.doc_lines)
    if minhash:
        columns["minhash"] = signed
    if texts.null_count:
        rows = pa.array(np.arange(len(texts)), mask=np.asarray(texts.is_null()))
        return {name: column.take(rows) for name, column in columns.items()}
    return columns


def _from_words(
    texts: Utf8, layout: Layout, lists: WordLists, minhash: MinHashSettings | None
) -> tuple[Columns, NDArray[np.bool_], pa.Array | None]:
    """Do all that needs the normalised words, so that they are freed before tokens are made."""
    normalised = normalise(layout)
    return (
        normalised_word_signals(layout, normalised, lists.blocked or ()),
        lengths(normalised.words.firsts) > 0,
        signatures(texts, minhash, normalised.words) if minhash else None,
    )


def _to_arrow(signal: Signal, values: NDArray[Any], doc_lines: Int32s) -> pa.Array:
    if not signal.per_line:
        return _numbers(values)
    if signal.name == _BULLETS and (is_empty := lengths(doc_lines) == 0).any():
        # RedPajama-V2 gives an empty text one null score here, and no score elsewhere.
        values = np.insert(values.astype(np.int32), doc_lines[:-1][is_empty], -1)
        offsets = doc_lines + np.cumsum(np.append(False, is_empty), dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, pa.array(values, mask=values < 0))
    return pa.ListArray.from_arrays(_numbers(doc_lines), _numbers(values))


def _numbers(values: NDArray[Any]) -> pa.Array:
    """Return int32 or float64 values as Arrow, with NaN as null. This is faster than pa.array."""
    if values.dtype.kind != "f":
        buffers = [None, pa.py_buffer(np.ascontiguousarray(values, np.int32))]
        return pa.Array.from_buffers(pa.int32(), len(values), buffers)
    is_valid = np.packbits(~np.isnan(values), bitorder="little")
    buffers = [pa.py_buffer(is_valid), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.float64(), len(values), buffers)


def _text_hashes(texts: Utf8) -> pa.Array:
    data = texts.data.data
    bounds = itertools.pairwise(texts.offsets.tolist())
    return pa.array([xxhash.xxh3_128_digest(data[start:end]) for start, end in bounds], pa.binary())
