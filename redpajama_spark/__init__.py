"""Turn Common Crawl into LLM training data on Spark and Delta Lake."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redpajama_spark.api.frames import create_views, read_corpus, read_signals, with_signals
    from redpajama_spark.api.lake import Lake
    from redpajama_spark.errors import RedPajamaError, UsageError
    from redpajama_spark.extract.pages import extract_text
    from redpajama_spark.scores.batched import batched
    from redpajama_spark.signals.api import minhash, quality_signals

__all__ = [
    "Lake",
    "RedPajamaError",
    "UsageError",
    "batched",
    "create_views",
    "extract_text",
    "minhash",
    "quality_signals",
    "read_corpus",
    "read_signals",
    "with_signals",
]

_MODULES = {
    "Lake": "api.lake",
    "RedPajamaError": "errors",
    "UsageError": "errors",
    "batched": "scores.batched",
    "extract_text": "extract.pages",
    "minhash": "signals.api",
    "quality_signals": "signals.api",
}


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, so that no process pays for the others."""
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'api.frames')}"), name)


def __dir__() -> list[str]:
    return __all__
