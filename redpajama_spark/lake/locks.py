"""Locks that end when their holder dies. The writer takes one, and so does each reader's pin."""

import fcntl
import getpass
import json
import logging
import os
import socket
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError

LEASE_SECONDS = 120.0
_log = logging.getLogger(__name__)


def describe_process(command: str) -> str:
    user = "an unnamed user"
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    since = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    return f"`{command}` of {user}, process {os.getpid()} on {socket.gethostname()}, since {since}"


class Lock(ABC):
    def __init__(self, uri: str) -> None:
        self._uri = uri

    @abstractmethod
    def acquire(self, holder: str) -> bool:
        """Take the lock in the name of `holder`, unless it is held."""

    @abstractmethod
    def release(self) -> None: ...

    @abstractmethod
    def holder(self) -> str | None:
        """Return who holds the lock, without changing anything."""

    @abstractmethod
    def check(self) -> None:
        """Raise if the lock was ours and has been lost."""


def lock_at(uri: str) -> Lock:
    return FileLock(uri) if storage.is_on_disk(uri) else Lease(uri)


class FileLock(Lock):
    """`flock`, which the kernel releases when the process ends."""

    def acquire(self, holder: str) -> bool:
        os.makedirs(os.path.dirname(self._uri), exist_ok=True)
        self._descriptor = os.open(self._uri, os.O_RDWR | os.O_CREAT, 0o666)
        # `holder` takes a shared lock for an instant, which must not turn a writer away.
        for _ in range(5):
            if _try_flock(self._descriptor, fcntl.LOCK_EX):
                os.ftruncate(self._descriptor, 0)
                os.write(self._descriptor, holder.encode())
                return True
            time.sleep(0.02)
        os.close(self._descriptor)
        return False

    def release(self) -> None:
        os.close(self._descriptor)

    def holder(self) -> str | None:
        with suppress(FileNotFoundError), open(self._uri, "rb") as file:
            if not _try_flock(file.fileno(), fcntl.LOCK_SH):
                return file.read().decode() or "another process"
        return None

    def check(self) -> None:
        """A living process cannot lose it."""


def _try_flock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Lease(Lock):
    """A lock for object storage: numbered objects, each created by a conditional write.

    The highest number is the current lease, and its holder rewrites it as a heartbeat. When the
    heartbeat stops, another process may create the next number.
    """

    def __init__(self, uri: str, seconds: float = LEASE_SECONDS) -> None:
        super().__init__(uri)
        self._seconds = seconds
        self._released = threading.Event()
        self._checked = 0.0

    def acquire(self, holder: str) -> bool:
        latest, current_holder = self._latest()
        if current_holder:
            return False
        self._number, self._holder = latest + 1, holder
        try:
            self._write(holder, "create")
        except FileExistsError:
            return False
        if latest > 1:
            storage.remove(self._object(latest - 1))
        self._heartbeat = threading.Thread(target=self._renew, daemon=True)
        self._heartbeat.start()
        return True

    def release(self) -> None:
        self._released.set()
        self._heartbeat.join()
        self._write(None)

    def holder(self) -> str | None:
        return self._latest()[1]

    def check(self) -> None:
        # A check renews the lease, so nobody can take it soon after one.
        now = time.time()
        if 0 <= now - self._checked < self._seconds / 12:
            return
        latest, holder = self._latest()
        if latest != self._number:
            raise RedPajamaError(
                f"This job was silent for over {self._seconds:.0f} seconds, and its lock went to "
                f"{holder or 'another job'}. Run the command again when that has ended."
            )
        self._write(self._holder)
        self._checked = now

    def _latest(self) -> tuple[int, str | None]:
        number = max(map(int, filter(str.isdigit, storage.names_in(self._uri))), default=0)
        if not number:
            return 0, None
        lease = json.loads(storage.read_bytes(self._object(number), start=0))
        return number, lease["holder"] if time.time() - lease["renewed"] < self._seconds else None

    def _renew(self) -> None:
        while not self._released.wait(self._seconds / 6):
            try:
                self._write(self._holder)
            except Exception as error:
                _log.warning("The lock at %s could not be renewed: %s", self._uri, error)

    def _write(self, holder: str | None, mode: str = "overwrite") -> None:
        files, path = storage.filesystem(self._object(self._number))
        lease = json.dumps({"holder": holder, "renewed": time.time()})
        files.pipe_file(path, lease.encode(), mode=mode)

    def _object(self, number: int) -> str:
        return storage.join(self._uri, f"{number:012d}")
