"""Our reader and writer of Delta's log, against delta-rs and Spark."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.lake import delta_log, log_files, scans
from redpajama_spark.lake.data_files import DataFile, write_files
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.lake.schemas import DUPLICATES, RUNS
from redpajama_spark.lake.tables import Append

NAME = DUPLICATES.name


@pytest.fixture
def tables(tmp_path):
    tables = PathTables(str(tmp_path / "a lake"), None)
    tables.create(DUPLICATES)
    return tables


def rows(snapshot, *ids):
    made = [{"id": id, "snapshot": snapshot, "language": "en"} for id in ids]
    return pa.Table.from_pylist(made, DUPLICATES.schema)


def add(tables, snapshot, *ids, once=None):
    batches = [(DUPLICATES, batch) for batch in rows(snapshot, *ids).to_batches()]
    tables._swap(NAME, list(write_files(tables.location, batches)), [], once)


def names(paths):
    return sorted(Path(path).name for path in paths)


@pytest.mark.parametrize("seed", range(5))
def test_every_version_has_the_files_that_delta_rs_finds_whoever_wrote_it(
    tables, monkeypatch, seed
):
    draw, address, sequence = random.Random(seed), tables.address(NAME), 0
    monkeypatch.setattr(delta_log, "_TAIL_COMMITS", 4)
    monkeypatch.setattr(delta_log, "_KEPT_COMMIT_BYTES", draw.choice([0, 1 << 20]))
    monkeypatch.setattr(log_files, "_CHUNK_BYTES", draw.choice([300, 1 << 20]))
    monkeypatch.setattr(log_files, "_ROW_GROUP_ROWS", draw.choice([2, 1000]))
    for step in range(24):
        snapshot, action = draw.choice(["a", "a.1", "b"]), draw.randrange(9)
        if action < 4:
            add(tables, snapshot, f"{step}", once=Append("writer", sequence := step))
        elif action == 4:
            tables.clear(NAME, snapshot)
        elif action == 5:
            write_deltalake(address, rows(snapshot, f"{step}"), mode="append")
        elif action == 6:
            DeltaTable(address).delete(f"snapshot = '{snapshot}'")
        elif action == 7:
            DeltaTable(address).create_checkpoint()
        elif version := tables.version(NAME):
            DeltaTable(address).restore(draw.randrange(version))

    for reader in (tables, PathTables(tables.location, None)):
        for version in range(reader.version(NAME) + 1):
            theirs = DeltaTable(address, version).file_uris()
            assert names(f.path for f in reader.files(NAME, None, version)) == names(theirs)
            ours = reader.files(NAME, ["a"], version)
            assert names(f.path for f in ours) == names(p for p in theirs if "snapshot=a/" in p)
        assert reader.derived_through(NAME, "a", Append("writer", 0)) == sequence
        assert reader.size(NAME) == sum(file.size for file in reader.files(NAME))
    assert DeltaTable(address).transaction_version("writer") == sequence


def test_one_snapshot_is_listed_from_a_small_part_of_a_checkpoint(tables, monkeypatch):
    monkeypatch.setattr(delta_log, "_TAIL_COMMITS", 11)
    monkeypatch.setattr(log_files, "_ROW_GROUP_ROWS", 100)
    for snapshot in "abcdefghij":
        partition = {"snapshot": snapshot, "language": "en"}
        paths = (f"snapshot={snapshot}/language=en/{n}.parquet" for n in range(200))
        tables._swap(NAME, [DataFile(NAME, path, partition) for path in paths], [])
    (file,) = Path(tables.address(NAME)).glob("_delta_log/*10.checkpoint.parquet")

    read = log_files.read_checkpoint([(str(file), file.stat().st_size)], ["c"], ["path"])

    assert sum(map(len, read)) == len(tables.files(NAME, ["c"])) == 200


def test_an_append_follows_another_writers_commit_but_a_replacement_is_refused(tables):
    add(tables, "a", "1")
    other = PathTables(tables.location, None)
    add(other, "a", "2")
    add(tables, "a", "3")
    files = tables.files(NAME)
    add(other, "a", "4")

    with pytest.raises(RedPajamaError, match="Another program changed"):
        tables._swap(NAME, [], files)
    assert len(files) == 3 and len(DeltaTable(tables.address(NAME)).file_uris()) == 4


def test_a_feature_for_writers_is_honoured_and_one_for_readers_is_refused_by_name(tables):
    table = DeltaTable(tables.address(NAME))
    table.alter.set_table_properties({"delta.enableChangeDataFeed": "true"})
    tables.version(NAME)
    add(tables, "a", "1")
    assert "delta-rs" in next(iter(DeltaTable(tables.address(NAME)).history(1)))["engineInfo"]
    assert len(tables.files(NAME)) == 1

    protocol = {"minReaderVersion": 2, "minWriterVersion": 5}
    commit = Path(tables.address(NAME), "_delta_log", f"{3:020}.json")
    commit.write_text(json.dumps({"protocol": protocol}))
    with pytest.raises(UsageError, match="DROP FEATURE"):
        tables.files(NAME)


def test_a_missing_commit_is_named(tables):
    add(tables, "a", "1")
    add(tables, "a", "2")
    Path(tables.address(NAME), "_delta_log", f"{1:020}.json").unlink()

    with pytest.raises(RedPajamaError, match=r"01\.json is missing"):
        PathTables(tables.location, None).files(NAME)


def test_a_run_replaces_its_own_row_whether_or_not_it_shares_a_file(tables):
    def save(run, status):
        row = pa.Table.from_pylist([{"run": run, "status": status}], RUNS.schema)
        tables.upsert(RUNS, row, ["run"])

    tables.create(RUNS)
    for run, status in ((1, "started"), (1, "done"), (2, "started")):
        save(run, status)
    DeltaTable(tables.address("runs")).optimize.compact()
    save(2, "done")

    found = tables.rows(RUNS, ["run", "status"]).sort_by("run").to_pydict()
    assert found == {"run": [1, 2], "status": ["done", "done"]} and tables.highest(RUNS) == 2


@pytest.mark.slow
def test_spark_reads_our_checkpoints_and_shallow_clones_and_we_read_its_own(
    spark, tables, tmp_path, monkeypatch
):
    def ids(frame):
        return sorted(row.id for row in frame.collect())

    monkeypatch.setattr(delta_log, "_TAIL_COMMITS", 5)
    monkeypatch.setattr(scans, "_FEW_LOCAL_FILES", 0)
    tables = PathTables(tables.location, lambda: spark)
    for snapshot, id in ("a1", "b2", "c3"):
        add(tables, snapshot, id)
    tables.clear(NAME, "c")
    log = Path(tables.address(NAME), "_delta_log")
    for version in range(4):
        (log / f"{version:020}.json").unlink()

    assert ids(tables.read(NAME)) == ["1", "2"]
    tables.scratch = str(tmp_path / "scratch")
    assert ids(tables.read(NAME, snapshots=["b"])) == ["2"]
    assert list(tmp_path.glob("scratch/*/_delta_log"))

    spark.sql(
        f"ALTER TABLE {tables.sql_name(NAME)} SET TBLPROPERTIES (delta.checkpointInterval = 1)"
    )
    spark.sql(f"DELETE FROM {tables.sql_name(NAME)} WHERE id = '1'")
    assert (log / f"{6:020}.checkpoint.parquet").exists()
    monkeypatch.setattr(delta_log, "_TAIL_COMMITS", 1)
    again = PathTables(tables.location, None)
    add(again, "d", "4")
    assert [file.lowest["id"] for file in again.files(NAME)] == ["2", "4"]
    assert len(DeltaTable(tables.address(NAME)).file_uris()) == 2
