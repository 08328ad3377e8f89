"""Scopes: the groups of snapshots that are deduplicated and built together."""

from collections.abc import Sequence
from typing import Any

from redpajama_spark.job.job import Job
from redpajama_spark.lake.state import LakeState


def scopes(job: Job) -> list[list[str]]:
    """With `dedup.scope: all`, a change to one snapshot can reach every other."""
    selected, state = job.snapshots, job.lake.state
    if job.settings.dedup.scope == "all":
        everything = [name for name in job.lake.snapshots() if state.snapshots[name].documents]
        return [everything] if everything else []
    return [[name] for name in selected if state.snapshots[name].documents]


def contents(state: LakeState, snapshots: Sequence[str], tables: Sequence[str]) -> list[Any]:
    """Return a value that changes whenever these snapshots' rows in these tables do."""
    return [
        [name, snapshot.taken_down, annotation.writer, annotation.through_batch]
        for name in snapshots
        for snapshot in [state.snapshots[name]]
        for table in tables
        if (annotation := snapshot.annotations.get(table))
    ]
