from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from redpajama_spark.lake.exports import ExportRecord, record_export, recorded_exports
from redpajama_spark.lake.runs import recorded
from redpajama_spark.lake.store import LakeStore


def record_of(out):
    fields = {"format": "jsonl", "version": "1", "languages": ["de"], "removals": 0}
    return ExportRecord(out=out, time=datetime.now(UTC), through_batch={"a": 2}, **fields)


def write(path):
    lake = LakeStore(path, None)
    with lake.writing("gc"), recorded(lake, "gc"):
        return lake


def test_exports_that_start_together_are_all_recorded(tmp_path):
    lake, records = write(tmp_path), [record_of(f"/out/{n}") for n in range(8)]

    with ThreadPoolExecutor(len(records)) as pool:
        list(pool.map(lambda record: record_export(LakeStore(tmp_path, None), record), records))

    assert recorded_exports(lake) == records


def test_the_next_writer_moves_the_first_releases_records_out_of_the_work_folder(tmp_path):
    lake, record = write(tmp_path), record_of("/out")
    (tmp_path / "_work/exports").mkdir()
    (tmp_path / "_work/exports/0.json").write_text(record.model_dump_json())
    assert recorded_exports(lake) == [record]

    write(tmp_path)

    assert not (tmp_path / "_work/exports").exists()
    assert recorded_exports(lake) == [record]
