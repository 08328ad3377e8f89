"""The characters in a lake's path that delta-rs stumbles over, as it makes a URL of the path."""

import os
import re

from redpajama_spark import storage
from redpajama_spark.errors import UsageError

# Percent-escapes, backslashes, control characters, and bytes that are not UTF-8.
_MISREAD = r"%[0-9A-Fa-f]{2}|[\\\x00-\x1f\x7f\udc80-\udcff]"
_MISREAD_IN_URI = rf"{_MISREAD}|[?#]"


def refuse_misread_path(lake: str) -> None:
    """Refuse a path at which delta-rs would look for the tables in another folder, or in none."""
    path = _as_delta_sees(lake)
    if found := re.search(_MISREAD if storage.is_local(lake) else _MISREAD_IN_URI, path):
        shown = "a backslash" if found[0] == "\\" else ascii(found[0])
        link = "" if path == lake else f", which leads to {path},"
        raise UsageError(
            f"The lake's path {lake}{link} has {shown} in it, which the Delta library cannot "
            "read. Rename that folder, or give --lake a path without it."
        )


def can_delete_rows(lake: str) -> bool:
    """delta-rs's DELETE makes a host name of the path, and panics if it is not a valid one."""
    return not re.search(r"[][|]", _as_delta_sees(lake))


def _as_delta_sees(lake: str) -> str:
    return os.path.realpath(lake) if storage.is_local(lake) else lake
