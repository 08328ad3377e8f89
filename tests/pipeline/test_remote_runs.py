import pytest

from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.paths import SAMPLE
from tests.pipeline.helpers import Killed, from_server, watching_commits


def test_a_broken_download_and_then_a_kill_still_give_each_row_once(lake, sample_lake, monkeypatch):
    def rows(lake, table):
        return [row | {"batch": None} for row in lake.rows(table)]

    with FaultyServer(SAMPLE.parent.parent) as server:
        server.plan("1.warc.gz", Fault(cut_after=9000))
        with watching_commits(monkeypatch, kill_at="before sources"), pytest.raises(Killed):
            lake.command(*from_server(server))
        assert 0 < len(lake.rows("documents")) < len(sample_lake.rows("documents"))

        lake.command(*from_server(server))

    assert rows(lake, "documents") == rows(sample_lake, "documents")
    assert rows(lake, "rejects") == rows(sample_lake, "rejects")
    assert [row["status"] for row in lake.rows("sources")] == ["done"] * 4
    assert len(server.requests_for("0.warc.gz")) == 1
