"""Finds the files of RedPajama-V2's published layout, and which of them belong together."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.fetch.transports import is_http
from redpajama_spark.inputs.folders import files_in
from redpajama_spark.redpajama_v2.layout import BUCKETS, PATHS

log = logging.getLogger(__name__)

_KEY = rf"(?P<key>[\w.-]+/\d+/[\w-]+_(?:{'|'.join(BUCKETS)}|all))"
_PATTERNS = {
    kind: re.compile(re.escape(path).replace(re.escape("{key}"), _KEY), re.ASCII)
    for kind, path in PATHS.items()
}


@dataclass(frozen=True)
class Shard:
    """A documents file, with whichever of its signals, signatures and duplicates are there."""

    key: str
    uris: Mapping[str, str]
    size: int | None

    @property
    def bytes_to_read(self) -> int | None:
        return self.size

    @property
    def source(self) -> str:
        return PATHS["documents"].format(key=self.key)

    @property
    def uri(self) -> str:
        return self.uris["documents"]

    @property
    def snapshot(self) -> str:
        return self.key.partition("/")[0]

    @property
    def language(self) -> str:
        return self.key.rpartition("/")[2].rpartition("_")[0]

    @property
    def absent(self) -> list[str]:
        """The kinds of companion file that were published for it, but were not found."""
        is_tail = self.key.endswith("_tail")
        return [] if is_tail else [kind for kind in PATHS if kind not in self.uris]


def find_shards(inputs: Sequence[str], crawl: CrawlSettings) -> list[Shard]:
    """Return the shards under folders that hold `documents/`, or under paths inside that."""
    found: dict[str, dict[str, str]] = {}
    for name in sorted(inputs):
        files = _files_under(name, crawl)
        if not any("documents" in uris for uris in files.values()):
            raise UsageError(
                f"The input {name} has no file like documents/2023-06/0000/en_head.json.gz. Give "
                "the folder that holds RedPajama-V2's `documents`. For other JSONL, use `ingest`."
            )
        found = files | found
    orphans = [uri for uris in found.values() if "documents" not in uris for uri in uris.values()]
    if orphans:
        log.warning("Left out, as their documents file is missing: %s", name_some(orphans))
    return [
        Shard(key, uris, _local_size(uris["documents"]))
        for key, uris in sorted(found.items())
        if "documents" in uris
    ]


def name_some(names: Sequence[str]) -> str:
    more = f", and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(names[:5]) + more


def _files_under(name: str, crawl: CrawlSettings) -> dict[str, dict[str, str]]:
    if is_http(name):
        raise UsageError(f"{name} cannot be listed. Download the files, and give their folder.")
    root, within = storage.absolute(name), ""
    if not storage.exists(root):
        raise UsageError(f"The input {name} does not exist. Check the path.")
    if "/documents/" in f"{root}/" and not storage.exists(storage.join(root, "documents")):
        root, _, within = f"{root}/".rpartition("/documents/")
    files: dict[str, dict[str, str]] = {}
    for kind, path in PATHS.items():
        if within.endswith(".json.gz/"):
            uris = [storage.join(root, path.format(key=within.removesuffix(".json.gz/")))]
            uris = list(filter(storage.exists, uris))
        else:
            folder = storage.join(root, kind, within).rstrip("/")
            uris = files_in(folder, crawl) if storage.exists(folder) else []
        left_out = []
        for uri in uris:
            if match := _PATTERNS[kind].fullmatch(uri[len(root) + 1 :]):
                files.setdefault(match["key"], {})[kind] = uri
            else:
                left_out.append(uri)
        if left_out:
            log.warning("Left out, as they are not named like %s: %s", path, name_some(left_out))
    return files


def _local_size(uri: str) -> int | None:
    return os.path.getsize(uri) if os.path.isfile(uri) else None
