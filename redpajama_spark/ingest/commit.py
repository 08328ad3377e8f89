"""From a staged batch to the tables. Every step can be repeated after a kill."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.tasks import Batches, Rows, pack, rows_from_tasks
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
from redpajama_spark.redpajama_v2.tables import IMPORTED_TABLES

# Before compression, which makes a file about a third of this.
_FILE_BYTES = 256 << 20

_Located = tuple[str, Piece]


def commit_batch(lake: LakeStore, batch: StagedBatch, run: Run) -> None:
    """Commit `documents`, `rejects`, `sources` and lastly the state, which closes the batch."""
    folder = staging_folder(lake, batch.number)
    pieces = _by_language(batch, None)
    rejects = pieces.pop(None, [])
    once = Append("redpajama-ingest", batch.number)
    if pieces:
        documents = [pieces[language] for language in sorted(pieces, key=str)]
        lake.tables.write(DOCUMENTS, lambda: _rows(lake, folder, documents), once)
    for name, annotation in batch.annotations.items():
        if found := _by_language(batch, name):
            imported = partial(
                _rows, lake, folder, [found[code] for code in sorted(found, key=str)]
            )
            lake.tables.write(
                IMPORTED_TABLES[name], imported, Append(annotation.writer, batch.number)
            )
    _forget_earlier_reads(lake, batch)
    if rejects:
        lake.tables.write(REJECTS, lambda: _rows(lake, folder, [rejects]), once)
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
    storage.remove(folder)


def _by_language(batch: StagedBatch, table: str | None) -> dict[str | None, list[_Located]]:
    pieces: dict[str | None, list[_Located]] = defaultdict(list)
    for source in sorted(batch.sources, key=lambda source: source.id_prefix):
        for piece in source.pieces:
            if piece.table == table:
                pieces[piece.language].append((source.file, piece))
    return pieces


def _rows(lake: LakeStore, folder: str, partitions: Sequence[Sequence[_Located]]) -> Rows:
    """Each task gathers whole files' worth of one partition, so nothing is shuffled."""

    def read(file: Sequence[_Located]) -> Batches:
        return itertools.chain.from_iterable(read_piece(folder, *located) for located in file)

    files = [file for pieces in partitions for file in _cut_into_files(pieces)]
    return rows_from_tasks(lake.spark, pack(files, _raw_bytes, _FILE_BYTES), read)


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
