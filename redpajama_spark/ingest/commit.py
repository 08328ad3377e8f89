"""From a staged batch to the tables. Every step can be repeated after a kill."""

import json
from collections.abc import Sequence

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.overlap import Steps
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.ingest.gather import plan_writes
from redpajama_spark.ingest.plan import DEFAULT_SNAPSHOT
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS, SOURCES, Table
from redpajama_spark.lake.source_totals import add_sources, source_totals
from redpajama_spark.lake.staging import (
    Located,
    StagedBatch,
    StagedSource,
    read_pieces,
    staging_folder,
)
from redpajama_spark.lake.state import Snapshot, SourceTotals
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append, Write, one_of

_WRITER = "redpajama-ingest"


def commit_batch(lake: LakeStore, batch: StagedBatch, run: Run, is_last: bool = False) -> Steps:
    """Commit `documents`, `rejects` and `sources`. Saving the state, last, completes the batch."""
    write, commits = _plan_write(lake, batch)
    write.commit((yield write.prepare), commits)
    _forget_earlier_reads(lake, batch)
    new = Snapshot(basis={}, sources=SourceTotals())
    snapshot = lake.state.snapshots.setdefault(batch.snapshot, new)
    _commit_sources(lake, batch)
    snapshot.batches[batch.number] = sum(source.new_documents for source in batch.sources)
    if any(source.status != "failed" for source in batch.sources):
        snapshot.basis |= batch.basis
        snapshot.annotations |= batch.annotations
    run.wrote(DOCUMENTS.name, REJECTS.name, SOURCES.name, *batch.annotations)
    run.save("done" if is_last else "started")
    storage.remove(staging_folder(lake, batch.number))


def _plan_write(lake: LakeStore, batch: StagedBatch) -> tuple[Write, list[Append]]:
    folder, tasks = staging_folder(lake, batch.number), plan_writes(batch.sources)
    for source in batch.sources:
        # The pieces are most of a batch's memory, and it may be long until its turn to commit.
        source.pieces = []

    def read(table: Table, pieces: Sequence[Located]) -> Batches:
        return read_pieces(folder, pieces, table.schema)

    annotations = {name: annotation.writer for name, annotation in batch.annotations.items()}
    writers = {DOCUMENTS.name: _WRITER, **annotations, REJECTS.name: _WRITER}
    names = [name for name in writers if name in tasks]
    write = lake.tables.append([(lake.tables.definition(n), tasks[n]) for n in names], read)
    return write, [Append(writers[name], batch.number) for name in names]


def _commit_sources(lake: LakeStore, batch: StagedBatch) -> None:
    # A second read that fails leaves the first one's row, as its documents are still there.
    kept = [s for s in batch.sources if s.status != "failed" or s.stored_before is None]
    rows, keys = _source_rows(batch, kept), ["snapshot", "source"]
    if kept:
        once = Append(_WRITER, batch.number) if batch.is_new else None
        lake.tables.upsert(SOURCES, rows, keys, once)
    snapshot = lake.state.snapshots[batch.snapshot]
    if snapshot.sources and batch.is_new:
        add_sources(snapshot.sources, rows)
        return
    # A superseded row is in this snapshot, or in the one for files that could not be reached.
    for name in {batch.snapshot, *([DEFAULT_SNAPSHOT] if batch.superseded else [])}:
        if changed := lake.state.snapshots.get(name):
            changed.sources = None
            changed.sources = source_totals(lake, name)


def _forget_earlier_reads(lake: LakeStore, batch: StagedBatch) -> None:
    again = [
        source.id_prefix
        for source in batch.sources
        if source.stored_before is not None and source.status != "failed" and not source.selections
    ]
    if retried := [one for source in batch.sources for one in source.retried]:
        lake.tables.delete(REJECTS.name, f"batch < {batch.number} AND {one_of('id', retried)}")
    if again:
        earlier = f"batch < {batch.number} AND {one_of('substr(id, 1, 16)', again)}"
        lake.tables.delete(REJECTS.name, earlier)
    if batch.superseded:
        lake.tables.delete(SOURCES.name, one_of("id_prefix", batch.superseded))


def _source_rows(batch: StagedBatch, sources: Sequence[StagedSource]) -> pa.Table:
    rows = [
        source.model_dump(include=set(SOURCES.schema.names))
        | {
            "snapshot": batch.snapshot,
            "batch": batch.number,
            "records": source.documents + source.rejected + source.skipped,
            "rejected": source.rejected,
            "reject_reasons": json.dumps(source.reject_reasons, sort_keys=True),
            "warnings": json.dumps(source.warnings, sort_keys=True) if source.warnings else None,
        }
        for source in sources
    ]
    return pa.Table.from_pylist(rows, SOURCES.schema)
