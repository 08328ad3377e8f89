"""The Python interface."""

from redpajama_spark.api.frames import read_corpus, read_signals, with_signals

__all__ = ["read_corpus", "read_signals", "with_signals"]
