"""Pairs published documents with their signals and signatures by id, and checks each pair."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.errors import SourceFailed
from redpajama_spark.inputs.fields import has_too_many_values, too_large
from redpajama_spark.inputs.records import TEXT_TOO_LARGE, Reject, Skipped
from redpajama_spark.parquet import open_parquet
from redpajama_spark.redpajama_v2.files import Shard
from redpajama_spark.redpajama_v2.layout import WHOLE_SIGNATURE, from_band, from_spans
from redpajama_spark.signals.size_limits import excess_in

_Errors = tuple[type[Exception], ...]
_DAMAGE: _Errors = (OSError, EOFError, zlib.error, pa.ArrowException)
_MALFORMED: _Errors = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass
class Row:
    number: int
    """The line of the documents file, from 0, as in a published id."""
    text: str
    fields: dict[str, Any]
    size: int
    """The bytes of its line."""
    published: dict[str, Any] = field(default_factory=dict)
    """What the companion files hold for this document, by our column names."""
    lacks: list[str] = field(default_factory=list)
    """The companion files that exist, but have no row for this document."""


Line = Row | Reject | Skipped


def read_shard(shard: Shard, limits: LimitSettings) -> Iterator[Line]:
    """Yield an item per line. Raises `SourceFailed` if a file is damaged or out of step."""
    signals = _Companion(shard, "quality_signals", _signal_records(shard, limits))
    signatures = _Companion(
        shard, "minhash", _parquet_rows(shard, "minhash", "id", WHOLE_SIGNATURE)
    )
    with _errors_naming(shard, "duplicates"):
        listed = _parquet_rows(shard, "duplicates", "doc_id")
        duplicates = {_number(shard, row["doc_id"]) for row in listed}
    for number, line in enumerate(_lines(shard, "documents", limits.max_record_bytes)):
        row = _parse_document(number, line, limits)
        record, signature = signals.take(number), signatures.take(number)
        if isinstance(row, Row):
            if record:
                with _errors_naming(shard, "quality_signals"):
                    row.published |= _checked_signals(record, row)
            if signature:
                with _errors_naming(shard, "minhash"):
                    row.published["minhash"] = from_band(signature[WHOLE_SIGNATURE])
            if "duplicates" in shard.uris:
                row.published["is_duplicate"] = number in duplicates
            given = {"quality_signals": record, "minhash": signature}
            row.lacks = [kind for kind in given if kind in shard.uris and not given[kind]]
        duplicates.discard(number)
        yield row
    signals.finish()
    signatures.finish()
    if duplicates:
        raise _out_of_step(shard, "duplicates", f"it lists row {max(duplicates)}, past the last")


class _Companion:
    """Reads signals or signatures in step with the documents. Published files can skip rows."""

    def __init__(self, shard: Shard, kind: str, records: Iterator[dict[str, Any]]) -> None:
        self._shard, self._kind, self._records = shard, kind, records
        self._number = -1
        self._advance()

    def take(self, number: int) -> dict[str, Any] | None:
        if self._record is None or self._number != number:
            return None
        record = self._record
        self._advance()
        return record

    def finish(self) -> None:
        if self._record is not None:
            raise _out_of_step(self._shard, self._kind, f"it has row {self._number}, past the last")

    def _advance(self) -> None:
        with _errors_naming(self._shard, self._kind):
            self._record = next(self._records, None)
            if self._record is not None:
                previous, self._number = self._number, _number(self._shard, self._record["id"])
                if self._number <= previous:
                    raise ValueError(f"row {self._number} comes after row {previous}")


def _out_of_step(shard: Shard, kind: str, why: str) -> SourceFailed:
    return SourceFailed(
        f"{shard.uris[kind]} is misaligned with {shard.uri} or damaged: {why}. Download both "
        f"again, or remove the {kind} file to import without it."
    )


@contextmanager
def _errors_naming(shard: Shard, kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE + _MALFORMED as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:300]
        raise _out_of_step(shard, kind, why) from error


def _number(shard: Shard, document_id: str) -> int:
    file, _, number = document_id.rpartition("/")
    if file != f"{shard.key}.json.gz" or not number.isdecimal():
        raise ValueError(f"the id {document_id!r} is not of that file")
    return int(number)


def _checked_signals(record: dict[str, Any], row: Row) -> dict[str, Any]:
    """An id is only a line number, so the URL and the offsets must agree too."""
    url, expected = (record.get("metadata") or {}).get("url"), row.fields.get("url")
    if url and expected and url != expected:
        raise ValueError(f"row {row.number} is for {url!r}, not {expected!r}")
    try:
        return from_spans(record["quality_signals"], row.text)
    except ValueError as error:
        raise ValueError(f"in row {row.number}, {error}") from error


def _parse_document(number: int, line: bytes | None, limits: LimitSettings) -> Line:
    position = number + 1
    if line is None or has_too_many_values(line, limits):
        return too_large(position, "line", limits)
    if line.isspace():
        return Skipped(position)
    try:
        fields = json.loads(line)
        text = fields.pop("raw_content")
    except _MALFORMED:
        text = None
    if not isinstance(text, str):
        return Reject(position, None, "invalid_json", f"line {position}: no text in 'raw_content'")
    if excess := excess_in(text, limits):
        return Reject(position, None, TEXT_TOO_LARGE, f"line {position}: {excess}")
    return Row(number, text, fields, len(line))


def _signal_records(shard: Shard, limits: LimitSettings) -> Iterator[dict[str, Any]]:
    if "quality_signals" in shard.uris:
        # A longer line is left out, and the signals of its document are computed instead.
        lines = _lines(shard, "quality_signals", limits.most_parts(bytes_for_one=1))
        yield from (json.loads(line) for line in lines if line and not line.isspace())


def _lines(shard: Shard, kind: str, limit: int) -> Iterator[bytes | None]:
    """Yield each line, or None for one over `limit`. Browsers unzip some downloads unasked."""
    try:
        with storage.open_file(shard.uris[kind]) as file:
            start = file.read(2)
            if not start:
                raise EOFError("it is empty")
            file.seek(0)
            stream = gzip.GzipFile(fileobj=file) if start == b"\x1f\x8b" else file
            while line := stream.readline(limit + 1):
                is_whole = line.endswith(b"\n") or len(line) <= limit
                while line and not is_whole and not line.endswith(b"\n"):
                    line = stream.readline(1 << 20)
                yield line if is_whole else None
    except _DAMAGE as error:
        raise SourceFailed(
            f"{shard.uris[kind]} cannot be read to its end ({error}). Download it again, or "
            "remove it to import without it."
        ) from error


def _parquet_rows(shard: Shard, kind: str, *columns: str) -> Iterator[dict[str, Any]]:
    if kind in shard.uris:
        with storage.open_file(shard.uris[kind]) as file:
            parquet = open_parquet(file)
            # Choosing by name would take the dot in `signature_sim1.0` for a nested field.
            for batch in parquet.iter_batches(1024, use_threads=False):
                yield from batch.select(columns).to_pylist()
