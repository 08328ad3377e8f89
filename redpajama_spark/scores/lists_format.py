"""The keys of a block or allow list, and the keys under which a URL can be listed.

A key is a host, which covers its subdomains, or a host and a path, which covers what lies below.
"""

import re
from collections.abc import Iterator

from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelFile
from redpajama_spark.scores.list_files import ListReader
from redpajama_spark.urls import site_names, split_url

_PLAIN_DOMAIN = re.compile(r"(?!www\.)(?:[a-z0-9_-]+\.)+[a-z0-9_-]+")
_WILDCARD = re.compile(r"(^|(?<=//))\*?\.|/?\*$")
_PATH_BREAK = re.compile(r"[/?&]")
_MAX_PATH_BREAKS = 64


def keys_in(file: ModelFile, warnings: list[str]) -> Iterator[str]:
    """Yield the keys of a list file, and then add to `warnings` what was unclear in it."""
    reader, entries = ListReader(file, is_strict=False), 0
    for _, entry in reader:
        entries += 1
        # Nearly every entry of a long list is a bare domain.
        if _PLAIN_DOMAIN.fullmatch(entry):
            yield entry
        else:
            yield from _entry_keys(entry)
    if reader.left_out > entries:
        raise UsageError(
            f"{file.name} is not a list ({reader.first_left_out}). Give a domain or URL per line."
        )
    warnings += reader.warnings()
    if not entries:
        warnings.append(f"{file.name} lists nothing, so it matches no page.")


def keys_of(url: str) -> list[str]:
    """Return every key that would list `url`."""
    host, paths = split_url(url)
    if not host:
        return []
    site, prefixes = host.removeprefix("www."), ["/", *paths]
    for path in paths:
        ends = [found.start() for found in _PATH_BREAK.finditer(path, 1)][:_MAX_PATH_BREAKS]
        prefixes += [path[:end].rstrip("/") for end in ends]
    parents = [host] if host[-1].isdigit() else site_names(host)
    return [*parents, *(site + prefix for prefix in prefixes if prefix)]


def _entry_keys(entry: str) -> list[str]:
    host, paths = split_url(_WILDCARD.sub("", entry))
    site = host.removeprefix("www.")
    if paths[0]:
        return [site + path for path in paths if path]
    # www.example.org also stands for example.org, but not for its other subdomains.
    return [host] if site == host else [host, f"{site}/"]
