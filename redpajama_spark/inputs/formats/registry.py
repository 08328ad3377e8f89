"""The input formats. To add one, write a module that defines an `InputFormat`, and list it here."""

import re

from redpajama_spark.inputs.formats import jsonl, parquet, warc
from redpajama_spark.inputs.formats.base import FileStart, InputFormat

# The first that matches reads the file. JSONL is last, as it takes any file with a line of JSON.
FORMATS = [
    warc.WARC,
    warc.WET,
    parquet.PARQUET,
    jsonl.JSONL,
]
_COMPRESSION_SUFFIX = re.compile(r"\.(?:gz|zstd?|bz2|xz)$")


def format_of_kind(kind: str) -> InputFormat:
    return {entry.kind: entry for entry in FORMATS}[kind]


def format_from_name(name: str) -> InputFormat | None:
    """Return the format that a file's suffix promises."""
    _, dot, suffix = _COMPRESSION_SUFFIX.sub("", name[-64:].lower()).rpartition(".")
    return next((entry for entry in FORMATS if dot and suffix in entry.suffixes), None)


def detect(start: FileStart) -> InputFormat | None:
    """Return the format of a file's content; None if it holds no pages that we can read."""
    sound = next((entry for entry in FORMATS if entry.matches(start)), None)
    return sound or next((entry for entry in FORMATS if entry.matches_damaged(start)), None)


def format_labels() -> str:
    *others, last = (entry.label for entry in FORMATS)
    return f"{', '.join(others)} or {last}"
