"""What reading a source yields: exactly one item per record.

`position` is unique within a file and fits 63 bits: a byte offset in an archive (see
`Window.position`), or the number of a line or row, counted from 1.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from operator import attrgetter

from redpajama_spark.extract.opt_outs import OptOuts

# The reasons for a record that is sound, but past a limit on its size.
RECORD_TOO_LARGE, TEXT_TOO_LARGE = "record_too_large", "text_too_large"
_other_strings = attrgetter(
    *("url", "metadata", "record_id", "refers_to", "digest", "content_type", "truncated", "title"),
    "imported_id",
)


class PageWarning(StrEnum):
    """What is amiss with a page that is stored all the same. The value names it in warnings."""

    URL = "url"
    DATE = "date"
    ENCODING = "encoding"
    CELLS = "cells"


@dataclass(slots=True)
class Content:
    """A page: `html` or a `pdf` to extract from, or `text` that is ready."""

    position: int
    html: bytes | memoryview | None = None
    text: str | None = None
    url: str | None = None
    date: datetime | None = None  # In UTC.
    metadata: str | None = None  # A JSON object.
    record_id: str | None = None
    refers_to: str | None = None
    record_length: int | None = None
    digest: str | None = None
    http_status: int | None = None
    content_type: str | None = None
    truncated: str | None = None  # Why the crawler cut the page short, such as `length`.
    title: str | None = None  # Of a `text`, where it is known.
    opt_outs: OptOuts | None = None  # In the HTTP headers, if it has any.
    pdf: bytes | None = None
    imported_id: str | None = None  # The input's own id.
    format: str | None = None  # Of a `text`: `markdown`, or None for plain.
    # What the user should be warned of, each with the value that it is about.
    warnings: tuple[tuple[PageWarning, str], ...] = ()

    @property
    def size(self) -> int:
        """About the bytes that it takes to hold. Any field can be the large one."""
        return len(self.html or self.pdf or self.text or "") + self.size_of_fields

    @property
    def size_of_fields(self) -> int:
        return sum(map(len, filter(None, _other_strings(self))))


@dataclass(slots=True)
class Reject:
    """A record that gives no document. `damage` means the file is broken here, not the page."""

    position: int
    url: str | None
    reason: str
    detail: str
    damage: bool = False


@dataclass(slots=True)
class Skipped:
    """A record that is not content, such as a request."""

    position: int


Item = Content | Reject | Skipped


class Unusable(Exception):
    """Raised inside the readers for a whole record that is to become a `Reject`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail
