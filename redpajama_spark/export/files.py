"""The files of one shard, checksummed as they are written."""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any, TypedDict

from redpajama_spark import storage

# Given a path within the export, opens a file that appears whole or not at all.
Store = Callable[[str], AbstractContextManager[IO[bytes]]]


class File(TypedDict):
    path: str
    bytes: int
    sha256: str


class ShardFiles:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.written: list[File] = []

    @contextmanager
    def create(self, path: str) -> Iterator[io.RawIOBase]:
        with self._store(path) as stream:
            measured = _Measured(stream)
            yield measured
        self.written.append(File(path=path, bytes=measured.size, sha256=measured.hash.hexdigest()))

    def write(self, path: str, content: bytes) -> None:
        with self.create(path) as stream:
            stream.write(content)


def is_intact(folder: str, file: File) -> bool:
    try:
        with storage.open_file(storage.join(folder, file["path"])) as stream:
            digest = hashlib.sha256()
            while block := stream.read(1 << 20):
                digest.update(block)
    except FileNotFoundError:
        return False
    return digest.hexdigest() == file["sha256"]


class _Measured(io.RawIOBase):
    """Closing this leaves the file open, so a library that tidies up cannot publish half of it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.hash, self.size = hashlib.sha256(), 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.size

    def write(self, content: Any) -> int:
        view = memoryview(content).cast("B")
        self._stream.write(view)
        self.hash.update(view)
        self.size += len(view)
        return len(view)
