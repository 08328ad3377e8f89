"""Recipes from YAML text, and signals tables from texts, for tests."""

import datetime
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.recipes.decide import drop_duplicates, judge, recipe_semantics
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.registry import SIGNAL_SCHEMA
from redpajama_spark.text.editing import apply_edits

OTHER_COLUMNS = {
    "id": (pa.string(), None),
    "text": (pa.string(), ""),
    "url": (pa.string(), None),
    "domain": (pa.string(), None),
    "date": (pa.timestamp("us", "UTC"), datetime.datetime(2024, 2, 21, tzinfo=datetime.UTC)),
    "snapshot": (pa.string(), "local"),
    "language": (pa.string(), "en"),
    "language_score": (pa.float64(), 0.99),
    "cluster_id": (pa.string(), None),
    "cluster_size": (pa.int64(), 1),
    "dclm_score": (pa.float64(), 0.5),
    "rps_doc_ml_wikiref_score": (pa.float64(), 0.5),
    "edu_score": (pa.float64(), 1.0),
    "quality_score": (pa.float64(), 0.5),
    "topic_label": (pa.string(), "health"),
    "model_tokens": (pa.int32(), 100),
    "license": (pa.string(), "cc-by-4.0"),
    "opted_out": (pa.bool_(), False),
    "robots_blocked": (pa.bool_(), False),
}
_ABSENT = ("text", "topic_label", "model_tokens", "robots_blocked")
_DEFAULT_LAKE = [name for name in OTHER_COLUMNS if name not in _ABSENT and "_score" not in name]
DEFAULT_SCHEMA = pa.schema(
    [
        *SIGNAL_SCHEMA,
        *((name, OTHER_COLUMNS[name][0]) for name in [*_DEFAULT_LAKE, "language_score"]),
    ]
)


def recipe_from(folder, yaml, name="mine"):
    path = folder / f"{name}.yaml"
    path.write_text(yaml, encoding="utf-8")
    return load_recipe(str(path))


def preset(name):
    """Return a preset with cuts for its bins, which put the usual scores in the middle."""
    cuts = {"en": [n / 10 for n in range(1, 20)]}
    keys = (f"quantile_bin({score}_score, 20)" for score in ("dclm", "edu"))
    return load_recipe(name).model_copy(update={"quantiles": dict.fromkeys(keys, cuts)})


def signals_of(spark, folder, documents):
    """Return a DataFrame over Parquet, text included, for documents given as {id: fields}."""
    rows = [
        {"id": id_, **(fields if isinstance(fields, dict) else {"text": fields})}
        for id_, fields in documents.items()
    ]
    columns = {
        name: pa.array([row.get(name, default) for row in rows], kind)
        for name, (kind, default) in OTHER_COLUMNS.items()
    }
    lists, pairs = (
        WordLists(None, ("badword",)),
        zip(columns["text"], columns["language"], strict=True),
    )
    measured = pa.Table.from_batches(
        [measure(pa.array([text]), lists, language=code.as_py()) for text, code in pairs]
    ).combine_chunks()
    path = folder / f"{uuid.uuid4().hex}.parquet"
    pq.write_table(pa.table(columns | {name: measured[name] for name in SIGNAL_SCHEMA.names}), path)
    return spark.read.parquet(str(path))


def outcomes(signals, recipe, by_url=False):
    """Return {id: reason} for dropped documents, and {id: edited text} for the others."""
    with recipe_semantics(signals.sparkSession):
        decided = drop_duplicates(judge(signals, recipe), by_url=by_url)
        rows = decided.select("id", "text", "dropped_by", "kept_lines", "splices").collect()
    assert len(rows) == len({row.id for row in rows})
    return {row.id: row.dropped_by for row in rows if row.dropped_by}, edited_texts(rows)


def edited_texts(rows):
    kept = [row.asDict(recursive=True) for row in rows if row.dropped_by is None]
    columns = (pa.array([row[name] for row in kept]) for name in ("text", "kept_lines", "splices"))
    texts = apply_edits(*columns).to_pylist()
    return {row["id"]: text for row, text in zip(kept, texts, strict=True)}
