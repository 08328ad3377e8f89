"""A user's lists and evaluation sets: read once on the driver, and shared as arrays of hashes."""

import gzip
import json
import logging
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

log = logging.getLogger(__name__)

# Makes the arrays, and adds its warnings to the list that it is given.
Build = Callable[[list[str]], Sequence[UInt64s]]
MAX_LINE_CHARS = 1 << 26
# A binary file has a NUL this early.
_SNIFFED_CHARS = 4096


def lines_of(file: ModelFile) -> Iterator[tuple[int, str]]:
    """Yield the numbered, trimmed, non-blank lines of a text file, gzipped or not."""
    return ((number, text) for number, line in raw_lines(file) if (text := line.strip()))


def raw_lines(file: ModelFile) -> Iterator[tuple[int, str]]:
    """Yield every numbered line, with its line end."""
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
                yield number, line
    except UnicodeError as error:
        raise not_text from error
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{file.name} cannot be read ({error}). Fetch it again.") from error


def share_arrays(store: ModelStore, key: str, build: Build) -> ModelFile:
    """Return a file of the arrays that `build` gives, building only if `key` is new.

    What `build` warns of is kept with them, so that each lake which takes them up is told once.
    """
    name = f".compiled/{key}.npy"
    folder = cache.writable_cache_folder()
    reference = name if folder == cache.cache_folder() else str(folder / name)
    kept_warnings = (folder / name).with_suffix(".warnings")
    if not (folder / name).is_file():
        warnings: list[str] = []
        arrays = build(warnings)
        storage.write_bytes(str(kept_warnings), json.dumps(warnings).encode())
        header = np.array([len(arrays), *map(len, arrays)], np.uint64)
        with storage.create_file(str(folder / name)) as stream:
            np.save(stream, np.concatenate([header, *arrays]))
    if kept_warnings.is_file() and not store.remembers(reference):
        for warning in json.loads(kept_warnings.read_bytes()):
            log.warning("%s", warning)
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
