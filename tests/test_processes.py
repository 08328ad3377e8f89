"""The tests that kill and signal runs are only as steady as these helpers."""

import sys

from tests.processes import command_lines, descendants, environment, running, survivors, wait_until

LEAVES_A_ZOMBIE = """
import os, subprocess
ended, alive = subprocess.Popen(["true"]), subprocess.Popen(["sleep", "600"])
os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
print("ready", flush=True)
alive.wait()
"""


def test_a_zombie_hides_no_other_process_and_is_no_survivor(tmp_path):
    log = tmp_path / "log"
    with running([sys.executable, "-c", LEAVES_A_ZOMBIE], log, environment()) as parent:
        wait_until(lambda: "ready" in log.read_text(), parent, log)
        children = descendants(parent)

        assert len(children) == 2
        wait_until(lambda: "sleep 600" in command_lines(parent), parent, log, seconds=30)
        assert [child.name() for child in survivors(children, seconds=0)] == ["sleep"]

    assert survivors(children) == []
