"""The executors' half of import: published files in, staged rows of every table out."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.errors import SourceFailed
from redpajama_spark.ingest.task import StagingTask
from redpajama_spark.inputs.fields import parse_date
from redpajama_spark.inputs.records import Reject
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS, SIGNALS, SIGNATURES, Table
from redpajama_spark.lake.staging import SourceWriter, StagedSource, source_writer
from redpajama_spark.lake.transfers import uploading
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.redpajama_v2.files import Shard
from redpajama_spark.redpajama_v2.layout import BUCKETS, MODEL_FREE_SIGNALS, document_id
from redpajama_spark.redpajama_v2.rows import Line, Row, read_shard
from redpajama_spark.redpajama_v2.tables import PUBLISHED_SCORES
from redpajama_spark.scores.columns import CCNET_COLUMNS
from redpajama_spark.text.buffers import PIECE_LINES
from redpajama_spark.urls import host_of

PUBLISHED_MINHASH = MinHashSettings(scheme="redpajama-v2")
KIND = "redpajama-v2"
_CHUNK_BYTES, _CHUNK_ROWS = 8 << 20, 4096
_SURROGATES = re.compile("[\ud800-\udfff]")
# Fields of a published document that have a column of their own.
_STORED_APART = ("url", "title", "digest", "language", "language_score")


@dataclass(frozen=True)
class ShardReader:
    """Reads one task's share of a batch into staged files."""

    task: StagingTask
    lists: Mapping[str, WordLists]

    def stage(self, shards: Iterable[Shard]) -> Iterator[StagedSource]:
        with self.task.meter.counting() as count, uploading() as send:
            for shard in shards:
                staged = self.task.new_source(
                    shard.source, uri=shard.uri, kind=KIND, size=shard.size
                )
                try:
                    with source_writer(self.task.folder, staged, send) as writer:
                        self._stage_shard(shard, staged, writer, count)
                except SourceFailed as error:
                    staged = staged.failed(_valid_utf8(str(error)) or "")
                count(done=1, errors=staged.status == "failed")
                yield staged

    def _stage_shard(
        self,
        shard: Shard,
        staged: StagedSource,
        writer: SourceWriter,
        count: Callable[..., None],
    ) -> None:
        lacking: Counter[str] = Counter()
        for items in _chunks(
            map(self._unless_removed, read_shard(shard, self.task.settings.limits))
        ):
            rows = [item for item in items if isinstance(item, Row)]
            rejects = [item for item in items if isinstance(item, Reject)]
            if rows:
                documents = self._documents(shard, staged, rows)
                writer.add_documents(documents)
                for table, values in self._annotations(shard, rows, documents):
                    writer.add_documents(values, table.name)
            writer.add_rejects(self._rejects(staged, rejects))
            lacking.update(kind for row in rows for kind in row.lacks)
            staged.documents += len(rows)
            staged.skipped += len(items) - len(rows) - len(rejects)
            staged.reject_reasons.update(reject.reason for reject in rejects)
            count(pages=len(rows), rejects=len(rejects))
        notes = [f"no {kind} file" for kind in shard.absent]
        notes += [f"{kind} is missing {rows:,} of its rows" for kind, rows in lacking.items()]
        staged.error = "; ".join(notes) or None
        staged.missing_files = ",".join(shard.absent)

    def _unless_removed(self, item: Line) -> Line:
        if isinstance(item, Row) and self.task.takedowns.covering(
            _valid_utf8(item.fields.get("url"))
        ):
            return Reject(item.number + 1, None, "removed", "see the table `removed`")
        return item

    def _rejects(self, staged: StagedSource, rejects: Sequence[Reject]) -> pa.RecordBatch:
        rows = [
            self.task.keys(staged, reject.position)
            | {"position": reject.position, "reason": reject.reason, "detail": reject.detail}
            for reject in rejects
        ]
        return pa.RecordBatch.from_pylist(rows, REJECTS.schema)

    def _documents(self, shard: Shard, staged: StagedSource, rows: Sequence[Row]) -> pa.RecordBatch:
        documents = []
        for row in rows:
            fields, url = row.fields, _valid_utf8(row.fields.get("url"))
            rest = {name: value for name, value in fields.items() if name not in _STORED_APART}
            documents.append(
                self.task.keys(staged, row.number + 1)
                | {
                    "url": url,
                    "domain": host_of(url),
                    "title": _valid_utf8(fields.get("title")),
                    "date": parse_date(fields.get("date_download")),
                    "text": _valid_utf8(row.text),
                    "language_score": _number(fields.get("language_score")),
                    "metadata": json.dumps(rest, separators=(",", ":")),
                    "digest": _valid_utf8(fields.get("digest")),
                    "language_label": shard.language,
                    "imported_id": document_id(shard.key, row.number),
                    "language": shard.language,
                }
            )
        return pa.RecordBatch.from_pylist(documents, DOCUMENTS.schema)

    def _annotations(
        self, shard: Shard, rows: Sequence[Row], documents: pa.RecordBatch
    ) -> Iterator[tuple[Table, pa.RecordBatch]]:
        """Take published values as they are, and compute only those that were not published."""
        # Imported here so that the driver never loads Numba.
        from redpajama_spark.signals.measure import measure

        published = [_ccnet_signals(row.fields) | row.published for row in rows]
        minhash = self.task.settings.minhash
        comparable = minhash.identity() == PUBLISHED_MINHASH.identity()
        all_signed = comparable and all("minhash" in values for values in published)
        lists = self.lists.get(shard.language, WordLists())
        measured = measure(
            documents["text"], lists, None if all_signed else minhash, shard.language
        )

        columns = {name: documents[name] for name in documents.schema.names}
        columns["minhash"] = pa.nulls(len(rows), pa.binary())
        columns |= {name: measured[name] for name in measured.schema.names}
        for name in [signal.name for signal in MODEL_FREE_SIGNALS] + ["minhash"] * comparable:
            given = pa.array([name in values for values in published])
            theirs = _column(shard, published, name, columns[name].type)
            columns[name] = pc.if_else(given, theirs, columns[name])
        yield SIGNALS, _select(columns, SIGNALS)
        yield SIGNATURES, _select(columns, SIGNATURES)
        for table, own in PUBLISHED_SCORES:
            given = [not values.keys().isdisjoint(own.names) for values in published]
            if any(given):
                columns |= {f.name: _column(shard, published, f.name, f.type) for f in own}
                yield table, _select(columns, table).filter(pa.array(given))


def _chunks(items: Iterable[Line]) -> Iterator[list[Line]]:
    chunk, size, lines = [], 0, 0
    for item in items:
        chunk.append(item)
        if isinstance(item, Row):
            size, lines = size + item.size, lines + item.text.count("\n")
        if size >= _CHUNK_BYTES or lines >= PIECE_LINES or len(chunk) >= _CHUNK_ROWS:
            yield chunk
            chunk, size, lines = [], 0, 0
    yield chunk


def _ccnet_signals(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Read CCNet's signals from the document itself. The tail bucket has no other signals."""
    names = [column.name for column in CCNET_COLUMNS] + ["ccnet_perplexity"]
    signals = {name: _number(fields.get(name.removeprefix("ccnet_"))) for name in names}
    if fields.get("bucket") in BUCKETS:
        signals["ccnet_bucket"] = BUCKETS.index(fields["bucket"])
    return {name: value for name, value in signals.items() if value is not None}


def _column(
    shard: Shard, published: Sequence[Mapping[str, Any]], name: str, kind: pa.DataType
) -> pa.Array:
    try:
        # A cast refuses to round, where building the array as `kind` would do so in silence.
        return pa.array([values.get(name) for values in published]).cast(kind)
    except (pa.ArrowException, OverflowError) as error:
        raise SourceFailed(
            f"The published {name} of {shard.uri} is not of type {kind} ({error}). "
            "Download its files again."
        ) from error


def _select(columns: Mapping[str, pa.Array], table: Table) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([columns[n] for n in table.schema.names], schema=table.schema)


def _number(value: Any) -> float | None:
    return (
        value if isinstance(value, float) or (type(value) is int and abs(value) < 2**53) else None
    )


def _valid_utf8(value: Any) -> str | None:
    """Return a string that UTF-8 can hold, with its offsets unchanged."""
    return _SURROGATES.sub("\ufffd", value) if isinstance(value, str) else None
