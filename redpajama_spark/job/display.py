"""Progress on stderr: a live bar on a terminal, a line now and then in a log."""

import sys
import time

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from redpajama_spark.job.progress import Display, Progress
from redpajama_spark.text.terminal import duration, plural

_SECONDS_BETWEEN_LINES = 15


def progress_display() -> Display:
    return _Bar() if sys.stderr.isatty() else _Lines()


def describe(progress: Progress) -> str:
    parts = [f"{progress.done:,}/{progress.total:,} {progress.unit}"]
    if progress.pages:
        parts.append(f"{progress.pages_per_second:,.0f} pages/s")
    if progress.stage == "ingest":
        parts.append(plural(progress.rejects, "reject"))
    if progress.errors:
        parts.append(f"{progress.errors:,} failed")
    if progress.step == "done":
        parts.append(f"done in {duration(progress.seconds)}")
    else:
        left = progress.seconds_left
        parts += [
            f"{duration(left)} left" if left is not None else f"{duration(progress.seconds)} so far"
        ]
        parts += [progress.step]
    return ", ".join(parts)


class _Lines:
    def __init__(self) -> None:
        self._printed: float | None = None

    def __call__(self, progress: Progress | None) -> None:
        now = time.monotonic()
        is_due = self._printed is None or now - self._printed >= _SECONDS_BETWEEN_LINES
        if progress is None:
            self._printed = None
        elif is_due or progress.step == "done":
            self._printed = now
            line = f"{time.strftime('%H:%M:%S')} {progress.stage}: {describe(progress)}"
            print(line, file=sys.stderr, flush=True)


class _Bar:
    def __init__(self) -> None:
        self._live: Live | None = None

    def __call__(self, progress: Progress | None) -> None:
        if progress is None:
            if self._live:
                self._live.stop()
            self._live = None
            return
        row = Table.grid(padding=(0, 1))
        bar = ProgressBar(max(progress.total, 1), progress.done, width=16)
        row.add_row(f"{progress.stage:<8}", bar, Text(describe(progress), no_wrap=True))
        if self._live is None:
            self._live = Live(
                console=Console(stderr=True), auto_refresh=False, redirect_stdout=False
            )
            self._live.start()
        self._live.update(row, refresh=True)
