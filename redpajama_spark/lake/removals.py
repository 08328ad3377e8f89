"""The domains and URLs that have been taken down, and whether a page is one of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from redpajama_spark.lake.schemas import REMOVED
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.urls import target_host, url_target


@dataclass(frozen=True)
class Takedowns:
    targets: frozenset[str] = frozenset()

    def covering(self, url: str | None) -> str | None:
        """Return the narrowest target that takes `url` down, if any does."""
        return next(iter(self.all_covering(url)), None)

    def all_covering(self, url: str | None) -> list[str]:
        """Return every target that takes `url` down, narrowest first."""
        page = url_target(url) if self.targets and url else None
        if page is None:
            return []
        labels = target_host(page).split(".")
        hosts: Iterable[str] = (".".join(labels[first:]) for first in range(len(labels)))
        return [target for target in (page, *hosts) if target in self.targets]


def requests(lake: LakeStore) -> list[dict[str, Any]]:
    """Return each target with its takedown's number, time and reason."""
    if not lake.state.removals:
        return []
    where = f"id IS NULL AND removal <= {lake.state.removals}"
    return list(
        lake.tables.rows(REMOVED, ["removal", "time", "reason", "target"], where).to_pylist()
    )


def takedowns(lake: LakeStore) -> Takedowns:
    return Takedowns(frozenset(request["target"] for request in requests(lake)))
