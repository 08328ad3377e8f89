"""The names of Creative Commons licences, from a URL or from JSON-LD."""

import json
import re
from collections import deque
from typing import Any
from urllib.parse import unquote

_URL = re.compile(
    r"(?<![a-z0-9-])creativecommons\.org/"
    r"(?:licenses/(by(?:-sa|-nd|-nc|-nc-sa|-nc-nd|-nd-nc)?)|publicdomain/(zero|mark|certification))"
    r"/([0-9]\.[0-9])(?![0-9])"
)
# The licence of these is not that of the page's text.
_MEDIA_TYPES = ("ImageObject", "VideoObject", "AudioObject")


def license_at(url: str) -> str | None:
    """Return a name such as `cc-by-sa-4.0`. The licence's address may be inside another URL."""
    found = _URL.search(unquote(url).lower())
    if not found:
        return None
    # The first version spelled this code the other way round.
    code = (found[1] or found[2]).replace("nd-nc", "nc-nd")
    return f"cc-{code}-{found[3]}"


def license_in_json_ld(script: str) -> str | None:
    """Return the outermost `license`. A script that is not valid JSON has none."""
    try:
        # Pages leave line breaks inside strings.
        waiting = deque([json.loads(script, strict=False)])
    except (ValueError, RecursionError):
        return None
    while waiting:
        value = waiting.popleft()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict) and not _is_media(value):
            for stated in _listed(value.get("license")):
                urls = map(stated.get, ("@id", "url")) if isinstance(stated, dict) else [stated]
                for url in urls:
                    if isinstance(url, str) and (name := license_at(url)):
                        return name
            waiting += value.values()
    return None


def _is_media(entity: dict[str, Any]) -> bool:
    return any(kind in _MEDIA_TYPES for kind in _listed(entity.get("@type")))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
