"""What the lake has of a file that is read again, so that no record is stored or counted twice."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.ingest.plan import SnapshotPlan
from redpajama_spark.inputs.ranges import DAMAGE
from redpajama_spark.inputs.sources import Source
from redpajama_spark.lake.ids import document_id, id_prefix
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS, REMOVED
from redpajama_spark.lake.staging import StagedSource
from redpajama_spark.lake.store import LakeStore

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# By source key.
Positions = dict[str, NDArray[np.int64]]


@dataclass
class EarlierReads:
    """Of one batch's sources."""

    plan: SnapshotPlan
    # For files that are read whole: the positions of their stored documents.
    stored: Positions = field(default_factory=dict)
    # For selections: the records that are not to be fetched again.
    _seen: Positions = field(default_factory=dict)
    # For selections, by reason: the damaged records that are.
    _damaged: dict[str, Positions] = field(default_factory=dict)

    @classmethod
    def look_up(
        cls, lake: LakeStore, plan: SnapshotPlan, sources: Sequence[Source]
    ) -> "EarlierReads":
        again, reads = [s for s in sources if s.key in plan.read_before], cls(plan)

        def table(name: str) -> "DataFrame":
            return lake.tables.read(name, snapshots=[plan.snapshot])

        if whole := [source.key for source in again if source.selection is None]:
            reads.stored = _positions(table(DOCUMENTS.name), plan.snapshot, whole)
        if chosen := [source.key for source in again if source.selection is not None]:
            rejects, retried = table(REJECTS.name), DAMAGE if plan.retries_damaged else ()
            for reason in retried:
                damaged = rejects.where(rejects.reason == reason)
                reads._damaged[reason] = _positions(damaged, plan.snapshot, chosen)
                rejects = rejects.where(rejects.reason != reason)
            rows = table(DOCUMENTS.name).select("id").union(rejects.select("id"))
            if lake.state.removals:
                rows = rows.union(lake.tables.read(REMOVED.name).select("id"))
            reads._seen = _positions(rows, plan.snapshot, chosen)
        return reads

    def left_of(self, source: Source) -> Source:
        """Return a source without the chosen records that were read before."""
        if source.selection is None or source.key not in self._seen:
            return source
        return replace(source, selection=source.selection.without(self._seen[source.key]))

    def complete(self, staged: StagedSource, source: Source) -> None:
        """Make the row of a selection count what earlier ones read of its file."""
        if source.selection is None:
            return
        row: Mapping[str, Any] | None = self.plan.selected_before.get(source.key)
        staged.stored_before = row["documents"] if row else None
        if staged.status == "failed":
            return
        digests = {source.selection.digest, *(row["selections"].split() if row else ())}
        staged.selections = " ".join(sorted(digests))
        if row:
            reasons = Counter(json.loads(row["reject_reasons"]))
            for reason, positions in self._damaged.items():
                again = np.intersect1d(positions[source.key], source.selection.records[:, 0])
                staged.retried += [document_id(staged.id_prefix, at) for at in again.tolist()]
                reasons[reason] -= len(again)
            staged.documents += row["documents"]
            staged.reject_reasons += reasons
            if any(staged.reject_reasons[reason] for reason in DAMAGE):
                staged.status = "damaged"


def _positions(rows: "DataFrame", snapshot: str, keys: Sequence[str]) -> Positions:
    from pyspark.sql import functions as F

    by_prefix = {id_prefix(snapshot, key): key for key in keys}
    prefix, position = F.substring("id", 1, 16), F.conv(F.substring("id", 17, 16), 16, 10)
    found = (
        rows.where(prefix.isin(*by_prefix))
        .groupBy(prefix)
        .agg(F.collect_list(position.cast("long")))
    )
    positions = {key: np.empty(0, np.int64) for key in keys}
    return positions | {by_prefix[p]: np.array(at, np.int64) for p, at in found.toLocalIterator()}
