"""Settings of extraction."""

from typing import Literal, get_args

from pydantic import Field

from redpajama_spark.config.section import Section
from redpajama_spark.errors import UsageError

Extractor = Literal["main", "all", "trafilatura"]
TextFormat = Literal["plain", "markdown"]
_FORMATS = get_args(TextFormat)

# A snapshot records this. Raise it whenever the same page or PDF would give other text.
EXTRACTOR_VERSION = 2


def checked_format(format: str) -> str:
    if format not in _FORMATS:
        choices = ", ".join(_FORMATS)
        raise UsageError(f"There is no format {format!r}. Choose one of: {choices}.")
    return format


class ExtractionLimits(Section):
    """What one page, or one whole PDF, may cost before it becomes a reject."""

    cpu_seconds: float = Field(default=5.0, gt=0, le=3600)
    """CPU time for one page. A page that needs more is rejected as `parser_timeout`."""

    memory_mb: int = Field(default=1024, ge=64, le=1_000_000)
    """Memory for one page (Linux only). A page that needs more is rejected as `parser_crash`."""
