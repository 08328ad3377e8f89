"""One attempt at opening a file from a byte offset, over HTTP, S3, the Hub or fsspec."""

import io
import os
import re
import ssl
import threading
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import fsspec

from redpajama_spark import storage
from redpajama_spark.errors import require

_CONTENT_RANGE = re.compile(r"bytes (\d+|\*)(?:-\d+)?/(\d+|\*)")
_HEADERS = {"User-Agent": "redpajama-spark", "Accept-Encoding": "identity"}
_CLIENT_LOCK = threading.Lock()


class Refused(Exception):
    """The server answered, but not with the file."""

    def __init__(self, status: int, reason: str, retry_after: float = 0) -> None:
        super().__init__(f"{status} {reason}".strip())
        self.status = status
        self.retry_after = retry_after


@dataclass
class Connection:
    read: Callable[[int], bytes]  # Gives up to that many bytes, and none at the end.
    close: Callable[[], None]
    offset: int  # Of the next byte: 0 at first, if the server ignores Range.
    size: int | None  # Of the whole file.
    version: str | None  # Changes when the file does.
    # For reads that are not one request, and so can mix two versions.
    current_version: Callable[[], str] | None = None
    media_type: str | None = None


def is_http(uri: str) -> bool:
    return storage.scheme(uri) in ("http", "https")


def connect(uri: str, offset: int, timeout: float, end: int | None = None) -> Connection:
    """With `end`, the server is asked for no byte from there on."""
    part = {"Range": f"bytes={offset}-{'' if end is None else end - 1}"} if offset or end else {}
    if uri.startswith("hf://datasets/"):
        url, authorization = _on_the_hub(uri)
        return _over_session(url, offset, timeout, part | authorization)
    if is_http(uri):
        return (_over_session if end else _over_http)(uri, offset, timeout, part)
    if storage.scheme(uri) == "s3":
        return _over_s3(uri, offset, timeout, part)
    return _over_fsspec(uri, offset, end)


def _extent(content_range: str | None, length: str | int | None) -> tuple[int, int | None]:
    """Return where a response starts in the file, and the size of the file."""
    if found := _CONTENT_RANGE.match(content_range or ""):
        start, size = found.groups()
        return (0 if start == "*" else int(start)), (None if size == "*" else int(size))
    return 0, int(str(length)) if str(length).isdecimal() else None


def _past_the_end(offset: int, size: int | None) -> Connection:
    return Connection(lambda _: b"", lambda: None, offset, size, version=None)


def _over_http(uri: str, offset: int, timeout: float, headers: dict[str, str]) -> Connection:
    url = urllib.parse.quote(uri, "%/:=&?~+!$,;'@()*[]")
    request = urllib.request.Request(url, None, _HEADERS | headers)
    try:
        response = urllib.request.urlopen(request, timeout=timeout)
    except urllib.error.HTTPError as error:
        with error:
            return _refusal(error.code, error.reason, error.headers, offset)
    # read1 hands over what has arrived, so a cut connection loses none of it.
    return _answer(response.read1, response.close, response.headers)


def _over_session(url: str, offset: int, timeout: float, headers: dict[str, str]) -> Connection:
    """Unlike urllib, this keeps connections open, and no token follows a redirect."""
    session = _session(os.getpid())
    response = session.get(url, headers=_HEADERS | headers, timeout=timeout, stream=True)
    if not response.ok:
        with response:
            return _refusal(response.status_code, response.reason, response.headers, offset)
    return _answer(response.raw.read, response.close, response.headers)


@lru_cache(maxsize=1)
def _session(_process: int) -> Any:
    import requests

    session = requests.Session()
    # The certificates that urllib trusts.
    session.verify = ssl.get_default_verify_paths().cafile or True
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=storage.CONNECTIONS))
    return session


def _refusal(status: int, reason: str, headers: Any, offset: int) -> Connection:
    if status == 416:
        return _past_the_end(offset, _extent(headers.get("Content-Range"), None)[1])
    wait = headers.get("Retry-After", "")
    raise Refused(status, reason, int(wait) if wait.isdecimal() else 0) from None


def _answer(read: Callable[[int], bytes], close: Callable[[], None], headers: Any) -> Connection:
    start, size = _extent(headers.get("Content-Range"), headers.get("Content-Length"))
    version = headers.get("ETag") or headers.get("Last-Modified")
    media_type = headers.get("Content-Type", "").partition(";")[0].strip().lower()
    return Connection(read, close, start, size, version, None, media_type)


def _on_the_hub(uri: str) -> tuple[str, dict[str, str]]:
    """Return a file's URL and the token's header. The Hub's own client reads block by block."""
    files, path = storage.filesystem(uri)
    file, token = files.resolve_path(path), require("huggingface_hub", "hub").get_token()
    if not file.path_in_repo:
        raise FileNotFoundError(f"{uri} is a folder")
    inside = f"{urllib.parse.quote(file.revision, '')}/{urllib.parse.quote(file.path_in_repo)}"
    url = f"{files.endpoint}/datasets/{file.repo_id}/resolve/{inside}"
    return url, {"Authorization": f"Bearer {token}"} if token else {}


def _over_s3(uri: str, offset: int, timeout: float, part: dict[str, str]) -> Connection:
    """Use botocore directly: s3fs fetches block by block, and retries on its own schedule."""
    errors = require("botocore.exceptions", "s3")
    bucket, _, key = uri.partition("://")[2].partition("/")
    environment = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
    try:
        with _CLIENT_LOCK:
            client = _s3_client(timeout, environment)
        answer = client.get_object(Bucket=bucket, Key=key, **part)
    except errors.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if status == 416:
            return _past_the_end(offset, None)
        raise Refused(status, error.response["Error"].get("Code", "")) from None
    except (errors.NoCredentialsError, errors.ProfileNotFound) as error:
        raise PermissionError(f"{error}; set up AWS credentials, as requests are signed") from None
    except errors.ParamValidationError:
        raise FileNotFoundError("not the address of an S3 object") from None
    start, size = _extent(answer.get("ContentRange"), answer.get("ContentLength"))
    return Connection(answer["Body"].read, answer["Body"].close, start, size, answer.get("ETag"))


@lru_cache(maxsize=4)
def _s3_client(timeout: float, _environment: object) -> Any:
    """Return a client that sees the same bucket as s3fs, which lists the folders."""
    options = fsspec.config.conf.get("s3", {})
    config = require("botocore.config", "s3").Config(
        connect_timeout=timeout,
        read_timeout=timeout,
        max_pool_connections=storage.CONNECTIONS,
        retries={"total_max_attempts": 1},
        signature_version=require("botocore", "s3").UNSIGNED if options.get("anon") else "s3v4",
    )
    arguments = {
        "endpoint_url": options.get("endpoint_url"),
        "aws_access_key_id": options.get("key"),
        "aws_secret_access_key": options.get("secret"),
        "aws_session_token": options.get("token"),
        **options.get("client_kwargs", {}),
    }
    session = require("botocore.session", "s3").Session(profile=options.get("profile"))
    return session.create_client("s3", config=config, **arguments)


def _over_fsspec(uri: str, offset: int, end: int | None) -> Connection:
    files, path = storage.filesystem(uri)

    def version_in(info: dict[str, Any]) -> str:
        return str([info.get(field) for field in ("size", "mtime", "etag", "generation")])

    def current_version() -> str:
        return version_in(files.info(path))

    info = files.info(path)
    if info["type"] == "directory" and not storage.is_local(uri):
        # gcsfs would open it as an empty file.
        raise FileNotFoundError(f"{uri} is a folder")
    version, size = version_in(info), info["size"]
    if end is not None:
        content = io.BytesIO(files.cat_file(path, start=offset, end=end) if offset < size else b"")
        return Connection(content.read, content.close, offset, size, version)
    stream = files.open(path, "rb")
    stream.seek(offset)
    return Connection(stream.read, stream.close, offset, size, version, current_version)
