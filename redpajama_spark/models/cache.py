"""The user's model cache: where it is, checksums that are not computed twice, and downloads."""

import fcntl
import hashlib
import logging
import os
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from typing import IO

from redpajama_spark import storage
from redpajama_spark.fingerprints import fingerprint

log = logging.getLogger(__name__)

LARGE_BYTES = 16 << 20
_CHUNK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 15
_RETRY_PAUSES = (1.0, 4.0)


class DownloadFailed(Exception):
    """The file could not be had. The message says why."""


class Unreachable(DownloadFailed):
    """The server did not answer at all, so its other files need not be tried."""


def cache_folder() -> Path:
    return storage.cache_folder() / "models"


def writable_cache_folder() -> Path:
    """Return the cache, or a temporary one where the home is read-only, as on some executors."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    if os.access(cache_folder(), os.W_OK):
        return cache_folder()
    folder = Path(tempfile.gettempdir(), f"redpajama-spark-models-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _checksum_note(path: Path) -> Path:
    # Hard links share all of these, so a model linked into a lake is known too.
    stat = path.stat()
    stamp = fingerprint(stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns)
    return writable_cache_folder() / ".checksums" / stamp


def checksum(path: Path) -> str:
    """Return a file's SHA-256. A large file is read again only after it has changed."""
    note = _checksum_note(path) if path.stat().st_size >= LARGE_BYTES else None
    if note and note.is_file():
        return note.read_text()
    with path.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    if note:
        storage.write_bytes(str(note), sha256.encode())
    return sha256


@contextmanager
def exclusively(target: Path) -> Iterator[None]:
    """Let one process of this machine at a time make `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(f".{target.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def fetch(uri: str, target: Path, sha256: str | None) -> None:
    """Copy `uri` to `target` unless it is there. It appears whole and checked, or not at all."""
    with exclusively(target):
        if target.is_file():
            return
        # Under the lock, these can only be what a killed download left.
        for partial in target.parent.glob(f".{target.name}.*.partial"):
            partial.unlink()
        if is_web(uri):
            _download(uri, target, sha256)
            return
        try:
            with storage.open_file(uri) as stream:
                _save(stream, target, sha256, None)
        except OSError as error:
            raise DownloadFailed(f"it cannot be read: {error}") from error


def is_offline() -> bool:
    return os.environ.get("REDPAJAMA_SPARK_OFFLINE", "").lower() not in ("", "0", "false", "no")


def is_web(uri: str) -> bool:
    return storage.scheme(uri) in ("http", "https")


def _download(url: str, target: Path, sha256: str | None) -> None:
    if is_offline():
        raise DownloadFailed("REDPAJAMA_SPARK_OFFLINE forbids downloads")
    request = urllib.request.Request(url, headers={"User-Agent": "redpajama-spark"})
    for pause in (*_RETRY_PAUSES, None):
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                if response.headers.get_content_type() == "text/html":
                    raise DownloadFailed("the server sent a web page in its place")
                size = response.length
                if size is None or size >= LARGE_BYTES:
                    log.warning("Downloading %s%s", url, f" ({size >> 20:,} MiB)" if size else "")
                _save(response, target, sha256, size)
            return
        except urllib.error.HTTPError as error:
            if pause is None or (error.code < 500 and error.code != 429):
                raise DownloadFailed(f"the server answered {error.code}") from error
        except urllib.error.URLError as error:
            raise Unreachable(f"the server cannot be reached: {error.reason}") from error
        except (HTTPException, OSError) as error:
            if pause is None:
                raise DownloadFailed(f"the download broke off: {error}") from error
        time.sleep(pause or 0)


def _save(stream: IO[bytes], target: Path, sha256: str | None, size: int | None) -> None:
    digest, written = hashlib.sha256(), 0
    with storage.create_file(str(target)) as out:
        while chunk := stream.read(_CHUNK_BYTES):
            digest.update(chunk)
            written += out.write(chunk)
        if size is not None and written < size:
            raise IncompleteRead(b"", size - written)
        if sha256 not in (None, digest.hexdigest()):
            raise DownloadFailed(f"its SHA-256 is {digest.hexdigest()}, not {sha256}")
    if written >= LARGE_BYTES:
        storage.write_bytes(str(_checksum_note(target)), digest.hexdigest().encode())
