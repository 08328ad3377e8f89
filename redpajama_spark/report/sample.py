"""A few pages, chosen by a seeded hash among those that meet some conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.lake.schemas import DOCUMENTS, SIGNALS
from redpajama_spark.lake.versions import Version
from redpajama_spark.lake.views import FROM_DOCUMENTS
from redpajama_spark.recipes.vocabulary import BUILT_IN_REASONS
from redpajama_spark.report.corpora import StoredCorpus
from redpajama_spark.report.queries import Queries, words_in

_SHOWN = ("id", "url", "title", "snapshot", "language")
_DECIDED = ("kept", "dropped_by")


@dataclass(frozen=True)
class Choice:
    kept: bool = False
    dropped_by: str | None = None
    where: str | None = None
    cluster: str | None = None


def sample_pages(queries: Queries, choice: Choice, count: int, seed: int) -> dict[str, Any]:
    pages, draw = _pages(queries, choice), queries.uniform(f"id || '/{seed:d}'")
    ids = queries.run(f"SELECT id FROM {pages} ORDER BY {draw}, id LIMIT {count:d}")[0].to_pylist()
    matching = len(ids)
    if matching == count:
        matching = queries.run(f"SELECT count(*) FROM {pages}")[0][0].as_py()
    return {
        "corpus": StoredCorpus(queries.version).describe() if queries.version else None,
        "matching": matching,
        "pages": _shown(queries, ids) if ids else [],
    }


def _pages(queries: Queries, choice: Choice) -> str:
    """Return what follows FROM. Only the views that the conditions name are joined."""
    conditions, version = [], queries.version
    if choice.kept and choice.dropped_by is not None:
        raise UsageError("Give --kept or --dropped-by, not both.")
    if choice.kept:
        conditions.append("kept")
    if choice.dropped_by is not None and version:
        conditions.append(f"dropped_by = {queries.literal(_reason(version, choice.dropped_by))}")
    if choice.cluster is not None:
        # The id of any of its pages will do.
        given = queries.literal(choice.cluster.strip().lower())
        cluster = f"SELECT cluster_id FROM duplicates WHERE id = {given} OR cluster_id = {given}"
        conditions.append(f"id IN (SELECT id FROM duplicates WHERE cluster_id IN ({cluster}))")
    words = words_in(choice.where or "")
    if choice.where is not None:
        # The newline ends a comment.
        conditions.append(f"({choice.where}\n)")
    decided = choice.kept or choice.dropped_by is not None or not words.isdisjoint(_DECIDED)
    if decided and not version:
        raise UsageError("This lake has no corpus yet. Run `redpajama-spark run` first.")
    source, joins = "documents", []
    if choice.where is not None and any(
        s.annotations for s in queries.job.lake.state.snapshots.values()
    ):
        only_there = set(DOCUMENTS.schema.names) - {*SIGNALS.schema.names, *FROM_DOCUMENTS}
        source = "signals"
        if named := sorted(words & only_there):
            joins.append(f"JOIN (SELECT id, {', '.join(named)} FROM documents) pages USING (id)")
    elif decided and choice.where is None:
        source, decided = "decisions", False
    if decided:
        joins.append("LEFT JOIN (SELECT id, kept, dropped_by FROM decisions) decided USING (id)")
    return f"{source} {' '.join(joins)} WHERE {' AND '.join(conditions) or 'true'}"


def _reason(version: Version, given: str) -> str:
    recipes = [inputs.recipe for inputs in StoredCorpus(version).decision_inputs]
    rules = [rule.name for recipe in recipes for rule in recipe.rules("keep", "keep_after")]
    later = (reason for recipe in recipes for reason in recipe.later_reasons())
    known = list(dict.fromkeys([*rules, *BUILT_IN_REASONS, *later]))
    for name in (given, *(name for name in known if name.lower() == given.strip().lower())):
        if name in known:
            return name
    raise UsageError(
        f"--dropped-by {given}: no rule of the recipe '{version.build.recipe_name}' that drops "
        f"pages has that name.{did_you_mean(given, known)} The reasons are: {', '.join(known)}."
    )


def _shown(queries: Queries, ids: Sequence[str]) -> list[dict[str, Any]]:
    """A kept page has its text as the corpus has it, and any other as it was ingested."""
    shown = ", ".join(f"documents.{column}" for column in _SHOWN)
    query = f"SELECT {shown}, false AS kept, NULL AS dropped_by, text FROM documents"
    if queries.version:
        query = (
            f"SELECT {shown}, coalesce(kept, false) AS kept, dropped_by, "
            "coalesce(corpus.text, documents.text) AS text "
            "FROM documents LEFT JOIN decisions USING (id) LEFT JOIN corpus USING (id)"
        )
    pages = {row["id"]: row for row in queries.run(query, ids).to_pylist()}
    return [pages[one] for one in ids]
