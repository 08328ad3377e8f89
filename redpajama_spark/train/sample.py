"""Seeded samples of texts, kept on disk so that the driver's memory stays small."""

import heapq
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from xxhash import xxh3_64_intdigest

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.decoding import decode_text, decode_typed
from redpajama_spark.errors import UsageError
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.records import Content, Reject
from redpajama_spark.inputs.resolve import resolve_inputs

_MAX_PLAIN_BYTES = 256 << 20


class TextSample:
    """The `size` distinct texts with the smallest hashes: the same in any order of arrival."""

    def __init__(self, texts: Iterable[str | tuple[str, Any]], size: int, seed: int) -> None:
        """A text may come with a value. Of equal texts, the least value is kept."""
        self._values: dict[int, Any] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self._places: dict[int, tuple[int, int]] = {}
        largest_first: list[int] = []
        for given in texts:
            content = (given if isinstance(given, str) else given[0]).encode()
            key = xxh3_64_intdigest(content, seed)
            if not isinstance(given, str):
                self._values[key] = min(given[1], self._values.get(key, given[1]))
            if key in self._places or (len(self._places) == size and key > -largest_first[0]):
                continue
            self._places[key] = self._file.tell(), self._file.write(content)
            heapq.heappush(largest_first, -key)
            if len(self._places) > size:
                del self._places[-heapq.heappop(largest_first)]
        self._file.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._places)

    def discard(self, other: "TextSample") -> None:
        """Drop the texts that `other`, made with the same seed, has too."""
        for key in other._places:
            self._places.pop(key, None)

    def texts(self, start: int = 0, stop: int | None = None) -> Iterator[str]:
        """Yield a slice of the sample, in an order that is random but fixed by the seed."""
        for key in sorted(self._places)[start:stop]:
            offset, size = self._places[key]
            yield os.pread(self._file.fileno(), size, offset).decode()

    def values(self) -> list[Any]:
        """Return the texts' values, in the order of `texts`."""
        return [self._values[key] for key in sorted(self._places)]

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[pa.Array]:
        texts = self.texts(start, stop)
        while batch := list(islice(texts, 256)):
            yield pa.array(batch, pa.large_string())


def reference_texts(
    inputs: Sequence[str], crawl: CrawlSettings, limits: LimitSettings
) -> Iterator[str]:
    """Yield the texts of JSONL, Parquet or WET inputs, and of `.txt` files.

    A `.txt` file in a folder is one text. One that is given by name has a text on each line.
    """
    structured = []
    for name in inputs:
        path = Path(storage.absolute(name))
        if path.suffix.lower() == ".txt" and path.is_file() and not _starts_like_json(path):
            yield from filter(None, map(str.strip, _plain_text(path).split("\n")))
        elif path.is_dir() and (files := sorted(path.rglob("[!.]*.[tT][xX][tT]"))):
            yield from filter(None, (_plain_text(file).strip() for file in files))
            if any(path.rglob("*.json*")) or any(path.rglob("*.parquet")):
                structured.append(name)
        else:
            structured.append(name)
    for source in resolve_inputs(structured, crawl) if structured else ():
        rejected: list[str] = []
        for item in read_source(source, crawl, limits):
            if isinstance(item, Content) and item.text:
                yield item.text
            elif isinstance(item, Content):
                raise UsageError(
                    f"{source.uri} holds HTML. Give texts: JSONL, Parquet, WET or .txt."
                )
            elif isinstance(item, Reject) and len(rejected) < 3:
                rejected.append(item.detail)
        if rejected:
            logging.getLogger(__name__).warning(
                "Some records of %s give no text, such as: %s", source.uri, "; ".join(rejected)
            )


def _starts_like_json(path: Path) -> bool:
    with path.open("rb") as stream:
        return decode_typed(stream.read(64)).lstrip().startswith('{"')


def _plain_text(path: Path) -> str:
    if path.stat().st_size > _MAX_PLAIN_BYTES:
        raise UsageError(f"{path} is over 256 MiB. Give so much text as JSONL or Parquet.")
    return decode_text(path.read_bytes())
