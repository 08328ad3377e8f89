"""Decontamination: how many n-grams of an evaluation set a document holds."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from redpajama_spark.config.lists import DecontaminationSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.user_files import lines_of, share_arrays, shared_arrays, sorted_distinct
from redpajama_spark.text.buffers import UInt64s, as_texts, utf8_buffers

log = logging.getLogger(__name__)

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
    options = settings.model_dump(exclude={"sets"})
    key = fingerprint("overlap", _VERSION, options, [file.sha256 for file in files])
    name = f"overlap_{entry.name}"
    schema = pa.schema({name: pa.int32(), f"matched_item_{entry.name}": pa.int32()})
    index = share_arrays(store, key, lambda: _index(files, settings))
    return OverlapScorer(name, schema, key, index)


def _index(files: Sequence[ModelFile], settings: DecontaminationSettings) -> list[UInt64s]:
    """Return the arrays that `count_overlaps` searches. Items are numbered from 1 across files."""
    # Imported late: a driver that finds the index already built needs no Numba.
    from redpajama_spark.scores.overlap_kernels import patterns_of, sieve_for

    label = ", ".join(file.name for file in files)
    items = chain.from_iterable(_items(file, settings.fields) for file in files)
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
        missed = f"{read - findable:,} of {read:,}"
        log.warning("%s: %s items are too short to look for. %s", label, missed, remedy)
    hashes, anchors, numbers = (np.concatenate(column) for column in zip(*parts, strict=True))
    # Stable, so that an n-gram which items share names the first of them.
    order = np.argsort(hashes, kind="stable")
    anchors = sorted_distinct(anchors)
    return [sieve_for(anchors), anchors, hashes[order], numbers[order]]


def _items(file: ModelFile, fields: Sequence[str]) -> Iterator[list[str]]:
    """Yield the texts of each item: a line of text, a line of JSON, or a JSON array's element."""
    first = next((line for _, line in lines_of(file)), "")
    name = file.name.lower().removesuffix(".gz")
    is_json = name.endswith((".json", ".jsonl", ".ndjson")) or first == "[" or _is_json(first)
    if not is_json:
        yield from ([line] for _, line in lines_of(file))
        return
    wanted = {field.lower() for field in fields}
    for value in _json_values(file, first):
        yield list(_strings(value, wanted))


def _is_json(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict | list)
    return False


def _json_values(file: ModelFile, first: str) -> Iterator[Any]:
    if first.startswith("[") or not _is_json(first):
        with suppress(ValueError, RecursionError):
            whole = json.loads("\n".join(line for _, line in lines_of(file)))
            yield from whole if isinstance(whole, list) else [whole]
            return
    for number, line in lines_of(file):
        try:
            yield json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            # Skipping it would let its item into the corpus unnoticed.
            raise UsageError(
                f"{file.name}, line {number} is not JSON ({error}). Mend or remove the line."
            ) from error


def _strings(item: Any, fields: set[str]) -> Iterator[str]:
    """Yield the strings at any depth under one of `fields`, or all if there are none."""
    pending = [(item, not fields or not isinstance(item, dict))]
    while pending:
        value, chosen = pending.pop()
        if isinstance(value, dict):
            pending += [(inner, chosen or key.lower() in fields) for key, inner in value.items()]
        elif isinstance(value, list):
            pending += [(inner, chosen) for inner in value]
        elif chosen and isinstance(value, str):
            yield value


KIND = Kind(_scorer, match_prefix="overlap_", no_match="{} = 0")
