"""Scores that are joined on from a user's table, which may be as large as the lake."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.config.own_scores import TableEntry
from redpajama_spark.engine.tasks import Batches, Shares, rows_from_tasks, spark_schema
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.lake.foreign import ForeignTable, find_delta_table
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.tables import quote
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores import table_files as files
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.value_types import column_suffix, prefixed_schema

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

# A local file of up to this size is kept with the lake, as a model is.
_COPIED_BYTES = 1 << 30
# With more files than this, each is a task, and the driver reads no footers.
_MANY_FILES = 64
_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".pq")
Source = ForeignTable | list[files.File]


@dataclass(frozen=True)
class TableScore:
    name: str
    schema: pa.Schema
    fingerprint: str
    given: TableEntry
    types: files.Types
    # None if it has gone, or in a command that computes nothing.
    source: Source | None

    def prepare(self, scratch: Scratch) -> "DataFrame":
        """Return a row for each normalised key, with the table's rows that spell it somehow."""
        from pyspark.sql import functions as F

        rows = self._read(scratch.spark)
        # To Spark NaN is larger than any number, so it would pass a rule such as `score > 0.5`.
        values = [
            F.nanvl(name, F.lit(None)).alias(name) if kind == "double" else F.col(name)
            for name, kind in rows.dtypes[1:]
        ]
        spelled = _spelled(self.given.key, F.col("_key")).alias("_key")
        rows = rows.select(spelled, *values).where("_key != ''")
        rows = scratch.keep(rows, "rows")
        counts = rows.groupBy("_key").count().where("count > 1")
        if repeated := counts.orderBy("_key").take(1):
            raise _repeated(self.given, *repeated[0])
        normal = _normalised(self.given.key, F.col("_key")).alias("_normal")
        return scratch.keep(
            rows.groupBy(normal).agg(F.collect_list(F.struct(*rows.columns)).alias("_rows")), "keys"
        )

    def join(self, documents: "DataFrame", prepared: "DataFrame") -> "DataFrame":
        from pyspark.sql import functions as F

        from redpajama_spark.lake.page_keys import site

        own = {
            "site": lambda: site(F.col("domain")),
            # JSON lines and Parquet rows bring their own id as a field.
            "imported_id": lambda: F.expr(
                "coalesce(imported_id, get_json_object(metadata, '$.id'))"
            ),
        }.get(self.given.key, lambda: F.col(self.given.key))()
        keyed = documents.withColumn("_own", _spelled(self.given.key, own))
        keyed = keyed.withColumn("_normal", _normalised(self.given.key, F.col("_own")))
        # Of several spellings only the document's own will do, since any other would be a guess.
        row = "if(size(_rows) = 1, _rows[0], get(filter(_rows, one -> one._key = _own), 0)) AS _row"
        matched = keyed.join(prepared, "_normal").selectExpr(*documents.columns, row)
        values = (F.col(f"_row._{n}").alias(name) for n, name in enumerate(self.schema.names))
        return matched.where("_row IS NOT NULL").select(
            "id", "batch", "snapshot", "language", *values
        )

    def _read(self, spark: "SparkSession") -> "DataFrame":
        key, types, schema = _key_column(self.given), self.types, files.row_schema(self.types)
        if self.source is None:
            raise _absent(self.given)
        if isinstance(self.source, ForeignTable):
            table = self.source.read(spark)
            stored = {column_suffix(name): quote(name) for name in table.columns}
            pairs = zip((key, *types), spark_schema(schema), strict=True)
            return table.select(
                *(table[stored[c]].cast(f.dataType).alias(f.name) for c, f in pairs)
            )
        split = files.parts_of if len(self.source) <= _MANY_FILES else lambda f: [files.Part(f)]
        tasks = Shares([[part] for file in self.source for part in split(file)], None)
        return rows_from_tasks(spark, tasks, partial(_read_parts, key, types)).to_frame(schema)


def _read_parts(key: str, types: files.Types, parts: Sequence[files.Part]) -> Batches:
    return (batch for part in parts for batch in files.read_part(part, key, types))


def _spelled(kind: str, key: "Column") -> "Column":
    """Two rows that agree on this are a repeated key."""
    from pyspark.sql import functions as F

    return F.trim(key) if kind in ("url", "imported_id") else F.lower(F.trim(key))


def _normalised(kind: str, key: "Column") -> "Column":
    from redpajama_spark.lake.page_keys import page_key

    return key if kind in ("id", "imported_id") else page_key(key)


def _key_column(given: TableEntry) -> str:
    return column_suffix(given.column or given.key)


def _repeated(given: TableEntry, key: str, count: int) -> UsageError:
    return UsageError(
        f"{given.path} has {count:,} rows for the {given.key} {key[:300]!a}. Keep one row for "
        "each key."
    )


def _score(entry: Entry, store: ModelStore) -> TableScore:
    given: TableEntry = entry.value
    notes, source = dict(entry.notes), None
    if not notes:
        entry.require_computing()
    if found := _find(entry, store):
        source, content = found
        if entry.is_computing and notes.get("content") != content:
            notes = {"content": content, "types": _checked_types(given, source)}
    elif not notes:
        raise _absent(given)
    entry.notes.update(notes)
    types = notes["types"]
    schema = prefixed_schema(entry.name, ((c, files.stored_type(t)) for c, t in types.items()))
    depends_on = "table", notes["content"], given.key, _key_column(given), list(types.items())
    return TableScore(entry.name, schema, fingerprint(depends_on), given, types, source)


def _absent(given: TableEntry) -> UsageError:
    return UsageError(
        f"There is no CSV file, Parquet file or Delta table at {given.path}. Check it."
    )


def _find(entry: Entry, store: ModelStore) -> tuple[Source, str] | None:
    """Return the table, and a value that changes when it does. A large one is not read for that."""
    path = entry.value.path
    is_file = storage.is_local(path) and os.path.isfile(path)
    is_small = is_file and os.path.getsize(path) <= _COPIED_BYTES
    is_kept = store.remembers(path, entry.setting) and (is_small or not storage.exists(path))
    if is_kept or (is_small and entry.is_computing):
        file = store.require_for(entry.setting, path, entry.is_replaceable)
        return [file], file.sha256
    if not entry.is_computing:
        return None
    if table := find_delta_table(path):
        return table, fingerprint(table.id, table.version)
    found = _listing(path)
    return (list(found), fingerprint(list(found.values()))) if found else None


def _listing(path: str) -> dict[str, Any]:
    """Return the URI of each file, with its size and the time or tag of its last change."""
    filesystem, inner = storage.filesystem(path)
    is_glob = not filesystem.exists(inner)
    found = (filesystem.glob if is_glob else filesystem.find)(inner, detail=True)
    prefix = "" if storage.is_local(path) else path.partition("://")[0] + "://"

    def is_data(name: str) -> bool:
        below = name.removeprefix(inner).split("/")[-1 if is_glob else 0 :]
        is_hidden = any(part.startswith(("_", ".")) for part in below)
        return name == inner or (not is_hidden and name.lower().endswith(_SUFFIXES))

    return {
        prefix + name: [about["size"], *(str(about.get(key)) for key in ("mtime", "ETag", "etag"))]
        for name, about in sorted(found.items())
        if about["type"] == "file" and is_data(name)
    }


def _checked_types(given: TableEntry, source: Source) -> dict[str, str]:
    """The first rows are checked now, so that a small table's faults come before any work."""
    key = _key_column(given)
    declared: dict[str, str] = {column_suffix(name): kind for name, kind in given.types.items()}
    if isinstance(source, ForeignTable):
        return files.types_of(source.schema, given.path, key, declared)
    # A job that writes many parts leaves some of them empty.
    described = ((file, files.types_in(file, key, declared)) for file in source)
    first, types = next((pair for pair in described if pair[1]), (source[0], {}))
    if not types:
        raise UsageError(f"{given.path} has a header and no rows. Fill it, or leave it out.")
    batches = itertools.islice(files.read_part(files.Part(first), key, types), 5)
    fold: Callable[[str], str] = str if given.key in ("url", "imported_id") else str.lower
    keys = (one for batch in batches for one in batch["_key"].to_pylist())
    counts = Counter(fold(one.strip(" ")) for one in keys if one)
    if repeated := [pair for pair in counts.items() if pair[1] > 1 and pair[0]]:
        raise _repeated(given, *min(repeated))
    return types


KIND = Kind(_score, chooses_columns=True)
