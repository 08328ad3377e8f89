"""A user's CSV and Parquet files of values by key: their columns, and their rows as Arrow."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

from redpajama_spark import storage
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.models.store import ModelFile
from redpajama_spark.parquet import MAGIC, open_parquet
from redpajama_spark.scores.table_csv import DECIMAL_COMMA, inferred_type, open_csv, parser
from redpajama_spark.scores.value_types import TYPES, column_suffix, type_name

FIRST_ROWS = 50_000
_BATCH_ROWS = 10_000
_ROWS_IN_A_TASK = 2_000_000
# A copy that the lake keeps, or the URI of a file that is read where it is.
File = ModelFile | str
# The type of each column but the key, by the name that `column_suffix` gives it.
Types = Mapping[str, str]


@dataclass(frozen=True)
class Part:
    """What one task reads."""

    file: File
    row_groups: tuple[int, ...] | None = None


def name_of(file: File) -> str:
    return file if isinstance(file, str) else file.name


def stored_type(kind: str) -> str:
    return "double" if kind == DECIMAL_COMMA else kind


def types_in(file: File, key: str, declared: Types) -> dict[str, str]:
    """A CSV file without rows gives none."""
    name = name_of(file)
    with _opened(file) as (stream, is_parquet):
        if is_parquet:
            return types_of(open_parquet(stream).schema_arrow, name, key, declared)
        with open_csv(stream, name, key) as table:
            rows = [cells for _, cells in itertools.islice(table.rows, FIRST_ROWS)]
    _check_names(table.header, name, key, declared)
    if not rows:
        return {}
    return {
        column: declared.get(column)
        or inferred_type([row[place] for row in rows], f"The column '{column}' of {name}")
        for place, column in enumerate(table.header)
        if column not in (key, "")
    }


def types_of(schema: pa.Schema, name: str, key: str, declared: Types) -> dict[str, str]:
    """Columns of other types, such as lists of embeddings, are left out."""
    _check_names(list(map(column_suffix, schema.names)), name, key, declared)
    kinds = {column_suffix(field.name): type_name(field.type) for field in schema}
    # pandas stores its index under such a name.
    unwanted = (key, "", "index_level_0")
    usable = {c: declared.get(c, kind) for c, kind in kinds.items() if kind and c not in unwanted}
    if not usable:
        raise UsageError(f"{name} has no column of numbers, booleans or text but its key. Add one.")
    return usable


def _check_names(names: Sequence[str], name: str, key: str, declared: Types) -> None:
    for wanted in (key, *declared):
        if wanted not in names:
            remedy = "Name the key's column with `column`" if wanted == key else "Correct `types`"
            raise UsageError(
                f"{name} has no column '{wanted}', only {', '.join(names[:20])}. {remedy}."
                + did_you_mean(wanted, names)
            )
    if twice := [one for one in names if one and names.count(one) > 1]:
        raise UsageError(f"{name} has two columns called '{twice[0]}'. Rename one.")


def parts_of(file: File) -> list[Part]:
    """Cut a Parquet file into tasks. A CSV file is one."""
    with _opened(file) as (stream, is_parquet):
        if not is_parquet:
            return [Part(file)]
        metadata = open_parquet(stream).metadata
    groups = range(metadata.num_row_groups)
    step = max(1, len(groups) * _ROWS_IN_A_TASK // max(metadata.num_rows, 1))
    return [Part(file, tuple(groups[start : start + step])) for start in groups[::step]]


def row_schema(types: Types) -> pa.Schema:
    """The values are called by their place, since a user's names may clash with ours."""
    values = ((f"_{n}", TYPES[stored_type(kind)]) for n, kind in enumerate(types.values()))
    return pa.schema([("_key", pa.string()), *values])


def read_part(part: Part, key: str, types: Types) -> Batches:
    """Yield rows of `row_schema`."""
    name, schema = name_of(part.file), row_schema(types)
    with _opened(part.file) as (stream, is_parquet):
        if is_parquet:
            parquet = open_parquet(stream)
            stored = {column_suffix(column): column for column in parquet.schema_arrow.names}
            _require_columns(list(stored), name, [key, *types])
            wanted = [stored[column] for column in (key, *types)]
            for batch in parquet.iter_batches(_BATCH_ROWS, part.row_groups, wanted, False):
                columns = zip(wanted, schema, strict=True)
                yield pa.record_batch([batch[c].cast(f.type) for c, f in columns], schema=schema)
            return
        with open_csv(stream, name, key) as table:
            _require_columns(table.header, name, [key, *types])
            while rows := list(itertools.islice(table.rows, _BATCH_ROWS)):
                values = [
                    _parsed(rows, table.header.index(column), kind, name, column)
                    for column, kind in {key: "string", **types}.items()
                ]
                yield pa.record_batch(values, schema=schema)


def _require_columns(held: Sequence[str], name: str, wanted: Sequence[str]) -> None:
    if missing := [column for column in wanted if column not in held]:
        raise UsageError(
            f"{name} lacks the column '{missing[0]}' of the table's first file. Add it."
        )


def _parsed(
    rows: Sequence[tuple[int, list[str]]], place: int, kind: str, name: str, column: str
) -> pa.Array:
    parse = parser(kind)
    values: list[Any] = []
    try:
        values.extend(parse(cells[place]) for _, cells in rows)
    except ValueError:
        number, cells = rows[len(values)]
        raise UsageError(
            f"{name}, line {number}: '{cells[place][:50]}' is not a {kind}, as the column "
            f"'{column}' is. Correct it, or give the column another type in `types`."
        ) from None
    return pa.array(values, TYPES[stored_type(kind)])


@contextmanager
def _opened(file: File) -> Iterator[tuple[IO[bytes], bool]]:
    try:
        with storage.open_file(file if isinstance(file, str) else str(file.local_path())) as stream:
            is_parquet = stream.read(len(MAGIC)) == MAGIC
            stream.seek(0)
            yield stream, is_parquet
    except (OSError, pa.ArrowException) as error:
        raise UsageError(
            f"{name_of(file)} cannot be read ({str(error)[:200]}). Give a whole CSV or Parquet "
            "file. A folder, or a file of over 1 GB, must be where the executors can read it."
        ) from error
