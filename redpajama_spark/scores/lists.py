"""Block and allow lists: whether a page's URL or site is in a user's files."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import xxhash

from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.list_layout import is_table_name
from redpajama_spark.scores.lists_format import keys_in, keys_of
from redpajama_spark.scores.user_files import share_arrays, shared_arrays, sorted_distinct
from redpajama_spark.text.buffers import UInt64s

# Raise this when keys change. Stored scores stay valid, and `annotate --recompute` renews them.
MATCHING_VERSION = 2


@dataclass(frozen=True)
class ListScorer:
    """Whether a page's URL is listed. An entry takes 8 bytes: a 64-bit hash in a sorted array."""

    name: str
    schema: pa.Schema
    fingerprint: str
    hashes: ModelFile
    inputs: tuple[str, ...] = ("url",)

    def __call__(self, documents: pa.RecordBatch, language: str) -> pa.RecordBatch:
        (listed,) = shared_arrays(self.hashes)
        keys = [keys_of(url or "") for url in documents.column("url").to_pylist()]
        matches = np.zeros(len(keys), np.bool_)
        if len(listed):
            wanted = _hashes(chain.from_iterable(keys))
            rows = np.repeat(np.arange(len(keys)), np.array(list(map(len, keys)), np.int64))
            nearest = listed[np.searchsorted(listed, wanted) % len(listed)]
            matches[rows[nearest == wanted]] = True
        return pa.RecordBatch.from_arrays([pa.array(matches)], schema=self.schema)


def _scorer(entry: Entry, store: ModelStore) -> ListScorer:
    name, files = f"listed_{entry.name}", [store.require(file) for file in entry.value]

    def build(warnings: list[str]) -> list[UInt64s]:
        return [sorted_distinct(_hashes(key for file in files for key in keys_in(file, warnings)))]

    # The 1 is in the fingerprints that lakes have stored.
    content = fingerprint("list", 1, sorted({file.sha256 for file in files}))
    # A name such as `.csv` helps to tell how a file is read.
    is_table = [is_table_name(file.name) for file in files]
    hashes = share_arrays(store, fingerprint(content, MATCHING_VERSION, is_table), build)
    return ListScorer(name, pa.schema({name: pa.bool_()}), content, hashes)


def _hashes(keys: Iterable[str]) -> UInt64s:
    encoded = (key.encode("utf-8", "replace") for key in keys)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64)


KIND = Kind(_scorer, match_prefix="listed_")
