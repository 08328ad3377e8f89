"""All settings, by section."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.config.dedup import DedupSettings, MinHashSettings
from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.config.extraction import ExtractionLimits, Extractor, TextFormat
from redpajama_spark.config.lists import DecontaminationSettings, ListSettings
from redpajama_spark.config.models import CCNetSettings, LanguageSettings, ScoreSettings
from redpajama_spark.config.section import Section


def _as_list(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value or ()


class IngestSettings(Section):
    extractor: Extractor = "main"
    """What text to take from HTML: `main` content, `all` that is visible, or `trafilatura`'s."""
    format: TextFormat = "plain"
    """How to lay out the text of HTML: `plain` or `markdown`."""
    pdf: bool = False
    """Whether to read the PDF responses of a crawl too. Needs the extra `pdf`."""
    languages: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    """Languages to store; other pages become rejects. Empty means all."""
    batch_files: int | None = Field(default=None, ge=1)
    """Files in a batch. Unset: a fiftieth of the input or four for each core, from 32 to 2,048."""


class RetentionSettings(Section):
    keep_versions: int = Field(default=3, ge=1)
    """How many builds stay readable. Releases stay for good."""


class Settings(Section):
    recipe: str = "default"
    """A bundled recipe's name or a YAML file; the same as `--recipe`."""
    crawl: CrawlSettings = CrawlSettings()
    limits: LimitSettings = LimitSettings()
    ingest: IngestSettings = IngestSettings()
    extraction: ExtractionLimits = ExtractionLimits()
    language: LanguageSettings = LanguageSettings()
    ccnet: CCNetSettings = CCNetSettings()
    scores: ScoreSettings = ScoreSettings()
    lists: ListSettings = Field(default_factory=dict)
    """Files of domains and URLs, by name. `adult: ut1.txt` gives rules `listed_adult`."""
    decontaminate: DecontaminationSettings = DecontaminationSettings()
    minhash: MinHashSettings = MinHashSettings()
    dedup: DedupSettings = DedupSettings()
    retention: RetentionSettings = RetentionSettings()
    spark: SparkSettings = SparkSettings()
