"""A user's lists and evaluation sets: read once on the driver, and shared as arrays of hashes."""

import gzip
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import IO, cast

import numpy as np

from redpajama_spark import storage
from redpajama_spark.decoding import typed_lines
from redpajama_spark.errors import UsageError
from redpajama_spark.models import cache
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.text.buffers import UInt64s

MAX_LINE_CHARS = 1 << 26
# A binary file has a NUL this early.
_SNIFFED_CHARS = 4096


def lines_of(file: ModelFile) -> Iterator[tuple[int, str]]:
    """Yield the numbered, trimmed, non-blank lines of a text file, gzipped or not."""
    path = file.local_path()
    with path.open("rb") as raw:
        is_gzip = raw.read(2) == b"\x1f\x8b"
    not_text = UsageError(f"{file.name} is not text. Unpack it, or save it as UTF-8.")
    try:
        with gzip.open(path) if is_gzip else path.open("rb") as stream:
            seen = 0
            for number, line in enumerate(typed_lines(cast(IO[bytes], stream), MAX_LINE_CHARS), 1):
                if seen < _SNIFFED_CHARS and "\0" in line[: _SNIFFED_CHARS - seen]:
                    raise not_text
                if len(line) >= MAX_LINE_CHARS:
                    raise UsageError(f"{file.name}, line {number} is over 64 MiB. Split it.")
                seen += len(line)
                if line := line.strip():
                    yield number, line
    except UnicodeError as error:
        raise not_text from error
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{file.name} cannot be read ({error}). Fetch it again.") from error


def share_arrays(store: ModelStore, key: str, build: Callable[[], Sequence[UInt64s]]) -> ModelFile:
    """Return a file of the arrays that `build` gives, building only if `key` is new."""
    name = f".compiled/{key}.npy"
    folder = cache.writable_cache_folder()
    reference = name if folder == cache.cache_folder() else str(folder / name)
    if not (folder / name).is_file():
        arrays = build()
        header = np.array([len(arrays), *map(len, arrays)], np.uint64)
        with storage.create_file(str(folder / name)) as stream:
            np.save(stream, np.concatenate([header, *arrays]))
    return store.require(reference)


@lru_cache(maxsize=256)
def shared_arrays(file: ModelFile) -> list[UInt64s]:
    """Map the file into memory, so that all workers on a machine share one copy."""
    whole = np.asarray(np.load(file.local_path(), mmap_mode="r"))
    count = int(whole[0])
    return np.split(whole[1 + count :], np.cumsum(whole[1:count], dtype=np.int64))


def sorted_distinct(hashes: UInt64s) -> UInt64s:
    # Several times quicker than np.unique on NumPy 2.
    ordered = np.sort(hashes)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
