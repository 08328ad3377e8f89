"""An executor's work: turn the sorted rows of each shard into its files and a receipt."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark import storage
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.export.files import Shard, Store
from redpajama_spark.export.options import ExportOptions
from redpajama_spark.lake.data_files import runs_of
from redpajama_spark.models.tokenizer import Tokenizer
from redpajama_spark.models.wordlists import WordLists

_CHUNK_BYTES = 4 << 20
# Counted for each row besides its text, so that a chunk of tiny texts is bounded too.
_ROW_BYTES = 256


@dataclass(frozen=True)
class ShardWriter:
    options: ExportOptions
    tokenizer: Tokenizer | None
    word_lists: Mapping[str, WordLists]
    store: Store
    # The folder that gets a receipt, with counts and checksums, for each finished shard.
    receipts: str

    def __call__(self, batches: Batches) -> list[str]:
        """Write rows that are sorted by the column `shard`, and return the stems of the shards."""
        runs = (run for batch in batches for run in runs_of(batch, ["shard"]))
        stems = []
        for stem, rows in groupby(runs, lambda run: run["shard"][0].as_py()):
            receipt = self.write(stem, rows)
            storage.write_bytes(receipt_uri(self.receipts, stem), json.dumps(receipt).encode())
            stems.append(stem)
        return stems

    def write(self, stem: str, rows: Batches) -> dict[str, Any]:
        languages: dict[str, Counter[str]] = defaultdict(Counter)
        chunks = self._counted(even_chunks(rows), languages)
        length = self.options.sequence_length
        chunks = packed(chunks, length) if length else chunks

        described = {}
        if self.tokenizer:
            described = self.tokenizer.describe(self.options.spec.token_type)
            described["pretrained_name"] = self.tokenizer.pretrained_name
        shard = Shard(stem, self.options.compression, described, self.word_lists, self.store)
        # Trainers cannot map an empty file, so a shard too short for one example gets none.
        if (first := next(chunks, None)) is not None:
            self.options.spec.write(chain([first], chunks), shard)

        totals = sum(languages.values(), Counter())
        counts = {"documents": totals["documents"]}
        if self.tokenizer:
            counts["tokens"] = totals["tokens"]
        if length:
            counts["examples"], counts["tokens_dropped"] = divmod(totals["tokens"], length)
            counts["tokens"] -= counts["tokens_dropped"]
        return {"name": stem, **counts, "files": shard.written, "languages": languages}

    def _counted(self, chunks: Batches, languages: dict[str, Counter[str]]) -> Batches:
        """Add `input_ids` if there is a tokenizer, and add each chunk's counts to `languages`."""
        for chunk in chunks:
            sizes = {
                "documents": np.ones(len(chunk), int),
                "distinct_documents": chunk["copy"].to_numpy() == 1,
                "text_bytes": pc.binary_length(chunk["text"]).to_numpy(),
            }
            if self.tokenizer:
                ids = self.tokenizer.encode(chunk["text"])
                sizes["tokens"] = pc.list_value_length(ids).to_numpy()
                chunk = pa.record_batch([*chunk.columns, ids], [*chunk.schema.names, "input_ids"])
            present = pc.dictionary_encode(chunk["language"])
            for name, values in sizes.items():
                sums = np.bincount(present.indices.to_numpy(), values)
                for language, total in zip(present.dictionary.to_pylist(), sums, strict=True):
                    languages[language][name] += int(total)
            yield chunk


def receipt_uri(folder: str, stem: str) -> str:
    return storage.join(folder, stem.replace("/", "+"))


def even_chunks(batches: Batches, size: int = _CHUNK_BYTES) -> Batches:
    """Cut rows into chunks of about `size` bytes, wherever the batches happened to end.

    Row groups and compressed blocks follow these chunks, which is why the bytes are repeatable.
    """

    def numbered() -> Iterator[tuple[int, pa.RecordBatch]]:
        before = 0
        for batch in batches:
            sizes = pc.binary_length(batch["text"]).to_numpy().astype(np.int64) + _ROW_BYTES
            numbers = (before + np.cumsum(sizes) - sizes) // size
            before += sizes.sum()
            for number, start, count in zip(
                *np.unique(numbers, return_index=True, return_counts=True), strict=True
            ):
                yield number, batch.slice(start, count)

    for _, parts in groupby(numbered(), lambda part: part[0]):
        yield from pa.Table.from_batches([rows for _, rows in parts]).combine_chunks().to_batches()


def packed(chunks: Batches, length: int) -> Batches:
    """Join the documents' ids and cut them into examples. What is left at the end is dropped."""
    left = np.empty(0, np.int32)
    for chunk in chunks:
        ids = np.concatenate([left, chunk["input_ids"].flatten().to_numpy()])
        whole = len(ids) - len(ids) % length
        left = ids[whole:]
        if whole:
            offsets = np.arange(0, whole + 1, length, dtype=np.int32)
            yield pa.record_batch([pa.ListArray.from_arrays(offsets, ids[:whole])], ["input_ids"])
