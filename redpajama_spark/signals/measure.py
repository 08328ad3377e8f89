"""All model-free signals of a batch of texts."""

import itertools

import numpy as np
import pyarrow as pa
import xxhash

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.dedup.signatures import signatures
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.columns import Columns
from redpajama_spark.signals.duplicate_blocks import duplicate_block_signals
from redpajama_spark.signals.lines import line_signals
from redpajama_spark.signals.normalised_words import normalised_word_signals
from redpajama_spark.signals.raw_words import count_raw, raw_word_signals
from redpajama_spark.signals.registry import SIGNAL_SCHEMA, SIGNALS, Signal
from redpajama_spark.signals.tokens import token_signals
from redpajama_spark.text.blocks import lines_and_paragraphs
from redpajama_spark.text.buffers import Int32s, Utf8, as_texts, pieces, utf8_buffers
from redpajama_spark.text.layout import lay_out
from redpajama_spark.text.normalise import normalise
from redpajama_spark.text.spans import find_edit_spans

_BULLETS = "rps_lines_start_with_bulletpoint"


def measure(
    texts: pa.Array, lists: WordLists, minhash: MinHashSettings | None = None
) -> pa.RecordBatch:
    """Return SIGNAL_SCHEMA's columns, and `minhash` if asked, for texts of one language.

    A null text gives a row of nulls. A row depends on its own text alone.
    """
    schema = SIGNAL_SCHEMA.append(pa.field("minhash", pa.binary())) if minhash else SIGNAL_SCHEMA
    parts = [_measure_piece(piece, lists, minhash) for piece in pieces(as_texts(texts))]
    columns = [pa.concat_arrays([part[name] for part in parts]) for name in schema.names]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _measure_piece(
    texts: pa.Array, lists: WordLists, minhash: MinHashSettings | None
) -> dict[str, pa.Array]:
    buffers = utf8_buffers(texts)
    layout = lay_out(buffers)
    normalised = normalise(layout)
    raw_counts = count_raw(layout, lists.stopwords or ())
    lines, paragraphs = lines_and_paragraphs(layout)
    values: Columns = {
        **normalised_word_signals(layout, normalised, lists.blocked or ()),
        **raw_word_signals(layout, raw_counts, np.diff(normalised.words.firsts) > 0),
        **token_signals(layout, raw_counts),
        **line_signals(layout, lines),
        **duplicate_block_signals(lines, paragraphs, layout.doc_chars),
    }

    columns = {"text_hash": _text_hashes(buffers), "edit_spans": find_edit_spans(texts)}
    for signal in SIGNALS:
        if signal.word_list and getattr(lists, signal.word_list) is None:
            columns[signal.name] = pa.nulls(len(texts), signal.type)
        elif signal.name not in columns:
            columns[signal.name] = _to_arrow(signal, values, layout.doc_lines)
    if minhash:
        columns["minhash"] = signatures(buffers, minhash, normalised.words)
    if texts.null_count:
        rows = pa.array(np.arange(len(texts)), mask=np.asarray(texts.is_null()))
        return {name: column.take(rows) for name, column in columns.items()}
    return columns


def _to_arrow(signal: Signal, columns: Columns, doc_lines: Int32s) -> pa.Array:
    values = columns[signal.name]
    if values.dtype.kind != "f":
        values = values.astype(np.int32, copy=False)
    if not signal.per_line:
        return pa.array(values, signal.type, from_pandas=True)
    is_empty = doc_lines[1:] == doc_lines[:-1]
    if signal.name == _BULLETS and is_empty.any():
        # RedPajama-V2 gives an empty text one null score here, and no score elsewhere.
        values = np.insert(values, doc_lines[:-1][is_empty], -1)
        offsets = doc_lines + np.cumsum(np.append(False, is_empty), dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, pa.array(values, mask=values < 0))
    return pa.ListArray.from_arrays(doc_lines, pa.array(values))


def _text_hashes(texts: Utf8) -> pa.Array:
    data = texts.data.data
    bounds = itertools.pairwise(texts.offsets.tolist())
    return pa.array([xxhash.xxh3_128_digest(data[start:end]) for start, end in bounds], pa.binary())
