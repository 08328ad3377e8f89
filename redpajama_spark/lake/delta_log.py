"""A Delta table's log, read as a stream and written one commit at a time.

delta-rs keeps every file of a table in memory, about 1 kB each, and goes through them all at each
commit. Here only the files of the snapshots that are asked for are kept.
"""

import json
import re
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.lake import log_files
from redpajama_spark.lake.data_files import DataFile
from redpajama_spark.lake.log_files import Action, Header

_COMMIT = re.compile(r"(\d{20})\.json")
_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet")
# A checkpoint is due when this many commits, or bytes of them, follow the last one. It costs
# as much as the whole log, so a writer of only a few bytes leaves the second case to the next.
_TAIL_COMMITS, _TAIL_BYTES, _FEW_BYTES = 100, 32 << 20, 1 << 20
# Larger commits are read again when they are needed.
_KEPT_COMMIT_BYTES = 1 << 20

# An address and a size.
_File = tuple[str, int]


@dataclass
class _Commit:
    size: int
    # These are known once it has been read, and the lines are kept only if they are few.
    snapshots: set[str | None] | None = None
    lines: list[bytes] | None = None

    @cached_property
    def actions(self) -> list[pa.RecordBatch]:
        return list(map(log_files.parse, self.lines or ()))

    def may_touch(self, snapshots: Collection[str] | None) -> bool:
        if snapshots is None or self.snapshots is None:
            return True
        return not self.snapshots.isdisjoint([None, *snapshots])


@dataclass
class _Replay:
    """The checkpoint and the commits after it that make up one version."""

    checkpoint: list[_File] = field(default_factory=list)
    commits: list[int] = field(default_factory=list)


class DeltaLog:
    """Call `refresh` to see what others have committed. One thread at a time may use it."""

    def __init__(self, table: str, name: str) -> None:
        self._name, self._folder = name, storage.join(table, "_delta_log")
        self._commits: dict[int, _Commit] = {}
        self._checkpoints: dict[int, list[_File]] = {}
        self._listed: tuple[object, list[DataFile]] = None, []
        self._written_bytes = 0
        self.header = Header()
        # -1 while there is no table.
        self.version = -1

    def refresh(self) -> None:
        if self.version < 0:
            self._load()
            return
        while content := storage.read_if_exists(self._commit_uri(self.version + 1)):
            self._advance(content)

    @property
    def log_bytes(self) -> int:
        """What it takes to read the current version's list of files."""
        replay = self._replay(self.version)
        tail = sum(self._commits[number].size for number in replay.commits)
        return tail + sum(size for _, size in replay.checkpoint)

    def files(
        self, snapshots: Collection[str] | None = None, version: int | None = None
    ) -> list[DataFile]:
        """Return a version's files, by partition and first id."""
        version = self.version if version is None else version
        key = version, None if snapshots is None else frozenset(snapshots)
        if self._listed[0] != key:
            self._listed = None, []
            columns = ["path", "partitionValues", "size", "stats"]
            added = (
                add for adds in self._added(version, snapshots, columns) for add in adds.to_pylist()
            )
            files = list(map(self._data_file, added))
            files.sort(key=lambda f: (*f.partition.values(), f.lowest.get("id") or ""))
            self._listed = key, files
        return self._listed[1]

    def paths(self, snapshots: Collection[str] | None, version: int) -> set[str]:
        added = self._added(version, snapshots, ["path"])
        return {unquote(path) for adds in added for path in adds.field("path").to_pylist()}

    def table_bytes(self) -> int:
        added = self._added(self.version, None, ["path", "size"])
        return sum(pc.sum(adds.field("size")).as_py() or 0 for adds in added)

    def commit(self, actions: Sequence[Action]) -> None:
        """Add the next version. If another writer has taken it, only an append tries again."""
        about = {"timestamp": int(time.time() * 1000), "engineInfo": "redpajama-spark"}
        info = {"commitInfo": about | {"operation": "WRITE", "operationParameters": {}}}
        content = log_files.commit_file([info, *actions])
        while True:
            uri = self._commit_uri(self.version + 1)
            try:
                storage.write_new(uri, content)
                break
            except FileExistsError as error:
                # A request that is sent again after a lost answer finds its own file.
                if storage.read_if_exists(uri) == content:
                    break
                taken = self.version
                self.refresh()
                if self.version == taken or any("remove" in action for action in actions):
                    raise RedPajamaError(
                        f"Another program changed the table {self._name} while this one was "
                        "writing to it. Run the command again."
                    ) from error
        self._advance(content)
        self._written_bytes += len(content)
        self._checkpoint_if_due()

    def _load(self) -> None:
        parts: dict[tuple[int, int], list[_File]] = {}
        for name, size in sorted(storage.sizes_in(self._folder).items()):
            if found := _COMMIT.fullmatch(name):
                self._commits[int(found[1])] = _Commit(size)
            elif found := _CHECKPOINT.fullmatch(name):
                file = storage.join(self._folder, name), size
                parts.setdefault((int(found[1]), int(found[2] or 1)), []).append(file)
        self._checkpoints = {v: files for (v, count), files in parts.items() if len(files) == count}
        version = max([*self._commits, *self._checkpoints], default=-1)
        replay = self._replay(version)
        self.header = log_files.checkpoint_header(replay.checkpoint)
        files = [(self._commit_uri(n), self._commits[n].size) for n in replay.commits]
        for number, chunks in zip(replay.commits, log_files.chunks_of(files), strict=True):
            self._take_in(self._commits[number], chunks)
        self.version = version

    def _advance(self, content: bytes) -> None:
        commit = self._commits[self.version + 1] = _Commit(len(content))
        self._take_in(commit, iter([content]))
        self.version += 1

    def _take_in(self, commit: _Commit, chunks: Iterator[bytes]) -> None:
        commit.snapshots = set()
        commit.lines = [] if commit.size <= _KEPT_COMMIT_BYTES else None
        for lines in chunks:
            commit.snapshots |= log_files.skim(lines, self.header)
            if commit.lines is not None:
                commit.lines.append(lines)

    def _replay(self, version: int) -> _Replay:
        start = max((v for v in self._checkpoints if v <= version), default=-1)
        commits = list(range(start + 1, version + 1))
        if missing := [number for number in commits if number not in self._commits]:
            raise RedPajamaError(
                f"Version {version} of the table {self._name} cannot be read, as "
                f"{self._commit_uri(missing[0])} is missing. Restore that file."
            )
        return _Replay(self._checkpoints.get(start, []), commits)

    def _actions(
        self, version: int, snapshots: Collection[str] | None, columns: Sequence[str] | None
    ) -> Iterator[tuple[str, pa.StructArray]]:
        """Yield the last `add` or `remove` of every path. With `columns`, only adds matter."""
        replay, settled = self._replay(version), set[str]()
        if "snapshot" not in self.header.partitions:
            # Any file may have rows of any snapshot.
            snapshots = None
        newest_first = [
            (number, commit)
            for number in reversed(replay.commits)
            for commit in [self._commits[number]]
            if commit.may_touch(snapshots)
        ]
        unread = [(self._commit_uri(n), c.size) for n, c in newest_first if c.lines is None]
        contents = log_files.chunks_of(unread)
        for _, commit in newest_first:
            is_kept = commit.lines is not None
            for batch in commit.actions if is_kept else map(log_files.parse, next(contents)):
                for kind, actions in log_files.file_actions(batch, snapshots):
                    paths = log_files.plain_paths(actions).to_pylist()
                    yield kind, actions.filter(pa.array([path not in settled for path in paths]))
                    settled.update(paths)
        in_tail = pa.array(settled if replay.checkpoint else [], pa.string())
        for batch in log_files.read_checkpoint(replay.checkpoint, snapshots, columns):
            for kind, actions in log_files.file_actions(batch, snapshots):
                is_settled = pc.is_in(log_files.plain_paths(actions), in_tail)
                yield kind, actions.filter(pc.invert(is_settled))

    def _added(
        self, version: int, snapshots: Collection[str] | None, columns: Sequence[str]
    ) -> Iterator[pa.StructArray]:
        found = self._actions(version, snapshots, columns)
        return (actions for kind, actions in found if kind == "add")

    def _data_file(self, add: Action) -> DataFile:
        stats, values = json.loads(add["stats"] or "{}"), dict(add["partitionValues"])
        return DataFile(
            self._name,
            unquote(add["path"]),
            {column: values[column] for column in self.header.partitions},
            add["size"],
            stats.get("numRecords", 0),
            stats.get("minValues") or {},
            stats.get("maxValues") or {},
        )

    def _checkpoint_if_due(self) -> None:
        tail = {number: self._commits[number] for number in self._replay(self.version).commits}
        is_large = sum(commit.size for commit in tail.values()) >= _TAIL_BYTES
        if len(tail) < _TAIL_COMMITS and not (is_large and self._written_bytes > _FEW_BYTES):
            return
        actions = self._actions(self.version, None, None)
        written = log_files.write_checkpoint(self._folder, self.version, self.header, actions)
        self._checkpoints[self.version] = [written]
        self._commits |= {n: _Commit(commit.size, commit.snapshots) for n, commit in tail.items()}

    def _commit_uri(self, version: int) -> str:
        return storage.join(self._folder, f"{version:020}.json")
