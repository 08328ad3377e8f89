"""What the module of an input format provides, and what its reader is given."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.compression import Checks, Piece
from redpajama_spark.inputs.field_names import USUAL_NAMES, FieldNames, missing_field
from redpajama_spark.inputs.records import Item

HEAD_BYTES = 64 << 10
_COMPRESSION_SUFFIX = re.compile(r"\.(?:gz|zstd?|bz2|xz)$")


class Split(NamedTuple):
    """A place from which a file can be read without what comes before it."""

    offset: int
    position: int  # Of the record there.


@dataclass(frozen=True)
class ReadOptions:
    limits: LimitSettings = field(default_factory=LimitSettings)
    names: FieldNames = USUAL_NAMES
    # Whether a PDF response is content, and not a reject.
    pdfs: bool = False
    checks: Checks = Checks.FIRST
    start: Split | None = None
    # The file's name, or its path in an archive.
    name: str | None = None
    # Is told how many bytes have been decompressed, inside an archive.
    count_bytes: Callable[[int], None] = lambda _: None

    def pieces(
        self, file: Readable, record_start: re.Pattern[bytes] = compression.NOTHING
    ) -> Iterator[Piece]:
        """Yield what the file holds from `start` on, compressed or not."""
        offset = self.start.offset if self.start else 0
        for piece in compression.pieces(file, record_start, self.checks, offset):
            self.count_bytes(len(piece.data))
            yield piece


class FileStart(NamedTuple):
    """What a format is recognised by."""

    file: Readable
    name: str
    head: bytes  # The first `HEAD_BYTES`, decompressed.
    options: ReadOptions

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @property
    def is_whole(self) -> bool:
        """Whether `head` is all that the file holds."""
        return len(self.head) < HEAD_BYTES


def start_of(file: Readable, name: str, options: ReadOptions) -> FileStart:
    return FileStart(file, name, compression.beginning(file, HEAD_BYTES), options)


def suffix_of(name: str) -> str:
    """Return a name's suffix in lower case, with no dot and no `.gz`."""
    _, dot, suffix = _COMPRESSION_SUFFIX.sub("", name[-64:].lower()).rpartition(".")
    return suffix if dot else ""


def has_compression_suffix(name: str) -> bool:
    return bool(_COMPRESSION_SUFFIX.search(name.lower()))


class Precedence(IntEnum):
    """Of the files in a folder, only those of the first precedence that it has are read."""

    CORPUS = 0  # The formats that crawls and corpora are published in.
    DATA = 1  # Beside those, these are more often manifests, samples and back-ups.
    LOOSE = 2  # A file that is one document.


@dataclass(frozen=True)
class InputFormat:
    kind: str
    """Stored in the `kind` column of `sources`."""
    label: str
    """What messages call it."""
    suffixes: tuple[str, ...]
    """As `suffix_of` gives them. They tell the format of a file that is unreachable or badly
    damaged, and mark a text file that names such files as a listing."""
    matches: Callable[[FileStart], bool]
    read: Callable[[Readable, ReadOptions], Iterator[Item]]
    """Yields one item for each record. Damage is a `Reject`, not an error."""
    matches_damaged: Callable[[FileStart], bool] = lambda _: False
    """A looser test, for a file that no format `matches`."""
    fields: Callable[[FileStart], Collection[str] | None] | None = None
    """For a format of rows: returns their fields if it can tell, to refuse a file early."""
    problem: Callable[[FileStart], str | None] = lambda _: None
    """Returns any other reason to refuse the file, as words that follow its name."""
    precedence: Precedence = Precedence.CORPUS
    holds_html: bool = False
    """Whether its pages may go through extraction."""
    is_archive: bool = False
    """Whether it holds files of other formats."""
    seeks: Callable[[FileStart], bool] = lambda _: False
    """Whether its reader goes back and forth in the file."""
    splits: Callable[[FileStart, int], list[Split]] | None = None
    """Returns the places that cut a file into at most so many parts. `read` can start at each."""
    count_records: Callable[[Readable, int, int], int] | None = None
    """Counts the positions between two offsets, where `splits` cannot know them."""

    def lacking(self, start: FileStart) -> str | None:
        """Say which of the wanted fields a file lacks, in words that follow its name."""
        paths = self.fields(start) if self.fields else None
        return None if paths is None else missing_field(paths, start.options.names)
