"""The operations on a lake's tables. `PathTables` and `SparkTables` implement them."""

import math
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from redpajama_spark.engine.session import temporary_conf
from redpajama_spark.engine.tasks import Batches, Item, Rows, Shares, spark_schema
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.conflicts import retrying_conflicts
from redpajama_spark.lake.schemas import (
    FIRST_COLUMNS,
    FORMAT_PROPERTY,
    FORMAT_VERSION,
    PARTITIONS,
    TABLES,
    Table,
)

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

NARROW_ROWS_PER_FILE = 1_000_000
# More ids than this are spread over most files anyway.
_LISTED_IDS = 1000
# Other readers take INT96 for nanoseconds, which overflow after the year 2262.
_NO_INT96 = {"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"}


@dataclass(frozen=True)
class Append:
    """Add rows once: the write is skipped if `writer` has already reached `sequence`."""

    writer: str
    sequence: int


@dataclass(frozen=True)
class Replace:
    """Replace every row of these snapshots, in one commit."""

    snapshots: tuple[str, ...]


class Write(NamedTuple):
    """An append to several tables, in two steps."""

    # May run in any thread, beside other writes.
    prepare: Callable[[], Any]
    # Is given the result of `prepare`, and each table's transaction.
    commit: Callable[[Any, Sequence[Append]], None]


class Erased(NamedTuple):
    """The pages of a takedown, and what lets a table skip the files that have none of them."""

    rows: Callable[[], "DataFrame"]
    snapshots: Collection[str]
    languages: Collection[str]
    # Sorted, or None if they are too many for the driver.
    ids: Sequence[str] | None


Commit = Append | Replace
# Given documents and the tables wanted, yields rows for each of those tables.
Derivation = Callable[[Batches, Sequence[Table]], Iterator[tuple[Table, pa.RecordBatch]]]


def quote(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def one_of(expression: str, values: Iterable[str]) -> str:
    """Return the SQL `expression IN (values)`, for safe names such as snapshots and ids."""
    names = sorted(values)
    if not all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in names):
        raise ValueError(f"Not safe in SQL: {names}")
    return f"{expression} IN ({', '.join(map(repr, names))})" if names else "false"


def uniform(expression: str, seed: int) -> str:
    """Return SQL for a number in [0, 1) that is a hash of `expression`."""
    return f"(shiftrightunsigned(xxhash64({seed:d}L, {expression}), 11) / {2**53}D)"


def same_keys(table: Table, rows: pa.Table, keys: Sequence[str]) -> str:
    """Return the condition for merging `rows`, as `new`, into only their partitions of `old`."""
    within = (one_of(f"old.{column}", set(rows[column].to_pylist())) for column in table.partitions)
    return " AND ".join([*(f"old.{key} = new.{key}" for key in keys), *within])


def in_files(table: Table, narrow: "DataFrame", count: int) -> Rows:
    """Arrange about `count` narrow rows for `write`, in as many files as they fill."""
    files, order = math.ceil(count / NARROW_ROWS_PER_FILE), (*table.partitions, table.sorted_by)
    spread = narrow.repartitionByRange(files, *order) if files > 1 else narrow.repartition(1)
    return Rows(spread.select(*table.schema.names).sortWithinPartitions(*order))


class Tables(ABC):
    """The Delta tables of one lake."""

    # How many documents `derive` should be given at once, for each core.
    derived_per_core: int
    # Whether `free` and `purge` can keep chosen versions. VACUUM goes by age alone.
    purge_keeps_versions: bool

    def __init__(self, location: str, spark: Callable[[], "SparkSession"]) -> None:
        self.location = location
        self._spark = spark
        # Raises if this process may no longer write.
        self.guard: Callable[[], None] = lambda: None
        # While this process is the writer: a folder for files that executors read once.
        self.scratch: str | None = None

    def shares(self, tasks: Sequence[Sequence[Item]]) -> Shares[Item]:
        return Shares(tasks, self.scratch)

    @contextmanager
    def committing(self, name: str) -> Iterator[None]:
        """Every change to a table happens inside this block."""
        self.guard()
        yield

    @abstractmethod
    def address(self, name: str) -> str:
        """Return the path or catalog name by which other tools find a table."""

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def create(self, table: Table, may_replace: bool = True) -> None:
        """Make `table` exist, empty and with this schema."""

    @abstractmethod
    def temporary(self, table: Table) -> AbstractContextManager[None]:
        """Create `table` for a block. Then delete it, and any folder or schema made for it."""

    @abstractmethod
    def schema(self, name: str) -> pa.Schema:
        """Return the columns that the table has in this lake."""

    @abstractmethod
    def add_columns(self, name: str, columns: pa.Schema) -> None:
        """Add nullable columns to the table's definition, in one commit that rewrites no file."""

    @abstractmethod
    def version(self, name: str) -> int: ...

    @abstractmethod
    def size(self, name: str) -> int:
        """Return the bytes that the table's current version takes."""

    @abstractmethod
    def _read(
        self, name: str, version: int | None, snapshots: Collection[str] | None = None
    ) -> "DataFrame":
        """Return at least the rows of `snapshots`."""

    @abstractmethod
    def _rows(self, name: str, columns: Sequence[str], where: str | None) -> pa.Table: ...

    @abstractmethod
    def insert(self, table: Table, rows: pa.Table) -> None:
        """Append a few rows. Several processes may do so at once."""

    @abstractmethod
    def upsert(
        self, table: Table, rows: pa.Table, keys: Sequence[str], if_new: Append | None = None
    ) -> None:
        """Add rows to a small table, in place of those with equal `keys`.

        Give `if_new` if the table had none of the keys before this write was first tried.
        """

    @abstractmethod
    def write(self, table: Table, rows: Callable[[], Rows], commit: Commit) -> None:
        """Commit rows that come grouped by partition and sorted by id. Nothing is shuffled."""

    @abstractmethod
    def delete(self, name: str, where: str) -> None:
        """Delete rows. `where` is SQL that both engines read; build it with `one_of`."""

    @abstractmethod
    def append(
        self,
        outputs: Sequence[tuple[Table, Sequence[Sequence[Item]]]],
        read: Callable[[Table, Sequence[Item]], Batches],
    ) -> Write:
        """Append to each table, in turn, the rows that `read` gives for each of its tasks."""

    @abstractmethod
    def derive(
        self,
        snapshot: str,
        batches: range,
        columns: Sequence[str],
        derivation: Derivation,
        tables: Sequence[Table],
    ) -> Write:
        """Append to each table what `derivation` makes of some batches of documents."""

    @abstractmethod
    def derived_through(self, name: str, snapshot: str, known: Append) -> int:
        """Return the last batch that `derive` committed. After a kill it can be past `known`."""

    @abstractmethod
    def join_documents(
        self, snapshot: str, chosen: "DataFrame", sizes: Mapping[str, int], columns: Sequence[str]
    ) -> Rows:
        """Add `columns` of `documents`, `text` among them, to the rows of `chosen`.

        `chosen` has `id`, `batch` and `language`, and `sizes` has its characters of text in each
        language. The rows come in the order that `write` needs.
        """

    @abstractmethod
    def free(
        self,
        name: str,
        keep: Sequence[int],
        snapshots: Collection[str] | None = None,
        dry_run: bool = False,
    ) -> int | None:
        """Delete files that neither the table nor its versions in `keep` need.

        Return the bytes freed, or None where the platform decides by age. With `snapshots`, the
        files of others may stay.
        """

    @abstractmethod
    def compact(
        self, names: Sequence[str], snapshot: str | None = None, dry_run: bool = False
    ) -> Mapping[str, int | None]:
        """Merge small files, changing no row. Return how many fewer there are, if that is known."""

    @abstractmethod
    def purge(self, name: str, keep: Sequence[int]) -> None:
        """Like `free`, but at once on any platform."""

    @abstractmethod
    def sql_name(self, name: str) -> str: ...

    def read(
        self, name: str, version: int | None = None, snapshots: Collection[str] | None = None
    ) -> "DataFrame":
        """Read a table. A column that this lake lacks is null, and a table it lacks is empty.

        Give `snapshots` here rather than as a filter: only their files are then listed.
        """
        frame = self._declared(name, version, snapshots)
        return frame if snapshots is None else frame.where(one_of("snapshot", snapshots))

    def _declared(
        self, name: str, version: int | None, snapshots: Collection[str] | None
    ) -> "DataFrame":
        table = TABLES.get(name)
        if table is None or not table.added_columns:
            return self._read(name, version, snapshots)
        declared = spark_schema(table.schema)
        if self.is_not_created_yet(name):
            return self._spark().createDataFrame([], declared)
        from pyspark.sql import functions as F

        frame = self._read(name, version, snapshots)
        nulls = {
            column: F.lit(None).cast(declared[column].dataType)
            for column in set(table.added_columns).difference(frame.columns)
        }
        # Spark Connect refuses to add no columns.
        frame = frame.withColumns(nulls) if nulls else frame
        return frame if frame.columns == declared.names else frame.select(*declared.names)

    def rows(self, table: Table, columns: Sequence[str], where: str | None = None) -> pa.Table:
        """Bring rows of a small table to the driver. What this lake lacks is null, as in `read`.

        `where` is SQL that both Spark and delta-rs read, on columns that every lake has.
        """
        if self.is_not_created_yet(table.name):
            return table.schema.empty_table().select(columns)
        missing = set(columns).intersection(table.added_columns)
        if missing:
            missing.difference_update(self.schema(table.name).names)
        stored = [column for column in columns if column not in missing]
        found = self._rows(table.name, stored or [table.sorted_by], where)
        return pa.table({c: pa.nulls(len(found)) if c in missing else found[c] for c in columns})

    def highest(self, table: Table) -> int:
        """Return the largest value of the number that a small table is sorted by, or 0."""
        return max(self.rows(table, [table.sorted_by])[0].to_pylist(), default=0)

    def clear(self, name: str, snapshot: str) -> None:
        self.delete(name, one_of("snapshot", [snapshot]))

    def is_not_created_yet(self, name: str) -> bool:
        """Whether the table is newer than this lake. Reading any other missing table fails."""
        return name not in FIRST_COLUMNS and not self.exists(name)

    def definition(self, name: str) -> Table:
        """Return a table as it is declared, or a table of scores as it is stored."""
        return TABLES.get(name) or Table(name, self.schema(name), PARTITIONS, ("id", "batch"))

    def erase(self, name: str, pages: Erased, versions: Sequence[int]) -> dict[int, int]:
        """Commit each of `versions` again without `pages`, and return the new numbers.

        The last becomes the current version. The old files stay until they are purged.
        """
        spark, table, view = self._spark(), self.sql_name(name), f"erased_{uuid.uuid4().hex}"
        pages.rows().select("id", "snapshot").createTempView(view)
        bounds = {"snapshot": pages.snapshots, "language": pages.languages}
        if pages.ids and len(pages.ids) <= _LISTED_IDS:
            bounds["id"] = pages.ids
        columns = self.definition(name).schema.names
        within = [one_of(f"old.{c}", values) for c, values in bounds.items() if c in columns]
        same = " AND ".join(["old.id = gone.id", "old.snapshot = gone.snapshot", *within])
        successors = {}
        for version in versions:
            with temporary_conf(spark, _NO_INT96), self.committing(name):
                if version != self.version(name):
                    self._sql(f"RESTORE TABLE {table} TO VERSION AS OF {version:d}")
                self._sql(
                    f"MERGE INTO {table} old USING {view} gone ON {same} WHEN MATCHED THEN DELETE"
                )
            successors[version] = self.version(name)
        spark.catalog.dropTempView(view)
        return successors

    def _sql(self, statement: str) -> list[Any]:
        return retrying_conflicts(lambda: self._spark().sql(statement).collect())

    def _check_format(self, name: str, properties: Mapping[str, str]) -> None:
        found = properties.get(FORMAT_PROPERTY)
        if found is None:
            raise UsageError(
                f"{self.address(name)} is a table that redpajama-spark did not make. "
                "Give --lake a place of its own."
            )
        if not found.isdigit() or int(found) > FORMAT_VERSION:
            raise UsageError(
                f"{self.address(name)} has format version {found}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade redpajama-spark."
            )
