import io
import json
import random
from dataclasses import replace

import numpy as np
import pytest

from redpajama_spark.config.models import CCNetSettings
from redpajama_spark.errors import SourceFailed, UsageError
from redpajama_spark.inputs import ccnet
from redpajama_spark.inputs.ccnet_census import LineCensus
from redpajama_spark.inputs.ccnet_scopes import scope_groups, whole_scopes
from redpajama_spark.inputs.records import Content, Reject, Skipped
from redpajama_spark.inputs.resolve import Source
from tests.reference import ccnet as reference


def listing(size, kind="wet"):
    return [Source(f"f{n:05}", f"/f{n}", "crawl", kind, None, n, size) for n in range(size)]


def run(files, kind="wet", **settings):
    """Return the items for files that are given as lists of payloads or ready items."""

    def read(source):
        for position, item in enumerate(files[source.listing_index]):
            is_text = isinstance(item, str)
            yield (
                Content(position, text=item, record_length=len(item.encode())) if is_text else item
            )

    options = CCNetSettings(**{"min_length": 0, **settings})
    return [item for _, item in ccnet.ccnet_records(read, listing(len(files), kind), options)]


def texts(items):
    return [item.text if isinstance(item, Content) else None for item in items]


def test_a_line_of_two_documents_leaves_both_and_a_repeat_within_one_keeps_its_first():
    items = run([["T\na\nb\nA\nc 1\n", "T\nC 2\nd\n"], ["T\ne\ne\nf\n", "T\nf\n"]])

    assert texts(items) == ["a\nb", "d", "e", None]
    assert items[3].reason == "no_unique_lines"
    assert json.loads(items[1].metadata) == {
        "original_nlines": 2,
        "original_length": 8,
        "line_ids": [1],
    }


def test_the_title_is_split_off_and_lines_are_trimmed_at_any_line_end():
    [item] = run([[" Tïtle \r\n one\u3000\rtwo\u2028half\n\n\x1cthree\r\n"]], dedup_lines=False)

    assert (item.title, item.text) == ("Tïtle", "one\ntwo\u2028half\n\nthree")


def test_a_short_text_is_rejected_and_takes_no_part_in_dedup():
    items = run([["A long title\n" + "é" * 9 + "\n", "T\n" + "é" * 9 + "\nx\n"]], min_length=10)

    assert items[0].reason == "too_short"
    assert items[1].text == "é" * 9 + "\nx"


def test_other_records_pass_through_in_their_order():
    others = [Skipped(0), Reject(1, None, "cut", "", damage=True)]

    assert run([others, []]) == others


def test_jsonl_has_no_title_line_and_keeps_its_metadata():
    [item] = run([[Content(1, text="first\nsecond", metadata='{"k": "ü"}')]], kind="jsonl")

    assert (item.title, item.text) == (None, "first\nsecond")
    assert json.loads(item.metadata)["k"] == "ü"


def test_every_item_comes_with_the_very_source_that_was_given(monkeypatch):
    monkeypatch.setattr(ccnet, "_CHUNK_ITEMS", 1)
    group = listing(2)

    records = ccnet.ccnet_records(lambda _: map(Skipped, range(2)), group, CCNetSettings())

    assert all(source is group[n // 2] for n, (source, _) in enumerate(records))


def test_a_failed_file_yields_nothing_of_its_scope():
    def read(source):
        yield Content(0, text=f"title\n{'xy'[source.listing_index] * 400}")
        if source.listing_index == 1:
            raise SourceFailed("gone")

    with pytest.raises(SourceFailed):
        next(ccnet.ccnet_records(read, listing(2), CCNetSettings()))


@pytest.mark.parametrize("chunk_items", [1, 7, 2000])
def test_random_pages_match_the_reference_in_any_chunk_size(monkeypatch, chunk_items):
    monkeypatch.setattr(ccnet, "_CHUNK_ITEMS", chunk_items)
    rng = random.Random(6)
    ends = ["\n", "\r\n", "\r", " \n", "\n\n"]

    def line():
        return "".join(rng.choices("abcdeABC12 …", k=rng.randrange(6))) + rng.choice(ends)

    files = [["".join(line() for _ in range(rng.randrange(9))) for _ in range(40)] for _ in "abc"]

    expected = reference.deduplicate([page for file in files for page in file], 8)
    assert 20 < sum(text is not None for text in expected) < 120
    assert texts(run(files, min_length=8)) == expected


def test_the_census_is_the_same_however_often_it_spills():
    rng = np.random.default_rng(6)
    pool = rng.integers(0, 2**64, 600, np.uint64)
    documents = [rng.choice(pool, rng.integers(0, 40)) for _ in range(30)]

    def survivors(run_lines):
        census = LineCensus(io.BytesIO(), run_lines)
        for hashes in documents:
            census.add(hashes, np.array([len(hashes)]))
        return census.survivors().tolist()

    assert any(survivors(1))
    assert survivors(1) == survivors(100) == survivors(10**6)


@pytest.mark.parametrize(("files", "shards", "per_scope"), [(8, 5000, 1), (97, 10, 1), (90, 16, 5)])
def test_scopes_follow_the_listing_in_any_order(files, shards, per_scope):
    expected = {}
    for shard in range(shards):
        for index in range(shard * files // shards, (shard + 1) * files // shards):
            expected.setdefault(shard // per_scope, []).append(index)

    settings = CCNetSettings(shards=shards, shards_per_scope=per_scope)
    groups = scope_groups(listing(files)[::-1], settings)

    assert sorted([s.listing_index for s in group] for group in groups) == list(expected.values())


def test_files_outside_a_listing_are_scopes_of_their_own(caplog):
    sources = [replace(source, listing_index=None, listing_size=None) for source in listing(3)]

    assert scope_groups(sources, CCNetSettings(shards=1)) == [[source] for source in sources]
    assert "one file at a time" in caplog.text


def test_a_sample_is_widened_to_whole_scopes_and_a_part_of_one_is_refused():
    every, settings = listing(12), CCNetSettings(shards=3)

    assert whole_scopes([every[5]], every, settings) == every[4:8]
    with pytest.raises(UsageError, match="entries 5 to 8"):
        scope_groups([every[5]], settings)


def test_a_scope_too_large_for_one_task_is_refused_by_name():
    with pytest.raises(UsageError, match=r"ccnet\.max_scope_files"):
        scope_groups(listing(300), CCNetSettings(shards=1))


def test_html_is_refused():
    with pytest.raises(UsageError, match="WET"):
        scope_groups(listing(1, "warc"), CCNetSettings())
