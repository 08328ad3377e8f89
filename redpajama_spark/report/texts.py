"""The text of a few documents, as a corpus has it or as an example shows it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from redpajama_spark.lake.schemas import EDIT_FIELDS
from redpajama_spark.lake.versions import edited_text

_EXCERPT_CHARACTERS = 240


def edited(texts: Sequence[str], edits: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return each text with the `kept_lines` and `splices` of its entry in `edits` applied."""
    columns = [pa.array([edit.get(name) for edit in edits], kind) for name, kind in EDIT_FIELDS]
    return list(edited_text(pa.array(texts, pa.large_string()), *columns).to_pylist())


def excerpt(text: str, start: int = 0) -> str:
    """Return a short stretch of `text` on one line."""
    end = start + _EXCERPT_CHARACTERS
    shown = " ¶ ".join(filter(None, (" ".join(s.split()) for s in text[start:end].splitlines())))
    return f"{'…' if start else ''}{shown}{'…' if len(text) > end else ''}"
