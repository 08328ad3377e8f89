"""A record of every export, so that a takedown can say where its pages have already gone."""

import json
from datetime import datetime

import pyarrow as pa
from pydantic import BaseModel

from redpajama_spark import storage
from redpajama_spark.lake.schemas import EXPORTS
from redpajama_spark.lake.store import LakeStore

# The first release kept the records here, in the work folder.
_FOLDER = "exports"
_JSON_COLUMNS = ("through_batch", "languages")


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


def record_export(lake: LakeStore, record: ExportRecord) -> None:
    """This needs no lock, since the table is only ever appended to."""
    try:
        lake.create_tables([EXPORTS])
    except Exception:
        # Another export may have made the table just now.
        if not lake.tables.exists(EXPORTS.name):
            raise
    row = record.model_dump()
    row |= {column: json.dumps(row[column]) for column in _JSON_COLUMNS}
    lake.tables.insert(EXPORTS, pa.Table.from_pylist([row], EXPORTS.schema))


def recorded_exports(lake: LakeStore) -> list[ExportRecord]:
    """Return the records by place, and the newest of a place last."""
    rows = lake.tables.rows(EXPORTS, EXPORTS.schema.names).to_pylist()
    records = [ExportRecord(**row | {c: json.loads(row[c]) for c in _JSON_COLUMNS}) for row in rows]
    return sorted([*records, *_in_work_folder(lake)], key=lambda record: (record.out, record.time))


def move_records_to_table(lake: LakeStore) -> None:
    """A kill can leave a record twice, which does no harm."""
    if records := _in_work_folder(lake):
        for record in records:
            record_export(lake, record)
        storage.remove(lake.work(_FOLDER))


def _in_work_folder(lake: LakeStore) -> list[ExportRecord]:
    return list(map(ExportRecord.model_validate_json, storage.read_folder(lake.work(_FOLDER))))
