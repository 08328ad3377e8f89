"""Remove folders, buckets, passwords and signed links from a manifest before it is uploaded."""

import re
from typing import Any

from redpajama_spark.config.crawl import COMMON_CRAWL_HOST
from redpajama_spark.export.ledger import Manifest

_LOCATION = re.compile(r"[/~]|\.\.?/|file:|[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_PUBLIC = (f"https://{COMMON_CRAWL_HOST}", "s3://commoncrawl")


def without_locations(manifest: Manifest) -> Manifest:
    """Leave out the lake, and give each file in the lineage by its name alone."""
    # Numbered, so that two models of one name both keep their checksums.
    folders: dict[str, int] = {}

    def hidden(value: Any) -> Any:
        if isinstance(value, dict):
            return {hidden(key): hidden(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [hidden(entry) for entry in value]
        if not isinstance(value, str) or not _LOCATION.match(value) or value.rstrip("/") in _PUBLIC:
            return value
        folder, name = _folder_and_name(value)
        return f"(folder {folders.setdefault(folder, len(folders) + 1)})/{name}"

    lineage = {key: value for key, value in manifest["lineage"].items() if key != "lake"}
    lineage |= {key: hidden(lineage[key]) for key in ("settings", "models") if key in lineage}
    tokenizer = manifest["tokenizer"]
    if tokenizer:
        tokenizer = tokenizer | {"name": hidden(tokenizer["name"])}
    return manifest | {"lineage": lineage, "tokenizer": tokenizer}


def _folder_and_name(location: str) -> tuple[str, str]:
    address = re.split("[?#]", location)[0]
    folder, _, name = address.rpartition("/")
    is_bare_host = folder.endswith(":/") or not address.count("/")
    return (address, "") if is_bare_host else (folder, name)
