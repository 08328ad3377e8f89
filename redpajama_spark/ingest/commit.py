"""From a staged batch to the tables. Every step can be repeated after a kill."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.tasks import Batches, pack, rows_from_tasks
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS, SOURCES
from redpajama_spark.lake.staging import (
    Piece,
    StagedBatch,
    StagedSource,
    read_piece,
    staging_folder,
)
from redpajama_spark.lake.state import Snapshot
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append, one_of

# Before compression, which makes a file about a third of this.
_FILE_BYTES = 256 << 20

_WRITER = "redpajama-ingest"

# A staged file, and a piece of it.
_Located = tuple[str, Piece]
# By language. Rejects have none.
_Pieces = dict[str | None, list[_Located]]


def commit_batch(lake: LakeStore, batch: StagedBatch, run: Run) -> None:
    """Commit `documents`, `rejects` and `sources`. Saving the state, last, completes the batch."""
    pieces = _by_language(batch, None)
    rejects: _Pieces = {None: pieces.pop(None)} if None in pieces else {}
    _append(lake, batch, DOCUMENTS.name, pieces, _WRITER)
    for name, annotation in batch.annotations.items():
        _append(lake, batch, name, _by_language(batch, name), annotation.writer)
    _forget_earlier_reads(lake, batch)
    _append(lake, batch, REJECTS.name, rejects, _WRITER)
    # A second read that fails leaves the first one's row, as its documents are still there.
    rows = [s for s in batch.sources if s.status != "failed" or s.stored_before is None]
    if rows:
        lake.tables.upsert(SOURCES, _source_rows(batch, rows), ["snapshot", "source"])

    snapshot = lake.state.snapshots.setdefault(batch.snapshot, Snapshot(basis={}))
    snapshot.batches[batch.number] = sum(source.new_documents for source in batch.sources)
    if any(source.status != "failed" for source in batch.sources):
        snapshot.basis |= batch.basis
        snapshot.annotations |= batch.annotations
    run.wrote(DOCUMENTS.name, REJECTS.name, SOURCES.name, *batch.annotations)
    run.save()
    storage.remove(staging_folder(lake, batch.number))


def _by_language(batch: StagedBatch, table: str | None) -> _Pieces:
    pieces: _Pieces = defaultdict(list)
    for source in sorted(batch.sources, key=lambda source: source.id_prefix):
        for piece in source.pieces:
            if piece.table == table:
                pieces[piece.language].append((source.file, piece))
    return pieces


def _append(lake: LakeStore, batch: StagedBatch, name: str, pieces: _Pieces, writer: str) -> None:
    """Each task gathers whole files' worth of one partition, so nothing is shuffled."""
    if not pieces:
        return
    table, folder = lake.tables.definition(name), staging_folder(lake, batch.number)

    def read(file: Sequence[_Located]) -> Batches:
        for located in file:
            yield from read_piece(folder, *located, table.schema)

    files = [file for code in sorted(pieces, key=str) for file in _cut_into_files(pieces[code])]
    tasks = pack(files, _raw_bytes, _FILE_BYTES)
    once = Append(writer, batch.number)
    lake.tables.write(table, lambda: rows_from_tasks(lake.spark, tasks, read), once)


def _raw_bytes(pieces: Sequence[_Located]) -> int:
    return sum(piece.raw_bytes for _, piece in pieces)


def _cut_into_files(pieces: Sequence[_Located]) -> Iterator[list[_Located]]:
    total = _raw_bytes(pieces) + 1
    count = total // _FILE_BYTES + 1
    ends = itertools.accumulate(piece.raw_bytes for _, piece in pieces)
    for _, file in itertools.groupby(pieces, lambda _: next(ends) * count // total):
        yield list(file)


def _forget_earlier_reads(lake: LakeStore, batch: StagedBatch) -> None:
    again = [
        source.id_prefix
        for source in batch.sources
        if source.stored_before is not None and source.status != "failed"
    ]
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
        }
        for source in sources
    ]
    return pa.Table.from_pylist(rows, SOURCES.schema)
