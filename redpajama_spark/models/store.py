"""Finds a model or list by name, and keeps it where executors and later runs can read it."""

import logging
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError, UsageError, did_you_mean
from redpajama_spark.fetch.cached import DownloadFailed, Unreachable
from redpajama_spark.fetch.transports import is_http
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models import cache
from redpajama_spark.models.catalog import PUBLISHED

log = logging.getLogger(__name__)
# Holds functions that were given from Python. Each is named by its checksum, and never changes.
FUNCTIONS_FOLDER = ".functions"


@dataclass(frozen=True)
class ModelFile:
    """One exact file. It is small enough to send to executors."""

    name: str
    sha256: str
    uri: str

    def local_path(self) -> Path:
        """Return the file on this machine, copying it from shared storage the first time."""
        # Models are mapped into memory, and on a mount each page of one would be a request.
        if storage.is_on_disk(self.uri) and os.path.isfile(self.uri):
            return Path(self.uri)
        found = on_disk(self.name)
        if found and not storage.is_mount(found) and cache.checksum(found) == self.sha256:
            return found
        if storage.is_local(self.uri) and not os.path.isfile(self.uri):
            raise RedPajamaError(
                f"The model '{self.name}' is at {self.uri}, which this machine cannot see. "
                "Give --work-dir a folder or bucket that every executor can read."
            )
        target = cache.writable_cache_folder() / ".by-checksum" / self.sha256
        try:
            cache.fetch(self.uri, target, self.sha256)
        except DownloadFailed as error:
            raise RedPajamaError(
                f"The model '{self.name}' is kept at {self.uri}, but {error}. "
                "Let the executors read that place, or delete the file to have it copied again."
            ) from error
        return target


def is_of_one_score(key: str) -> bool:
    """Whether a remembered name comes from `require_for`."""
    return bool(re.search(r" \(scores\.\w+\.\w+\)$", key))


def _key(name: str, score: str | None) -> str:
    return f"{name} ({score})" if score else name


def model_folders() -> list[Path]:
    """Return the folders that are searched, in order."""
    listed = os.environ.get("REDPAJAMA_SPARK_MODELS", "").split(os.pathsep)
    return [*(Path(storage.absolute(folder)) for folder in listed if folder), cache.cache_folder()]


def on_disk(name: str) -> Path | None:
    """Return the local file that `name` stands for, without a download."""
    if not storage.is_local(name):
        return None
    path = Path(storage.absolute(name))
    in_folders = [] if name.startswith(("./", "../")) else [f / name for f in model_folders()]
    return next((place for place in (*in_folders, path) if os.path.isfile(place)), None)


class ModelStore:
    """Resolves names on the driver.

    Files are kept by checksum in `shared`, if given. `remembered` is the `used` of an earlier
    run: those names resolve as they did then, without the network. With `trial`, files that
    `shared` lacks are copied there instead. For a reader, `shared` may be read-only.
    """

    def __init__(
        self,
        shared: str | None = None,
        remembered: Mapping[str, str | None] | None = None,
        trial: str | None = None,
        is_reader: bool = False,
    ) -> None:
        self._trial, self._is_reader = trial, is_reader
        self._shared = storage.absolute(shared) if shared else None
        self._remembered = dict(remembered or {})
        self._found: dict[str, ModelFile | None] = {}
        self._failures: dict[str, str] = {}
        self._unreachable: dict[str, str] = {}

    @property
    def used(self) -> dict[str, str | None]:
        """The checksum of every file asked for so far; None for one that was absent."""
        return {name: file.sha256 if file else None for name, file in sorted(self._found.items())}

    def find(self, name: str) -> ModelFile | None:
        """Return a published model, a path under the model folders, a file or a URI, or None."""
        if name not in self._found:
            self._found[name] = self._recall(name) if name in self._remembered else self._seek(name)
        return self._found[name]

    def require(self, name: str) -> ModelFile:
        if self._remembered.get(name, "") is None:
            # It was absent when it was optional. Now that it is required, look again.
            del self._remembered[name]
            self._found.pop(name, None)
        file = self.find(name)
        if file is None:
            raise UsageError(self._remedy(name))
        return file

    def require_for(self, score: str, name: str, renew: bool) -> ModelFile:
        """Return a file as one score took it, or with `renew` as it is now.

        People add to a file of functions, which must not make its stored scores stale.
        """
        key = _key(name, score)
        sha256 = self._remembered.get(key)
        file = self._kept(name, sha256) if sha256 else None
        current = on_disk(name)
        if not file or (renew and (current or not storage.is_local(name))):
            file = self._seek(name) or file
        elif current and FUNCTIONS_FOLDER not in name and cache.checksum(current) != sha256:
            log.warning(
                "%s has changed since %s was computed, which goes on with the lake's "
                "copy. To use the new file for it, run annotate with --recompute.",
                *(current, score),
            )
        if file is None:
            raise UsageError(self._remedy(name))
        self._found[key] = file
        return file

    def remembers(self, name: str, score: str | None = None) -> bool:
        return _key(name, score) in self._remembered

    def names_in(self, folder: str) -> list[str]:
        """Return the names in one subfolder of the model folders, or those remembered there."""
        remembered = [name for name in self._remembered if name.startswith(f"{folder}/")]
        if remembered:
            return sorted(remembered)
        files = (path for root in model_folders() for path in (root / folder).glob("[!.]*"))
        return sorted({f"{folder}/{path.name}" for path in files})

    def _remedy(self, name: str) -> str:
        folders = ", ".join(map(str, model_folders()))
        if name in PUBLISHED:
            return (
                f"The model '{name}' is in none of {folders}, and was not downloaded "
                f"({self._failures[name]}). Fetch {PUBLISHED[name].url} and save it as "
                f"{cache.cache_folder() / name}, or as {name} in a folder named in "
                "REDPAJAMA_SPARK_MODELS."
            )
        if name in self._failures:
            return f"'{name}' was not fetched ({self._failures[name]}). Check it, or give a file."
        near = "" if os.path.isabs(name) else did_you_mean(name, PUBLISHED)
        return (
            f"'{name}' is not a file, a published model, or in any of {folders}. "
            f"Correct the path, or add its folder to REDPAJAMA_SPARK_MODELS.{near}"
        )

    def _recall(self, name: str) -> ModelFile | None:
        sha256 = self._remembered[name]
        kept = self._kept(name, sha256) if sha256 else None
        if sha256 and not kept:
            return self._seek(name)
        current = on_disk(name)
        if current and cache.checksum(current) != sha256:
            log.warning(
                "%s is new or has changed since this lake first looked for it, and is not used. "
                "To use it, run annotate with --recompute.",
                current,
            )
        return kept

    def _kept(self, name: str, sha256: str) -> ModelFile | None:
        if self._shared is None:
            return None
        uri = storage.join(self._shared, sha256)
        if not storage.exists(uri):
            return None
        # This may be a hard link, which changes if the original is overwritten in place.
        if storage.is_on_disk(uri) and cache.checksum(Path(uri)) != sha256:
            storage.remove(uri)
            return None
        return ModelFile(name, sha256, uri)

    def _seek(self, name: str) -> ModelFile | None:
        path = on_disk(name) or self._fetch(name)
        if path is None:
            return None
        try:
            sha256 = cache.checksum(path)
        except OSError as error:
            raise UsageError(f"{path} cannot be read ({error}). Check its permissions.") from error
        expected = PUBLISHED[name].sha256 if name in PUBLISHED else None
        # A file in the user's own folders may differ on purpose; one in our cache may not.
        if expected not in (None, sha256) and path == cache.cache_folder() / name:
            raise UsageError(f"{path} is damaged: its SHA-256 is not {expected}. Delete it.")
        if self._shared is None:
            return ModelFile(name, sha256, str(path))
        if kept := self._kept(name, sha256):
            return kept
        try:
            _share(path, uri := storage.join(self._trial or self._shared, sha256))
        except OSError:
            if not self._is_reader:
                raise
            uri = str(path)
        return ModelFile(name, sha256, uri)

    def _fetch(self, name: str) -> Path | None:
        if name in PUBLISHED:
            uri, sha256, place = PUBLISHED[name].url, PUBLISHED[name].sha256, name
        elif not storage.is_local(name):
            uri, sha256, place = name, None, f".by-uri/{fingerprint(name, _version(name))}"
        else:
            return None
        target, host = cache.writable_cache_folder() / place, urlsplit(uri).netloc
        if host in self._unreachable and not target.is_file():
            self._failures[name] = self._unreachable[host]
            return None
        try:
            cache.fetch(uri, target, sha256)
        except DownloadFailed as error:
            self._failures[name] = str(error)
            if isinstance(error, Unreachable):
                self._unreachable[host] = str(error)
            return None
        return target


def _version(uri: str) -> str | None:
    """Return a value that changes when an object in a bucket is replaced."""
    if is_http(uri):
        return None
    files, path = storage.filesystem(uri)
    with suppress(OSError):
        return str(files.ukey(path))
    return None


def _share(path: Path, uri: str) -> None:
    # Small files are copied: people edit those in place, which would change a link too.
    if storage.is_on_disk(uri) and path.stat().st_size >= cache.LARGE_BYTES:
        with suppress(OSError):
            Path(uri).parent.mkdir(parents=True, exist_ok=True)
            os.link(path.resolve(), uri)
            return
    with path.open("rb") as source, storage.create_file(uri) as copy:
        shutil.copyfileobj(source, copy, 1 << 20)
