"""Functions that give Spark DataFrames: a lake's signals or corpus, or signals for any text."""

import os
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.config.language_codes import base_code
from redpajama_spark.engine.tasks import Batches, spark_schema
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import find_version
from redpajama_spark.lake.views import SignalViews
from redpajama_spark.models.fineweb2 import as_label
from redpajama_spark.models.store import ModelStore
from redpajama_spark.models.wordlists import WordLists, all_word_lists
from redpajama_spark.signals.registry import SIGNAL_SCHEMA

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def read_signals(spark: "SparkSession", lake: str | os.PathLike[str]) -> "DataFrame":
    """Return all that a recipe can see: a row per document, with signals, scores and cluster."""
    opened = LakeStore(lake, lambda: spark)
    opened.require_readable()
    return SignalViews(opened, opened.snapshots()).everything()


def read_corpus(
    spark: "SparkSession", lake: str | os.PathLike[str], release: str | None = None
) -> "DataFrame":
    """Return the latest corpus, a release by its name, or a kept version by its number."""
    return find_version(
        LakeStore(lake, lambda: spark), None if release is None else str(release)
    ).read()


def create_views(
    spark: "SparkSession", lake: str | os.PathLike[str], release: str | int | None = None
) -> list[str]:
    """Create the views that `sql` reads as temporary views of `spark`, and return their names.

    `decisions` and `corpus` are those of `release`, or of the latest version if there is one.
    """
    from redpajama_spark.report.views import spark_views

    opened = LakeStore(lake, lambda: spark)
    opened.require_readable()
    is_built = release is not None or opened.state.builds
    version = find_version(opened, None if release is None else str(release)) if is_built else None
    views = spark_views(opened, opened.snapshots(), version)
    for name, frame in views.items():
        frame().createOrReplaceTempView(name)
    return list(views)


def with_signals(df: "DataFrame") -> "DataFrame":
    """Return `df` plus the signal columns of its `text`, in place of any that it has already.

    A column `language` chooses the word lists; without one they are the English lists.
    """
    from pyspark.sql.types import StringType, StructField, StructType

    kept = [field for field in df.schema if field.name.lower() not in SIGNAL_SCHEMA.names]
    position = {field.name.lower(): index for index, field in enumerate(kept)}
    if "text" not in position or not isinstance(kept[position["text"]].dataType, StringType):
        raise UsageError(
            f"with_signals needs a string column `text`, and got: {df.schema.simpleString()}. "
            "Rename or cast the column that holds the text."
        )
    text, language = position["text"], position.get("language")
    lists = all_word_lists(ModelStore())

    def add_signals(batches: Batches) -> Batches:
        for batch in batches:
            languages = pa.repeat("en", len(batch)) if language is None else batch[language]
            signals = _measure_by_language(batch[text], languages, lists)
            yield pa.record_batch(
                [*batch.columns, *signals.columns], names=batch.schema.names + SIGNAL_SCHEMA.names
            )

    # mapInArrow binds by position, and cannot take a name with a dot in it.
    aliases = [f"_{index}" for index in range(len(df.columns))]
    plain = df.toDF(*aliases).select(
        *(a for a, f in zip(aliases, df.schema, strict=True) if f in kept)
    )
    own = [StructField(f.name, f.dataType, True, f.metadata) for f in kept]
    return plain.mapInArrow(add_signals, StructType([*own, *spark_schema(SIGNAL_SCHEMA)]))


def _measure_by_language(
    texts: pa.Array, languages: pa.Array, lists: dict[str, WordLists]
) -> pa.RecordBatch:
    from redpajama_spark.signals.measure import measure

    languages = languages.cast(pa.string()).fill_null("")
    parts, rows = [], []
    for language in languages.unique().to_pylist() or [""]:
        rows.append(pc.indices_nonzero(pc.equal(languages, language)))
        own = lists.get(base_code(language), WordLists())
        parts.append(measure(texts.take(rows[-1]), own, language=as_label(language)))
    restored = pa.Table.from_batches(parts).take(pc.sort_indices(pa.concat_arrays(rows)))
    return pa.record_batch([c.combine_chunks() for c in restored.columns], schema=SIGNAL_SCHEMA)
