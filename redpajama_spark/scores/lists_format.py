"""Lists of domains and URLs as people save them, and the keys under which a URL can be listed.

A key is a host, which covers its subdomains, or a host and a path, which covers what lies below.
"""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress

from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelFile
from redpajama_spark.scores.user_files import lines_of
from redpajama_spark.urls import split_url

log = logging.getLogger(__name__)

_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]")
_DOMAIN = re.compile(r"(?:[a-z0-9_-]+\.)+[a-z0-9_-]+")
_COMMENT = re.compile(r"(?:^|\s)(?:[#;!]|//(?!\S+\.\S+$)).*")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d*(\.\d+){1,2}|\d{4}-\d\d-\d\dt[\d:.+z-]+|[\d:]+\.\d+")
_SINKHOLES = ("0.0.0.0", "127.0.0.1", "::", "::1")
_PATH_BREAK = re.compile(r"[/?&]")
_MAX_PATH_BREAKS = 64


def keys_in(file: ModelFile) -> Iterator[str]:
    """Yield the keys of a list file. Lines that hold none get one warning."""
    understood, unclear, example = 0, 0, ""
    for number, line in lines_of(file):
        line = line.lower()
        # Nearly every line of a long list is a bare domain.
        if _DOMAIN.fullmatch(line) and not line.startswith("www."):
            understood += 1
            yield line
            continue
        for entry in entries_in(line):
            keys = _entry_keys(entry)
            understood += bool(keys)
            unclear += not keys
            if not keys and not example:
                example = f"line {number}: {line[:80]!r}"
            yield from keys
    if unclear > understood:
        raise UsageError(f"{file.name} is not a list ({example}). Give a domain or URL per line.")
    if unclear:
        log.warning(
            "%s: left out %d lines without a domain, such as %s", file.name, unclear, example
        )
    if not understood:
        log.warning("%s lists nothing, so it matches no page.", file.name)


def keys_of(url: str) -> list[str]:
    """Return every key that would list `url`."""
    host, path = split_url(url.strip().lower())
    if not host:
        return []
    labels = [host] if host[-1].isdigit() else host.split(".")
    site = host.removeprefix("www.")
    ends = [found.start() for found in _PATH_BREAK.finditer(path, 1)][:_MAX_PATH_BREAKS]
    paths = ["/", *(path[:end].rstrip("/") for end in ends), path]
    parents = [".".join(labels[first:]) for first in range(len(labels))]
    return [*parents, *(site + prefix for prefix in paths if prefix)]


def entries_in(line: str) -> list[str]:
    """Return the entries on a line of a plain list, a hosts file, a CSV file or a JSON array."""
    if line.startswith('["'):
        with suppress(ValueError, RecursionError):
            return [str(entry) for entry in json.loads(line)]
    if line in ("[", "]") or line.startswith(("[adblock", "@@")):
        return []
    fields = _COMMENT.sub("", line).split()
    if len(fields) > 1 and fields[0] in _SINKHOLES:
        return [host for host in fields[1:] if "." in host]
    # A comma or semicolon inside a path belongs to the URL.
    cells = [
        cell.strip("\"',")
        for field in fields
        for cell in re.findall(r'"[^"]*"|[^,;/]*/(?:/[^,;/]*/|(?!/)).*|[^,;]+', field)
    ]
    dotted = [cell for cell in cells if "." in cell and not _NUMBER_OR_DATE.fullmatch(cell)]
    return dotted[:1] or ([" ".join(cells)] if cells else [])


def _entry_keys(entry: str) -> list[str]:
    if entry.startswith("||"):
        entry = re.sub(r"\^.*|\$.*", "", entry[2:])
    host, path = split_url(re.sub(r"(^|(?<=//))\*?\.|/?\*$", "", entry))
    # A bare word is a heading. A whole top-level domain is written `.xxx`.
    if not _HOST.fullmatch(host) or not ("." in entry or ":" in host):
        return []
    site = host.removeprefix("www.")
    if path:
        return [site + path]
    # www.example.org also stands for example.org, but not for its other subdomains.
    return [host] if site == host else [host, f"{site}/"]
