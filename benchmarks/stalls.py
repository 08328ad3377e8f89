"""Dump every stack of a job that has stopped using CPU, so that a hang shows its cause."""

import faulthandler
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from redpajama_spark.engine.clock import cpu_seconds

QUIET_SECONDS = 60
# An idle JVM and its workers stay well below this.
BUSY_SHARE = 0.05


@contextmanager
def watching_for_stalls() -> Iterator[list[float]]:
    """Give a list that gets an entry for each quiet minute."""
    stalls, ended = [], threading.Event()

    def watch() -> None:
        before = cpu_seconds()
        while not ended.wait(QUIET_SECONDS):
            now = cpu_seconds()
            if 0 <= now - before < BUSY_SHARE * QUIET_SECONDS:
                stalls.append(now)
                dump_stacks()
            before = now

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stalls
    finally:
        ended.set()


def dump_stacks() -> None:
    """Python workers show their stacks if py-spy is installed, and else their kernel state."""
    faulthandler.dump_traceback()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            waits_in = Path(f"/proc/{process.pid}/wchan").read_text()
            print(f"{process.name()} {process.pid} waits in {waits_in}", file=sys.stderr)
            tool = ["jstack"] if process.name() == "java" else ["py-spy", "dump", "--pid"]
            subprocess.run([*tool, str(process.pid)], stdout=sys.stderr, timeout=60)
