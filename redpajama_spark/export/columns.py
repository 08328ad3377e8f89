"""`--columns`: scores, signals and fields that travel to the trainer with the text."""

import json
import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import reduce
from itertools import product
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.export.formats.registry import COLUMNS
from redpajama_spark.lake.runs import read_runs
from redpajama_spark.lake.schemas import DOCUMENTS, PARTITIONS, SIGNALS
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import Version
from redpajama_spark.lake.views import (
    CLUSTER_COLUMNS,
    PAGE_FIELDS,
    SignalViews,
    one_row_each,
    shown_scores,
    tables_holding,
)
from redpajama_spark.recipes.model import Recipe

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

# On their way they have this prefix, so that no user's name meets one of the export's own.
_PREFIX = "column_"
_KEYS = ["id", *PARTITIONS]
_SEEN_BY_RULES = (*SIGNALS.schema.names, *CLUSTER_COLUMNS, *(field.name for field in PAGE_FIELDS))


def added_columns(given: Iterable[str]) -> tuple[str, ...]:
    names = dict.fromkeys(name.lower() for name in given)
    return tuple(name for name in names if name and name not in COLUMNS)


def check_columns(version: Version, snapshots: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Return the `scores_` tables that hold them, or that the recipe computes them from."""
    lake, scores = version.lake, shown_scores(version.lake)
    known = _stored_names(lake)
    recipes = [recipe for recipe, _ in _recipes_with(version, snapshots, columns)]
    read = {*columns, *(name for recipe in recipes for name in recipe.columns())}
    own = [name for recipe in recipes for name in recipe.named]
    for name in sorted(read.difference(own, known)):
        raise UsageError(
            f"--columns: the lake has no column '{name}'.{did_you_mean(name, [*known, *own])} "
            "For a field of the input, give `metadata`, or add it under scores.fields."
        )
    for recipe, name in product(recipes, sorted(set(columns).difference(known))):
        if name not in recipe.named:
            raise UsageError(
                f"--columns: some snapshots were built with the recipe '{recipe.name}', which has "
                f"no column '{name}'. Leave them out with --snapshot."
            )
    tables = tables_holding(scores, read)
    for table, name in product(tables, snapshots):
        if not lake.state.snapshots[name].is_annotated(table):
            raise UsageError(f"--columns: {table} lacks rows of {name}. Run `annotate` first.")
    for column, name in product(sorted(read.intersection(SIGNALS.added_columns)), snapshots):
        if not lake.state.snapshots[name].has_signal(column):
            raise UsageError(f"--columns: {name} lacks {column}. Run `annotate` first.")
    return tables


def _stored_names(lake: LakeStore) -> list[str]:
    scores = (name for held in shown_scores(lake).values() for name in held)
    return [*_SEEN_BY_RULES, *DOCUMENTS.schema.names, "copies", *scores]


def _recipes_with(
    version: Version, snapshots: Sequence[str], columns: Sequence[str]
) -> list[tuple[Recipe, list[str]]]:
    """If a column is stored nowhere: each recipe's own columns, and the snapshots that it built."""
    if set(columns) <= set(_stored_names(version.lake)):
        return []
    built = {name: version.build.decided_by[name] for name in snapshots}
    runs = read_runs(version.lake, f"run IN ({', '.join(map(str, set(built.values())))})")
    parts = ("name", "columns", "percentiles", "quantiles")
    return [
        (
            Recipe.model_validate(
                {key: run["recipe"][key] for key in parts if key in run["recipe"]}
            ),
            [name for name in snapshots if built[name] == run["run"]],
        )
        for run in runs
    ]


def with_columns(
    corpus: "DataFrame",
    own: Sequence["Column | str"],
    version: Version,
    snapshots: Sequence[str],
    columns: Sequence[str],
) -> "DataFrame":
    """Return the corpus's `own` columns, and then `columns`."""
    lake, joined = version.lake, [name for name in columns if name != "copies"]
    if not joined:
        return corpus.select(*own, *(corpus[name].alias(_PREFIX + name) for name in columns))
    of_page = [c for c in joined if c in DOCUMENTS.schema.names and c not in SIGNALS.schema.names]
    others, sides = [name for name in joined if name not in of_page], []
    if of_page:
        sides.append(lake.tables.read(DOCUMENTS.name, snapshots=snapshots).select(*_KEYS, *of_page))
    if others:
        built = _recipes_with(version, snapshots, others) or [(Recipe(name=""), list(snapshots))]
        parts = (
            _seen_by(recipe, SignalViews(lake, names), lake, others) for recipe, names in built
        )
        sides.append(reduce(lambda one, other: one.unionByName(other), parts))
    added = one_row_each(sides)
    renamed = added.select(*_KEYS, *(added[name].alias(_PREFIX + name) for name in joined))
    # With distinct keys, Spark leaves the join out of the passes that only measure the corpus.
    rows = corpus.withColumn(_PREFIX + "copies", corpus["copies"])
    rows = rows.join(renamed.dropDuplicates(_KEYS), _KEYS, "left")
    return rows.select(*own, *(_PREFIX + name for name in columns))


def _seen_by(
    recipe: Recipe, views: SignalViews, lake: LakeStore, columns: Sequence[str]
) -> "DataFrame":
    from redpajama_spark.recipes.columns import with_recipe_columns

    read = {*columns, *recipe.columns()}
    signals = views.signals(tables_holding(shown_scores(lake), read), read)
    signals = views.with_clusters(signals) if read.intersection(CLUSTER_COLUMNS) else signals
    rows = with_recipe_columns(signals, recipe).select(*_KEYS, *columns)
    decimals = [name for name, kind in rows.dtypes if kind.startswith("decimal")]
    return rows.select(*(rows[c].cast("double") if c in decimals else c for c in rows.columns))


def arrays_of(chunk: pa.RecordBatch) -> dict[str, pa.Array]:
    """Return the added columns of a chunk, by the names that the user gave."""
    found = {n.removeprefix(_PREFIX): chunk[n] for n in chunk.schema.names if n.startswith(_PREFIX)}
    # Spark gives times in its session's zone.
    in_utc = pa.timestamp("us", "UTC")
    return {n: a.cast(in_utc) if pa.types.is_timestamp(a.type) else a for n, a in found.items()}


def records_of(chunk: pa.RecordBatch) -> list[dict[str, Any]]:
    """Return a chunk's rows for JSON: `COLUMNS`, and then the added ones."""
    records: list[dict[str, Any]] = chunk.select(COLUMNS).to_pylist()
    for name, array in arrays_of(chunk).items():
        convert = json.loads if name == "metadata" else _for_json
        for record, value in zip(records, array.to_pylist(), strict=True):
            record[name] = None if value is None else convert(value)
    return records


def _for_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return value.hex() if isinstance(value, bytes) else value
