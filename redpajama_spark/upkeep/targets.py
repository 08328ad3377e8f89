"""What `--url`, `--domain` and `--list` ask to take down."""

import logging
import re
from collections.abc import Iterator, Sequence

from redpajama_spark.errors import UsageError
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.list_files import ListReader
from redpajama_spark.urls import domain_target, target_host, url_target

log = logging.getLogger(__name__)

MAX_TARGETS = 1_000_000
_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\s)", re.IGNORECASE)


def read_targets(urls: Sequence[str], domains: Sequence[str], lists: Sequence[str]) -> Takedowns:
    """Refuse any unclear entry, since a takedown that misses a page must not look complete."""
    targets = {_page(url, f"--url {url}") for url in urls}
    targets |= {_site(d, f"--domain {d}") for d in domains}
    for name in lists:
        for target in _listed(name):
            targets.add(target)
            if len(targets) > MAX_TARGETS:
                raise UsageError(
                    f"{name} takes the takedown past {MAX_TARGETS:,} entries. To keep so many "
                    "sites out of a corpus, use a block list: --set lists.NAME=FILE."
                )
    if not targets:
        raise UsageError(
            "Say what to take down, with --url, --domain or a --list that has entries."
        )
    return Takedowns(frozenset(targets))


def _listed(name: str) -> Iterator[str]:
    """An entry with a scheme, a path or a query is one page, and any other is a whole domain."""
    reader, is_empty = ListReader(ModelStore().require(name), is_strict=True), True
    for number, entry in reader:
        given, is_empty = f"{name}, line {number}: '{entry[:80]}'", False
        if entry.endswith("/*") or "//*." in entry:
            yield _site(entry.removesuffix("/*").replace("//*.", "//"), given)
        else:
            yield _page(entry, given) if "/" in entry or "?" in entry else _site(entry, given)
    for warning in [*reader.warnings(), *[f"{name} lists nothing."] * is_empty]:
        log.warning("%s", warning)


def _page(url: str, given: str) -> str:
    # Pasting brings quotes and brackets along, and `explain` ignores them too.
    url = url.strip().strip("\ufeff<>\"'") if url.lstrip()[:1] in "\ufeff<\"'" else url
    target = url_target(url)
    # Pages that were not crawled can have addresses such as `file:///a.html` or `urn:isbn:1`.
    if not target or not (_is_host(target_host(target)) or _SCHEME.match(url.strip())):
        raise UsageError(f"{given} is not a URL. Write it like example.com/page.")
    return target


def _site(domain: str, given: str) -> str:
    target = domain_target(domain)
    if not target or not _is_host(target):
        raise UsageError(
            f"{given} is not a domain. Write it like example.com. To take down less than a whole "
            "domain, give the URL of each page."
        )
    return target


def _is_host(host: str) -> bool:
    if host == "localhost" or host.startswith("["):
        return True
    return "." in host.strip(".") and not re.search(r"[\s,;:*]", host)
