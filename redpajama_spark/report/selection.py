"""The documents that a command looks at: all, a sample of whole clusters, or a few by id."""

import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from redpajama_spark.config.entries import as_share
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.schemas import DOCUMENTS, PARTITIONS, Table
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of, uniform
from redpajama_spark.lake.views import SignalViews

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_BROADCAST_IDS = 2_000_000
_LISTED_RANGES = 200
_PREFIX_DIGITS = 16


@dataclass(frozen=True)
class Selection:
    narrow: Callable[["DataFrame"], "DataFrame"] = lambda rows: rows
    """Keeps the selected rows of any frame with an `id`."""
    is_cheap: bool = True
    """Whether `narrow` shuffles nothing, and so suits wide rows."""


EVERYTHING = Selection()


def parse_share(given: str | float | None) -> float | None:
    """Read `--sample`. None means everything."""
    try:
        return as_share(given)
    except ValueError:
        raise UsageError(
            f"--sample is '{given}'. Give a share of the lake, such as 0.01 or 1%."
        ) from None


def sampled(lake: LakeStore, share: float | None) -> Selection:
    """Select clusters as they are now, so that both corpora of a comparison get the same pages."""
    if share is None:
        return EVERYTHING
    views = SignalViews(lake, lake.snapshots())
    clustered = views.with_clusters(views.signals().select("id", *PARTITIONS))
    # `evaluate` never uses the seed -1, so its draws are independent of this sample.
    ids = clustered.where(f"{uniform('coalesce(cluster_id, id)', -1)} < {share!r}D").select("id")
    documents = sum(snapshot.documents for snapshot in lake.state.snapshots.values())
    is_small = documents * share <= _BROADCAST_IDS
    chosen = ids.hint("broadcast") if is_small else ids
    return Selection(lambda rows: rows.join(chosen, "id", "left_semi"), is_small)


def with_ids(ids: Collection[str]) -> Selection:
    return Selection(lambda rows: rows.where(among(ids)))


def among(ids: Collection[str]) -> str:
    """Return SQL that holds for these ids, and lets a reader skip the files that have none.

    For a long list, readers skip files only by its lowest and highest value. So this adds a
    narrow range for each source.
    """
    by_source = itertools.groupby(sorted(ids), lambda one: one[:_PREFIX_DIGITS])
    groups = [list(group) for _, group in by_source]
    listed = one_of("id", ids)
    if not 0 < len(groups) <= _LISTED_RANGES:
        return listed
    ranges = [f"id >= '{group[0]}' AND id <= '{group[-1]}'" for group in groups]
    return f"({_any_of(ranges)} AND {listed})"


def _any_of(conditions: Sequence[str]) -> str:
    """A balanced tree, since parsers and planners recurse into a long chain."""
    half = len(conditions) // 2
    if not half:
        return f"({conditions[0]})"
    return f"({_any_of(conditions[:half])} OR {_any_of(conditions[half:])})"


def rows_by_id(
    lake: LakeStore, ids: Collection[str], columns: Sequence[str], table: Table = DOCUMENTS
) -> dict[str, dict[str, Any]]:
    """Bring a few rows to the driver, from only the files whose range of ids can hold them."""
    if not ids:
        return {}
    rows = lake.tables.rows(table, list(dict.fromkeys(["id", *columns])), among(ids))
    return {row["id"]: row for row in rows.to_pylist()}
