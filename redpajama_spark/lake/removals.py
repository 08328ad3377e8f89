"""The domains and URLs that have been taken down, and whether a page is one of them."""

from dataclasses import dataclass, field
from typing import Any

from redpajama_spark.lake.schemas import REMOVED
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.urls import page_names, site_names, target_names


@dataclass(frozen=True)
class Takedowns:
    targets: frozenset[str] = frozenset()
    # Whether some targets may be the first release's, which spelled hosts by IDNA 2003.
    has_old_hosts: bool = False
    # By name: the few targets that cover a name other than their own spelling.
    aliases: dict[str, list[str]] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        for target in self.targets:
            for name in target_names(target):
                if name != target:
                    self.aliases.setdefault(name, []).append(target)

    def covering(self, url: str | None) -> str | None:
        """Return the narrowest target that takes `url` down, if any does."""
        return next(iter(self.all_covering(url)), None)

    def all_covering(self, url: str | None) -> list[str]:
        """Return every target that takes `url` down, narrowest first."""
        if not self.targets or not url:
            return []
        pages = page_names(url)
        if self.has_old_hosts and not url.isascii():
            pages += page_names(url, idna_2003=True)
        found = []
        for name in [*pages, *(site for page in pages for site in site_names(page))]:
            if name in self.targets:
                found.append(name)
            if name in self.aliases:
                found += sorted(self.aliases[name])
        return list(dict.fromkeys(found))


def requests(lake: LakeStore) -> list[dict[str, Any]]:
    """Return each target with its takedown's number, time and reason."""
    if not lake.state.removals:
        return []
    where = f"id IS NULL AND removal <= {lake.state.removals}"
    return list(
        lake.tables.rows(REMOVED, ["removal", "time", "reason", "target"], where).to_pylist()
    )


def takedowns(lake: LakeStore) -> Takedowns:
    targets = frozenset(request["target"] for request in requests(lake))
    # Only a lake that the first release began has that release's split key.
    return Takedowns(targets, has_old_hosts=lake.state.split_key_version == 1)
