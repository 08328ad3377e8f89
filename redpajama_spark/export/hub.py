"""A dataset on the Hugging Face Hub. Executors upload shards, and only the driver commits."""

import hashlib
import logging
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any, TypeVar

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError, UsageError, require
from redpajama_spark.export.card import dataset_card
from redpajama_spark.export.destination import MANIFEST, Destination, read_manifest
from redpajama_spark.export.files import File, Store
from redpajama_spark.export.ledger import Manifest, files_of, to_json
from redpajama_spark.export.plan import HUB_LAYOUT
from redpajama_spark.export.privacy import without_locations

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Result = TypeVar("Result")
_log = logging.getLogger(__name__)

# This file marks a repository as ours, so that we may replace its shards.
_MARKER = {".redpajama-spark": b"`redpajama-spark export` manages data/ and README.md here.\n"}
_SHARD = re.compile(r"data/[^/]+/[^/]+/(train|validation)-\d+\.parquet")
_FILES_IN_A_COMMIT = 90
_SECONDS_BETWEEN_COMMITS = 600
# 412: another commit landed first.
_RETRIED_STATUSES = {408, 409, 412, 429, 500, 502, 503, 504}
_RETRY_PAUSES = (0.5, 1, 2, 5, 10, 30, 60, 120, 300)


@dataclass(frozen=True)
class Repository:
    """Picklable access to one dataset. Executors use the driver's endpoint and token."""

    name: str
    endpoint: str | None
    token: str = field(repr=False)

    def call(self, method: str, **arguments: Any) -> Any:
        api = require("huggingface_hub", "hub").HfApi(self.endpoint, self.token)
        return getattr(api, method)(self.name, repo_type="dataset", **arguments)

    def checksums(self) -> dict[str, str]:
        """Return each file's SHA-256, or Git's id of it if it is small."""
        return {
            entry.path: entry.lfs.sha256 if entry.lfs else entry.blob_id
            for entry in self.call("list_repo_tree", recursive=True)
            if hasattr(entry, "blob_id")
        }

    @contextmanager
    def upload(self, path: str) -> Iterator[IO[bytes]]:
        """Spool one file to a local disk, and send it unless the Hub has its content already."""
        hub = require("huggingface_hub", "hub")
        require("huggingface_hub.utils", "hub").disable_progress_bars()
        # The file has no name, so even a kill leaves nothing behind.
        with tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            addition = hub.CommitOperationAdd(path, spool)
            # Use LFS even for a small file, because the driver commits only its checksum.
            addition._upload_mode = "lfs"

            def send() -> None:
                spool.seek(0)
                self.call("preupload_lfs_files", additions=[addition])

            self.retrying(send)

    def retrying(self, action: Callable[[], Result]) -> Result:
        pauses = iter(_RETRY_PAUSES)
        while True:
            try:
                return action()
            except Exception as error:
                status = _status(error)
                if status is None and not _is_network_fault(error):
                    raise
                if status in (401, 403):
                    raise UsageError(
                        f"The Hub refuses to let this token write to {self.name} ({status}). "
                        "Check the owner's name, and set HF_TOKEN to a token with write access."
                    ) from error
                pause = next(pauses, None)
                if pause is None or status not in (None, *_RETRIED_STATUSES):
                    raise RedPajamaError(
                        f"The Hub did not take the upload to {self.name} ({error}). "
                        "Run the same command again to carry on."
                    ) from error
                _log.warning("The Hub failed (%s). Trying again in %s s.", status or error, pause)
                time.sleep(pause)


class Hub(Destination):
    def __init__(self, uri: str, progress: str, public: bool, squash_history: bool) -> None:
        named = re.fullmatch(
            r"hf://datasets/(\w[\w.-]*/\w[\w.-]*)/?", uri, re.ASCII | re.IGNORECASE
        )
        if not named:
            raise UsageError(f"--out {uri} must have the form hf://datasets/OWNER/NAME.")
        self._client = require("huggingface_hub", "hub")
        token = self._client.get_token()
        if not token:
            raise UsageError("The Hub needs a token: set HF_TOKEN, or run `hf auth login`.")
        super().__init__(uri.rstrip("/"), HUB_LAYOUT, progress)
        self._repository = Repository(named[1], os.environ.get("HF_ENDPOINT"), token)
        self._public, self._squash_history = public, squash_history
        self._present: dict[str, str] = {}
        self._waiting: list[File] = []
        self._last_commit = time.monotonic()

    def previous_export(self, fingerprint: str) -> Manifest | None:
        repository = self._repository
        repository.retrying(
            lambda: repository.call("create_repo", private=not self._public, exist_ok=True)
        )
        self._present = repository.retrying(repository.checksums)
        others = sorted(self._present.keys() - {".gitattributes"})
        if others and not _MARKER.keys() <= self._present.keys():
            raise UsageError(
                f"{self.location} holds other files, such as {others[0]}. "
                "Give --out a new or empty repository."
            )
        draft = read_manifest(self._draft)
        if draft and draft["fingerprint"] == fingerprint:
            return draft
        storage.remove(self._progress)
        return None

    def damaged(self, files: Sequence[File], spark: "SparkSession") -> set[str]:
        # The Hub forgets uploads that were never committed.
        return {file["path"] for file in files if self._present.get(file["path"]) != file["sha256"]}

    def store(self) -> Store:
        return self._repository.upload

    def publish(self, files: Sequence[File]) -> None:
        self._waiting += [f for f in files if self._present.get(f["path"]) != f["sha256"]]
        is_due = time.monotonic() - self._last_commit > _SECONDS_BETWEEN_COMMITS
        if len(self._waiting) >= _FILES_IN_A_COMMIT or (self._waiting and is_due):
            waiting, self._waiting = self._waiting, []
            self._commit_some(waiting)

    def finish(self, manifest: Manifest, extras: Mapping[str, bytes]) -> None:
        # A commit that seemed to fail earlier may have changed the repository.
        self._present = self._repository.retrying(self._repository.checksums)
        wanted = {file["path"]: file for file in files_of(manifest)}
        changed = [f for path, f in wanted.items() if self._present.get(path) != f["sha256"]]
        self._commit_some(changed[_FILES_IN_A_COMMIT:])
        # Hide private paths even in a private repository: it may be made public later.
        shown = without_locations(manifest)
        card = dataset_card(shown, self._repository.name).encode()
        self._commit(
            f"Export {manifest['documents']:,} documents",
            changed[:_FILES_IN_A_COMMIT],
            {**extras, "README.md": card, MANIFEST: to_json(shown)},
            [path for path in self._present if _SHARD.fullmatch(path) and path not in wanted],
        )
        if self._squash_history:
            self._repository.retrying(lambda: self._repository.call("super_squash_history"))
        storage.remove(self._progress)

    def _commit_some(self, shards: Sequence[File]) -> None:
        """Commit shards before the export ends, and delete the old manifest, which is stale."""
        for start in range(0, len(shards), _FILES_IN_A_COMMIT):
            self._commit("Add shards", shards[start : start + _FILES_IN_A_COMMIT], {}, [MANIFEST])

    def _commit(
        self, message: str, shards: Sequence[File], small: Mapping[str, bytes], stale: Sequence[str]
    ) -> None:
        small = _MARKER | dict(small)
        checksums = {file["path"]: file["sha256"] for file in shards}
        checksums |= {path: _git_id(content) for path, content in small.items()}
        attempts = 0

        def attempt() -> None:
            nonlocal attempts
            # A commit that timed out may have landed all the same.
            if (attempts := attempts + 1) > 1:
                self._present = self._repository.checksums()
            new = {path for path in checksums if self._present.get(path) != checksums[path]}
            operations = [
                *(self._uploaded(file) for file in shards if file["path"] in new),
                *(self._client.CommitOperationAdd(p, small[p]) for p in small if p in new),
                *(self._client.CommitOperationDelete(p) for p in stale if p in self._present),
            ]
            if operations:
                self._repository.call(
                    "create_commit", operations=operations, commit_message=message
                )

        self._repository.retrying(attempt)
        self._present |= checksums
        for path in stale:
            self._present.pop(path, None)
        self._last_commit = time.monotonic()

    def _uploaded(self, file: File) -> Any:
        """Return the commit operation for a file that an executor has already uploaded."""
        addition = self._client.CommitOperationAdd(file["path"], b"")
        addition.upload_info.size = file["bytes"]
        addition.upload_info.sha256 = bytes.fromhex(file["sha256"])
        addition._upload_mode, addition._is_uploaded = "lfs", True
        return addition


def _git_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _status(error: Exception) -> int | None:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response.status_code for response in responses if response is not None), None)


def _is_network_fault(error: Exception) -> bool:
    # The client's HTTP library differs from one of its releases to the next.
    names = {kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__}
    return bool(names & {"TransportError", "ConnectionError", "Timeout", "TimeoutError"})
