import pytest

from tests.export.samples import contents
from tests.pipeline.helpers import COMMAND
from tests.processes import environment, kill_tree, running, wait_until


@pytest.mark.full
def test_an_export_resumes_after_sigkill_to_the_bytes_of_a_clean_one(built_lake, tmp_path):
    export = "export", "--format", "jsonl", "--shard-size", "1KB", "--upsample", "1=3"
    out, clean, log = tmp_path / "out", tmp_path / "clean", tmp_path / "export.log"
    command = [*COMMAND, *export, "--out", out, "--lake", built_lake.path]
    with running(command, log, environment()) as process:
        wait_until(lambda: len(list(out.glob("*.gz"))) > 2, process, log)
        kill_tree(process)
    assert not (out / "manifest.json").exists()

    resumed = built_lake.command(*export, "--out", out, "--json").json

    assert 0 < resumed["shards_written"] < resumed["shards"]
    built_lake.command(*export, "--out", clean)
    assert contents(out) == contents(clean)
