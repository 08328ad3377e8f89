import random
from dataclasses import replace
from itertools import pairwise

import pytest

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.errors import SourceFailed
from redpajama_spark.inputs.formats.base import ReadOptions
from redpajama_spark.inputs.ranges import RecordFetcher
from redpajama_spark.inputs.reader import read_source
from redpajama_spark.inputs.selection import Selection
from redpajama_spark.inputs.sources import Source
from redpajama_spark.testing import warc
from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.inputs.indexes import bytes_asked
from tests.inputs.reading import QUICK, faulty_s3, members, read, reasons, responses, zeroed

CONTENT, STARTS = members([*responses(12), warc.warcinfo()])
LENGTHS = [end - start for start, end in pairwise([*STARTS, len(CONTENT)])]


def chosen(base, numbers, name="a.warc.gz"):
    selection = Selection.of([STARTS[n] for n in numbers], [LENGTHS[n] for n in numbers])
    return Source(name, f"{base}/{name}", None, "warc", selection=selection)


def fetched(source, **limits):
    return list(read_source(source, QUICK, LimitSettings(**limits)))


@pytest.fixture
def whole(tmp_path):
    (tmp_path / "a.warc.gz").write_bytes(CONTENT)
    return read(tmp_path / "a.warc.gz")


def test_requests_cover_each_record_once_and_at_most_twice_its_bytes():
    chance = random.Random(0)
    for _ in range(200):
        offsets, lengths, end = [], [], 0
        for _ in range(chance.randrange(40)):
            offsets.append(end + chance.choice([0, 900, 30_000, 10**6]))
            lengths.append(chance.choice([500, 30_000, 10**6, 5 * 10**6]))
            end = offsets[-1] + lengths[-1]
        selection = Selection.of(offsets[::-1] * 2, lengths[::-1] * 2)

        requests = list(selection.requests())

        sizes = [int(records[-1].sum() - records[0, 0]) for records in requests]
        assert [offset for records in requests for offset in records[:, 0]] == offsets
        assert sum(sizes) <= 2 * sum(lengths) and max(sizes, default=0) <= 5 * 10**6
        assert selection.request_count == len(requests)


def test_chosen_records_are_those_of_the_whole_file_and_neighbours_share_a_request(tmp_path, whole):
    numbers = [0, 1, 2, 7, 11]
    with FaultyServer(tmp_path) as server:
        items = fetched(chosen(server.url, numbers))

    assert items == [whole[n] for n in numbers] == fetched(chosen(tmp_path, numbers))
    assert len(server.requests) == 3 and bytes_asked(server) == sum(LENGTHS[n] for n in numbers)


def test_s3_is_asked_for_the_same_ranges(tmp_path, whole, monkeypatch):
    with faulty_s3(tmp_path, monkeypatch) as server:
        assert fetched(chosen("s3://crawl", [0, 7])) == [whole[0], whole[7]]

    assert bytes_asked(server) == LENGTHS[0] + LENGTHS[7]


def test_a_throttled_or_cut_request_is_made_again(tmp_path, whole):
    with FaultyServer(tmp_path) as server:
        server.plan("a.warc.gz", Fault(status=503), Fault(cut_after=100), Fault(cut_after=0))

        assert fetched(chosen(server.url, [5])) == [whole[5]]


def test_a_server_that_ignores_ranges_fails_the_file_at_once(tmp_path, whole):
    with FaultyServer(tmp_path, ranges=False) as server:
        with pytest.raises(SourceFailed, match="does not send byte ranges"):
            fetched(chosen(server.url, [5]))
        assert len(server.requests) == 1


def test_each_chosen_record_that_is_no_page_is_one_reject_at_its_own_offset(tmp_path):
    (tmp_path / "a.warc.gz").write_bytes(zeroed(CONTENT, STARTS[1] + 300))
    places = [STARTS[1], STARTS[3] + 9, STARTS[6], STARTS[12], len(CONTENT) + 50]
    selection = Selection.of(places, [LENGTHS[1], 500, 10**8, LENGTHS[12], 500])

    with FaultyServer(tmp_path) as server:
        items = fetched(replace(chosen(server.url, []), selection=selection))

    assert [item.position for item in items] == places and bytes_asked(server) < 10**4
    assert reasons(items) == [
        *("corrupt_compression", "bad_framing", "record_too_large"),
        *("bad_index", "truncated_record"),
    ]


def test_files_are_fetched_ahead_within_the_connections_and_a_failure_costs_one(tmp_path, whole):
    for number in range(8):
        (tmp_path / f"{number}.warc.gz").write_bytes(CONTENT)
    (tmp_path / "2.warc.gz").unlink()
    with FaultyServer(tmp_path) as server:
        for number in (0, 1, 3, 4, 5, 6, 7):
            server.plan(f"{number}.warc.gz", Fault(stall=0.05), forever=True)
        sources = [chosen(server.url, [1, 5, 9], f"{number}.warc.gz") for number in range(8)]
        with RecordFetcher(sources, QUICK, ReadOptions(), connections=4) as fetcher:
            for number in (0, 1, 2, 3, 7):
                if number == 2:
                    with pytest.raises(SourceFailed, match="does not exist"):
                        list(fetcher.read(sources[number]))
                else:
                    assert list(fetcher.read(sources[number])) == [whole[n] for n in (1, 5, 9)]

    assert 1 < server.most_at_once <= 4
