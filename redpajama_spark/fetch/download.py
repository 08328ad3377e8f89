"""Reads one file, local or remote. After a failure it retries, and resumes where it stopped."""

import io
import logging
import random
import ssl
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, Protocol, Self

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import Blocked, RedPajamaError, SourceFailed
from redpajama_spark.fetch.transports import Connection, Refused, connect, is_http

_BLOCK = 64 << 10
# Looking back this far, as the search after damage does, needs no new request.
_REMEMBERED_BLOCKS = 64
_MOST_403S = 3
_BACKOFF_GROWTH = 1.5
_PASSING_STATUSES = (403, 408, 425, 429)


class Missing(SourceFailed):
    """There is no such file."""


class Readable(Protocol):
    """A download, or a file inside one."""

    uri: str

    def read(self, offset: int, count: int) -> bytes:
        """Return `count` bytes from `offset`: fewer only at the end of the file."""

    def size(self) -> int: ...


def backoff(crawl: CrawlSettings, failures: int, retry_after: float = 0) -> float:
    """Return the seconds to wait. Jitter keeps throttled workers from returning together."""
    longest = crawl.backoff_seconds * _BACKOFF_GROWTH ** min(failures, 100)
    longest = min(longest, crawl.max_backoff_seconds)
    wait = random.uniform(min(crawl.backoff_seconds, longest), longest)
    return max(wait, min(retry_after, crawl.max_backoff_seconds))


class Download:
    """Reads at any offset, over one connection at a time; reading forwards is one request.

    What `read` returns never depends on how the bytes arrived. It raises `SourceFailed` when
    retries run out, or when the file differs from `size` or from what was read of it before.
    """

    def __init__(self, uri: str, crawl: CrawlSettings, size: int | None = None) -> None:
        self.uri = uri
        self.settings = crawl
        self.known_size = size
        self.media_type: str | None = None  # As an HTTP server states it.
        self._version: str | None = None
        self._connection: Connection | None = None
        self._blocks: dict[int, bytes] = {}  # By number, oldest first.
        self._furthest = 0  # The file is at least this long.
        self._next = 0  # Where the block fetched last ends.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def read(self, offset: int, count: int) -> bytes:
        """Return `count` bytes from `offset`: fewer only at the end of the file."""
        number, at = divmod(offset, _BLOCK)
        block = self._blocks.get(number) or self._fetch_block(number)
        if at + count <= len(block):
            return block[at : at + count]
        parts = [block[at:]]
        while len(block) == _BLOCK and (missing := offset + count - (number + 1) * _BLOCK) > 0:
            number += 1
            block = self._blocks.get(number) or self._fetch_block(number)
            parts.append(block[:missing])
        return b"".join(parts)

    def size(self) -> int:
        """Return the file's length, reading to its end if the server does not state it."""
        while self.known_size is None:
            self._fetch_block(self._next // _BLOCK)
        return self.known_size

    def read_range(self, start: int, end: int) -> bytes:
        """Return these bytes, and ask for no others: fewer only at the end of the file."""
        return self._retrying(lambda: self._try_range(start, end)) if start < end else b""

    def _try_range(self, start: int, end: int) -> bytes:
        with closing(connect(self.uri, start, self.settings.timeout_seconds, end)) as connection:
            self._check_unchanged(connection.size, connection.version)
            if connection.offset != start:
                raise ValueError("the server does not send byte ranges")
            content, wanted = bytearray(), min(end, self.known_size or end) - start
            while len(content) < wanted and (more := connection.read(wanted - len(content))):
                content += more
        if len(content) < wanted and (content or self.known_size):
            raise ConnectionError(f"cut off at byte {start + len(content):,}")
        return bytes(content)

    def _fetch_block(self, number: int) -> bytes:
        start, block = number * _BLOCK, b""
        if self._blocks and self.known_size is not None and start >= self.known_size:
            return block
        if not self._next <= start <= self._next + 4 * _BLOCK:
            self._disconnect()
        while len(block) < _BLOCK and (more := self._fetch(start + len(block))):
            block += more
        self._next = start + len(block)
        self._blocks[number] = block
        if len(self._blocks) > _REMEMBERED_BLOCKS:
            del self._blocks[next(iter(self._blocks))]
        return block

    def _fetch(self, offset: int) -> bytes:
        """Return some bytes from `offset`, within its block; none at the end of the file."""
        return self._retrying(lambda: self._try_fetch(offset))

    def _retrying(self, attempt: Callable[[], bytes]) -> bytes:
        failures = forbidden = 0
        while True:
            try:
                return attempt()
            except (RedPajamaError, MemoryError):
                raise
            except Exception as error:  # Each client library has its own family of errors.
                self._disconnect()
                failures += 1
                forbidden = forbidden + 1 if status_of(error) == 403 else 0
                self.give_up_if_hopeless(error, failures, forbidden)
                wait = backoff(self.settings, failures, getattr(error, "retry_after", 0))
                logging.getLogger(__name__).info("%s: %s; retry in %.1f s", self.uri, error, wait)
                time.sleep(wait)

    def _try_fetch(self, offset: int) -> bytes:
        fresh = self._connection is None
        connection = self._connection or self._connect(offset)
        while block := connection.read(_BLOCK - connection.offset % _BLOCK):
            connection.offset += len(block)
            self._furthest = max(self._furthest, connection.offset)
            if self.known_size is not None and connection.offset >= self.known_size:
                version = connection.current_version() if connection.current_version else None
                self._check_unchanged(connection.offset, version)
            if connection.offset > offset:
                return block[offset - connection.offset :]
        if self.known_size is None and not fresh:
            # With no stated length, the end looks like a lost connection. Ask for more to find out.
            self._disconnect()
            return self._try_fetch(offset)
        if connection.offset < (self.known_size or self._furthest):
            raise ConnectionError(f"cut off at byte {connection.offset:,}")
        self.known_size = self.known_size or connection.offset
        return b""

    def _connect(self, offset: int) -> Connection:
        self._connection = connect(self.uri, offset, self.settings.timeout_seconds)
        self.media_type = self._connection.media_type
        self._check_unchanged(self._connection.size, self._connection.version)
        if self._connection.offset > offset:
            raise ConnectionError("the server sent another part of the file than was asked for")
        return self._connection

    def _check_unchanged(self, size: int | None, version: str | None) -> None:
        for before, now in ((self.known_size, size), (self._version, version)):
            if None not in (before, now) and before != now:
                raise SourceFailed(
                    f"{self.uri} changed while it was being read. Run again once it is complete."
                )
        self.known_size = self.known_size if size is None else size
        self._version = version or self._version

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(OSError):
                self._connection.close()
            self._connection = None

    def give_up_if_hopeless(self, error: Exception, failures: int, forbidden: int) -> None:
        """Raise unless a retry may help. The counts are of failures, and of 403s, in a row."""
        status = status_of(error)
        out_of_retries = failures > self.settings.retries
        if forbidden >= _MOST_403S or (forbidden and out_of_retries):
            remedy = (
                "The server may have blocked this address for asking too fast: wait, then lower "
                "crawl.max_connections, or read from S3 with crawl.base=s3://commoncrawl."
                if is_http(self.uri)
                else "Check the credentials, and that they may read this bucket or dataset."
            )
            raise Blocked(f"{self.uri} is refused: {error}. {remedy}") from error
        if status in (404, 410) or isinstance(error, FileNotFoundError):
            answer = f" ({error})" if status else ""
            answer += ", or needs the token in HF_TOKEN" * (storage.scheme(self.uri) == "hf")
            raise Missing(f"{self.uri} does not exist{answer}. Check the address.") from error
        if (
            storage.is_on_disk(self.uri)
            or (status and status < 500 and status not in _PASSING_STATUSES)
            or isinstance(error, PermissionError | ValueError)
            or isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError)
        ):
            raise SourceFailed(f"{self.uri} cannot be read: {error}.") from error
        if out_of_retries:
            raise SourceFailed(
                f"{self.uri} could not be fetched in {failures} tries: {error}. "
                "Run again later, or raise crawl.retries."
            ) from error


def status_of(error: Exception) -> int | None:
    # gcsfs calls it `code`.
    status = error.status if isinstance(error, Refused) else getattr(error, "code", None)
    return status if isinstance(status, int) else None


class RangedFile:
    """A file of which little is read: each `read` is a request for those bytes alone."""

    def __init__(self, uri: str, crawl: CrawlSettings) -> None:
        self.uri, self._download = uri, Download(uri, crawl)

    def read(self, offset: int, count: int) -> bytes:
        return self._download.read_range(offset, min(offset + count, self.size()))

    def size(self) -> int:
        if self._download.known_size is None:
            self._download.read_range(0, 1)
        return self._download.known_size or 0


class DownloadFile(io.RawIOBase):
    """A download as a file object, for libraries that want one."""

    def __init__(self, download: Readable) -> None:
        self._download = download
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:
            offset += self._offset if whence == io.SEEK_CUR else self._download.size()
        self._offset = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        data = self._download.read(self._offset, len(buffer))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
