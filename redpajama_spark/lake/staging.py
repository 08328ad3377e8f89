"""A batch that has been read, and waits in the work folder to be committed to the tables.

Once its manifest is written, the batch is final: after a kill it is committed, not read again.
"""

import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from redpajama_spark import storage
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.lake.data_files import runs_of
from redpajama_spark.lake.schemas import padded
from redpajama_spark.lake.state import Annotation, MadeWith
from redpajama_spark.lake.store import LakeStore

_MANIFEST = "manifest.json"


class Piece(NamedTuple):
    """An Arrow stream inside a staged file: documents of one language, or else rejects."""

    language: str | None
    start: int
    end: int
    raw_bytes: int
    # Set for rows that an import brings for another table than `documents`.
    table: str | None = None


class StagedSource(BaseModel):
    """What reading one source gave: its row of `sources`, and where its rows are staged."""

    source: str
    id_prefix: str
    uri: str
    kind: str
    size: int | None
    repaired_as: str | None = None
    status: Literal["done", "damaged", "failed"] = "done"
    error: str | None = None
    extractor_version: int | None = None
    # For an import: which of a documents file's companions were not there, separated by commas.
    missing_files: str | None = None
    documents: int = 0
    # Of `documents`, those that an earlier batch holds. None unless the source is read again.
    stored_before: int | None = None
    skipped: int = 0
    reject_reasons: Counter[str] = Counter()
    file: str = ""
    pieces: list[Piece] = []

    @property
    def rejected(self) -> int:
        return self.reject_reasons.total()

    @property
    def new_documents(self) -> int:
        return self.documents - (self.stored_before or 0) if self.status != "failed" else 0

    def failed(self, error: str) -> "StagedSource":
        """Return this source with nothing of it kept."""
        nothing: dict[str, Any] = {"documents": 0, "skipped": 0, "reject_reasons": Counter()}
        return self.model_copy(update={"status": "failed", "error": error, "pieces": [], **nothing})


class StagedBatch(BaseModel):
    number: int
    snapshot: str
    basis: MadeWith
    sources: list[StagedSource]
    # Id prefixes of failed rows in `sources` that recorded these same files under another key.
    superseded: list[str] = []
    # The tables that an import fills along with `documents`.
    annotations: dict[str, Annotation] = {}


class SourceWriter:
    """Appends one source's rows to its staged file."""

    def __init__(self, stream: IO[bytes], source: StagedSource) -> None:
        self._stream, self._pieces = stream, source.pieces

    def add_documents(self, documents: pa.RecordBatch, table: str | None = None) -> None:
        by_language = documents.take(pc.sort_indices(documents["language"]))
        for run in runs_of(by_language, ["language"]):
            self._add(run, run["language"][0].as_py(), table)

    def add_rejects(self, rejects: pa.RecordBatch) -> None:
        if len(rejects):
            self._add(rejects, None)

    def _add(self, rows: pa.RecordBatch, language: str | None, table: str | None = None) -> None:
        start = self._stream.tell()
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
            writer.write_batch(rows)
        self._stream.write(memoryview(sink.getvalue()))
        self._pieces.append(Piece(language, start, self._stream.tell(), rows.nbytes, table))


@contextmanager
def source_writer(folder: str, source: StagedSource) -> Iterator[SourceWriter]:
    # Each attempt has a file of its own, so a retried or speculative task does no harm.
    source.file = f"{source.id_prefix}-{uuid.uuid4().hex[:8]}.arrows"
    with storage.create_file(storage.join(folder, source.file)) as stream:
        yield SourceWriter(stream, source)


def read_piece(folder: str, file: str, piece: Piece, schema: pa.Schema) -> Batches:
    """An earlier release may have staged the piece, without the newest columns of `schema`."""
    content = storage.read_bytes(storage.join(folder, file), piece.start, piece.end)
    for batch in pa.ipc.open_stream(content, options=pa.ipc.IpcReadOptions(use_threads=False)):
        yield padded(batch, schema)


def staging_folder(lake: LakeStore, number: int) -> str:
    return lake.work("staging", str(number))


def write_manifest(lake: LakeStore, batch: StagedBatch) -> None:
    with lake.tables.committing("staging"):
        manifest = storage.join(staging_folder(lake, batch.number), _MANIFEST)
        storage.write_bytes(manifest, batch.model_dump_json().encode())


def uncommitted_batch(lake: LakeStore) -> StagedBatch | None:
    """Return the batch that a killed run staged in full but did not commit."""
    manifest = storage.join(staging_folder(lake, lake.state.last_batch + 1), _MANIFEST)
    if not storage.exists(manifest):
        return None
    return StagedBatch.model_validate_json(storage.read_bytes(manifest))
