"""What `verdicts` gives, but from a folder lake's stored decisions, without Spark."""

from collections.abc import Collection, Sequence
from typing import Any

from redpajama_spark.lake import duck as d
from redpajama_spark.lake.duck import Duck
from redpajama_spark.lake.schemas import DOCUMENTS, DUPLICATES, SIGNALS
from redpajama_spark.lake.versions import Version
from redpajama_spark.lake.views import CLUSTER_COLUMNS, FROM_DOCUMENTS
from redpajama_spark.recipes.inspection import effective_sql
from redpajama_spark.recipes.one_document import Document
from redpajama_spark.recipes.vocabulary import DUPLICATE, DUPLICATE_URL, is_line_array
from redpajama_spark.report.corpora import DecisionInputs
from redpajama_spark.report.duck_views import DuckViews
from redpajama_spark.report.pages import ids_named
from redpajama_spark.report.verdicts import (
    LISTED_COPIES,
    Documents,
    Verdicts,
    described_rule,
    shown_values,
)
from redpajama_spark.urls import page_key, site_of

_Row = dict[str, Any]


def stored_choices(
    duck: Duck, version: Version, all_inputs: Sequence[DecisionInputs], documents: Documents
) -> dict[str, _Row]:
    """Return each document's `dropped_by` and edits, and the copies that were preferred to it."""
    lake, found = version.lake, {}
    for inputs in all_inputs:
        ids = [one for one, row in documents.items() if row["snapshot"] in inputs.snapshots]
        own = sorted({documents[one]["snapshot"] for one in ids})
        rivals = list(version.build.decided_by) if inputs.across_snapshots else own
        views = DuckViews(duck, lake, rivals, version)
        clusters = _clusters(views, inputs, rivals, ids)
        edits = _by_id(duck, f"SELECT id, kept_lines, splices, copies FROM {views.members(ids)}")
        for one, row in _by_id(duck, f"FROM {views.decisions(ids)}").items():
            is_second = row["dropped_by"] == DUPLICATE_URL
            found[one] = {
                "dropped_by": row["dropped_by"],
                "cut_paragraphs": row["cut_paragraphs"],
                **edits.get(one, {}),
                "cluster": clusters.get(one),
                "preferred_capture": _preferred(views, inputs, documents[one])
                if is_second
                else None,
            }
    return found


def _clusters(
    views: DuckViews, inputs: DecisionInputs, snapshots: Sequence[str], ids: Collection[str]
) -> dict[str, _Row]:
    duck, at = views.duck, inputs.versions.get(DUPLICATES.name)
    own = _by_id(duck, f"FROM {duck.scan(DUPLICATES.name, snapshots, at, ids)}")
    if not own:
        return {}
    wanted = d.listed({row["cluster_id"] for row in own.values()})
    everyone = duck.scan(DUPLICATES.name, snapshots, at)
    members = f"SELECT id, cluster_id FROM {everyone} WHERE cluster_id IN {wanted}"
    listed = [row["id"] for row in duck.rows(f"{members} LIMIT {LISTED_COPIES + 1}")]
    decisions = views.decisions(listed if len(listed) <= LISTED_COPIES else None)
    kept = {
        row["cluster_id"]: row["id"]
        for row in duck.rows(
            f"SELECT cluster_id, min(id) AS id FROM ({members}) JOIN {decisions} USING (id) "
            "WHERE kept GROUP BY 1"
        )
    }
    named = _by_id(
        duck, f"SELECT id, url FROM {duck.scan(DOCUMENTS.name, snapshots, ids=kept.values())}"
    )
    return {
        one: {
            "id": row["cluster_id"],
            "size": row["cluster_size"],
            "similarity": row["similarity"],
            "kept": named.get(kept.get(row["cluster_id"], "")),
        }
        for one, row in own.items()
    }


def _preferred(views: DuckViews, inputs: DecisionInputs, document: Any) -> _Row | None:
    """Return the capture of the same page that was not dropped for its URL or by a rule."""
    lake, url = inputs.lake, document["url"]
    snapshots = lake.snapshots() if inputs.across_snapshots else [document["snapshot"]]
    ids = ids_named(lake, snapshots, [url], views.duck, most=LISTED_COPIES).get(url, [])
    rows = views.duck.rows(
        f"SELECT id, url FROM {views.duck.scan(DOCUMENTS.name, snapshots, ids=ids)} "
        f"JOIN {views.decisions(ids)} USING (id) "
        f"WHERE kept OR dropped_by = '{DUPLICATE}' ORDER BY id"
    )
    return next((row for row in rows if page_key(row["url"]) == page_key(url)), None)


def stored_rule_verdicts(
    duck: Duck, inputs: DecisionInputs, documents: Documents
) -> dict[str, Verdicts]:
    """Raises `Unsupported` for a rule that only Spark can evaluate."""
    ids = [one for one, row in documents.items() if row["snapshot"] in inputs.snapshots]
    recipe, found = inputs.recipe, {}
    snapshots = {documents[one]["snapshot"] for one in ids}
    tables = {
        name: _by_id(duck, f"FROM {duck.scan(name, snapshots, inputs.versions.get(name), ids)}")
        for name in (SIGNALS.name, *inputs.score_tables, DUPLICATES.name)
    }
    used = recipe.columns()
    absent = dict.fromkeys([*CLUSTER_COLUMNS, *used]) | {"cluster_size": 1}
    for one in tables[SIGNALS.name]:
        page = documents[one]
        if page["batch"] > inputs.through_batch.get(page["snapshot"], page["batch"]):
            continue
        row = absent | {name: page[name] for name in FROM_DOCUMENTS}
        for table in tables.values():
            row |= table.get(one, {})
        if "site" in used:
            row["site"] = site_of(page["domain"])
        document = Document(recipe, row)
        values = row | document.columns
        scalars = {
            n for n, v in values.items() if not (isinstance(v, list | bytes) or is_line_array(n))
        }
        rules = [
            described_rule(
                rule,
                condition,
                {
                    value: document.measurement(rule, value)
                    for value in shown_values(recipe, rule, page["language"], scalars)
                },
                document.verdict(rule),
            )
            for rule in recipe.rules()
            if (condition := effective_sql(recipe, rule, page["language"]))
        ]
        found[one] = Verdicts(rules, document.columns)
    return found


def _by_id(duck: Duck, query: str) -> dict[str, _Row]:
    return {row["id"]: row for row in duck.rows(query)}
