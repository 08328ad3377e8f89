"""The scores that need a Spark query: joins, and scores that are limited to some documents.

They come after the others, whose columns their conditions may read. Only the documents that are
chosen, or that match, get a row.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from redpajama_spark.annotate.worker import Annotator
from redpajama_spark.engine.tasks import Batches, Rows
from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.lake.schemas import DOCUMENTS, PARTITIONS, Table
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.tables import in_files, uniform
from redpajama_spark.lake.views import SignalViews, tables_holding
from redpajama_spark.recipes.model import Recipe, stored_columns
from redpajama_spark.recipes.translate import plain_sql
from redpajama_spark.scores.scorer import JoinedScore, LimitedScore, Score, unlimited

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_KEYS = ("id", "batch", *PARTITIONS)
# A share is the same documents for every score, so that two models can be compared on them.
_SAMPLE_SEED = -2
# Given a snapshot, some of its batches and an annotator: the rows to append.
RowsOf = Callable[[str, Sequence[int], Annotator], Rows]


def plan_rows(job: Job, score: Score, table: Table, scratch: Scratch) -> RowsOf:
    """The rows must be written inside `recipe_semantics`."""
    inner, tables = unlimited(score), job.lake.tables
    prepared = inner.prepare(scratch) if isinstance(inner, JoinedScore) else None

    def rows_of(snapshot: str, batches: Sequence[int], annotator: Annotator) -> Rows:
        within = f"batch BETWEEN {batches[0]:d} AND {batches[-1]:d}"
        chosen = None
        if isinstance(score, LimitedScore):
            found = _chosen(job, score, snapshot).where(within).select(*_KEYS, "doc_chars")
            chosen = scratch.keep(found, "chosen")
        if isinstance(inner, JoinedScore) and prepared is not None:
            documents = tables.read(DOCUMENTS.name, snapshots=[snapshot]).where(within)
            if chosen is not None:
                documents = documents.join(chosen, "id", "left_semi")
            count = sum(job.lake.state.snapshots[snapshot].batches[number] for number in batches)
            return in_files(table, inner.join(documents, prepared), count)
        assert chosen is not None
        totals = chosen.groupBy("language").sum("doc_chars").collect()
        needed = {"text", *annotator.inputs([table])}.difference(_KEYS)
        sizes = {language: characters + 1 for language, characters in totals}
        joined = tables.join_documents(snapshot, chosen.select(*_KEYS), sizes, sorted(needed))

        def scored(documents: Batches) -> Batches:
            return (rows for _, rows in annotator(documents, [table]))

        return joined.then(scored)

    return rows_of


def _chosen(job: Job, score: LimitedScore, snapshot: str) -> "DataFrame":
    from pyspark.errors import AnalysisException

    used = stored_columns(score.where) if score.where else set()
    tables = tables_holding(job.lake.state.score_columns, used)
    rows = SignalViews(job.lake, [snapshot]).signals(tables, used)
    if score.sample:
        rows = rows.where(f"{uniform('id', _SAMPLE_SEED)} < {score.sample!r}D")
    if score.where:
        try:
            rows = rows.where(plain_sql(Recipe(name=score.name), score.where, "keep"))
            _ = rows.schema  # Over Spark Connect nothing is checked until it is asked for.
        except AnalysisException as error:
            raise UsageError(
                f"Spark refuses the `where` of the score '{score.name}'. Correct it. "
                + str(error).strip().splitlines()[0][:500]
            ) from error
    return rows
