import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from redpajama_spark import storage
from redpajama_spark.engine.tasks import pack
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.compaction import merge_files, small_file_groups
from redpajama_spark.lake.data_files import DataFile, growing_bytes, read_file, write_files
from redpajama_spark.lake.ids import document_id, id_prefix
from redpajama_spark.lake.schemas import (
    BASE_TABLES,
    CORPUS,
    DUPLICATES,
    FORMAT_PROPERTY,
    LATER_TABLES,
)
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of
from redpajama_spark.signals.registry import SIGNAL_SCHEMA
from tests.paths import ROOT


def members(*keys):
    rows = [{"id": id, "language": language, "snapshot": "s"} for language, id in keys]
    return DUPLICATES, pa.RecordBatch.from_pylist(rows, DUPLICATES.schema)


def ids_in(lake, file):
    return [id for batch in read_file(lake, file, ["id"]) for id in batch["id"].to_pylist()]


def test_the_growing_part_of_a_small_file_predicts_a_large_one(tmp_path):
    generator = random.Random(0)
    keys = sorted(("en", generator.randbytes(16).hex()) for _ in range(2000))
    [small], [large] = (write_files(str(tmp_path), [members(*k)]) for k in (keys[::20], keys))

    predicted = small.size + 19 * growing_bytes(str(tmp_path), small)

    assert predicted == pytest.approx(large.size, rel=0.15)
    assert 20 * small.size > 1.25 * large.size


def test_ids_are_frozen():
    prefix = id_prefix("CC-MAIN-2024-10", "crawl-data/CC-MAIN-2024-10/a.warc.gz")

    assert document_id(prefix, 4096) == "791fcc76b2cac9d00000000000001000"


def test_a_file_holds_one_partition_in_the_order_of_ids(tmp_path):
    batches = [members(("de", "3"), ("en", "2")), members(("en", "5")), members(("en", "1"))]

    files = list(write_files(str(tmp_path), batches))

    written = [(file.partition["language"], ids_in(str(tmp_path), file)) for file in files]
    assert written == [("de", ["3"]), ("en", ["2", "5"]), ("en", ["1"])]
    assert (files[1].lowest, files[1].highest) == ({"id": "2"}, {"id": "5"})


def test_small_files_of_one_partition_merge_into_a_sorted_one(tmp_path):
    batches = [members(("de", "3"), ("en", "2"), ("en", "5")), members(("en", "1"), ("en", "4"))]
    groups = list(small_file_groups(list(write_files(str(tmp_path), batches))))

    (merged,) = merge_files(str(tmp_path), {DUPLICATES.name: DUPLICATES}, groups)

    assert ids_in(str(tmp_path), merged) == ["1", "2", "4", "5"]


@pytest.mark.skipif(not hasattr(pa, "string_view"), reason="this pyarrow cannot write string_view")
def test_a_file_that_another_writer_rewrote_gives_plain_strings(tmp_path):
    (tmp_path / "sources").mkdir()
    rows = pa.table({"uri": pa.array(["a", None, "ARROW:schema"], pa.string_view())})
    pq.write_table(rows, tmp_path / "sources" / "rewritten.parquet")

    (batch,) = read_file(str(tmp_path), DataFile("sources", "rewritten.parquet", {}), ["uri"])

    assert batch["uri"].equals(pa.array(["a", None, "ARROW:schema"], pa.string()))


def test_a_failed_task_leaves_no_file(tmp_path):
    def failing():
        yield members(("en", "1"))
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        list(write_files(str(tmp_path), failing()))
    assert storage.total_size(str(tmp_path)) == 0


@pytest.mark.parametrize("seed", range(10))
def test_packing_keeps_every_item_in_order_and_balances_the_tasks(seed):
    draw = random.Random(seed)
    sizes = [draw.randrange(100) for _ in range(draw.randrange(1, 200))]

    tasks = pack(range(len(sizes)), sizes.__getitem__, 300, at_most=10)

    loads = [sum(sizes[item] + 1 for item in task) for task in tasks]
    assert sorted(item for task in tasks for item in task) == list(range(len(sizes)))
    assert all(task and task == sorted(task) for task in tasks)
    assert len(tasks) <= 10
    assert max(loads) - min(loads) <= 100


def test_tables_keep_to_the_protocol_that_every_reader_knows(tmp_path):
    LakeStore(tmp_path, None).create_tables()

    for table in BASE_TABLES:
        protocol = DeltaTable(tmp_path / table.name).protocol()
        assert (protocol.min_reader_version, protocol.min_writer_version) == (1, 2)


def test_a_newer_format_is_refused_with_the_remedy(tmp_path):
    LakeStore(tmp_path, None).create_tables()
    runs = DeltaTable(tmp_path / "runs")
    runs.alter.set_table_properties({FORMAT_PROPERTY: "99"}, raise_if_not_exists=False)

    with pytest.raises(UsageError, match=r"format version 99.*Upgrade"):
        LakeStore(tmp_path, None)


def test_somebody_elses_table_is_never_written_to(tmp_path):
    DeltaTable.create(tmp_path / "documents", pa.schema([("id", pa.string())]))

    with pytest.raises(UsageError, match="did not make"):
        LakeStore(tmp_path, None).create_tables()
    assert [path.name for path in tmp_path.iterdir()] == ["documents"]


def test_only_our_own_names_go_into_sql():
    assert one_of("snapshot", ["b", "a-1"]) == "snapshot IN ('a-1', 'b')"
    with pytest.raises(ValueError, match="Not safe"):
        one_of("snapshot", ["a' OR true --"])


@pytest.mark.parametrize("table", [*BASE_TABLES, *LATER_TABLES], ids=lambda table: table.name)
def test_the_manual_lists_every_column(table):
    manual = (ROOT / "docs" / "tables.md").read_text().splitlines()
    (row,) = (line for line in manual if line.startswith(f"| `{table.name}` |"))

    described_elsewhere = {"signals": SIGNAL_SCHEMA.names, "release_copies": CORPUS.schema.names}
    known = {*table.partitions, *described_elsewhere.get(table.name, [])}
    assert set(table.schema.names) - known <= set(re.findall(r"`(\w+)`", row))
