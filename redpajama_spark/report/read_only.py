"""Refuse a query that could do more than read. The parse tree decides, not the first word."""

import json
from collections.abc import Iterator
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from redpajama_spark.errors import UsageError
from redpajama_spark.lake.duck import literal
from redpajama_spark.recipes.sql import calls

MAX_QUERY_CHARS = 1_000_000
_ONLY_READS = "`sql` only reads: give one SELECT or DESCRIBE."
# DuckDB takes `WITH x AS (COPY ...) SELECT 1` for a SELECT, and runs the COPY.
_DUCKDB_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "CTE_NODE", "RECURSIVE_CTE_NODE"}
_DUCKDB_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "repeat", "json_each", "json_tree"),
    *("read_csv", "read_csv_auto", "read_parquet", "read_json", "read_json_auto", "read_ndjson"),
}
_SPARK_WRITES = (exp.DML, exp.DDL, exp.Command, exp.MultitableInserts, exp.Into, exp.QueryTransform)
_SPARK_UNSAFE = {"reflect", "try_reflect", "java_method", "identifier"}


def check_length(query: str) -> None:
    if not query.strip() or len(query) > MAX_QUERY_CHARS:
        raise UsageError(f"Give a query, of up to {MAX_QUERY_CHARS:,} characters.")


def check_for_duckdb(connection: Any, query: str) -> list[dict[str, Any]]:
    """Return the nodes of its parse tree. Raises DuckDB's own error if it has none."""
    if [statement.type.name for statement in connection.extract_statements(query)] != ["SELECT"]:
        raise UsageError(_ONLY_READS)
    [(text,)] = connection.sql(f"SELECT json_serialize_sql({literal(query)})").fetchall()
    tree = json.loads(text)
    if tree["error"]:
        raise UsageError(_ONLY_READS)
    nodes = list(_nodes(tree))
    for node in nodes:
        kind = node.get("type")
        if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _DUCKDB_NODES:
            raise UsageError(_ONLY_READS)
        if kind == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "")
            if name.lower() not in _DUCKDB_TABLE_FUNCTIONS:
                raise UsageError(f"{_ONLY_READS} It does not call {name}().")
    return nodes


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            yield value
        if isinstance(value, dict | list):
            waiting.extend(value.values() if isinstance(value, dict) else value)


def check_for_spark(query: str) -> None:
    if "${" in query:
        raise UsageError("The query holds `${`, which Spark would replace. Write '$' || '{'.")
    try:
        statements = [tree for tree in sqlglot.parse(query, dialect="spark") if tree]
    except (SqlglotError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"The query is not valid Spark SQL: {reason} {_ONLY_READS}") from error
    if len(statements) != 1 or not isinstance(statements[0], exp.Query | exp.Describe):
        raise UsageError(_ONLY_READS)
    if statements[0].find(*_SPARK_WRITES):
        raise UsageError(_ONLY_READS)
    for call in calls(query, _SPARK_UNSAFE):
        raise UsageError(f"{_ONLY_READS} It does not call {call.name}().")
