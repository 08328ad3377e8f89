"""What the module of an input format provides."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.records import Item

HEAD_BYTES = 64 << 10


class FileStart(NamedTuple):
    """What a format is recognised by."""

    file: Download
    name: str
    head: bytes  # The first `HEAD_BYTES`, decompressed.


def start_of(file: Download, name: str) -> FileStart:
    return FileStart(file, name, compression.beginning(file, HEAD_BYTES))


@dataclass(frozen=True)
class InputFormat:
    kind: str
    """Stored in the `kind` column of `sources`."""
    label: str
    """What messages call it."""
    suffixes: tuple[str, ...]
    """In lower case, with no dot and no `.gz`. They tell the format of a file that is unreachable
    or badly damaged, and mark a text file that names such files as a listing."""
    matches: Callable[[FileStart], bool]
    read: Callable[[Download, LimitSettings], Iterator[Item]]
    """Yields one item for each record. Damage is a `Reject`, not an error."""
    matches_damaged: Callable[[FileStart], bool] = lambda _: False
    """A looser test, for a file that no format `matches`."""
    fields: Callable[[FileStart], Collection[str] | None] = lambda _: None
    """Returns the field names, if known, so that a file with no text field is refused early."""
    holds_html: bool = False
    """Whether its pages go through the HTML extractor."""
    read_with_pdfs: Callable[[Download, LimitSettings], Iterator[Item]] | None = None
    """Takes the place of `read` under `ingest.pdf`, in a format whose records may be PDF files."""
