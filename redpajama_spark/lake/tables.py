"""What stages may ask of a lake's tables, whoever writes the files."""

import math
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from redpajama_spark.engine.tasks import Batches, Rows
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.schemas import FORMAT_PROPERTY, FORMAT_VERSION, Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_NARROW_ROWS_PER_FILE = 5_000_000


@dataclass(frozen=True)
class Append:
    """Add rows once: the write is skipped if `writer` has already reached `sequence`."""

    writer: str
    sequence: int


@dataclass(frozen=True)
class Replace:
    """Replace every row of these snapshots, in one commit."""

    snapshots: tuple[str, ...]


Commit = Append | Replace
# Given documents and the tables wanted, yields rows for each of those tables.
Derivation = Callable[[Batches, Sequence[Table]], Iterator[tuple[Table, pa.RecordBatch]]]


def quote(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def one_of(expression: str, values: Iterable[str]) -> str:
    """Return SQL for names of our own making: snapshots, releases, ids and hashes."""
    names = sorted(values)
    if not all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in names):
        raise ValueError(f"Not safe in SQL: {names}")
    return f"{expression} IN ({', '.join(map(repr, names))})" if names else "false"


def in_files(table: Table, narrow: "DataFrame", count: int) -> Rows:
    """Arrange about `count` narrow rows for `write`, in as many files as they fill."""
    files, order = math.ceil(count / _NARROW_ROWS_PER_FILE), (*table.partitions, table.sorted_by)
    spread = narrow.repartitionByRange(files, *order) if files > 1 else narrow.repartition(1)
    return Rows(spread.select(*table.schema.names).sortWithinPartitions(*order))


class Tables(ABC):
    """The Delta tables of one lake."""

    def __init__(self, location: str, spark: Callable[[], "SparkSession"]) -> None:
        self.location = location
        self._spark = spark
        # Raises if this process may no longer write.
        self.guard: Callable[[], None] = lambda: None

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
    def create(self, table: Table) -> None:
        """Make `table` exist, empty and with this schema."""

    @abstractmethod
    def version(self, name: str) -> int: ...

    @abstractmethod
    def size(self, name: str) -> int:
        """Return the bytes that the table's current version takes."""

    @abstractmethod
    def read(self, name: str, version: int | None = None) -> "DataFrame": ...

    @abstractmethod
    def rows(self, table: Table, columns: Sequence[str], where: str | None = None) -> pa.Table:
        """Bring rows of a small table to the driver. `where` is SQL that both engines read."""

    @abstractmethod
    def upsert(self, table: Table, rows: pa.Table, keys: Sequence[str]) -> None:
        """Add rows to a small table, in place of those with equal `keys`."""

    @abstractmethod
    def write(self, table: Table, rows: Callable[[], Rows], commit: Commit) -> None:
        """Commit rows that come grouped by partition and sorted by id. Nothing is shuffled."""

    @abstractmethod
    def delete(self, name: str, where: str) -> None:
        """Delete rows. `where` is SQL that both engines read; build it with `one_of`."""

    @abstractmethod
    def derive(
        self,
        snapshot: str,
        batch: int,
        columns: Sequence[str],
        derivation: Derivation,
        outputs: Sequence[tuple[Table, Append]],
    ) -> None:
        """Append to each output what `derivation` makes of one batch of documents."""

    @abstractmethod
    def beside_text(self, snapshot: str, chosen: "DataFrame", sizes: Mapping[str, int]) -> Rows:
        """Return `chosen` (with `id`, `batch`, `language`) plus each document's `url` and `text`.

        The rows come as `write` wants them. `sizes` has the characters in each language.
        """

    @abstractmethod
    def free(self, name: str, keep: Sequence[int], dry_run: bool = False) -> int | None:
        """Delete files that neither the table nor its versions in `keep` need.

        Return the bytes freed, or None where the platform decides by age.
        """

    @abstractmethod
    def compact(self, name: str, dry_run: bool = False) -> int | None:
        """Merge small files, changing no row. Return how many fewer there are, if that is known."""

    @abstractmethod
    def purge(self, name: str, keep: Sequence[int]) -> bool:
        """Like `free`, but at once on any platform. Return whether `keep` could be honoured."""

    @abstractmethod
    def sql_name(self, name: str) -> str: ...

    def erase(self, name: str, ids: "DataFrame", versions: Sequence[int]) -> dict[int, int]:
        """Commit each of `versions` again without the rows in `ids`, and return the new numbers.

        The last becomes the current version. The old files stay until they are purged.
        """
        spark, table, view = self._spark(), self.sql_name(name), f"erased_{uuid.uuid4().hex}"
        ids.select("id", "snapshot").createTempView(view)
        cleansed = {}
        for version in versions:
            with self.committing(name):
                if version != self.version(name):
                    spark.sql(f"RESTORE TABLE {table} TO VERSION AS OF {version:d}").collect()
                spark.sql(
                    f"MERGE INTO {table} old USING {view} gone "
                    "ON old.id = gone.id AND old.snapshot = gone.snapshot WHEN MATCHED THEN DELETE"
                ).collect()
            cleansed[version] = self.version(name)
        spark.catalog.dropTempView(view)
        return cleansed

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
