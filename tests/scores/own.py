"""Make the scorers of some settings, and run them without Spark."""

import pyarrow as pa

from redpajama_spark.config.loading import read_overrides
from redpajama_spark.lake.schemas import DOCUMENTS
from redpajama_spark.models.store import ModelStore
from redpajama_spark.recipes.limits import with_checked_limits
from redpajama_spark.scores.function_pickles import with_functions_saved
from redpajama_spark.scores.registry import scorers


def all_scorers(**scores):
    settings = read_overrides(None, [with_functions_saved({"scores": scores})]).over({})
    return with_checked_limits(scorers(settings, ModelStore()))


def scorer(kind, entry, name="mine"):
    [found] = all_scorers(**{kind: {name: entry}})
    return found


def scored(one, texts=(), **columns):
    columns = {"text": texts, **columns} if texts else columns
    rows = [
        {"id": f"{n:032x}", "url": f"https://a.test/{n}", **dict(zip(columns, row, strict=True))}
        for n, row in enumerate(zip(*columns.values(), strict=True))
    ]
    return one(pa.RecordBatch.from_pylist(rows, DOCUMENTS.schema), "en").to_pydict()
