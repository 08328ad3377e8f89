import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError

from redpajama_spark.config.dedup import DedupSettings, MinHashSettings
from redpajama_spark.dedup import candidates, kernels
from redpajama_spark.dedup.clusters import duplicates_in_memory, find_duplicates
from redpajama_spark.lake.scratch import Scratch
from tests.dedup.made_up import SPARK_SCHEMA, changed, clusters, fresh, row, table


def in_memory(rows, **settings):
    return duplicates_in_memory(table(rows), DedupSettings(**settings)).to_pylist()


def on_spark(spark, folder, rows, partitions=2, documents_in_one_task=0, **settings):
    signatures = spark.createDataFrame(rows, SPARK_SCHEMA).repartition(partitions)
    with Scratch(spark, str(folder)) as scratch:
        found = find_duplicates(
            signatures, DedupSettings(**settings), scratch, len(rows), print, documents_in_one_task
        )
        return [member.asDict() for member in found.orderBy("id").collect()]


@pytest.fixture
def sixty():
    """Copies, a chain of 20 near-copies, short texts, equal digests and unrelated pages."""
    random = np.random.default_rng(0)
    chain = [fresh(random)]
    while len(chain) < 20:
        chain.append(changed(chain[-1], 6, random))
    copied, far = fresh(random), fresh(random)
    # One whole band in common, and little else.
    near_miss = np.concatenate([far[:64], fresh(random)[64:]])
    return [
        *(row(f"chain-{n:02}", values) for n, values in enumerate(chain)),
        row("chain-copy", chain[7], snapshot="t", language="de"),
        *(row(f"copy-{n}", copied) for n in range(3)),
        row("boat-1", text="red boat"),
        row("boat-2", text="red boat"),
        row("hill", text="green hill"),
        row("far-1", far, digest=""),
        row("far-2", near_miss, digest=""),
        row("digest-1", fresh(random), digest="sha1:A"),
        row("digest-2", text="short", digest="sha1:A"),
        *(row(f"other-{n}", fresh(random), digest=f"sha1:{n}") for n in range(29)),
    ]


def test_copies_and_a_chain_cluster_under_their_smallest_id(sixty):
    found = in_memory(sixty)

    assert clusters(found) == {
        "boat-1": {"boat-1", "boat-2"},
        "copy-0": {"copy-0", "copy-1", "copy-2"},
        "chain-00": {f"chain-{n:02}" for n in range(20)} | {"chain-copy"},
    }
    by_id = {member["id"]: member for member in found}
    assert by_id["chain-00"]["similarity"] == 122 / 128
    assert by_id["chain-copy"] == {
        "id": "chain-copy",
        "cluster_id": "chain-00",
        "cluster_size": 21,
        "similarity": 1,
        "snapshot": "t",
        "language": "de",
    }


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"exact_only": True}, {"boat-1", "copy-0", "chain-07"}),
        ({"threshold": 0.99}, {"boat-1", "copy-0", "chain-07"}),
        ({"threshold": 0.5}, {"boat-1", "copy-0", "chain-00", "far-1"}),
        ({"verify": False}, {"boat-1", "copy-0", "chain-00", "far-1"}),
        ({"exact_key": "digest"}, {"boat-1", "copy-0", "chain-00", "digest-1"}),
    ],
)
def test_settings_choose_what_is_merged(sixty, settings, names):
    assert set(clusters(in_memory(sixty, **settings))) == names


def test_seventy_percent_of_the_values_must_agree():
    random = np.random.default_rng(2)
    original = fresh(random)
    for agreeing, members in ((89, 0), (90, 2)):
        other = np.concatenate([original[:agreeing], fresh(random)[agreeing:]])
        assert len(in_memory([row("a", original), row("b", other)])) == members


def test_the_order_of_rows_changes_nothing(sixty):
    assert in_memory(sixty[::-1]) == in_memory(sixty)


def test_fifty_thousand_near_copies_take_no_unrelated_text_with_them():
    random = np.random.default_rng(3)
    notice = fresh(random)
    copies = [row(f"copy-{n:05}", changed(notice, 4, random)) for n in range(50_000)]
    others = [row(f"other-{n}", fresh(random)) for n in range(100)]

    assert clusters(in_memory(copies + others)) == {"copy-00000": {copy[0] for copy in copies}}


def test_one_task_does_not_hold_the_signatures_of_all_pairs_at_once(monkeypatch):
    random = np.random.default_rng(4)
    notice = fresh(random)
    signatures = table([row(f"{n}", changed(notice, 8, random)) for n in range(10_000)])
    before, held, pairs = pa.total_allocated_bytes(), [], []

    def watched(these, those):
        held.append(pa.total_allocated_bytes() - before)
        pairs.append(len(these))
        return kernels.agreement(these, those)

    monkeypatch.setattr(candidates, "agreement", watched)
    duplicates_in_memory(signatures, DedupSettings(bands=32, rows=4))

    assert max(pairs) <= 10_000 < sum(pairs) / 4
    assert max(held) < sum(pairs) * 512


@pytest.mark.slow
def test_one_task_and_many_give_the_same_rows(spark, tmp_path, sixty):
    expected = in_memory(sixty, exact_key="digest")

    assert on_spark(spark, tmp_path, sixty, 1, 60, exact_key="digest") == expected
    assert on_spark(spark, tmp_path, sixty[::-1], 7, exact_key="digest") == expected
    assert not tmp_path.exists()


def test_no_rows_give_no_duplicates(spark, tmp_path):
    assert on_spark(spark, tmp_path, []) == []


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"exact_only": True}, {"verify": False}])
def test_many_tasks_follow_the_settings(spark, tmp_path, sixty, settings):
    assert on_spark(spark, tmp_path, sixty, 1, **settings) == in_memory(sixty, **settings)


@pytest.mark.slow
def test_many_tasks_cope_with_nothing_in_common(spark, tmp_path, sixty):
    assert on_spark(spark, tmp_path, sixty[-29:]) == []


def test_bands_follow_the_threshold_unless_given():
    assert DedupSettings().banding() == (14, 8)
    assert DedupSettings(threshold=0.8).banding() == (9, 13)
    assert DedupSettings(threshold=0.8, bands=20, rows=6).banding() == (20, 6)
    with pytest.raises(ValidationError, match=r"dedup.bands \(20\) x dedup.rows \(8\)"):
        DedupSettings(bands=20)


def test_a_shingle_size_spelt_out_is_the_same_setting():
    assert MinHashSettings(shingle_size=5).identity() == MinHashSettings().identity()
    assert MinHashSettings(scheme="redpajama-v2").words == 13
