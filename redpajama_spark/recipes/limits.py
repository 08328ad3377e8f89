"""Check the conditions that limit scores to some documents. They are written like rules."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from redpajama_spark.errors import UsageError
from redpajama_spark.lake.schemas import SIGNALS
from redpajama_spark.lake.views import CLUSTER_COLUMNS, PAGE_FIELDS
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.check import check_condition
from redpajama_spark.recipes.grammar import RuleError, checked_condition
from redpajama_spark.recipes.model import stored_columns
from redpajama_spark.recipes.vocabulary import DISTRIBUTION_FUNCTIONS
from redpajama_spark.scores.scorer import LimitedScore, Score


def with_checked_limits(scores: Sequence[Score]) -> list[Score]:
    """Return `scores`, where each with a condition depends on the scores that it reads."""
    whole = [score for score in scores if not isinstance(score, LimitedScore)]
    columns = pa.schema([*SIGNALS.schema, *PAGE_FIELDS, *(f for one in whole for f in one.schema)])
    limited = [n for one in scores if isinstance(one, LimitedScore) for n in one.schema.names]
    unknown = dict.fromkeys(CLUSTER_COLUMNS, "is not known until dedup")
    unknown |= dict.fromkeys(limited, "is limited to some documents itself")

    def checked(score: Score) -> Score:
        if not isinstance(score, LimitedScore) or not score.where:
            return score
        try:
            where = checked_condition(score.where, "keep")
            used = stored_columns(where)
            for name in sorted(used & unknown.keys()):
                raise RuleError(f"uses {name}, which {unknown[name]}. Use another column.")
            for call in sql.calls(where, DISTRIBUTION_FUNCTIONS):
                raise RuleError(
                    f"uses {call.name}(), which moves as the lake grows. Give a number."
                )
            check_condition(where, columns)
        except RuleError as error:
            raise UsageError(f"The `where` of the score '{score.name}' {error}") from error
        read = (one.fingerprint for one in whole if used.intersection(one.schema.names))
        return replace(score, where=where, depends_on=tuple(sorted(read)))

    return list(map(checked, scores))
