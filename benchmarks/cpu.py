"""Run a command, and measure the CPU time and memory of its whole process tree.

    python -m benchmarks.cpu redpajama-spark run --input crawl --lake lake

PySpark's daemon never waits for its workers, so `time` and `getrusage` miss most of a job's CPU.
This samples every descendant process instead. It misses only what a process uses between its last
sample and its end.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

KINDS = ("driver", "jvm", "workers")
INTERVAL_SECONDS = 0.05
# Finding new processes and reading proportional memory (PSS) are slow, so only every fourth sample
# does them.
SEARCH_EVERY = 4
WEIGH_EVERY = 20


@dataclass(frozen=True)
class Usage:
    """What a command cost. The dictionaries have an entry for each of KINDS."""

    wall_seconds: float
    cpu_by_kind: dict[str, float]
    peak_mb: float
    """The most that all processes held at once, with shared memory counted once."""
    largest_process_mb: dict[str, float]
    stdout: str

    @property
    def cpu_seconds(self) -> float:
        return sum(self.cpu_by_kind.values())


@dataclass
class _Seen:
    kind: str = "driver"
    cpu: float = 0.0
    peak_bytes: int = 0


def measure(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Usage:
    """Run `command`, with `env` added to the environment. Raise with its stderr if it fails."""
    seen: dict[psutil.Process, _Seen] = {}
    peak_bytes = samples = 0
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        started = time.perf_counter()
        child = subprocess.Popen(
            command, env={**os.environ, **(env or {})}, stdout=stdout, stderr=stderr
        )
        root = psutil.Process(child.pid)
        seen[root] = _Seen()
        try:
            while True:
                # Until it is waited for, an ended command still shows its final CPU time.
                ended = root.status() == psutil.STATUS_ZOMBIE
                if samples % SEARCH_EVERY == 0:
                    _search(root, seen)
                if samples % WEIGH_EVERY == 0:
                    peak_bytes = max(peak_bytes, sum(map(_proportional_bytes, seen)))
                _sample(seen)
                if ended:
                    break
                samples += 1
                time.sleep(INTERVAL_SECONDS)
        except BaseException:
            child.terminate()
            raise
        finally:
            child.wait()
        wall_seconds = time.perf_counter() - started
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode:
            last_words = stderr.read().decode(errors="replace")[-4000:]
            raise RuntimeError(f"{command[0]} ended with code {child.returncode}:\n{last_words}")
        by_kind = {kind: [one for one in seen.values() if one.kind == kind] for kind in KINDS}
        return Usage(
            wall_seconds,
            {kind: sum(one.cpu for one in group) for kind, group in by_kind.items()},
            max(peak_bytes, *(one.peak_bytes for one in seen.values())) / 1e6,
            {
                kind: max((one.peak_bytes for one in group), default=0) / 1e6
                for kind, group in by_kind.items()
            },
            stdout.read().decode(errors="replace"),
        )


def added_and_fixed(small: tuple[int, float], large: tuple[int, float]) -> tuple[float, float]:
    """Fit a line to two (pages, CPU seconds) runs. Return ms per added page, and fixed seconds."""
    per_page = (large[1] - small[1]) / (large[0] - small[0])
    return 1000 * per_page, small[1] - per_page * small[0]


def _search(root: psutil.Process, seen: dict[psutil.Process, _Seen]) -> None:
    with contextlib.suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            record = seen.setdefault(process, _Seen())
            # The kind can change: Spark's launcher script replaces itself with the JVM.
            with contextlib.suppress(psutil.Error):
                if process.name() == "java":
                    record.kind = "jvm"
                elif any(part.endswith(".daemon") for part in process.cmdline()):
                    record.kind = "workers"


def _sample(seen: dict[psutil.Process, _Seen]) -> None:
    for process, record in seen.items():
        with contextlib.suppress(psutil.Error):
            if process.is_running():  # Also false if its id has been reused.
                times = process.cpu_times()
                record.cpu = max(record.cpu, times.user + times.system)
                record.peak_bytes = max(record.peak_bytes, process.memory_info().rss)


def _proportional_bytes(process: psutil.Process) -> int:
    try:
        memory = process.memory_full_info()
    except psutil.Error:
        return 0
    return getattr(memory, "pss", memory.uss)


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    usage = measure(sys.argv[1:])
    print(usage.stdout, end="")
    print(
        f"{usage.wall_seconds:.1f} s, {usage.cpu_seconds:.1f} s of CPU, peak {usage.peak_mb:.0f} MB"
    )
    for kind in KINDS:
        cpu, largest = usage.cpu_by_kind[kind], usage.largest_process_mb[kind]
        print(f"  {kind:8}{cpu:8.1f} s of CPU, largest process {largest:.0f} MB")


if __name__ == "__main__":
    main()
