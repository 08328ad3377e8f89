"""A work folder belongs to one lake, since whatever is staged there gets committed."""

import os
from collections.abc import Callable

from redpajama_spark import storage

# Its name inside a folder lake.
OWN_NAME = "_work"
_OWNER = "owner"
# What would be taken for a lake's own data.
_TRUSTED = ("staging", "dedup-index", "exports")


def other_owner(folder: str, lake: str, is_new: bool, exists: Callable[[str], bool]) -> str | None:
    """Describe the other lake that `folder` belongs to. A lake that has moved keeps its folder."""
    if folder == storage.join(lake, OWN_NAME):
        return None
    owner = _owner(folder)
    if owner and _spelled(owner) == _spelled(lake):
        return None
    if owner and exists(owner):
        return f"the lake {owner}"
    if is_new and set(_TRUSTED).intersection(storage.names_in(folder)):
        return f"the lake {owner}" if owner else "another lake"
    return None


def claim(folder: str, lake: str, is_new: bool) -> None:
    """Call with the lock held, once no other owner has been found."""
    if is_new:
        # A lake that was here before, and has been deleted, left these.
        for name in set(_TRUSTED).intersection(storage.names_in(folder)):
            storage.remove(storage.join(folder, name))
    if folder != storage.join(lake, OWN_NAME) and _owner(folder) != lake:
        storage.write_bytes(storage.join(folder, _OWNER), lake.encode())


def _owner(folder: str) -> str | None:
    parent, _, name = _resolved(folder).rpartition("/")
    if name == OWN_NAME and storage.exists(storage.join(parent, "runs", "_delta_log")):
        return parent
    written = storage.read_if_exists(storage.join(folder, _OWNER))
    return written.decode() if written else None


def _resolved(uri: str) -> str:
    return os.path.realpath(uri) if uri.startswith("/") else uri


def _spelled(lake: str) -> str:
    """Return one spelling for all the names of a place."""
    if "://" in lake:
        return f"{storage.scheme(lake)}://{lake.partition('://')[2]}"
    return _resolved(lake) if lake.startswith("/") else lake.lower()
