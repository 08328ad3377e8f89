"""Locks that end when their holder dies. The writer takes one, and so does each reader's pin."""

import fcntl
import getpass
import json
import logging
import os
import random
import re
import socket
import threading
import time
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError

LEASE_SECONDS = 120.0
# A lease's number, and on a mount its writer's own suffix.
_LEASE_NAME = re.compile(r"(\d+)(?:-\w+)?")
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
    if storage.is_mount(uri):
        return MountLease(uri)
    return FileLock(uri) if storage.is_local(uri) else Lease(uri)


class FileLock(Lock):
    """`flock`, which the kernel releases when the process ends."""

    def acquire(self, holder: str) -> bool:
        os.makedirs(os.path.dirname(self._uri), exist_ok=True)
        self._descriptor = os.open(self._uri, os.O_RDWR | os.O_CREAT, 0o666)
        # `holder` takes a shared lock for an instant, which must not turn a writer away.
        for _ in range(5):
            if _try_flock(self._descriptor, fcntl.LOCK_EX):
                # The lock holds without a name, and `gc` needs it when the disk is full.
                with suppress(OSError):
                    os.ftruncate(self._descriptor, 0)
                    os.write(self._descriptor, holder.encode())
                return True
            time.sleep(0.02)
        os.close(self._descriptor)
        return False

    def release(self) -> None:
        os.close(self._descriptor)

    def holder(self) -> str | None:
        with suppress(FileNotFoundError, NotADirectoryError), open(self._uri, "rb") as file:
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

    def __init__(self, uri: str, seconds: float = LEASE_SECONDS, heartbeat: float = 0) -> None:
        super().__init__(uri)
        self._seconds, self._renew_after = seconds, heartbeat or seconds / 6
        self._released = threading.Event()
        self._checked = 0.0
        # On a mount a write empties the file first, so this process takes turns at it.
        self._turn = threading.Lock()

    def acquire(self, holder: str) -> bool:
        latest, current_holder = self._latest()
        if current_holder:
            return False
        self._number, self._holder = latest + 1, holder
        if not self._create():
            return False
        for name, number in self._numbers().items() if latest > 1 else ():
            if number < latest:
                storage.remove(storage.join(self._uri, name))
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
        if max(self._numbers().values(), default=0) != self._number:
            raise RedPajamaError(
                f"This job was silent for over {self._seconds:.0f} seconds, and its lock went to "
                f"{self.holder() or 'another job'}. Run the command again when that has ended."
            )
        self._write(self._holder)
        self._checked = now

    def _create(self) -> bool:
        try:
            self._write(self._holder, "create")
        except FileExistsError:
            return False
        return True

    def _numbers(self) -> dict[str, int]:
        names = map(_LEASE_NAME.fullmatch, storage.names_in(self._uri))
        return {name[0]: int(name[1]) for name in names if name}

    def _latest(self) -> tuple[int, str | None]:
        while True:
            numbers = self._numbers()
            latest = max(numbers.values(), default=0)
            names = (name for name, number in numbers.items() if number == latest)
            holders = (self._holder_of(storage.join(self._uri, name)) for name in names)
            # If a listed file has gone, the list is out of date.
            with suppress(FileNotFoundError):
                return latest, next(filter(None, holders), None)
            _pause(0.1)

    def _holder_of(self, uri: str) -> str | None:
        """An unreadable lease is being written. If its writer died, it lapses like any other."""
        files, path = storage.filesystem(uri)
        deadline = time.monotonic() + self._seconds / 12
        while True:
            with suppress(ValueError), self._turn:
                lease = json.loads(storage.read_bytes(uri, start=0))
                return lease["holder"] if self._is_recent(lease["renewed"]) else None
            if not self._is_recent(files.modified(path).timestamp()):
                return None
            if time.monotonic() > deadline:
                return "another process"
            _pause(0.1)

    def _is_recent(self, renewed: float) -> bool:
        return time.time() - renewed < self._seconds

    def _renew(self) -> None:
        while not self._released.wait(self._renew_after):
            try:
                self._write(self._holder)
            except Exception as error:
                _log.warning("The lock at %s could not be renewed: %s", self._uri, error)

    def _write(self, holder: str | None, mode: str = "overwrite") -> None:
        files, path = storage.filesystem(storage.join(self._uri, self._name()))
        with self._turn:
            lease = json.dumps({"holder": holder, "renewed": time.time()})
            files.pipe_file(path, lease.encode(), mode=mode)

    def _name(self) -> str:
        return f"{self._number:012d}"


class MountLease(Lease):
    """A lease where two processes can both create one file, as in a Databricks volume.

    Each writes a file of its own and then lists the folder, so of two rivals at least one sees
    the other. Whoever sees a rival withdraws.
    """

    def _create(self) -> bool:
        self._suffix = uuid.uuid4().hex
        while True:
            started = time.monotonic()
            self._write(self._holder)
            contenders = [name for name, n in self._numbers().items() if n >= self._number]
            if set(contenders) <= {self._name()}:
                return True
            storage.remove(storage.join(self._uri, self._name()))
            # The rival may have withdrawn too.
            _pause(4 * (time.monotonic() - started))
            latest, current_holder = self._latest()
            if current_holder:
                return False
            self._number = latest + 1

    def _name(self) -> str:
        return f"{super()._name()}-{self._suffix}"


def _pause(longest: float) -> None:
    """Sleep for a time that differs between processes, even if a program has seeded `random`."""
    time.sleep(random.SystemRandom().uniform(0, longest))
