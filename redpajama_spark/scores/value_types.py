"""The types that a user's own columns can have."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

TYPES = {"double": pa.float64(), "long": pa.int64(), "boolean": pa.bool_(), "string": pa.string()}
_FAMILIES = {
    "boolean": pa.types.is_boolean,
    "long": pa.types.is_integer,
    "double": lambda kind: pa.types.is_floating(kind) or pa.types.is_decimal(kind),
    "string": lambda kind: str(kind) in ("string", "large_string", "string_view"),
}


def type_name(kind: pa.DataType) -> str | None:
    """Return the one of TYPES that holds values of `kind`, if any does."""
    plain = kind.value_type if pa.types.is_dictionary(kind) else kind
    return next((name for name, is_member in _FAMILIES.items() if is_member(plain)), None)


def nan_as_null(values: pa.Array) -> pa.Array:
    """To Spark NaN is larger than any number, so it would pass a rule such as `score > 0.5`."""
    is_float = pa.types.is_floating(values.type)
    return pc.if_else(pc.is_nan(values), None, values) if is_float else values


def column_suffix(name: object) -> str:
    """Return `my_score` for `My Score`: what a rule can write without quotes."""
    return re.sub(r"\W+", "_", str(name).lower()).strip("_")


def prefixed_schema(prefix: str, columns: Iterable[Sequence[str]]) -> pa.Schema:
    """`columns` are pairs of a name and a type. An empty name stands for `prefix` itself."""
    return pa.schema(
        (f"{prefix}_{column_suffix(name)}" if name else prefix, TYPES[kind])
        for name, kind in columns
    )
