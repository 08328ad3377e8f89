"""What every task of `ingest` and `import` is told about its batch."""

from dataclasses import dataclass
from typing import Any

from redpajama_spark import storage
from redpajama_spark.config.settings import Settings
from redpajama_spark.job.progress import Meter
from redpajama_spark.lake.ids import document_id, id_prefix
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.lake.staging import StagedSource

_REFUSAL_FILE = "blocked"


@dataclass(frozen=True)
class StagingTask:
    settings: Settings
    snapshot: str
    batch: int
    # The batch's staging folder.
    folder: str
    meter: Meter
    takedowns: Takedowns

    def new_source(self, key: str, **fields: Any) -> StagedSource:
        return StagedSource(source=key, id_prefix=id_prefix(self.snapshot, key), **fields)

    def keys(self, source: StagedSource, position: int) -> dict[str, Any]:
        """Return the columns that identify a record, in `documents` and `rejects` alike."""
        return {
            "id": document_id(source.id_prefix, position),
            "source": source.source,
            "batch": self.batch,
            "snapshot": self.snapshot,
        }

    def report_refusal(self, message: str) -> None:
        """Tell the other tasks, and the driver, that the server is refusing this job."""
        storage.write_bytes(storage.join(self.folder, _REFUSAL_FILE), message.encode())

    def refusal(self) -> str | None:
        uri = storage.join(self.folder, _REFUSAL_FILE)
        return storage.read_bytes(uri).decode() if storage.exists(uri) else None
