"""Kills, storage errors and a reader's turns, at chosen changes that the driver makes to files."""

import errno
import os
import threading
from contextlib import contextmanager

from redpajama_spark import storage
from redpajama_spark.lake.tables import Tables
from tests.pipeline.helpers import Killed

FAULTS = ("kill", "kill", "error", "full disk")


class Command:
    """Counts the moments before and after each change that one command makes."""

    def __init__(self, fault=None, fault_at=None, action=None, action_at=None):
        self.fault, self._fault_at = fault, fault_at
        self._action, self._action_at = action, action_at
        self.moments, self.has_failed = 0, False
        self._is_full = False

    def reach(self, is_after, deletes):
        moment, self.moments = self.moments, self.moments + 1
        if moment == self._action_at and not self.has_failed:
            self._action()
        strikes = self.fault and moment == self._fault_at
        self.has_failed |= bool(strikes)
        if self.fault == "kill" and self.has_failed:
            # Nor do a dead process's `finally` blocks change anything.
            raise Killed
        if self.fault == "error" and strikes:
            raise OSError(errno.EIO, "Input/output error")
        # A disk stays full until something is deleted.
        self._is_full = (self._is_full or bool(strikes)) and not deletes
        if self._is_full and not is_after:
            raise OSError(errno.ENOSPC, "No space left on device")


class Reader(threading.Thread):
    """Runs `read` up to one of its moments, and the rest of it when it is told to."""

    def __init__(self, read, pause_at):
        super().__init__(daemon=True)
        self._read, self.error = read, None
        self._has_stopped, self._may_go_on = threading.Event(), threading.Event()
        self.command = Command(action=self._pause, action_at=pause_at)

    def run(self):
        try:
            self._read()
        except Exception as error:
            self.error = error
        self._has_stopped.set()

    def begin(self):
        self.start()
        self._has_stopped.wait()

    def finish(self):
        self._may_go_on.set()
        self.join()

    def _pause(self):
        self._has_stopped.set()
        self._may_go_on.wait()


@contextmanager
def watched(monkeypatch, current):
    """Tell `current()`, or the reader whose thread it is, of every change."""

    @contextmanager
    def change(uri, deletes=False):
        # Progress is written by the clock, which would make a seed unrepeatable.
        if "/progress" in uri or (deletes and not os.path.exists(uri)):
            yield
            return
        thread = threading.current_thread()
        command = thread.command if isinstance(thread, Reader) else current()
        command.reach(False, deletes)
        yield
        command.reach(True, deletes)

    def call(function, deletes):
        def changing(uri, *arguments):
            with change(uri, deletes):
                function(uri, *arguments)

        return changing

    def block(manager):
        @contextmanager
        def changing(first, *arguments):
            with change(str(first)), manager(first, *arguments) as value:
                yield value

        return changing

    def remove_files(folder, paths):
        for path in paths:
            storage.remove(storage.join(folder, path))

    with monkeypatch.context() as patch:
        for name in ("write_bytes", "write_new", "remove"):
            patch.setattr(storage, name, call(getattr(storage, name), name == "remove"))
        patch.setattr(storage, "remove_files", remove_files)
        patch.setattr(storage, "create_file", block(storage.create_file))
        # For the commits that delta-rs makes.
        patch.setattr(Tables, "committing", block(Tables.committing))
        yield
