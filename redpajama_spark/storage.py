"""Files on a local disk or in object storage, addressed by path or URI."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

import fsspec

from redpajama_spark.errors import UsageError, require

# Hadoop's names for a scheme, and the names that fsspec uses for them.
_SCHEME_ALIASES = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
_CATALOG_NAME = re.compile(r"[A-Za-z_][\w-]*\.[A-Za-z_][\w-]*", re.ASCII)
_READ_AHEAD = 4 << 20
_CLIENTS = {"s3": ("s3fs", "s3"), "gs": ("gcsfs", "gcs")}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "redpajama-spark"


def scheme(uri: str) -> str:
    """Return `file` for a local path, else the URI's scheme, with `s3a` as `s3`."""
    name = uri.partition("://")[0].lower() if "://" in uri else "file"
    return _SCHEME_ALIASES.get(name, name)


def is_local(uri: str) -> bool:
    return scheme(uri) == "file"


def is_catalog_name(location: str) -> bool:
    """Whether `location` means catalog.schema. An existing file or folder comes first."""
    return bool(_CATALOG_NAME.fullmatch(location)) and not os.path.exists(location)


def absolute(uri: str | os.PathLike[str]) -> str:
    """Return a local path as an absolute path, and any other URI as it is."""
    uri = os.fspath(uri)
    if uri.lower().startswith("file:/"):
        uri = unquote(urlsplit(uri).path)
    return os.path.abspath(os.path.expanduser(uri)) if is_local(uri) else uri.rstrip("/")


def spark_uri(uri: str) -> str:
    """Return `uri` for Spark, which would look for a bare path on HDFS under YARN."""
    return f"file:{uri}" if is_local(uri) and not is_databricks_mount(uri) else uri


def spark_pattern(uri: str) -> str:
    """Return `uri` for Spark's Parquet reader, which takes brackets and stars for a pattern."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", spark_uri(uri))


def is_databricks_mount(uri: str) -> bool:
    """These look like local folders, but have neither file locks nor hard links."""
    return uri.startswith(("/Volumes/", "/dbfs/")) and "DATABRICKS_RUNTIME_VERSION" in os.environ


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def filesystem(uri: str) -> tuple[Any, str]:
    """Return the fsspec file system that holds `uri`, and the path within it."""
    name = scheme(uri)
    if name == "file":
        return fsspec.filesystem("file", auto_mkdir=True), absolute(uri)
    if name in _CLIENTS:
        require(*_CLIENTS[name])
    try:
        # Other processes write here too, so a remembered listing would go stale.
        return fsspec.filesystem(name, use_listings_cache=False), uri.partition("://")[2]
    except (ImportError, ValueError) as error:
        raise UsageError(f"{uri}: {error}. Use a local path, s3:// or gs://.") from error


def exists(uri: str) -> bool:
    files, path = filesystem(uri)
    return bool(files.exists(path))


def names_in(folder: str) -> list[str]:
    """Return the sorted names directly inside `folder`; none if it does not exist."""
    files, path = filesystem(folder)
    try:
        entries = {entry.rstrip("/") for entry in files.ls(path, detail=False)} - {path}
    except FileNotFoundError:
        return []
    return sorted(entry.rpartition("/")[2] for entry in entries)


def open_file(uri: str) -> IO[bytes]:
    files, path = filesystem(uri)
    stream: IO[bytes] = files.open(path, "rb", block_size=_READ_AHEAD)
    return stream


def read_bytes(uri: str, start: int | None = None, end: int | None = None) -> bytes:
    files, path = filesystem(uri)
    return bytes(files.cat_file(path, start=start, end=end))


def read_folder(folder: str) -> list[bytes]:
    """Return the content of every small file in `folder`, fetched at once where that is remote."""
    files, path = filesystem(folder)
    paths = [join(path, name) for name in names_in(folder) if not name.startswith(".")]
    unbounded = [[None] * len(paths)] * 2
    return [part for part in files.cat_ranges(paths, *unbounded) if isinstance(part, bytes)]


@contextmanager
def create_file(uri: str) -> Iterator[IO[bytes]]:
    """Write a file that appears whole, or not at all if the block raises."""
    files, path = filesystem(uri)
    if not is_local(uri):
        upload = files.open(path, "wb", autocommit=False)
        try:
            yield upload
            upload.close()
        except BaseException:
            upload.discard()
            raise
        upload.commit()
        return
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(uri: str, content: bytes) -> None:
    with create_file(uri) as stream:
        stream.write(content)


def remove(uri: str) -> None:
    """Delete a file or a whole folder, if it exists."""
    files, path = filesystem(uri)
    with suppress(FileNotFoundError):
        files.rm(path, recursive=True)


def total_size(uri: str) -> int:
    """Return the bytes in a file or below a folder; none if it does not exist."""
    files, path = filesystem(uri)
    return int(files.du(path)) if files.exists(path) else 0
