"""With `--scope all`, adding documents to the index gives the clusters of a run from scratch."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from redpajama_spark.config.dedup import DedupSettings
from redpajama_spark.dedup import clusters, incremental
from redpajama_spark.dedup.index import Index
from redpajama_spark.dedup.kernels import BAND_COLUMNS, bucket_pairs
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.store import LakeStore
from tests.dedup.made_up import SPARK_SCHEMA, changed, fresh, row, table
from tests.pipeline.helpers import Killed, inputs, prose, watching_commits, write_jsonl


def proposed(batches):
    return Counter((p["earlier"], p["later"]) for b in bucket_pairs(batches) for p in b.to_pylist())


@pytest.mark.parametrize("seed", range(20))
def test_the_changes_lead_from_the_pairs_of_the_old_texts_to_those_of_all(seed):
    random = np.random.default_rng(seed)
    ranks, is_new = random.integers(9, size=30), random.random(30) < 0.4
    members = sorted({(int(random.integers(8)), ranks[n], n, 0) for n in random.choice(30, 90)})
    columns = dict(zip(BAND_COLUMNS, map(np.array, zip(*members, strict=True)), strict=True))
    rows = pa.table(columns | {"is_new": is_new[columns["node_high"]]})
    batches = rows.to_batches(int(random.integers(1, 20)))

    pairs = proposed(rows.filter(~is_new[columns["node_high"]]).to_batches())
    for batch in incremental._pair_changes(batches):
        for change in batch.to_pylist():
            pairs[change["earlier"], change["later"]] += change["buckets"]

    assert pairs == proposed(batches)


def made_up_snapshots(seed):
    """Families so loose that many pairs fail verification, spread over three snapshots."""
    random = np.random.default_rng(seed)
    families = [fresh(random) for _ in range(6)]
    values = [changed(families[n % 6], int(random.integers(8, 30)), random) for n in range(240)]
    values += [*values[:20], *values[:5], *(fresh(random) for _ in range(20))]
    rows = [row(f"{n:03}", one, digest=f"{n % 270}") for n, one in enumerate(values)]
    rows += [row(f"short-{n}", text=f"short {n % 3}") for n in range(7)]
    order = random.permutation(len(rows))
    return [[rows[n] for n in some] for some in np.array_split(order, 3)]


@pytest.mark.parametrize(
    "given",
    [
        pytest.param({}, marks=pytest.mark.slow),
        *(
            pytest.param(given, marks=pytest.mark.full)
            for given in ({"exact_only": True}, {"exact_key": "digest"}, {"verify": False})
        ),
    ],
    ids=str,
)
def test_snapshots_added_one_by_one_give_the_clusters_of_all_at_once(spark, tmp_path, given):
    settings, snapshots = DedupSettings(**given), made_up_snapshots(0)
    index, rows = Index(str(tmp_path / "index"), []), [one for some in snapshots for one in some]
    with Scratch(spark, str(tmp_path / "scratch")) as scratch:
        # The claimed sizes give the later generations more parts than the first.
        for some, size in zip(snapshots, (1, 800_000, 1), strict=True):
            new = spark.createDataFrame(some, SPARK_SCHEMA)
            index = incremental.extend(index, new, size, settings, scratch, print)
            incremental.delete_unused(index.folder, index.generations)
        everything = spark.createDataFrame(rows, SPARK_SCHEMA)
        found = incremental.find_indexed_duplicates(index, everything, 1, settings, scratch, print)
        found = [member.asDict() for member in found.orderBy("id").collect()]

    assert found == clusters.duplicates_in_memory(table(rows), settings).to_pylist()
    assert len(found) > 40


def add_snapshot(lake, name, texts):
    pages = {f"http://{name}.example/{n}": text for n, text in enumerate(texts)}
    file = write_jsonl(lake.path.parent / f"{name}.jsonl", pages)
    lake.command("ingest", *inputs(file), "--snapshot", name)
    lake.command("annotate")


def assert_as_from_scratch(lake):
    signatures = pa.Table.from_pylist(lake.rows("signatures"))
    expected = clusters.duplicates_in_memory(signatures, DedupSettings()).to_pylist()
    assert lake.rows("duplicates") == expected != []


def generations(lake):
    stored = LakeStore(lake.path, None).state.dedup_index.generations
    assert {one.name for one in stored} == {p.name for p in lake.path.glob("_work/dedup-index/*")}
    return len(stored)


@pytest.fixture
def indexed(lake, monkeypatch):
    monkeypatch.setattr("redpajama_spark.dedup.run.DOCUMENTS_IN_ONE_TASK", 0)
    add_snapshot(lake, "one", [prose(1, 400), prose(2), prose(2)])
    lake.command("dedup", "--scope", "all")
    add_snapshot(lake, "two", [prose(1, 400) + " The end.", prose(2), prose(3)])
    return lake


@pytest.mark.slow
def test_a_lake_adds_a_snapshot_to_its_index_once_though_it_is_killed(indexed, monkeypatch):
    with watching_commits(monkeypatch, kill_at="after duplicates"), pytest.raises(Killed):
        indexed.command("dedup")
    indexed.command("dedup")

    assert_as_from_scratch(indexed)
    assert generations(indexed) == 2


@pytest.mark.full
def test_an_index_is_made_anew_after_a_takedown_or_its_loss(indexed):
    indexed.command("remove", "--url", "one.example/1", "--yes")
    assert not (indexed.path / "_work" / "dedup-index").exists()
    indexed.command("dedup")
    assert_as_from_scratch(indexed)

    (indexed.path / "_work" / "dedup-index").rename(indexed.path.parent / "gone")
    add_snapshot(indexed, "three", [prose(3)])
    indexed.command("dedup")
    assert_as_from_scratch(indexed)
    assert generations(indexed) == 1

    indexed.command("gc", "--set", "dedup.scope=snapshot")
    assert not (indexed.path / "_work" / "dedup-index").exists()
