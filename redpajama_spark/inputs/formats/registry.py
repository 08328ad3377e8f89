"""The input formats. To add one, write a module that defines an `InputFormat`, and list it here."""

from redpajama_spark.inputs.formats import (
    arrow,
    csv_files,
    json_files,
    jsonl,
    loose,
    parquet,
    tar,
    warc,
    zip_files,
)
from redpajama_spark.inputs.formats.base import FileStart, InputFormat, Precedence, suffix_of

# The first that matches reads the file. JSONL is last, as it takes any file with a line of JSON.
FORMATS = [
    warc.WARC,
    warc.WET,
    parquet.PARQUET,
    arrow.ARROW,
    tar.TAR,
    zip_files.ZIP,
    loose.PDF,
    json_files.JSON,
    csv_files.CSV,
    loose.HTML,
    loose.TEXT,
    loose.MARKDOWN,
    jsonl.JSONL,
]


def format_of_kind(kind: str) -> InputFormat:
    return {entry.kind: entry for entry in FORMATS}[kind]


def format_from_name(name: str) -> InputFormat | None:
    """Return the format that a file's suffix promises."""
    suffix = suffix_of(name)
    return next((entry for entry in FORMATS if suffix in entry.suffixes), None)


def corpus_format_from_name(name: str) -> InputFormat | None:
    """A file called x.warc.gz is read whatever it holds, so that it shows as damaged."""
    named = format_from_name(name)
    return named if named and named.precedence is Precedence.CORPUS else None


def detect(start: FileStart, only: Precedence | None = None) -> InputFormat | None:
    """Return the format of a file's content; None if it holds no pages that we can read."""
    formats = [entry for entry in FORMATS if only in (None, entry.precedence)]
    sound = next((entry for entry in formats if entry.matches(start)), None)
    return sound or next((entry for entry in formats if entry.matches_damaged(start)), None)


def format_labels() -> str:
    *others, last = (entry.label for entry in FORMATS)
    return f"{', '.join(others)} or {last}"
