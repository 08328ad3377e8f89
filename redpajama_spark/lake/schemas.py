"""Every table's columns.

A released column never changes. A new column or table needs only to be declared here:
`LakeStore.migrate` adds it to older lakes, where it reads as null until then.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from redpajama_spark.signals.registry import SIGNAL_SCHEMA

FORMAT_VERSION = 1
FORMAT_PROPERTY = "redpajama.formatVersion"
INDEXED_PROPERTY = "delta.dataSkippingStatsColumns"
PARTITIONS = ("snapshot", "language")
SCORES_PREFIX = "scores_"
# Begins the name of a score that holds the places which an edit by pattern replaces.
PATTERN_SPANS_PREFIX = "pattern_spans_"
# The score that `dedup_paragraphs` reads.
TOKEN_HASHES = "token_hashes"
# The tables and columns that every lake has, as the first release made them. Never edit the file.
FIRST_COLUMNS = json.loads(Path(__file__).with_name("first_columns.json").read_bytes())

_TEXT, _INT, _LONG, _DOUBLE = pa.string(), pa.int32(), pa.int64(), pa.float64()
_TIME = pa.timestamp("us", "UTC")
SPLICES = pa.list_(pa.struct([("start", _INT), ("end", _INT), ("text", _TEXT)]))


@dataclass(frozen=True)
class Table:
    name: str
    schema: pa.Schema
    partitions: tuple[str, ...] = ()
    # Delta's log records each file's range of these columns, so that look-ups can skip files.
    indexed: tuple[str, ...] = ()

    @property
    def sorted_by(self) -> str:
        return self.indexed[0]

    @property
    def added_columns(self) -> list[str]:
        """The columns that an older lake may lack. Score tables follow the settings instead."""
        first = FIRST_COLUMNS.get(self.name, ())
        is_fixed = not self.name.startswith(SCORES_PREFIX)
        return [name for name in self.schema.names if is_fixed and name not in first]

    def properties(self) -> dict[str, str]:
        return {
            FORMAT_PROPERTY: str(FORMAT_VERSION),
            INDEXED_PROPERTY: ",".join(self.indexed),
        }


def _per_document(name: str, *fields: pa.Field | tuple[str, pa.DataType]) -> Table:
    schema = pa.schema([("id", _TEXT), *fields, *((column, _TEXT) for column in PARTITIONS)])
    indexed = tuple(column for column in ("id", "batch") if column in schema.names)
    return Table(name, schema, PARTITIONS, indexed)


DOCUMENTS = _per_document(
    "documents",
    ("url", _TEXT),
    ("domain", _TEXT),
    ("title", _TEXT),
    ("date", _TIME),
    ("text", _TEXT),
    ("language_score", _DOUBLE),
    ("source", _TEXT),
    ("batch", _INT),
    ("metadata", _TEXT),
    ("record_id", _TEXT),
    ("refers_to", _TEXT),
    ("record_length", _LONG),
    ("digest", _TEXT),
    ("http_status", _INT),
    ("content_type", _TEXT),
    ("charset", _TEXT),
    ("truncated", _TEXT),
    ("language_label", _TEXT),
    ("imported_id", _TEXT),
    ("license", _TEXT),
    ("opted_out", pa.bool_()),
    # `markdown` where ingest wrote that or read a Markdown file, and otherwise null.
    ("format", _TEXT),
)

# The columns of `documents` that signals and signatures are computed from.
MEASURED_COLUMNS = ("text", "format")
_COPIED_TO_SIGNALS = ("url", "domain", "date", "batch", "digest", "language_score")
SIGNALS = _per_document("signals", *map(DOCUMENTS.schema.field, _COPIED_TO_SIGNALS), *SIGNAL_SCHEMA)

SIGNATURES = _per_document(
    "signatures",
    ("batch", _INT),
    ("text_hash", pa.binary()),
    ("digest", _TEXT),
    ("minhash", pa.binary()),
)

DUPLICATES = _per_document(
    "duplicates", ("cluster_id", _TEXT), ("cluster_size", _LONG), ("similarity", _DOUBLE)
)

# Null in `dropped_by` means kept.
# Each line, counted from 1, that `dedup_paragraphs` cut, and the id of the page that has it.
CUT_PARAGRAPHS = pa.list_(pa.struct([("line", _INT), ("kept_in", _TEXT)]))
DECISIONS = _per_document(
    "decisions", ("kept", pa.bool_()), ("dropped_by", _TEXT), ("cut_paragraphs", CUT_PARAGRAPHS)
)

# Applying these to a document's text gives its text in the corpus.
EDIT_FIELDS = (("kept_lines", _TEXT), ("splices", SPLICES))
CORPUS = _per_document(
    "corpus",
    ("url", _TEXT),
    ("text", _TEXT),
    ("text_bytes", _INT),
    ("cluster_size", _LONG),
    *EDIT_FIELDS,
    # Null in the rows that the first release wrote, where it means 1.
    ("copies", _INT),
)
# A release does not store these columns. It reads them from `documents`.
PAGE_COLUMNS = ("url", "text", "text_bytes")

SOURCES = Table(
    "sources",
    pa.schema(
        [
            ("snapshot", _TEXT),
            ("source", _TEXT),
            ("id_prefix", _TEXT),
            ("uri", _TEXT),
            ("status", _TEXT),
            ("records", _LONG),
            ("documents", _LONG),
            ("rejected", _LONG),
            ("skipped", _LONG),
            ("reject_reasons", _TEXT),
            ("error", _TEXT),
            ("kind", _TEXT),
            ("size", _LONG),
            ("repaired_as", _TEXT),
            ("batch", _INT),
            ("extractor_version", _INT),
            ("missing_files", _TEXT),
            ("fields", _TEXT),
            ("selections", _TEXT),
            ("warnings", _TEXT),
        ]
    ),
    partitions=("snapshot",),
    indexed=("batch",),
)

REJECTS = Table(
    "rejects",
    pa.schema(
        [
            ("id", _TEXT),
            ("source", _TEXT),
            ("position", _LONG),
            ("url", _TEXT),
            ("reason", _TEXT),
            ("detail", _TEXT),
            ("batch", _INT),
            ("snapshot", _TEXT),
        ]
    ),
    partitions=("snapshot",),
    indexed=("id", "batch"),
)

RUNS = Table(
    "runs",
    pa.schema(
        [
            ("run", _LONG),
            ("stage", _TEXT),
            ("status", _TEXT),
            ("build", _INT),
            ("started", _TIME),
            ("ended", _TIME),
            ("cpu_seconds", _DOUBLE),
            ("code_version", _TEXT),
            ("settings", _TEXT),
            ("recipe", _TEXT),
            ("models", _TEXT),
            ("versions_read", _TEXT),
            ("versions_written", _TEXT),
            ("counts", _TEXT),
            ("state", _TEXT),
        ]
    ),
    indexed=("run",),
)

_RELEASE = ("release", _TEXT)
RELEASES = Table(
    "releases",
    pa.schema([*(field for field in CORPUS.schema if field.name not in PAGE_COLUMNS), _RELEASE]),
    partitions=("release",),
    indexed=("id",),
)
RELEASE_SOURCES = Table(
    "release_sources",
    pa.schema([("id_prefix", _TEXT), ("documents", _LONG), ("digest", _LONG), _RELEASE]),
    partitions=("release",),
    indexed=("id_prefix",),
)
RELEASE_DECISIONS = Table(
    "release_decisions", pa.schema([*DECISIONS.schema, _RELEASE]), ("release",), ("id",)
)
RELEASE_COPIES = Table(
    "release_copies", pa.schema([*CORPUS.schema, _RELEASE]), ("release", *PARTITIONS), ("id",)
)

# A row with a null id for each target of a takedown, and one for each page that it erased.
REMOVED = Table(
    "removed",
    pa.schema(
        [
            ("removal", _INT),
            ("time", _TIME),
            ("reason", _TEXT),
            ("target", _TEXT),
            ("id", _TEXT),
            ("url", _TEXT),
            ("snapshot", _TEXT),
            ("language", _TEXT),
        ]
    ),
    indexed=("removal",),
)

# Readers append to this table, so clean-up leaves it alone.
EXPORTS = Table(
    "exports",
    pa.schema(
        [
            ("out", _TEXT),
            ("format", _TEXT),
            ("time", _TIME),
            ("version", _TEXT),
            ("through_batch", _TEXT),
            ("languages", _TEXT),
            ("removals", _INT),
        ]
    ),
    indexed=("removals",),
)

BASE_TABLES = (DOCUMENTS, SIGNALS, SIGNATURES, DUPLICATES, CORPUS, SOURCES, REJECTS, RUNS)
# These are created by the first build, release or takedown.
LATER_TABLES = (DECISIONS, RELEASES, RELEASE_SOURCES, RELEASE_DECISIONS, RELEASE_COPIES, REMOVED)
TABLES = {table.name: table for table in (*BASE_TABLES, *LATER_TABLES, EXPORTS)}


def scores_table(name: str, columns: pa.Schema) -> Table:
    return _per_document(SCORES_PREFIX + name, ("batch", _INT), *columns)


def padded(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Return the columns of `schema`, with nulls for those that an older file lacks."""
    held = set(batch.schema.names)
    columns = [batch[f.name] if f.name in held else pa.nulls(len(batch), f.type) for f in schema]
    return pa.record_batch(columns, names=schema.names)
