"""`--columns`: scores, signals and fields that travel to the trainer with the text."""

import json
import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import product
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.export.formats.registry import COLUMNS
from redpajama_spark.lake.schemas import DOCUMENTS, PARTITIONS, SIGNALS
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.views import (
    CLUSTER_COLUMNS,
    PAGE_FIELDS,
    SignalViews,
    one_row_each,
    shown_scores,
    tables_holding,
)

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# On their way they have this prefix, so that no user's name meets one of the export's own.
_PREFIX = "column_"
_KEYS = ["id", *PARTITIONS]
_SEEN_BY_RULES = (*SIGNALS.schema.names, *CLUSTER_COLUMNS, *(field.name for field in PAGE_FIELDS))


def added_columns(given: Iterable[str]) -> tuple[str, ...]:
    names = dict.fromkeys(name.lower() for name in given)
    return tuple(name for name in names if name and name not in COLUMNS)


def check_columns(lake: LakeStore, snapshots: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Return the `scores_` tables that hold them."""
    scores = shown_scores(lake)
    known = [
        *_SEEN_BY_RULES,
        *DOCUMENTS.schema.names,
        *(c for held in scores.values() for c in held),
    ]
    for name in columns:
        if name not in known:
            raise UsageError(
                f"--columns: the lake has no column '{name}'.{did_you_mean(name, known)} For a "
                "field of the input, give `metadata`, or add it under scores.fields."
            )
    tables = tables_holding(scores, columns)
    for table, name in product(tables, snapshots):
        if not lake.state.snapshots[name].is_annotated(table):
            raise UsageError(f"--columns: {table} lacks rows of {name}. Run `annotate` first.")
    return tables


def with_columns(
    corpus: "DataFrame", lake: LakeStore, snapshots: Sequence[str], columns: Sequence[str]
) -> "DataFrame":
    tables = check_columns(lake, snapshots, columns)
    scored = {name for table in tables for name in lake.state.score_columns[table]}
    of_page = [c for c in columns if c in DOCUMENTS.schema.names and c not in SIGNALS.schema.names]
    others = [c for c in columns if c not in of_page and c in {*_SEEN_BY_RULES, *scored}]
    views, sides = SignalViews(lake, snapshots), []
    if of_page:
        sides.append(lake.tables.read(DOCUMENTS.name, snapshots=snapshots).select(*_KEYS, *of_page))
    if others:
        signals = views.signals(tables, others)
        signals = views.with_clusters(signals) if set(others) & set(CLUSTER_COLUMNS) else signals
        sides.append(signals.select(*_KEYS, *others))
    added = one_row_each(sides)
    renamed = added.select(*_KEYS, *(added[name].alias(_PREFIX + name) for name in columns))
    # With distinct keys, Spark leaves the join out of the passes that only measure the corpus.
    return corpus.join(renamed.dropDuplicates(_KEYS), _KEYS, "left")


def arrays_of(chunk: pa.RecordBatch) -> dict[str, pa.Array]:
    """Return the added columns of a chunk, by the names that the user gave."""
    found = {n.removeprefix(_PREFIX): chunk[n] for n in chunk.schema.names if n.startswith(_PREFIX)}
    # Spark gives times in its session's zone.
    in_utc = pa.timestamp("us", "UTC")
    return {n: a.cast(in_utc) if pa.types.is_timestamp(a.type) else a for n, a in found.items()}


def records_of(chunk: pa.RecordBatch) -> list[dict[str, Any]]:
    """Return a chunk's rows for JSON: `COLUMNS`, and then the added ones."""
    records: list[dict[str, Any]] = chunk.select(COLUMNS).to_pylist()
    for name, array in arrays_of(chunk).items():
        convert = json.loads if name == "metadata" else _for_json
        for record, value in zip(records, array.to_pylist(), strict=True):
            record[name] = None if value is None else convert(value)
    return records


def _for_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return value.hex() if isinstance(value, bytes) else value
