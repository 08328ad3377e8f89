"""Signals and signatures for texts in memory, without Spark."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias, get_args

import numpy as np
import pyarrow as pa

from redpajama_spark.config.dedup import SIGNATURE_VALUES, MinHashSettings
from redpajama_spark.config.extraction import checked_format
from redpajama_spark.config.language_codes import base_code
from redpajama_spark.errors import UsageError
from redpajama_spark.models.fineweb2 import as_label
from redpajama_spark.models.store import ModelStore, model_folders
from redpajama_spark.models.wordlists import word_lists
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.signatures import signatures
from redpajama_spark.text.buffers import as_texts, pieces, utf8_buffers

Texts: TypeAlias = Iterable[str | None] | pa.Array | pa.ChunkedArray


def quality_signals(texts: Texts, language: str = "en", format: str = "plain") -> pa.Table:
    """Return the model-free columns of the `signals` table, with a row for each text.

    `language` chooses the stop list and the block list. A text of None gives a row of nulls.
    With the `format` `markdown`, the marks of Markdown are not measured.
    """
    if not isinstance(language, str) or not base_code(language).isalpha():
        raise UsageError(f"language must be one code such as 'en' or 'fra', not {language!r}.")
    lists = word_lists(_store(*model_folders()), base_code(language))
    is_markdown = checked_format(format) == "markdown"
    return pa.Table.from_batches([measure(texts, lists, None, as_label(language), is_markdown)])


@functools.lru_cache(maxsize=1)
def _store(*folders: Path) -> ModelStore:
    """Keep one store while the folders stay the same, so a failed download is tried once."""
    return ModelStore()


def minhash(texts: Texts, scheme: str = "default") -> pa.Array:
    """Return a list of 128 uint32 for each text, or null if it is too short for one shingle."""
    schemes = get_args(MinHashSettings.model_fields["scheme"].annotation)
    if scheme not in schemes:
        raise UsageError(f"The MinHash scheme {scheme!r} is unknown. Use {' or '.join(schemes)}.")
    settings = MinHashSettings.model_validate({"scheme": scheme})
    parts = [signatures(utf8_buffers(piece), settings) for piece in pieces(as_texts(texts))]
    return pa.concat_arrays([_as_lists(part) for part in parts])


def _as_lists(stored: pa.Array) -> pa.Array:
    is_valid = np.asarray(stored.is_valid())
    offsets = np.append(0, np.cumsum(is_valid) * SIGNATURE_VALUES).astype(np.int32)
    values = np.frombuffer(stored.buffers()[2], "<u4", offsets[-1])
    return pa.ListArray.from_arrays(offsets, values, mask=stored.is_null())
