"""Settings of HTML extraction."""

from typing import Literal

from pydantic import Field

from redpajama_spark.config.section import Section

Extractor = Literal["main", "all", "trafilatura"]
TextFormat = Literal["plain", "markdown"]

# A snapshot records this. Raise it whenever the same page would give other text.
EXTRACTOR_VERSION = 1


class ExtractionLimits(Section):
    """What one page may cost before it becomes a reject."""

    cpu_seconds: float = Field(default=5.0, gt=0, le=3600)
    """CPU time for one page. A page that needs more is rejected as `parser_timeout`."""

    memory_mb: int = Field(default=1024, ge=64, le=1_000_000)
    """Memory for one page (Linux only). A page that needs more is rejected as `parser_crash`."""
