"""Servers and drivers that a test starts on loopback, and ends."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

LOOPBACK = "127.0.0.1"
BIN = Path(sys.executable).parent
# These would tie a child to the tests' own Spark session, or to their Python.
_INHERITED = ("SPARK_", "PYSPARK_", "PYTHONPATH")


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def environment(**more):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    own = {"PATH": path, "SPARK_LOCAL_IP": LOOPBACK}
    return kept | own | {name: str(value) for name, value in more.items()}


def conf_flags(conf):
    return [part for key, value in conf.items() for part in ("--conf", f"{key}={value}")]


@contextmanager
def running(command, log, env, **streams):
    """Run `command` in the folder of `log`, for the length of the block."""
    with log.open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output} | streams
        with subprocess.Popen(list(map(str, command)), env=env, cwd=log.parent, **streams) as child:
            try:
                yield child
            finally:
                kill_tree(child)


def descendants(child):
    return psutil.Process(child.pid).children(recursive=True) if child.poll() is None else []


def kill_tree(child):
    below = descendants(child)
    for process in [child, *below]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def command_lines(child):
    """Of the living processes below `child`. Spark's launcher can leave a zombie under the JVM."""
    lines = []
    for process in descendants(child):
        with suppress(psutil.Error):
            lines.append(" ".join(process.cmdline()))
    return lines


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def survivors(processes, seconds=60):
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return list(filter(is_alive, processes))


def wait_until(condition, child, log, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert child.poll() is None and time.monotonic() < deadline, tail(log)
        time.sleep(0.1)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def tail(log):
    return log.read_text(errors="replace")[-6000:]
