import pyarrow.parquet as pq
import pytest

from redpajama_spark.lake.store import LakeStore


def test_a_small_partition_is_one_file_sorted_by_id(sample_lake):
    for table in ("documents", "signals", "signatures", "duplicates", "corpus"):
        files = list((sample_lake.path / table).glob("snapshot=*/language=*/*.parquet"))

        assert len(files) == len({file.parent for file in files}) > 0
        for file in files:
            ids = pq.ParquetFile(file).read(["id"])["id"].to_pylist()
            assert ids == sorted(ids)


@pytest.mark.slow
def test_deltas_own_connector_reads_the_rows_that_we_read(spark, sample_lake, monkeypatch):
    tables = LakeStore(sample_lake.path, lambda: spark).tables
    listed = {name: tables.read(name).sort("id").collect() for name in ("signals", "corpus")}

    monkeypatch.setattr("redpajama_spark.lake.scans._FEW_LOCAL_FILES", 0)

    assert {name: tables.read(name).sort("id").collect() for name in listed} == listed
    last = listed["signals"][-1]
    assert tables.read("documents").where(f"id = '{last.id}'").first().date == last.date


def test_a_lake_may_be_in_a_folder_with_any_name(sample_lake, tmp_path):
    lake = sample_lake.copy_to(tmp_path / "the [new] lake 100% é")

    funnel = lake.command("build", "--recipe", "none", "--json").json

    assert len(lake.rows("corpus")) == funnel["kept"] > len(sample_lake.rows("corpus"))
    assert list((lake.path / "_work").glob("scratch/*")) == []
