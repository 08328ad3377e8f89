"""What every task of `ingest` and `import` is told about its batch."""

import pickle
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from redpajama_spark import storage
from redpajama_spark.config.settings import Settings
from redpajama_spark.engine.overlap import Work
from redpajama_spark.engine.tasks import Item, run_tasks
from redpajama_spark.job.progress import Meter
from redpajama_spark.lake.ids import document_id, id_prefix
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.lake.staging import StagedSource
from redpajama_spark.lake.store import LakeStore

_SECONDS_BETWEEN_LOOKS = 10
# When this worker last found no refusal on object storage, by the address that it looked at.
_last_look: dict[str, float] = {}


@dataclass(frozen=True)
class StagingTask:
    settings: Settings
    snapshot: str
    batch: int
    # The batch's staging folder.
    folder: str
    # Where a task says that the server is refusing this job. All batches share it.
    refusal_uri: str
    meter: Meter
    takedowns: Takedowns
    # Of the whole job.
    cores: int

    def new_source(self, key: str, **fields: Any) -> StagedSource:
        return StagedSource(source=key, id_prefix=id_prefix(self.snapshot, key), **fields)

    def constants(self, source: StagedSource) -> dict[str, Any]:
        """Return the columns that all records of a source share."""
        return {"source": source.source, "batch": self.batch, "snapshot": self.snapshot}

    def keys(self, source: StagedSource, position: int) -> dict[str, Any]:
        """Return the columns that identify a record, in `documents` and `rejects` alike."""
        return {"id": document_id(source.id_prefix, position)} | self.constants(source)

    def report_refusal(self, message: str) -> None:
        """Tell the other tasks, and the driver, that the server is refusing this job."""
        storage.write_bytes(self.refusal_uri, message.encode())
        _last_look.clear()

    def is_refused(self) -> bool:
        uri, now = self.refusal_uri, time.monotonic()
        if uri in _last_look and now - _last_look[uri] < _SECONDS_BETWEEN_LOOKS:
            return False
        refusal = storage.read_if_exists(uri)
        if not refusal and not storage.is_on_disk(uri):
            _last_look[uri] = now
        return bool(refusal)


def staged_by(
    lake: LakeStore,
    tasks: Sequence[Sequence[Item]],
    stage: Callable[[list[Item]], Iterable[StagedSource]],
) -> Generator[Work, Any, list[StagedSource]]:
    """Run a batch's tasks. Results stay pickled, at a seventh of the size, until their turn."""
    shares = lake.tables.shares(tasks)
    results = yield partial(run_tasks, lake.spark, shares, lambda x: map(pickle.dumps, stage(x)))
    return list(map(pickle.loads, results))
