"""What `--url`, `--domain` and `--list` ask to take down."""

from collections.abc import Iterator, Sequence

from redpajama_spark.errors import UsageError
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.lists_format import entries_in
from redpajama_spark.scores.user_files import lines_of
from redpajama_spark.urls import domain_target, url_target

MAX_TARGETS = 1_000_000
_HEADERS = ("url", "urls", "domain", "domains")


def read_targets(urls: Sequence[str], domains: Sequence[str], lists: Sequence[str]) -> Takedowns:
    """Refuse any unclear entry, since a takedown that misses a page must not look complete."""
    targets = {_checked(url_target(url), f"--url {url}", "a URL") for url in urls}
    targets |= {_checked(domain_target(d), f"--domain {d}", "a domain") for d in domains}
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
    """A line with a scheme or a path is one page, and any other is a whole domain."""
    for number, line in lines_of(ModelStore().require(name)):
        for entry in entries_in(line.lower()):
            if entry.split()[0] not in _HEADERS:
                target = url_target(entry) if "/" in entry else domain_target(entry)
                yield _checked(target, f"{name}, line {number}: '{entry[:80]}'", "a URL or domain")


def _checked(target: str | None, given: str, kind: str) -> str:
    host = (target or "").partition("/")[0]
    if not target or " " in host or not ("." in host.strip(".") or host == "localhost"):
        raise UsageError(f"{given} is not {kind}. Write it like example.com or example.com/page.")
    return target
