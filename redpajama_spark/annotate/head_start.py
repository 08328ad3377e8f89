"""Annotate stored batches on the cores that would stand idle while ingest waits for its last files.

Only the data files are written. The stage `annotate` commits them, so a kill merely loses them.
"""

from redpajama_spark.annotate.missing import find_missing, lacking_tables, skip_committed
from redpajama_spark.annotate.run import BatchGroup, group_batches, plan_write
from redpajama_spark.engine.overlap import Steps
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import Meter
from redpajama_spark.lake.path_tables import PathTables

# With fewer cores, too little stands idle to be worth the work that a kill would lose.
LEAST_CORES = 64
# A few minutes of work.
DOCUMENTS_PER_CORE = 600_000


class HeadStart:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.prepared: list[BatchGroup] = []

    def __call__(self, snapshot: str, cores: int) -> Steps:
        """Take the snapshot's next batches that are committed, if there is room for more."""
        job, lake = self._job, self._job.lake
        room = cores * DOCUMENTS_PER_CORE - sum(one.documents for one in self.prepared)
        if cores < LEAST_CORES or room <= 0 or not isinstance(lake.tables, PathTables):
            return
        missing = find_missing(job, [snapshot])
        if any(rows.changes for rows in missing):
            return
        skip_committed(lake, missing)
        taken = {n for one in self.prepared if one.snapshot == snapshot for n in one.batches}
        lacking = lacking_tables(lake, snapshot, missing)
        left = {number: tables for number, tables in lacking.items() if number not in taken}
        sizes = lake.state.snapshots[snapshot].batches
        if group := next(group_batches(sizes, left, room), None):
            numbers, tables = group
            one = BatchGroup(snapshot, numbers, tables, sum(sizes[number] for number in numbers))
            self.prepared.append(one)
            one.written = yield plan_write(job, one, Meter(None)).prepare
