"""Extraction in a child process, so that a page that stalls or crashes it costs only that page."""

import contextlib
import faulthandler
import gc
import os
import signal
import threading
import warnings
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple, NoReturn

import psutil

from redpajama_spark.config.extraction import ExtractionLimits
from redpajama_spark.crawl.extraction import Page, extract_page

__all__ = ["Failure", "Page", "Sandbox", "extract_pages"]

Extract = Callable[[bytes, str | None, str], Page]

# A child that hangs without using CPU is given up after this many times its CPU limit.
_WALL_TIME_FACTOR = 30
_WARM_UP_PAGE = b"<title>Ready</title><p>Loads the extractor.</p>"


class Failure(NamedTuple):
    """Why a page gave no text: `parser_timeout` or `parser_crash`."""

    reason: str
    detail: str


class Sandbox:
    """A forked copy of this process that extracts one page at a time, and is replaced if it dies.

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

    def extract(self, html: bytes, content_type: str | None) -> Page | Failure:
        """Return the page, or the reason why it could not be read."""
        try:
            result = self._attempt(html, content_type)
            if isinstance(result, Failure) and result.reason == "parser_crash":
                # The child may have been killed from outside: blame the page only the second time.
                self.close()
                result = self._attempt(html, content_type)
        except BaseException:
            self.close()  # Or its late answer would be taken for the next page's.
            raise
        return result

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

    def _attempt(self, html: bytes, content_type: str | None) -> Page | Failure:
        if self._child is None:
            self._child = self._fork()
        connection = self._child[1]
        seconds = self._limits.cpu_seconds
        try:
            connection.send(content_type)
            connection.send_bytes(html)
            if connection.poll(seconds * _WALL_TIME_FACTOR):
                result: Page | Failure = connection.recv()
                return result
        except (EOFError, OSError):
            code = self.close()
            if code != -signal.SIGPROF:
                cause = f"signal {-code}" if code < 0 else f"exit code {code}"
                return Failure("parser_crash", f"the extractor ended with {cause}")
        self.close()
        return Failure("parser_timeout", f"over extraction.cpu_seconds ({seconds:g})")

    def _fork(self) -> tuple[int, Connection]:
        # Imports and compilation happen here: once, and on no page's clock.
        self._extract(_WARM_UP_PAGE, None, self._extractor)
        ours, theirs = Pipe()
        with warnings.catch_warnings():
            # Python warns of other threads' locks. The child uses none of Arrow's or Spark's.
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
                content_type, html = connection.recv(), connection.recv_bytes()
                # SIGPROF's default action ends the process, even in the middle of native code.
                signal.setitimer(signal.ITIMER_PROF, self._limits.cpu_seconds)
                result = _guarded(self._extract, html, content_type, self._extractor)
                signal.setitimer(signal.ITIMER_PROF, 0)
                connection.send(result)
        finally:
            os._exit(1)  # Never return into the parent's code, or run its exit handlers.


_sandboxes = threading.local()


def extract_pages(
    pages: Sequence[tuple[bytes, str | None]], extractor: str, limits: ExtractionLimits
) -> list[Page | Failure]:
    """Extract each (HTML, Content-Type) pair, in a child process that later calls reuse."""
    if not hasattr(os, "fork"):
        extract_page(_WARM_UP_PAGE, None, extractor)
        return [_guarded(extract_page, html, label, extractor) for html, label in pages]
    by_settings = vars(_sandboxes).setdefault("by_settings", {})
    # The process id keeps a fork of this process from talking to its parent's child.
    sandbox = by_settings.setdefault((os.getpid(), extractor, limits), Sandbox(extractor, limits))
    return [sandbox.extract(html, content_type) for html, content_type in pages]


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
        if descriptor not in (keep, null):
            with contextlib.suppress(OSError):
                os.dup2(null, descriptor)


def _limit_memory(megabytes: int) -> None:
    import resource  # Absent on Windows.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ceiling = psutil.Process().memory_info().vms + megabytes * 2**20
    # macOS refuses, and so does a host whose own limit is lower.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))
