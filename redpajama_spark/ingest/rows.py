"""A source's documents, held as tuples until there are enough for an Arrow batch."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from redpajama_spark.inputs.records import Content
from redpajama_spark.lake.ids import document_id
from redpajama_spark.lake.schemas import DOCUMENTS
from redpajama_spark.urls import host_of

# What a row takes to hold, besides its strings.
BYTES_PER_ROW = 600


class Body(NamedTuple):
    """The columns that come from reading a page's text, HTML or PDF."""

    text: str
    title: str | None
    opted_out: bool | None
    format: str | None = None
    charset: str | None = None
    license: str | None = None


_COPIED = (
    *("position", "url", "date", "metadata", "record_id", "refers_to", "record_length"),
    *("digest", "http_status", "content_type", "truncated", "imported_id"),
)
_copied = attrgetter(*_COPIED)
_FIELDS = (*_COPIED, *Body._fields, "language", "language_label", "language_score")


class DocumentRows:
    """`constants` are the columns that have one value for the whole source."""

    def __init__(self, id_prefix: str, constants: Mapping[str, Any]) -> None:
        self._id_prefix, self._constants = id_prefix, constants
        self._rows: list[tuple[Any, ...]] = []

    def add(self, page: Content, body: Body, language: str, label: str, score: float) -> int:
        """Return about how many more bytes are now held."""
        self._rows.append((*_copied(page), *body, language, label, score))
        return len(body.text) + len(body.title or "") + page.size_of_fields + BYTES_PER_ROW

    def take(self) -> pa.RecordBatch:
        rows, self._rows = self._rows, []
        columns: dict[str, Any] = dict.fromkeys(_FIELDS, ())
        columns.update(zip(_FIELDS, zip(*rows, strict=True), strict=False))
        columns["id"] = [document_id(self._id_prefix, at) for at in columns["position"]]
        columns["domain"] = list(map(host_of, columns["url"]))
        columns |= {name: [value] * len(rows) for name, value in self._constants.items()}
        return pa.RecordBatch.from_pydict(columns, DOCUMENTS.schema)
