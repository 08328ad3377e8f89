"""Each snapshot's sums over `sources`. The state keeps them, as it can have ten million rows."""

import json

import pyarrow as pa

from redpajama_spark.lake.schemas import SOURCES
from redpajama_spark.lake.state import SourceTotals
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of

_SUMMED = ("records", "skipped", "rejected", "documents")
COUNTS = (*_SUMMED, "read_in_part")
_COLUMNS = ["status", "reject_reasons", "selections", *_SUMMED]


def source_totals(lake: LakeStore, snapshot: str) -> SourceTotals:
    """The table is read only for a snapshot whose sums the state lacks."""
    if totals := lake.state.snapshots[snapshot].sources:
        return totals
    totals = SourceTotals()
    add_sources(totals, lake.tables.rows(SOURCES, _COLUMNS, one_of("snapshot", [snapshot])))
    return totals


def add_sources(totals: SourceTotals, rows: pa.Table) -> None:
    for row in rows.select(_COLUMNS).to_pylist():
        totals.files[row.pop("status")] += 1
        totals.reject_reasons.update(json.loads(row.pop("reject_reasons")))
        if row.pop("selections"):
            totals.counts["read_in_part"] += 1
        totals.counts.update(row)
