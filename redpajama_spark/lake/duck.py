"""Read a folder lake with DuckDB, in this process. It is given the files that our log lists."""

import glob
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.lake.data_files import DataFile
from redpajama_spark.lake.erased_files import may_hold
from redpajama_spark.lake.path_tables import PathTables, delta_uri
from redpajama_spark.lake.schemas import Table

_SCALARS = {
    "string": "VARCHAR",
    "binary": "BLOB",
    "bool": "BOOLEAN",
    "int8": "TINYINT",
    "int16": "SMALLINT",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "float": "FLOAT",
    "double": "DOUBLE",
}


def literal(text: str) -> str:
    return "'" + text.replace("\0", "").replace("'", "''") + "'"


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def listed(values: Iterable[str]) -> str:
    """Return the right-hand side of IN."""
    return f"({', '.join(map(literal, values)) or 'NULL'})"


def sql_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"{sql_type(kind.value_type)}[]"
    if pa.types.is_struct(kind):
        return f"STRUCT({', '.join(f'{name(f.name)} {sql_type(f.type)}' for f in kind)})"
    return "TIMESTAMPTZ" if pa.types.is_timestamp(kind) else _SCALARS[str(kind)]


class Duck:
    def __init__(self, tables: PathTables, connection: Any, folder: str) -> None:
        self.connection = connection
        # A local folder that lasts as long as the connection.
        self.folder = folder
        self._tables = tables

    def rows(self, query: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.connection.sql(query).to_arrow_table().to_pylist()
        return rows

    def scan(
        self,
        table: str,
        snapshots: Collection[str] | None = None,
        version: int | None = None,
        ids: Collection[str] | None = None,
        release: str | None = None,
    ) -> str:
        """Return a subquery for some rows of a table. It names only files that can hold them."""
        definition = self._tables.definition(table)
        by_snapshot = snapshots if definition.partitions[:1] == ("snapshot",) else None
        files = self._tables.files(table, by_snapshot, version)
        conditions = ["true"]
        if release:
            files = [file for file in files if file.partition["release"] == release]
        if snapshots is not None and by_snapshot is None:
            conditions.append(f"snapshot IN {listed(snapshots)}")
        if ids is not None:
            wanted = sorted(ids)
            files = [file for file in files if may_hold(file, wanted)]
            conditions.append(f"id IN {listed(wanted)}")
        nulls = ", ".join(f"NULL::{sql_type(f.type)} AS {name(f.name)}" for f in definition.schema)
        empty = f"(SELECT {nulls} LIMIT 0)"
        if not files:
            return empty
        # Older files may lack a column. Finding that out reads every file's footer.
        is_mixed = self._may_have_grown(definition)
        source = self._parquet(table, files, is_mixed)
        if is_mixed:
            source = f"(SELECT * FROM {source} UNION ALL BY NAME {empty})"
        # DuckDB's own reading of partitions would take them from the folders above the lake too.
        columns = ", ".join(
            f"regexp_extract(_file, '.*/{column}=([^/]*)/', 1) AS {column}"
            if column in definition.partitions
            # Spark writes times without their zone.
            else f"{name(column)}::{sql_type(field.type)} AS {name(column)}"
            for column, field in zip(definition.schema.names, definition.schema, strict=True)
        )
        return f"(FROM (SELECT {columns} FROM {source}) WHERE {' AND '.join(conditions)})"

    def _may_have_grown(self, table: Table) -> bool:
        """A column that is added later comes last, and not before the partitions as declared."""
        names = table.schema.names
        is_open_ended = names[-1] in table.added_columns and names[-1] not in table.partitions
        return is_open_ended or self._tables.schema(table.name).names != names

    def _parquet(self, table: str, files: Iterable[DataFile], is_mixed: bool) -> str:
        address = delta_uri(self._tables.address(table))
        paths = ", ".join(literal(glob.escape(storage.join(address, file.path))) for file in files)
        return (
            f"read_parquet([{paths}], filename = '_file', hive_partitioning = false, "
            f"union_by_name = {is_mixed})"
        )


@contextmanager
def open_duck(tables: PathTables) -> Iterator[Duck]:
    import duckdb

    with tempfile.TemporaryDirectory(prefix="redpajama-spark-") as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": folder,
        }
        with duckdb.connect(config=config) as connection:
            if not storage.is_local(tables.location):
                # With our own client, it has our credentials and needs no extension.
                connection.register_filesystem(storage.filesystem(tables.location)[0])
            # In a notebook without ipywidgets it is off, and even turning it off is an error.
            if connection.sql("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
                connection.execute("SET enable_progress_bar = false")
            connection.execute("SET TimeZone = 'UTC'; SET lock_configuration = true")
            yield Duck(tables, connection, folder)
