"""Keep several batches' Spark jobs running at once, while the driver takes their results in order.

A batch is a generator. It yields a piece of work, which runs in a thread, and is sent the result.
All else that it does runs in the calling thread, and so may use the lake's state and tables.
"""

import contextvars
import logging
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Work = Callable[[], Any]
Steps = Generator[Work, Any, None]

_NAME = "redpajama-batches"


class Window(NamedTuple):
    # How many batches may be at their first piece of work, and how many may be unfinished.
    starting: int
    unfinished: int


class Pool(Protocol):
    def submit(self, work: Any) -> Future[Any]: ...

    def wait(self, futures: Sequence[Future[Any]]) -> None:
        """Return when one of them is done."""


@dataclass
class _Batch:
    steps: Generator[Any, Any, None]
    future: Future[Any]
    step: int = 0

    @property
    def has_failed(self) -> bool:
        return self.future.done() and self.future.exception() is not None


def overlap(pool: Pool, batches: Iterable[Generator[Any, Any, None]], window: Window) -> None:
    """Run every batch. None passes a `yield` before all the earlier ones have passed it.

    An error in a batch's work is raised once the earlier batches have finished.
    """
    active: list[_Batch] = []
    waiting = iter(batches)
    while True:
        running = [batch for batch in active if not batch.future.done()]
        if ready := _first_ready(active):
            try:
                ready.future = pool.submit(ready.steps.send(ready.future.result()))
                ready.step += 1
            except StopIteration:
                active.remove(ready)
        before = len(active)
        while _has_room(active, window) and (steps := next(waiting, None)):
            active.append(_Batch(steps, pool.submit(next(steps))))
        if not active:
            return
        if not ready and len(active) == before:
            pool.wait([batch.future for batch in running])


def _first_ready(active: Sequence[_Batch]) -> _Batch | None:
    least_step = None
    for batch in active:
        is_next = least_step is None or (batch.step < least_step and not batch.has_failed)
        if is_next and batch.future.done():
            return batch
        least_step = batch.step
    return None


def _has_room(active: Sequence[_Batch], window: Window) -> bool:
    starting = sum(batch.step == 0 and not batch.future.done() for batch in active)
    is_free = len(active) < window.unfinished and starting < window.starting
    return is_free and not any(batch.has_failed for batch in active)


class _Threads:
    def __init__(self, spark: "SparkSession", threads: ThreadPoolExecutor) -> None:
        self._threads, self._tag = threads, f"{_NAME}-{uuid.uuid4().hex}"
        self._futures: list[Future[Any]] = []
        self._spark, self._context = spark, None
        # Spark Connect has no context, and before Spark 4 nothing else has tags on the session.
        with suppress(Exception):
            self._context = spark.sparkContext

    def submit(self, work: Work) -> Future[Any]:
        future = self._threads.submit(contextvars.copy_context().run, self._tagged, work)
        self._futures = [*(f for f in self._futures if not f.done()), future]
        return future

    def wait(self, futures: Sequence[Future[Any]]) -> None:
        wait(futures, return_when=FIRST_COMPLETED)

    def cancel(self) -> None:
        """Ask again until all have ended, since a thread may be about to start its job."""
        cancel = self._context.cancelJobsWithTag if self._context else self._spark.interruptTag
        while wait(self._futures, timeout=0.2).not_done:
            self._threads.submit(cancel, self._tag)

    def _tagged(self, work: Work) -> Any:
        if self._context:
            self._context.addJobTag(self._tag)
            # Under the fair scheduler, the driver's own small queries then need not queue.
            self._context.setLocalProperty("spark.scheduler.pool", _NAME)
        else:
            self._spark.addTag(self._tag)
        return work()


def run_overlapped(spark: "SparkSession", batches: Iterable[Steps], window: Window) -> None:
    """`overlap` on Spark. If the driver fails or is stopped, so are the jobs that it began."""
    with _quiet_threads(), ThreadPoolExecutor(window.unfinished + 1, _NAME) as threads:
        pool = _Threads(spark, threads)
        try:
            overlap(pool, batches, window)
        finally:
            pool.cancel()


@contextmanager
def _quiet_threads() -> Iterator[None]:
    """When the JVM ends, Py4J logs a stack trace in every thread, besides raising an error."""

    def is_another_threads(record: logging.LogRecord) -> bool:
        return not (record.threadName or "").startswith(_NAME)

    logging.getLogger().addFilter(is_another_threads)
    try:
        yield
    finally:
        logging.getLogger().removeFilter(is_another_threads)
