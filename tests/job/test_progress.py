import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from redpajama_spark.cli.app import run_command
from redpajama_spark.testing import write_crawl
from redpajama_spark.testing.servers import Fault, FaultyServer
from tests.paths import SAMPLE
from tests.pipeline.helpers import COMMAND, from_server, prose


@pytest.mark.slow
def test_status_from_another_process_follows_a_run_that_is_stalled(lake, tmp_path):
    pages = [{f"http://example.com/{number}": prose(number)} for number in range(20)]
    write_crawl(tmp_path / "crawl", pages, snapshot=SAMPLE.name, kind="wet")
    settings = ("crawl.format=wet", "ingest.batch_files=10", "crawl.timeout_seconds=600")

    def status(*flags):
        command = [*COMMAND, "status", "--lake", lake.path, *flags]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def files_done():
        progress = json.loads(status("--json") or "{}").get("progress")
        return progress and progress["done"]

    # The server closes first, and that ends the stall.
    with ThreadPoolExecutor(1) as pool, FaultyServer(tmp_path / "crawl") as server:
        server.plan("03.warc.wet.gz", Fault(status=404))
        server.plan("15.warc.wet.gz", Fault(cut_after=100, stall=600))
        run = pool.submit(run_command, [*from_server(server, *settings), "--lake", str(lake.path)])
        while files_done() != 19:
            assert not run.done()
            time.sleep(1)
        shown, committed = status(), lake.rows("documents")

    assert "Running: `ingest` of" in shown
    for part in ("19/20 files", "pages/s", "1 failed", "reading batch 2"):
        assert part in shown
    assert " left" in shown
    assert len(committed) == 9
    assert run.result() == 1
