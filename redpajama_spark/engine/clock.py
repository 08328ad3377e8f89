"""CPU time: of this process tree, and of Python tasks wherever they run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

import psutil


def cpu_seconds() -> float:
    """Return the CPU time of this process tree. In local mode the driver's is the whole job."""
    total, root = 0.0, psutil.Process()
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


@dataclass
class TaskClock:
    # Runs in each task before its clock starts, so that loading code and models is not counted.
    warm_up: Callable[[], object]
    seconds: float = 0.0


running_clock: ContextVar[TaskClock | None] = ContextVar("running_clock", default=None)


@contextmanager
def timed_tasks(warm_up: Callable[[], object]) -> Iterator[TaskClock]:
    """Sum the CPU time of the tasks that `Rows.consume` runs inside the block."""
    clock = TaskClock(warm_up)
    token = running_clock.set(clock)
    try:
        yield clock
    finally:
        running_clock.reset(token)
