"""Kept because the first release's notebooks import `get_spark` from here."""

from redpajama_spark.engine.session import get_spark

__all__ = ["get_spark"]
