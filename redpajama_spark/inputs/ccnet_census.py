"""Finds the lines of a scope that only one document has, in bounded memory."""

from typing import IO

import numpy as np
from numpy.typing import NDArray

_PARTS = 256
_PART_STARTS = np.arange(_PARTS, dtype=np.uint64) << np.uint64(56)
_ENTRY = np.dtype([("hash", np.uint64), ("line", np.int64)])
_SHARED = -1


class LineCensus:
    """Lines are numbered in the order they are added.

    Every `run_lines` lines, their distinct hashes are written to `spill` in order. These runs are
    then merged one part of the hash range at a time, so memory holds a bit per line and one part.
    """

    def __init__(self, spill: IO[bytes], run_lines: int = 1 << 19) -> None:
        self._spill = spill
        self._run_lines = run_lines
        self._hashes: list[NDArray[np.uint64]] = []
        self._line_counts: list[NDArray[np.int64]] = []
        self._added = 0
        self._written = 0
        self._runs: list[NDArray[np.int64]] = []  # Where in `spill` each part of a run starts.

    def add(self, hashes: NDArray[np.uint64], line_counts: NDArray[np.int64]) -> None:
        """Add whole documents: the hashes of their lines, and how many lines each has."""
        self._hashes.append(hashes)
        self._line_counts.append(line_counts)
        self._added += len(hashes)
        if self._added - self._written >= self._run_lines:
            self._write_run()

    def survivors(self) -> NDArray[np.uint8]:
        """Return a bit per line, lowest first: set for the first copy, if one document has all."""
        self._write_run()
        bitmap = np.zeros((self._added + 7) // 8, np.uint8)
        for part in range(_PARTS):
            entries = np.frombuffer(b"".join(self._read(run, part) for run in self._runs), _ENTRY)
            _, first, runs = np.unique(entries["hash"], return_index=True, return_counts=True)
            # No document spans two runs, so a hash in two runs is in two documents.
            lines = entries["line"][first[runs == 1]]
            lines = lines[lines != _SHARED]
            np.bitwise_or.at(bitmap, lines >> 3, (1 << (lines & 7)).astype(np.uint8))
        return bitmap

    def _read(self, run: NDArray[np.int64], part: int) -> bytes:
        self._spill.seek(int(run[part]))
        return self._spill.read(int(run[part + 1] - run[part]))

    def _write_run(self) -> None:
        if self._added == self._written:
            return
        hashes, line_counts = np.concatenate(self._hashes), np.concatenate(self._line_counts)
        document = np.repeat(np.arange(len(line_counts), dtype=np.int32), line_counts)
        order = np.argsort(hashes)
        hashes = hashes[order]
        starts = np.flatnonzero(np.concatenate([[True], hashes[1:] != hashes[:-1]]))
        first, last = np.minimum.reduceat(order, starts), np.maximum.reduceat(order, starts)
        entries = np.empty(len(starts), _ENTRY)
        entries["hash"] = hashes[starts]
        entries["line"] = np.where(
            document[first] == document[last], first + self._written, _SHARED
        )
        bounds = np.append(np.searchsorted(entries["hash"], _PART_STARTS), len(entries))
        self._runs.append(self._spill.tell() + bounds * _ENTRY.itemsize)
        self._spill.write(entries.tobytes())
        self._hashes, self._line_counts, self._written = [], [], self._added
