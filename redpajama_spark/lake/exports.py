"""A note of every export, so that a takedown can say where its pages have already gone."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from redpajama_spark import storage
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import Version


class ExportRecord(BaseModel):
    out: str
    format: str
    time: datetime
    version: str
    # The last batch of each snapshot in it.
    through_batch: dict[str, int]
    # Empty means all.
    languages: list[str]
    # How many takedowns the lake had seen.
    removals: int


def record_export(
    lake: LakeStore,
    out: str,
    version: Version,
    format: str,
    languages: Sequence[str] | None = None,
    snapshots: Sequence[str] | None = None,
) -> None:
    """The record goes in the work folder, because an export does not hold the writer's lock."""
    covered = version.build.through_batch
    record = ExportRecord(
        out=out,
        format=format,
        time=datetime.now(UTC),
        version=version.name,
        through_batch={name: covered[name] for name in snapshots or covered if name in covered},
        languages=list(languages or ()),
        removals=lake.state.removals,
    )
    uri = lake.work("exports", f"{fingerprint(out)}.json")
    storage.write_bytes(uri, record.model_dump_json().encode())


def recorded_exports(lake: LakeStore) -> list[ExportRecord]:
    records = map(ExportRecord.model_validate_json, storage.read_folder(lake.work("exports")))
    return sorted(records, key=lambda record: record.out)
