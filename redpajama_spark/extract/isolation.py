"""Extraction in a child process, so that a page that stalls or crashes it costs only that page."""

import contextlib
import faulthandler
import gc
import mmap
import os
import signal
import stat
import threading
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple, NoReturn

import psutil

from redpajama_spark.config.extraction import ExtractionLimits
from redpajama_spark.errors import require
from redpajama_spark.extract.pages import WARM_UP_PAGE, Page, extract_page

__all__ = ["Failure", "Page", "Sandbox", "extract_pages", "extract_pdfs"]

Extract = Callable[[bytes, str | None, str], "Page | Failure"]
Html = tuple[bytes | memoryview, str | None]  # A page's bytes and its Content-Type.

# Pages go to the child in groups, through shared memory. A pipe would add half the cost of parsing.
# There is room for all that ingest collects at once, since each turn starts with cold caches.
_GROUP_BYTES = 12 << 20
_GROUP_PAGES = 256
# For a child that hangs without using CPU. Long, because a busy machine must not cause rejects.
_MIN_PATIENCE_SECONDS = 120


class Failure(NamedTuple):
    """Why a page gave no text: `parser_timeout`, `parser_crash`, or what is wrong with a PDF."""

    reason: str
    detail: str


class Sandbox:
    """A forked copy of this process that extracts pages, and is replaced if it dies.

    Forking shares the compiled kernels, where a new interpreter would spend a second on loading
    them. The child ends when its connection closes, so it does not outlive this process.
    """

    def __init__(
        self, extractor: str, limits: ExtractionLimits, extract: Extract = extract_page
    ) -> None:
        self._extractor = extractor
        self._limits = limits
        self._extract = extract
        self._child: tuple[int, Connection] | None = None
        # Byte 0 is the position in its group of the page that the child is on. The pages follow.
        self._shared = mmap.mmap(-1, 1 + _GROUP_BYTES)

    def extract(self, pages: Sequence[Html]) -> list[Page | Failure]:
        """Return each page, or the reason why it could not be read."""
        results: dict[int, Page | Failure] = {}
        suspects = set()
        waiting = deque(range(len(pages)))
        while waiting:
            group = _take_group(pages, waiting)
            try:
                outcome = self._attempt([pages[index] for index in group])
            except BaseException:
                self.close()  # Otherwise its late answer would be mistaken for the next group's.
                raise
            if not isinstance(outcome, Failure):
                results.update(zip(group, outcome, strict=True))
                continue
            culprit = group[self._shared[0]]
            # The child may have been killed from outside, so a crash must happen twice to count.
            if outcome.reason == "parser_timeout" or culprit in suspects:
                results[culprit] = outcome
                group.remove(culprit)
            suspects.add(culprit)
            waiting.extendleft(reversed(group))
        return [results[index] for index in range(len(pages))]

    def close(self) -> int:
        """End the child, and return its exit code: negative for a signal, 0 if unknown."""
        if self._child is None:
            return 0
        (pid, connection), self._child = self._child, None
        try:
            os.kill(pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        except (ProcessLookupError, ChildProcessError):  # A host that ignores SIGCHLD reaped it.
            return 0
        finally:
            connection.close()

    def _attempt(self, pages: list[Html]) -> list[Page | Failure] | Failure:
        """Return a result for each page, or why the child ended."""
        if self._child is None:
            self._child = self._fork()
        connection = self._child[1]
        seconds = self._limits.cpu_seconds
        self._shared[0] = 0
        requests: list[tuple[slice | bytes, str | None]] = []
        start = 1
        for html, content_type in pages:
            if len(html) > _GROUP_BYTES:
                requests.append((bytes(html), content_type))
            else:
                span = slice(start, start := start + len(html))
                self._shared[span] = html
                requests.append((span, content_type))
        try:
            connection.send(requests)
            if self._await_answer(connection):
                results: list[Page | Failure] = connection.recv()
                return results
        except (EOFError, OSError):
            code = self.close()
            if code != -signal.SIGPROF:
                cause = f"signal {-code}" if code < 0 else f"exit code {code}"
                if code == -signal.SIGABRT:
                    cause += ", which can mean that it was over extraction.memory_mb"
                return Failure("parser_crash", f"the extractor ended with {cause}")
        self.close()
        return Failure("parser_timeout", f"over extraction.cpu_seconds ({seconds:g})")

    def _await_answer(self, connection: Connection) -> bool:
        """Wait for the child's answer. Return false if it stays too long on one page."""
        position = -1
        while position != self._shared[0]:
            position = self._shared[0]
            if connection.poll(max(_MIN_PATIENCE_SECONDS, 10 * self._limits.cpu_seconds)):
                return True
        return False

    def _fork(self) -> tuple[int, Connection]:
        # Import and compile now, so that it happens once and counts against no page's time limit.
        self._extract(WARM_UP_PAGE, None, self._extractor)
        if self._extractor == "trafilatura":  # It leaves the largest pages to `main`.
            self._extract(WARM_UP_PAGE, None, "main")
        ours, theirs = Pipe()
        with warnings.catch_warnings():
            # Python warns that another thread may hold a lock. The child needs none of those.
            warnings.simplefilter("ignore", DeprecationWarning)
            pid = os.fork()
        if pid == 0:
            self._serve(theirs)
        theirs.close()
        return pid, ours

    def _serve(self, connection: Connection) -> NoReturn:
        try:
            _detach(keep=connection.fileno())
            _limit_memory(self._limits.memory_mb)
            while True:
                results = []
                for position, (html, content_type) in enumerate(connection.recv()):
                    self._shared[0] = position
                    html = self._shared[html] if isinstance(html, slice) else html
                    # SIGPROF's default action ends the process, even inside native code.
                    signal.setitimer(signal.ITIMER_PROF, self._limits.cpu_seconds)
                    results.append(_guarded(self._extract, html, content_type, self._extractor))
                signal.setitimer(signal.ITIMER_PROF, 0)
                connection.send(results)
        finally:
            os._exit(1)  # Never return into the parent's code, or run its exit handlers.


_sandboxes = threading.local()


def extract_pages(
    pages: Sequence[Html], extractor: str, limits: ExtractionLimits, format: str = "plain"
) -> list[Page | Failure]:
    """Extract each (HTML, Content-Type) pair, in a child process that later calls reuse."""
    return _in_sandbox(pages, partial(extract_page, format=format), extractor, format, limits)


def extract_pdfs(files: Sequence[bytes], limits: ExtractionLimits) -> list[Page | Failure]:
    """Extract each PDF file, in a child process of their own. The limits are for a whole file."""
    return _in_sandbox([(file, None) for file in files], _extract_pdf, "pdf", "plain", limits)


def _extract_pdf(content: bytes, _content_type: str | None, _extractor: str) -> Page | Failure:
    require("pypdfium2", "pdf")
    from redpajama_spark.extract.pdf.document import UnreadablePdf, extract_pdf

    try:
        title, text = extract_pdf(content)
    except UnreadablePdf as problem:
        return Failure(problem.reason, problem.detail)
    return Page(title, text, charset="")


def _in_sandbox(
    pages: Sequence[Html], extract: Extract, extractor: str, format: str, limits: ExtractionLimits
) -> list[Page | Failure]:
    if not pages:
        return []
    if not hasattr(os, "fork"):
        extract(WARM_UP_PAGE, None, extractor)
        return [_guarded(extract, bytes(html), label, extractor) for html, label in pages]
    by_settings = vars(_sandboxes).setdefault("by_settings", {})
    # The process id keeps a fork of this process from talking to its parent's child.
    key = (os.getpid(), extractor, format, limits)
    if key not in by_settings:
        by_settings[key] = Sandbox(extractor, limits, extract)
    sandbox: Sandbox = by_settings[key]
    return sandbox.extract(pages)


def _take_group(pages: Sequence[Html], waiting: deque[int]) -> list[int]:
    """Take the next pages that fit in shared memory together, or one that does not fit."""
    group = [waiting.popleft()]
    size = len(pages[group[0]][0])
    while waiting and len(group) < _GROUP_PAGES:
        size += len(pages[waiting[0]][0])
        if size > _GROUP_BYTES:
            break
        group.append(waiting.popleft())
    return group


def _guarded(extract: Extract, html: bytes, content_type: str | None, name: str) -> Page | Failure:
    try:
        return extract(html, content_type, name)
    except MemoryError:
        return Failure("parser_crash", "over extraction.memory_mb")
    except Exception as error:
        return Failure("parser_crash", f"{type(error).__name__}: {error}"[:200])


def _detach(keep: int) -> None:
    """Let go of the parent's sockets, locks and signal handlers."""
    gc.freeze()  # Collecting the parent's objects would copy their memory and close their files.
    faulthandler.disable()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    # Pointed at the null device, not closed, so that no old file object finds its number reused.
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            # gRPC starts threads in a forked child, which abort if their epoll or event descriptor
            # is replaced. Those have no file type, and hold nothing that the parent must release.
            if descriptor not in (keep, null) and stat.S_IFMT(os.fstat(descriptor).st_mode):
                os.dup2(null, descriptor)


def _limit_memory(megabytes: int) -> None:
    import resource  # Absent on Windows.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ceiling = psutil.Process().memory_info().vms + megabytes * 2**20
    # macOS refuses, and so does a host whose own limit is lower.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))
