"""Whole files that are downloaded once and kept, such as models and JARs."""

import fcntl
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.error import URLError

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import SourceFailed
from redpajama_spark.fetch.download import Download, DownloadFile, status_of
from redpajama_spark.fetch.transports import is_http

_ANNOUNCED_BYTES = 16 << 20


class DownloadFailed(Exception):
    """The message says why, as a clause for the caller to put in its own error."""


class Unreachable(DownloadFailed):
    """The server did not answer at all, so its other files need not be tried."""


class ImpatientDownload(Download):
    """Gives up sooner than a crawl's download does, since a user is waiting for it."""

    def give_up_if_hopeless(self, error: Exception, failures: int, forbidden: int) -> None:
        status, out_of_retries = status_of(error), failures > self.settings.retries
        if isinstance(error, URLError):
            raise Unreachable(f"the server cannot be reached: {error.reason}") from error
        if status and (out_of_retries or (status < 500 and status != 429)):
            raise DownloadFailed(f"the server answered {status}") from error
        if isinstance(error, FileNotFoundError | PermissionError | ValueError):
            raise DownloadFailed(f"it cannot be read: {error}") from error
        if out_of_retries:
            raise DownloadFailed(f"the download broke off: {error}") from error


@contextmanager
def exclusively(target: Path) -> Iterator[None]:
    """Let one process of this machine at a time make `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(f".{target.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def fetch_once(
    uri: str, target: Path, settings: CrawlSettings, digest: str | None, algorithm: str = "SHA-256"
) -> None:
    """Copy `uri` to `target` unless it is there. It appears whole and checked, or not at all."""
    import pooch  # Slow to import, and most runs download nothing.

    pooch.get_logger().setLevel(logging.WARNING)
    known_hash = None if digest is None else f"{algorithm.replace('-', '')}:{digest}"
    # pooch's temporary files have random names, so each target gets a folder for them.
    scratch = target.with_name(f".{target.name}.pooch.partial")

    def download(_url: str, path: str, _pooch: object) -> None:
        os.unlink(path)  # Only its owner may read pooch's file, but a cache can be shared.
        _copy(uri, path, settings)

    try:
        with exclusively(target):
            # Under the lock, these can only be what a killed download left.
            for partial in target.parent.glob(f".{target.name}.*.partial"):
                storage.remove(str(partial))
            try:
                if not target.is_file():
                    checked = pooch.retrieve(uri, known_hash, "file", scratch, downloader=download)
                    os.replace(checked, target)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except ValueError as error:
        raise DownloadFailed(f"its {algorithm} checksum is not {digest}") from error
    except SourceFailed as error:
        raise DownloadFailed("it changed during the download") from error
    except OSError as error:
        raise DownloadFailed(f"it cannot be saved: {error}") from error


def _copy(uri: str, path: str, settings: CrawlSettings) -> None:
    address = uri.partition("#")[0] if is_http(uri) else uri
    with ImpatientDownload(address, settings) as file, open(path, "xb") as copy:
        file.read(0, 1)
        if file.media_type == "text/html":
            raise DownloadFailed("the server sent a web page in its place")
        size = file.known_size
        if is_http(uri) and (size is None or size >= _ANNOUNCED_BYTES):
            amount = f" ({size >> 20:,} MiB)" if size else ""
            logging.getLogger(__name__).warning("Downloading %s%s", uri, amount)
        shutil.copyfileobj(DownloadFile(file), copy, 1 << 20)
