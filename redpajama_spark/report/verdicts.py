"""Why a corpus keeps or drops each of a few documents: rule by rule, and among its copies."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from redpajama_spark.lake.schemas import DUPLICATES
from redpajama_spark.recipes.model import Recipe, Rule
from redpajama_spark.recipes.vocabulary import DUPLICATE, DUPLICATE_URL
from redpajama_spark.report.corpora import ComparedCorpus, DecisionInputs
from redpajama_spark.report.selection import EVERYTHING, among, with_ids
from redpajama_spark.urls import page_key

if TYPE_CHECKING:
    from pyspark.sql import Row

Documents = Mapping[str, Mapping[str, Any]]
LISTED_COPIES = 10_000


class Verdicts(NamedTuple):
    """Each rule that applies to a document, and the values of the recipe's own columns."""

    rules: list[dict[str, Any]]
    columns: dict[str, Any]


def choices(corpus: ComparedCorpus, documents: Documents) -> dict[str, dict[str, Any]]:
    """Return each document's `dropped_by` and edits, and the copies that were preferred to it."""
    from pyspark.sql import functions as F

    from redpajama_spark.lake import page_keys

    ids = list(documents)
    clusters, copies = _clusters(corpus.decision_inputs[0], ids)
    by_url = any(inputs.by_url for inputs in corpus.decision_inputs)
    is_listed = not by_url and len(copies) <= LISTED_COPIES
    decided = corpus.decisions(with_ids({*ids, *copies}) if is_listed else EVERYTHING)
    wanted = F.expr(among(ids)) | F.col("cluster_id").isin(*clusters) & F.isnull("dropped_by")
    if by_url:
        pages = {page_key(document["url"]) or "" for document in documents.values()}
        decided = decided.withColumn("page", page_keys.page_key(F.col("url")))
        is_best = F.expr(f"coalesce(dropped_by, '{DUPLICATE}') = '{DUPLICATE}'")
        wanted |= is_best & F.col("page").isin(*pages)
    rows = sorted(decided.where(wanted).collect(), key=lambda row: row.id)
    kept = {row.cluster_id: row for row in reversed(rows) if row.dropped_by is None}
    return {
        row.id: {
            "dropped_by": row.dropped_by,
            "kept_lines": row.kept_lines if row.dropped_by is None else None,
            "splices": row.asDict(True)["splices"] if row.dropped_by is None else None,
            "copies": row.copies if row.dropped_by is None else None,
            "cut_paragraphs": row.asDict(True)["cut_paragraphs"],
            "cluster": _cluster(row, kept.get(row.cluster_id)),
            "preferred_capture": _preferred_capture(row, rows),
        }
        for row in rows
        if row.id in documents
    }


def _clusters(inputs: DecisionInputs, ids: Sequence[str]) -> tuple[set[str], list[str]]:
    """Return the clusters of `ids`, and their members unless there are too many to list."""
    table = inputs.lake.tables.read(DUPLICATES.name, inputs.versions.get(DUPLICATES.name))
    own = table.where(among(ids)).select("cluster_id")
    members = table.join(own.hint("broadcast"), "cluster_id", "left_semi")
    rows = members.select("id", "cluster_id").limit(LISTED_COPIES + 1).collect()
    clusters = own.collect() if len(rows) > LISTED_COPIES else rows
    return {row.cluster_id for row in clusters}, [row.id for row in rows]


def _cluster(row: "Row", kept: "Row | None") -> dict[str, Any] | None:
    if row.cluster_id is None:
        return None
    return {
        "id": row.cluster_id,
        "size": row.cluster_size,
        "similarity": row.similarity,
        "kept": _named(row if row.dropped_by is None else kept),
    }


def _preferred_capture(row: "Row", rows: Sequence["Row"]) -> dict[str, Any] | None:
    if row.dropped_by != DUPLICATE_URL:
        return None
    best = [other for other in rows if other.page == row.page]
    best = [other for other in best if other.dropped_by in (None, DUPLICATE)]
    # URLs may have been compared within each snapshot, and then each has a winner.
    return _named(max(best, key=lambda other: other.snapshot == row.snapshot, default=None))


def _named(row: "Row | None") -> dict[str, Any] | None:
    return None if row is None else {"id": row.id, "url": row.url}


def rule_verdicts(inputs: DecisionInputs, documents: Documents) -> dict[str, Verdicts]:
    """Return every rule that applies to each document, with its values and whether it passed."""
    from redpajama_spark.recipes.inspection import effective_sql, measurement, verdict

    ids = [one for one, document in documents.items() if document["snapshot"] in inputs.snapshots]
    recipe, rules = inputs.recipe, inputs.recipe.rules()
    if not ids or not (rules or recipe.named):
        return {}
    signals = inputs.signals(with_ids(ids))
    scalars = {n.lower() for n, kind in signals.dtypes if not kind.startswith(("array", "binary"))}
    shown = {
        (rule.name, language): list(shown_values(recipe, rule, language, scalars))
        for rule in rules
        for language in {documents[one]["language"] for one in ids}
    }
    columns = {(rule.name, ""): verdict(recipe, rule) for rule in rules}
    for rule in rules:
        values = {value for (name, _), some in shown.items() if name == rule.name for value in some}
        columns |= {(rule.name, value): measurement(recipe, rule, value) for value in values}
    aliased = (column.alias(f"_{place}") for place, column in enumerate(columns.values()))
    found = {}
    for row in signals.select(*aliased, "id", *recipe.named).collect():
        cells, language = dict(zip(columns, row, strict=False)), documents[row.id]["language"]
        described = [
            described_rule(
                rule,
                condition,
                {value: cells[rule.name, value] for value in shown[rule.name, language]},
                cells[rule.name, ""],
            )
            for rule in rules
            if (condition := effective_sql(recipe, rule, language))
        ]
        found[row.id] = Verdicts(described, {name: row[name] for name in recipe.named})
    return found


def shown_values(recipe: Recipe, rule: Rule, language: str, scalars: set[str]) -> Iterator[str]:
    """Yield the expression that a rule compares with a threshold, or else its columns."""
    from redpajama_spark.recipes.inspection import comparison
    from redpajama_spark.recipes.model import stored_columns

    form = rule.sql_for(language)
    if form and rule.part != "keep_lines":
        compared = comparison(recipe, rule, language)
        yield from [compared.value] if compared else sorted(stored_columns(form) & scalars)


def described_rule(
    rule: Rule, condition: str, values: dict[str, Any], verdict: Any
) -> dict[str, Any]:
    about = {"name": rule.name, "part": rule.part, "condition": condition, "values": values}
    if rule.part != "keep_lines":
        return about | {"passed": verdict}
    failing = [line for line, passes in enumerate(verdict or [], start=1) if not passes]
    return about | {"passed": not failing, "failing_lines": failing}
