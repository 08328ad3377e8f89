"""The tables that an import fills along with `documents`."""

from itertools import groupby

from redpajama_spark.lake.schemas import scores_table
from redpajama_spark.scores.columns import (
    IS_DUPLICATE,
    REDPAJAMA_SCORE_COLUMNS,
    schema_of,
)

# Each table, with the columns that are its own.
PUBLISHED_SCORES = [
    (scores_table(name, schema), schema)
    for name, columns in groupby((*REDPAJAMA_SCORE_COLUMNS, IS_DUPLICATE), lambda c: c.table)
    for schema in [schema_of(tuple(columns))]
]
