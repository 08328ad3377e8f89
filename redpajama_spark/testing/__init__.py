"""A pytest plug-in for testing recipes: `pytest_plugins = ["redpajama_spark.testing"]`."""

from redpajama_spark.testing.fixtures import lake, spark
from redpajama_spark.testing.lakes import Result, TemporaryLake
from redpajama_spark.testing.warc import Page, write_crawl, write_warc, write_wet

__all__ = [
    "Page",
    "Result",
    "TemporaryLake",
    "lake",
    "spark",
    "write_crawl",
    "write_warc",
    "write_wet",
]
