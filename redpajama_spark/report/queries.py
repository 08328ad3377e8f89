"""Run SQL on a lake's views: in DuckDB on a folder lake, and in Spark on a catalog lake."""

import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import pyarrow as pa

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.lake import duck
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.lake.pins import reading
from redpajama_spark.lake.versions import Version, pinned
from redpajama_spark.recipes import sql
from redpajama_spark.report import read_only
from redpajama_spark.report.duck_views import DuckViews
from redpajama_spark.report.selection import among
from redpajama_spark.report.views import BUILT_VIEWS, VIEWS, spark_views

MAX_RESULT_BYTES = 1 << 30


def words_in(query: str) -> set[str]:
    """Return at least the names that a query uses."""
    return set(re.findall(r"\w+", query.lower()))


class Queries(ABC):
    dialect: str

    def __init__(self, job: Job, version: Version | None) -> None:
        self.job, self.version = job, version

    @abstractmethod
    def literal(self, text: str) -> str: ...

    @abstractmethod
    def uniform(self, text: str) -> str:
        """Return SQL for a number in [0, 1) that is a hash of `text`, the same in each dialect."""

    def run(self, query: str, ids: Collection[str] | None = None) -> pa.Table:
        """With `ids`, the views have only those documents."""
        read_only.check_length(query)
        words = words_in(query)
        built = [name for name in BUILT_VIEWS if name in words]
        if built and not self.version and re.search(rf"(?i)\b(from|join)\s+{built[0]}\b", query):
            raise UsageError(
                f"{self.job.lake.location} has no {built[0]} yet. Run `redpajama-spark run` first."
            )
        names = [name for name in VIEWS if name in words and (self.version or name not in built)]
        return self._run(query, names, ids)

    @abstractmethod
    def _run(self, query: str, views: list[str], ids: Collection[str] | None) -> pa.Table: ...

    def _refused(self, reason: str) -> UsageError:
        return UsageError(
            f"{reason.strip()[:1000]}\nThe SQL is {self.dialect}'s. The views are "
            f"{', '.join(VIEWS)}; `sql 'DESCRIBE signals'` lists the columns of one."
        )


class DuckQueries(Queries):
    dialect = "DuckDB"

    def __init__(self, job: Job, version: Version | None, opened: duck.Duck) -> None:
        super().__init__(job, version)
        self.views = DuckViews(opened, job.lake, job.snapshots, version)

    def literal(self, text: str) -> str:
        return duck.literal(text)

    def uniform(self, text: str) -> str:
        return f"(('0x' || substr(md5({text}), 1, 13))::BIGINT / {16**13})"

    def _run(self, query: str, views: list[str], ids: Collection[str] | None) -> pa.Table:
        import duckdb

        connection = self.views.duck.connection
        try:
            nodes = read_only.check_for_duckdb(connection, query)
            tables = {str(node.get("table_name")).strip('"').lower() for node in nodes}
            # DuckDB would do every join of `signals`, so it is given only those that can matter.
            columns = None if any(map(_reads_unnamed_columns, nodes)) else words_in(query)
            for name in tables.intersection(views):
                view = self.views.view(name, columns, ids)
                connection.execute(f"CREATE OR REPLACE VIEW {name} AS FROM {view}")
            reader = connection.sql(query).arrow(2048)
            return _whole_numbers(_gathered(reader, reader.schema))
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
            raise self._refused(str(error)) from error
        except (OSError, pa.ArrowException, duckdb.IOException) as error:
            # An error in the middle of the rows comes through Arrow, as text.
            is_own_file = "No files found" in str(error) and self.job.lake.location not in str(
                error
            )
            if is_own_file or re.match(
                r"(Conversion|Invalid Input|Out of Range) Error", str(error)
            ):
                raise self._refused(str(error)) from error
            raise


def _reads_unnamed_columns(node: Mapping[str, Any]) -> bool:
    kinds = node.get("class"), node.get("type"), node.get("ref_type")
    return any(
        kind in ("STAR", "POSITIONAL_REFERENCE", "SHOW_REF", "PIVOT", "NATURAL") for kind in kinds
    )


class SparkQueries(Queries):
    dialect = "Spark"

    def literal(self, text: str) -> str:
        return sql.quote(text)

    def uniform(self, text: str) -> str:
        return f"(bigint(conv(substr(md5({text}), 1, 13), 16, 10)) / {16**13}D)"

    def _run(self, query: str, views: list[str], ids: Collection[str] | None) -> pa.Table:
        from pyspark.errors import AnalysisException, ParseException
        from pyspark.sql.pandas.types import to_arrow_schema

        from redpajama_spark.recipes.decide import recipe_semantics

        read_only.check_for_spark(query)
        spark = self.job.lake.spark
        frames = spark_views(self.job.lake, self.job.snapshots, self.version)
        with recipe_semantics(spark), ExitStack() as undo:
            # The session may be the user's, with views of these names that must stay.
            own = {name: f"{name}_{uuid.uuid4().hex}" for name in views}
            for name, hidden in own.items():
                frame = frames[name]()
                (frame if ids is None else frame.where(among(ids))).createTempView(hidden)
                undo.callback(spark.catalog.dropTempView, hidden)
            try:
                result = spark.sql(_with_views(query, own))
                names = result.columns
            except (AnalysisException, ParseException) as error:
                raise self._refused(str(error).strip().partition("\n")[0]) from error
            # mapInArrow cannot take a name that repeats or has a dot in it.
            result = result.toDF(*(f"_{place}" for place in range(len(names))))
            schema = to_arrow_schema(result.schema)
            parts = result.mapInArrow(_serialised, "part binary").toLocalIterator()
            batches = (batch for row in parts for batch in pa.ipc.open_stream(bytes(row.part)))
            return _gathered(batches, schema).rename_columns(names)


def _with_views(query: str, views: Mapping[str, str]) -> str:
    """Return `query` after a WITH that gives each of `views` its usual name."""
    if not views:
        return query
    defined = ", ".join(f"{name} AS (SELECT * FROM {hidden})" for name, hidden in views.items())
    query = sql.on_one_line(query).removesuffix(";")
    if described := re.fullmatch(r"(?i)desc(?:ribe)? (?:table |query )?(.*)", query, re.DOTALL):
        inner = described[1].strip()
        target = views.get(inner.lower())
        return f"DESCRIBE {target}" if target else f"DESCRIBE QUERY {_with_views(inner, views)}"
    # The query's own WITH goes one level down, where its names may hide ours.
    return (
        f"WITH {defined} ({query})" if re.match(r"(?i)with\b", query) else f"WITH {defined} {query}"
    )


def _serialised(batches: Batches) -> Batches:
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        yield pa.record_batch([pa.array([sink.getvalue().to_pybytes()], pa.binary())], ["part"])


def _gathered(batches: Batches, schema: pa.Schema) -> pa.Table:
    parts, size = [], 0
    for batch in batches:
        size += batch.nbytes
        if size > MAX_RESULT_BYTES:
            raise UsageError(
                "The result is over 1 GiB. Add a LIMIT, or use `export` or `create_views`."
            )
        parts.append(batch)
    return pa.Table.from_batches(parts, parts[0].schema if parts else schema)


def _whole_numbers(rows: pa.Table) -> pa.Table:
    """DuckDB sums integers into 128 bits, which Arrow can hold only as decimals."""
    for place, field in enumerate(rows.schema):
        if field.type == pa.decimal128(38, 0):
            with suppress(pa.ArrowInvalid):
                rows = rows.set_column(place, field.name, rows[place].cast(pa.int64()))
    return rows


@contextmanager
def open_queries(job: Job, release: str | None) -> Iterator[Queries]:
    """The views `decisions` and `corpus` are those of `release`, or of the latest version."""
    lake = job.lake
    lake.require_readable()
    lake.snapshots(job.snapshot)
    with ExitStack() as stack:
        version = None
        if release or lake.state.builds:
            version = stack.enter_context(pinned(lake, release))
        else:
            stack.enter_context(reading(lake))
        if isinstance(lake.tables, PathTables):
            yield DuckQueries(job, version, stack.enter_context(duck.open_duck(lake.tables)))
        else:
            yield SparkQueries(job, version)
