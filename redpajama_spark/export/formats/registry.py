"""The export formats by name, and what each must say about itself.

To add a format, write a module that defines a `Format`, and add a line to `FORMATS`.
"""

import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from redpajama_spark.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from redpajama_spark.engine.tasks import Batches
    from redpajama_spark.export.files import Shard

# Each is named as "module:attribute" and imported when it is used, so that --help starts quickly.
FORMATS = {
    "jsonl": "redpajama_spark.export.formats.json_lines:JSONL",
    "parquet": "redpajama_spark.export.formats.parquet:PARQUET",
    "dolma": "redpajama_spark.export.formats.json_lines:DOLMA",
    "redpajama-v2": "redpajama_spark.export.formats.redpajama_v2:REDPAJAMA_V2",
    "megatron": "redpajama_spark.export.formats.token_arrays:MEGATRON",
    "nanotron": "redpajama_spark.export.formats.token_arrays:NANOTRON",
    "tfrecord": "redpajama_spark.export.formats.tfrecord:TFRECORD",
}
# The columns that a writer can count on, unless its rows are packed by --sequence-length.
COLUMNS = ["id", "url", "text", "language", "snapshot", "cluster_size"]


@dataclass(frozen=True)
class Layout:
    """How shards are named: a path without its extension, such as `{split}/#`.

    `#` is the shard's number, and `{name}` is a column. Rows that agree on those columns are
    shuffled together. A layout without `{split}` cannot hold a validation split.
    """

    stem: str
    digits: int = 5


@dataclass(frozen=True)
class Format:
    write: Callable[["Batches", "Shard"], None]
    """Writes one shard, on an executor, from Arrow batches of `COLUMNS`. With a tokenizer they
    also have `input_ids`, and with --sequence-length they have only that."""
    layout: Layout = Layout("{split}-#")
    token_type: Callable[[int], str] | None = None
    """Given the vocabulary's size, the NumPy type of the stored ids. None if it stores no ids."""
    needs_tokenizer: bool = False
    takes_compression: bool = False
    """Whether the writer follows --compression."""
    takes_columns: bool = False
    """Whether the writer follows --columns, through `export.columns`."""
    needs_published_columns: bool = False
    """Whether rows must also carry the signals and metadata that RedPajama-V2 publishes."""
    requires: tuple[str, str] | None = None
    """An optional module that the writer imports, and the extra that installs it."""
    index_files: Callable[[Iterable[str]], Mapping[str, bytes]] | None = None
    """Given the stems of all shards, the path and content of small files to add at the end."""
    names_tokenizer: bool = False
    """Whether the files hold the tokenizer's `pretrained_name`, for the trainer to load."""


def load_format(name: str) -> Format:
    if name not in FORMATS:
        known = ", ".join(FORMATS)
        raise UsageError(f"--format '{name}' is not one of {known}.{did_you_mean(name, FORMATS)}")
    found: Format = pkgutil.resolve_name(FORMATS[name])
    return found


def formats_with(feature: str, conjunction: str) -> str:
    """Name the formats whose field `feature` is set, for an error: "a, b or c"."""
    *others, last = (name for name in FORMATS if getattr(load_format(name), feature))
    return f"{', '.join(others)} {conjunction} {last}" if others else last
