"""Files on a local disk or in object storage, addressed by path or URI."""

import glob
import io
import os
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import unquote, urlsplit

import fsspec

from redpajama_spark.errors import UsageError, require

# Hadoop's names for a scheme, and the names that fsspec uses for them.
_SCHEME_ALIASES = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
_CATALOG_NAME = re.compile(r"[A-Za-z_][\w-]*\.[A-Za-z_][\w-]*", re.ASCII)
_AWS_REGION = re.compile(r"[a-z]+(-[a-z]+)+-\d+")
_READ_AHEAD = 4 << 20
# A file up to this size is uploaded in one request. In parts, it takes three or more.
_ONE_REQUEST_BYTES = 16 << 20
# How many requests one process makes at once.
CONNECTIONS = 32
_CLIENTS = {"s3": ("s3fs", "s3"), "gs": ("gcsfs", "gcs"), "hf": ("huggingface_hub", "hub")}
_Result = TypeVar("_Result")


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
    return uri.startswith(("/Volumes/", "/dbfs/")) and "DATABRICKS_RUNTIME_VERSION" in os.environ


def is_mount(path: str | os.PathLike[str]) -> bool:
    """Whether `path` looks local but is object storage, as a Databricks volume is.

    Such a folder is slow, and has no file locks, hard links, appends or atomic creation. Other
    mounts of this kind are named in REDPAJAMA_SPARK_MOUNTS.
    """
    path, named = os.fspath(path), os.environ.get("REDPAJAMA_SPARK_MOUNTS", "")
    if not (named or "DATABRICKS_RUNTIME_VERSION" in os.environ) or not is_local(path):
        return False
    path = join(absolute(path), "")
    folders = (join(absolute(folder), "") for folder in named.split(os.pathsep) if folder)
    return is_databricks_mount(path) or path.startswith(tuple(folders))


def is_on_disk(uri: str) -> bool:
    """Whether a small read or write is almost free."""
    return is_local(uri) and not is_mount(uri)


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def filesystem(uri: str) -> tuple[Any, str]:
    """Return the fsspec file system that holds `uri`, and the path within it."""
    name = scheme(uri)
    if name == "file":
        return fsspec.filesystem("file", auto_mkdir=True), absolute(uri)
    if name in ("hdfs", "viewfs"):
        return _hadoop_filesystem(uri)
    if name == "gs":
        # gcsfs opens a gRPC channel. No child of ours uses it, so it need not be revived in each.
        os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    if name in _CLIENTS:
        require(*_CLIENTS[name])
    # Other processes write here too, so a remembered listing would go stale.
    options: dict[str, Any] = {"use_listings_cache": False}
    if name == "s3":
        given = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options["config_kwargs"] = {"max_pool_connections": CONNECTIONS, **given}
    try:
        return fsspec.filesystem(name, **options), uri.partition("://")[2]
    except (ImportError, ValueError) as error:
        raise UsageError(f"{uri}: {error}. Use a local path, s3:// or gs://.") from error


def _hadoop_filesystem(uri: str) -> tuple[Any, str]:
    try:
        files, path = fsspec.url_to_fs(uri, use_listings_cache=False)
    except OSError as error:
        raise UsageError(
            f"Python cannot reach {uri} ({error}). HDFS can hold a lake's tables, which Spark "
            "writes. Put --work-dir, --input, models and exports on s3://, gs:// or a folder that "
            "every node mounts."
        ) from error
    return files, path


def bucket_of(uri: str) -> str:
    return uri.partition("://")[2].partition("/")[0]


@cache
def s3_region(bucket: str) -> str | None:
    """Ask S3 where a bucket is, for the clients that do not follow its redirects as s3fs does."""
    files, _ = filesystem(f"s3://{bucket}")
    try:
        answer = files.call_s3("head_bucket", Bucket=bucket)
    except Exception as error:
        # A refusal names the region too. Any other fault is reported by the next request.
        answer = getattr(error.__cause__, "response", None) or {}
    headers = answer.get("ResponseMetadata", {}).get("HTTPHeaders", {})
    # Other stores that speak S3 may give a place that they do not accept as a region.
    region = _AWS_REGION.fullmatch(headers.get("x-amz-bucket-region", ""))
    return region[0] if region else None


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


def sizes_in(folder: str) -> dict[str, int]:
    """Return the size of every file below `folder`, by its path from there."""
    files, path = filesystem(folder)
    found = files.find(path, detail=True).items()
    return {name.removeprefix(path).lstrip("/"): int(about["size"]) for name, about in found}


def open_file(uri: str) -> IO[bytes]:
    files, path = filesystem(uri)
    stream: IO[bytes] = files.open(path, "rb", block_size=_READ_AHEAD)
    return stream


def read_bytes(uri: str, start: int | None = None, end: int | None = None) -> bytes:
    files, path = filesystem(uri)
    return bytes(files.cat_file(path, start=start, end=end))


def read_if_exists(uri: str) -> bytes | None:
    """Return a file that is not empty, in one request. With no start, s3fs asks its size first."""
    try:
        return read_bytes(uri, start=0)
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_folder(folder: str) -> list[bytes]:
    """Return the content of every small file below `folder`. Others may be replacing them."""
    names = [name for name, size in sizes_in(folder).items() if size and "/." not in f"/{name}"]
    return list(filter(None, for_each(read_if_exists, [join(folder, name) for name in names])))


def for_each(request: Callable[[str], _Result], uris: Sequence[str]) -> list[_Result]:
    """Make a request for each of these files of one folder: many at once, unless it is on disk."""
    if not uris or is_on_disk(uris[0]):
        return list(map(request, uris))
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return list(pool.map(request, uris))


def write_bytes(uri: str, content: bytes) -> None:
    if is_local(uri):
        with _renamed_when_whole(uri) as stream:
            stream.write(content)
    else:
        files, path = filesystem(uri)
        files.pipe_file(path, content)


def write_new(uri: str, content: bytes) -> None:
    """Write a file that appears whole. Of two writers, one gets `FileExistsError`.

    A mount cannot do this.
    """
    files, path = filesystem(uri)
    if not is_local(uri):
        files.pipe_file(path, content, mode="create")
        return
    partial = _partial(Path(path))
    try:
        partial.write_bytes(content)
        os.link(partial, path)
    finally:
        partial.unlink(missing_ok=True)


class _Upload(io.RawIOBase):
    """Holds a file's first megabytes, and calls `begin` for a stream only if more come."""

    def __init__(self, begin: Callable[[], IO[bytes]]) -> None:
        self._begin = begin
        self.start = io.BytesIO()
        self.stream: IO[bytes] | None = None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return (self.stream or self.start).tell()

    def write(self, data: Any) -> int:
        written = (self.stream or self.start).write(data)
        if not self.stream and self.tell() > _ONE_REQUEST_BYTES:
            self.stream = self._begin()
            self.stream.write(self.start.getvalue())
            self.start = io.BytesIO()
        return written


@contextmanager
def create_file(uri: str, send: Callable[[str, bytes], None] = write_bytes) -> Iterator[IO[bytes]]:
    """Write a file that appears whole, or not at all if the block raises.

    A small file on object storage, mounted or not, is handed to `send`.
    """
    streamed = _renamed_when_whole if is_local(uri) else _uploaded_in_parts
    if is_on_disk(uri):
        with streamed(uri) as stream:
            yield stream
        return
    with ExitStack() as stack:
        upload: Any = _Upload(lambda: stack.enter_context(streamed(uri)))
        yield upload
    if not upload.stream:
        send(uri, upload.start.getvalue())


@contextmanager
def _uploaded_in_parts(uri: str) -> Iterator[IO[bytes]]:
    files, path = filesystem(uri)
    stream = files.open(path, "wb", autocommit=False)
    try:
        yield stream
        stream.close()
    except BaseException:
        stream.discard()
        # Otherwise it tries to finish the upload when it is collected.
        stream.closed = True
        raise
    stream.commit()


@contextmanager
def _renamed_when_whole(uri: str) -> Iterator[IO[bytes]]:
    target = Path(absolute(uri))
    partial = _partial(target)
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(target)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def _partial(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")


def remove(uri: str) -> None:
    """Delete a file or a whole folder, if it exists."""
    files, path = filesystem(uri)
    with suppress(FileNotFoundError):
        if not is_local(uri) and glob.has_magic(path):
            _remove_each(uri, files.find(path))
            return
        if is_mount(uri):
            # `rm` would wait for each file in turn.
            below = [join(folder, name) for folder, _, names in os.walk(path) for name in names]
            for_each(lambda file: Path(file).unlink(missing_ok=True), below)
        files.rm(path, recursive=True)


@contextmanager
def temporary_folder(uri: str) -> Iterator[None]:
    """Delete a folder after the block, and the empty ones that were made to hold it."""
    new = [up for up in Path(uri).parents if not os.path.exists(up)] if is_local(uri) else []
    try:
        yield
    finally:
        # An error here would hide the block's own.
        with suppress(Exception):
            remove(uri)
        for parent in new:
            with suppress(OSError):
                parent.rmdir()


def remove_files(folder: str, paths: list[str]) -> None:
    """Delete files below `folder`, a thousand in a request."""
    files, base = filesystem(folder)
    found = [join(base, path) for path in paths]
    if is_local(folder):
        for_each(os.remove, found)
    elif glob.has_magic(base):
        _remove_each(folder, found)
    elif found:
        files.rm(found)


def _remove_each(folder: str, paths: list[str]) -> None:
    """`rm` would read brackets and stars as a pattern, and delete other files than these."""
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(filesystem(folder)[0].rm_file, paths))


def total_size(uri: str) -> int:
    """Return the bytes in a file or below a folder; none if it does not exist."""
    files, path = filesystem(uri)
    return int(files.du(path)) if files.exists(path) else 0
