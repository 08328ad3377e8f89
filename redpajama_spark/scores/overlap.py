"""Decontamination: how many n-grams of an evaluation set a document holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from redpajama_spark.config.lists import DecontaminationSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.evaluation_sets import items_in
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.user_files import share_arrays, shared_arrays, sorted_distinct
from redpajama_spark.text.buffers import UInt64s, as_texts, utf8_buffers

# Raise this when patterns change, so that lakes know their stored scores are stale.
_VERSION = 1
_ITEMS_AT_A_TIME = 2000
MAX_NGRAMS = 100_000_000


@dataclass(frozen=True)
class OverlapScorer:
    """Gives `overlap_<set>`, a count, and `matched_item_<set>`, the number of one item found."""

    name: str
    schema: pa.Schema
    fingerprint: str
    index: ModelFile
    inputs: tuple[str, ...] = ("text",)

    def __call__(self, documents: pa.RecordBatch, language: str) -> pa.RecordBatch:
        from redpajama_spark.scores.overlap_kernels import count_overlaps

        texts = utf8_buffers(as_texts(documents.column("text")))
        counts, items = count_overlaps(*texts, *shared_arrays(self.index))
        columns = [pa.array(counts), pa.array(items, mask=counts == 0)]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)


def _scorer(entry: Entry, store: ModelStore) -> OverlapScorer:
    files, settings = [store.require(name) for name in entry.value], entry.settings.decontaminate
    options = settings.model_dump(exclude={"sets", "where", "sample"})
    key = fingerprint("overlap", _VERSION, options, [file.sha256 for file in files])
    name = f"overlap_{entry.name}"
    schema = pa.schema({name: pa.int32(), f"matched_item_{entry.name}": pa.int32()})
    index = share_arrays(store, key, lambda warnings: _index(files, settings, warnings))
    return OverlapScorer(name, schema, key, index)


def _index(
    files: Sequence[ModelFile], settings: DecontaminationSettings, warnings: list[str]
) -> list[UInt64s]:
    """Return the arrays that `count_overlaps` searches. Items are numbered from 1 across files."""
    # Imported late: a driver that finds the index already built needs no Numba.
    from redpajama_spark.scores.overlap_kernels import patterns_of, sieve_for

    label = ", ".join(file.name for file in files)
    items = chain.from_iterable(items_in(file, settings.fields) for file in files)
    parts = []
    read = findable = ngrams = 0
    while group := list(islice(items, _ITEMS_AT_A_TIME)):
        numbers = np.repeat(np.arange(len(group), dtype=np.uint64), list(map(len, group)))
        texts = utf8_buffers(as_texts(list(chain.from_iterable(group))))
        hashes, anchors, rows = patterns_of(*texts, settings.ngram, settings.min_words)
        parts.append((hashes.copy(), sorted_distinct(anchors), numbers[rows] + np.uint64(read + 1)))
        read += len(group)
        findable += len(sorted_distinct(numbers[rows]))
        ngrams += len(hashes)
        if ngrams > MAX_NGRAMS:
            raise UsageError(f"{label} has over {MAX_NGRAMS:,} n-grams. Split it into more sets.")
    remedy = "Lower decontaminate.min_words, or check decontaminate.fields."
    if not findable:
        raise UsageError(f"{label} has no item of {settings.min_words} words or more. {remedy}")
    if findable < read:
        warnings.append(
            f"{label}: {read - findable:,} of {read:,} items are too short to look for. {remedy}"
        )
    hashes, anchors, numbers = (np.concatenate(column) for column in zip(*parts, strict=True))
    # Stable, so that an n-gram which items share names the first of them.
    order = np.argsort(hashes, kind="stable")
    anchors = sorted_distinct(anchors)
    return [sieve_for(anchors), anchors, hashes[order], numbers[order]]


KIND = Kind(_scorer, match_prefix="overlap_", no_match="{} = 0")
