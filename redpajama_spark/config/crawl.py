"""Where crawl files come from, how patiently they are fetched, and how large a record may be."""

from typing import Literal

from pydantic import Field, field_validator

from redpajama_spark.config.section import Section

COMMON_CRAWL_HOST = "data.commoncrawl.org"
_MIB = 1 << 20
_RECORD_BYTES = 16 * _MIB


class CrawlSettings(Section):
    """Finding and fetching input files. None of these changes what a file yields."""

    base: str = Field(default=f"https://{COMMON_CRAWL_HOST}", min_length=1)
    """The URL or folder that holds `crawl-data/`. On AWS use `s3://commoncrawl`."""
    format: Literal["warc", "wet"] = "warc"
    """Which files a crawl id stands for: HTML (`warc`) or Common Crawl's own text (`wet`)."""
    max_connections: int | None = Field(default=None, ge=1)
    """Most downloads at once in the whole job. Unset: 10 for Common Crawl's HTTPS server."""
    retries: int = Field(default=10, ge=0)
    """Retries in a row, with no new byte between them, before a file counts as failed."""
    backoff_seconds: float = Field(default=1.0, ge=0, le=3600)
    """The shortest wait before a retry. The longest grows by half with each failure."""
    max_backoff_seconds: float = Field(default=60.0, ge=0, le=3600)
    """The longest wait before a retry."""
    timeout_seconds: float = Field(default=30.0, gt=0, le=3600)
    """How long a connection may stay silent before it counts as stalled."""

    @field_validator("format", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value


class LimitSettings(Section):
    """A record past one of these is a reject. Common Crawl cuts pages at 5 MiB."""

    max_record_bytes: int = Field(default=_RECORD_BYTES, ge=1, le=1024 * _MIB)
    """The largest archive record, JSON line or Parquet row."""
    max_decompressed_bytes: int = Field(default=16 * _MIB, ge=1, le=1024 * _MIB)
    """The largest HTTP body after its Content-Encoding is undone."""
    max_header_bytes: int = Field(default=256 << 10, ge=1024, le=16 * _MIB)
    """The largest block of WARC or HTTP headers."""

    def most_parts(self, bytes_for_one: int) -> int:
        """Return a limit on the lines, values or the like of one record.

        It keeps a worker within its memory, so it rises with `max_record_bytes` but never falls.
        """
        return max(self.max_record_bytes, _RECORD_BYTES) // bytes_for_one
