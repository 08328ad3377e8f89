"""A simulated cluster: Spark's first-in, first-out scheduler, on a clock that only we advance."""

import heapq
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# Spark's driver starts about this many tasks a second.
_LAUNCHES = 2000
# As conf/clusters sets them: once this share of a job's tasks has ended, a task that has run for
# this many times their median is started a second time.
SPECULATION_QUANTILE, SPECULATION_MULTIPLIER = 0.75, 1.5


@dataclass(frozen=True)
class Cluster:
    cores: int
    # Seconds for a request to the lake's storage, and bytes a second over one connection.
    request_seconds: float = 0.03
    bandwidth: float = 90e6
    # This share of all tasks takes so many times as long as it should.
    slow_share: float = 0.01
    slowdown: float = 5.0
    speculation: bool = False


class Tasks(NamedTuple):
    """One stage of a Spark job: how long each task computes, and how long it waits."""

    work: ArrayLike
    waits: ArrayLike = 0.0


class _Ending(Future[None]):
    def __init__(self, scheduler: "Scheduler", end: float) -> None:
        super().__init__()
        self.set_result(None)
        self._scheduler, self.end = scheduler, end

    def done(self) -> bool:
        return self.end <= self._scheduler.now


class Scheduler:
    """A `Pool` for `overlap`. The driver's own time is spent by adding to `now`."""

    def __init__(self, cluster: Cluster, job_seconds: float, seed: int = 0) -> None:
        self.now = 0.0
        # Core-seconds of computing, in the attempts whose results were used.
        self.worked = 0.0
        self.random = np.random.default_rng(seed)
        self._cluster, self._job_seconds = cluster, job_seconds
        self._free_at = [0.0] * cluster.cores
        self._launched = 0.0

    def submit(self, work: Tasks) -> Future[None]:
        """No later job can take a core from this one, so all its tasks are placed at once."""
        cluster, computing = self._cluster, np.atleast_1d(np.asarray(work.work, float))
        usual = computing + work.waits
        if not len(usual):
            return _Ending(self, self.now)
        factors = np.where(self.random.random(len(usual)) < cluster.slow_share, cluster.slowdown, 1)
        patience = SPECULATION_MULTIPLIER * float(np.median(usual))
        # The median is known only when most of the tasks have ended.
        waves = len(usual) / cluster.cores
        known = self.now + max(SPECULATION_QUANTILE * waves, 1) * float(np.mean(usual))
        self._launched = max(self._launched, self.now + self._job_seconds)
        last = self.now
        for seconds, factor, useful in zip(*(a.tolist() for a in (usual, factors, computing))):  # noqa: B905
            start = self._launched = max(self._free_at[0], self._launched + 1 / _LAUNCHES)
            end, again = start + seconds * factor, max(start + patience, known)
            is_repeated = cluster.speculation and again < end
            if is_repeated and again + seconds < end:
                end, factor = again + seconds, 1
            heapq.heapreplace(self._free_at, end)
            if is_repeated:
                # Which core the second attempt takes, and when, matters little.
                heapq.heapreplace(self._free_at, max(self._free_at[0], start) + end - again)
            self.worked += useful * factor
            last = max(last, end)
        return _Ending(self, last)

    def wait(self, futures: Sequence[Any]) -> None:
        self.now = max(self.now, min(future.end for future in futures))

    def run(self, tasks: Tasks) -> None:
        self.wait([self.submit(tasks)])
