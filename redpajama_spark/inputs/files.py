"""Files that lie inside other files: a range of bytes, or what a stream decompresses to."""

from collections import deque
from collections.abc import Callable, Iterator

from redpajama_spark.errors import PastLimit
from redpajama_spark.fetch.download import DownloadFile, Readable
from redpajama_spark.inputs.compression import Fault, Piece

# Looking back this far, as detection and the search after damage do, needs no second pass.
_REMEMBERED_BYTES = 4 << 20


class Broken(Exception):
    """The bytes that were asked for are missing or corrupt in the outer file."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


class BoundedReads(DownloadFile):
    """A file object for a library that reads as much as a header tells it to."""

    def __init__(self, file: Readable, most: int, problem: str) -> None:
        super().__init__(file)
        self._most, self._problem = most, problem

    def read(self, size: int = -1, /) -> bytes:
        size = self._download.size() - self._offset if size < 0 else size
        if size > self._most:
            raise PastLimit(self._download.uri, self._problem)
        data = self._download.read(self._offset, size)
        self._offset += len(data)
        return data


class HeldFile:
    """Bytes in memory, which lie at `start` in the file that they come from."""

    def __init__(self, uri: str, content: bytes, start: int = 0) -> None:
        self.uri, self._content, self._start = uri, content, start

    def read(self, offset: int, count: int) -> bytes:
        return self._content[offset - self._start : offset - self._start + count]

    def size(self) -> int:
        return self._start + len(self._content)


class InnerFile:
    """`size` bytes of another file. If that ends sooner, reading raises `Broken`."""

    def __init__(self, uri: str, outer: Readable, start: int, size: int) -> None:
        self.uri, self._outer, self._start, self._size = uri, outer, start, size

    def read(self, offset: int, count: int) -> bytes:
        count = min(count, self._size - offset)
        data = self._outer.read(self._start + offset, count) if count > 0 else b""
        if len(data) < count:
            raise Broken(Fault.CUT)
        return data

    def size(self) -> int:
        return self._size


class StreamedFile:
    """Decompressed pieces as a file, for reading forwards: going far back starts them again."""

    def __init__(self, uri: str, open_pieces: Callable[[], Iterator[Piece]]) -> None:
        self.uri, self._open_pieces = uri, open_pieces
        self._rewind()

    def _rewind(self) -> None:
        self._pieces = self._open_pieces()
        self._held: deque[tuple[int, bytes]] = deque()  # With their offsets.
        self._end = 0
        self._fault: Fault | None = None

    def read(self, offset: int, count: int) -> bytes:
        if self._held and offset < self._held[0][0]:
            self._rewind()
        while self._end < offset + count and self._load():
            while len(self._held) > 1 and self._held[1][0] < offset - _REMEMBERED_BYTES:
                self._held.popleft()
        if self._fault and self._end <= offset:
            raise Broken(self._fault)
        parts = []
        for start, data in reversed(self._held):
            if start < offset + count:
                parts.append(data[max(offset - start, 0) : offset + count - start])
            if start <= offset:
                break
        return b"".join(reversed(parts))

    def size(self) -> int:
        while self.read(self._end, 1):
            pass
        return self._end

    def _load(self) -> bool:
        piece = None if self._fault else next(self._pieces, None)
        if piece is None:
            return False
        if piece.fault is not Fault.CORRUPT:
            self._held.append((self._end, piece.data))
            self._end += len(piece.data)
        if piece.fault is Fault.CORRUPT or piece.last:
            self._fault = piece.fault
        return True
