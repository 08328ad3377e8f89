"""The tables that an import fills along with `documents`."""

from itertools import groupby

from redpajama_spark.lake.schemas import SIGNALS, SIGNATURES, scores_table
from redpajama_spark.lake.state import MadeWith
from redpajama_spark.scores.columns import (
    IS_DUPLICATE,
    REDPAJAMA_SCORE_COLUMNS,
    schema_of,
)

# Ingest records a language model too, so neither adds to a snapshot that the other made.
IMPORTED_WITH: MadeWith = {"language.model": "that of the imported RedPajama-V2 files"}

# Each table, with the columns that are its own.
PUBLISHED_SCORES = [
    (scores_table(name, schema), schema)
    for name, columns in groupby((*REDPAJAMA_SCORE_COLUMNS, IS_DUPLICATE), lambda c: c.table)
    for schema in [schema_of(tuple(columns))]
]
IMPORTED_TABLES = {
    table.name: table for table in (SIGNALS, SIGNATURES, *(table for table, _ in PUBLISHED_SCORES))
}
