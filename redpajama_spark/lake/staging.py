"""A batch that has been read, and waits in the work folder to be committed to the tables.

Once its manifest is written, the batch is final: after a kill it is committed, not read again.
"""

import bisect
import tempfile
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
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
from redpajama_spark.lake.transfers import Range, Send, coalesced, read_ahead

_MANIFEST = "manifest.json"
# A language's rows wait in memory until they are this large, and then in a temporary file.
_STREAM_BYTES = 256 << 10
_SPOOL_BYTES = 256 << 20
_LARGEST_PIECE = 8 << 20
_RARE_BYTES = 64 << 10


class Piece(NamedTuple):
    """Arrow streams inside a staged file: documents of one language, or else rejects."""

    language: str | None
    start: int
    end: int
    raw_bytes: int
    # Set for rows that an import brings for another table than `documents`.
    table: str | None = None
    # Set where the source was read in parts, each of which has a staged file of its own.
    file: str | None = None


# The name of a staged file, and a piece of it.
Located = tuple[str, Piece]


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
    fields: str | None = None
    selections: str | None = None
    # For a selection: the ids of earlier rejects whose records were fetched again.
    retried: list[str] = []
    # For a part of a file: the positions of its first record, and of the first that it left.
    began_at: int | None = None
    stopped_at: int | None = None
    # By kind of warning: how many pages it is about, and the first value.
    warnings: Counter[str] = Counter()
    examples: dict[str, str] = {}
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
        nothing["warnings"] = Counter()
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
    # Whether `sources` has no row yet for any of these, so that theirs need only be appended.
    is_new: bool = False


def laid_out(streams: Sequence[Piece], start: int) -> Iterator[tuple[Piece, list[Piece]]]:
    """Order streams for a staged file, from `start` on. Yield each piece, with its streams.

    A language's streams come together, and so do the rare languages, in the order of the alphabet.
    """
    groups: dict[tuple[str, str], list[Piece]] = defaultdict(list)
    for stream in streams:
        groups[stream.table or "", stream.language or ""].append(stream)
    is_common = {key: sum(s.end - s.start for s in groups[key]) > _RARE_BYTES for key in groups}
    for key in sorted(groups, key=lambda key: (key[0], is_common[key], key[1])):
        members: list[Piece] = []
        end = start
        for stream in groups[key]:
            members.append(stream)
            end += stream.end - stream.start
            if end - start >= _LARGEST_PIECE or stream is groups[key][-1]:
                raw = sum(member.raw_bytes for member in members)
                yield stream._replace(start=start, end=end, raw_bytes=raw), members
                members, start = [], end


class SourceWriter:
    """Writes one source's rows to its staged file, in one piece for each language."""

    def __init__(self, file: IO[bytes], spool: IO[bytes], source: StagedSource) -> None:
        self._file, self._spool, self._pieces = file, spool, source.pieces
        self._waiting: dict[tuple[str | None, str | None], list[pa.RecordBatch]] = {}
        self._spooled: list[Piece] = []

    def add_documents(self, documents: pa.RecordBatch, table: str | None = None) -> None:
        order = pc.sort_indices(documents["language"])
        index = pa.record_batch([documents["language"].take(order), order], ["language", "row"])
        for run in runs_of(index, ["language"]):
            self._add(documents.take(run["row"]), run["language"][0].as_py(), table)

    def add_rejects(self, rejects: pa.RecordBatch) -> None:
        if len(rejects):
            self._add(rejects, None, None)

    def finish(self) -> None:
        for language, table in list(self._waiting):
            self._to_spool(language, table)
        self._to_file()

    def _add(self, rows: pa.RecordBatch, language: str | None, table: str | None) -> None:
        waiting = self._waiting.setdefault((language, table), [])
        waiting.append(rows)
        if sum(batch.get_total_buffer_size() for batch in waiting) >= _STREAM_BYTES:
            self._to_spool(language, table)
        if self._spool.tell() >= _SPOOL_BYTES:
            self._to_file()

    def _to_spool(self, language: str | None, table: str | None) -> None:
        rows = pa.Table.from_batches(self._waiting.pop((language, table))).combine_chunks()
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        sink, start = pa.BufferOutputStream(), self._spool.tell()
        with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
            writer.write_table(rows)
        self._spool.write(memoryview(sink.getvalue()))
        self._spooled.append(Piece(language, start, self._spool.tell(), rows.nbytes, table))

    def _to_file(self) -> None:
        for piece, streams in laid_out(self._spooled, self._file.tell()):
            for stream in streams:
                self._spool.seek(stream.start)
                self._file.write(self._spool.read(stream.end - stream.start))
            self._pieces.append(piece)
        self._spool.seek(0)
        self._spooled = []


@contextmanager
def source_writer(
    folder: str, source: StagedSource, send: Send = storage.write_bytes
) -> Iterator[SourceWriter]:
    # Each attempt has a file of its own, so a retried or speculative task does no harm.
    source.file = f"{source.id_prefix}-{uuid.uuid4().hex[:8]}.arrows"
    uri = storage.join(folder, source.file)
    with storage.create_file(uri, send) as file, tempfile.TemporaryFile() as spool:
        writer = SourceWriter(file, spool, source)
        yield writer
        writer.finish()


def requests_for(pieces: Sequence[Located]) -> dict[Range, list[int]]:
    """Return what to fetch, in the order in which it is needed, and which pieces each part has."""
    ranges = coalesced(Range(file, piece.start, piece.end) for file, piece in pieces)
    requests: dict[Range, list[int]] = defaultdict(list)
    for number, (file, piece) in enumerate(pieces):
        requests[ranges[bisect.bisect(ranges, (file, piece.start + 1)) - 1]].append(number)
    return requests


def read_pieces(folder: str, pieces: Sequence[Located], schema: pa.Schema) -> Batches:
    """An earlier release may have staged the pieces, without the newest columns of `schema`."""
    requests = requests_for(pieces)
    located = (one._replace(uri=storage.join(folder, one.uri)) for one in requests)
    fetched = zip(requests, read_ahead(located), strict=True)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    held: dict[int, bytes] = {}
    for number in range(len(pieces)):
        if number not in held:
            request, content = next(fetched)
            for other in requests[request]:
                piece = pieces[other][1]
                held[other] = content[piece.start - request.start : piece.end - request.start]
        streams = pa.BufferReader(held.pop(number))
        while streams.tell() < streams.size():
            for batch in pa.ipc.open_stream(streams, options=options):
                yield padded(batch, schema)


def staging_folder(lake: LakeStore, number: int) -> str:
    return lake.work("staging", str(number))


def write_manifest(lake: LakeStore, batch: StagedBatch) -> None:
    with lake.tables.committing("staging"):
        manifest = storage.join(staging_folder(lake, batch.number), _MANIFEST)
        storage.write_bytes(manifest, batch.model_dump_json().encode())


def uncommitted_batch(lake: LakeStore) -> StagedBatch | None:
    """Return the first batch that a killed run staged in full but did not commit."""
    folder = staging_folder(lake, lake.state.last_batch + 1)
    manifest = storage.read_if_exists(storage.join(folder, _MANIFEST))
    return StagedBatch.model_validate_json(manifest) if manifest else None
