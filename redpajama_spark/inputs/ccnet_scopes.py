"""Groups files into scopes: the sets of files among which CCNet removes repeated lines.

A file's scope depends only on its position in the full listing.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence

from redpajama_spark.config.models import CCNetSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.inputs.resolve import Source

log = logging.getLogger(__name__)

_Scope = tuple[str | None, int, range]


def scope_groups(sources: Sequence[Source], ccnet: CCNetSettings) -> list[list[Source]]:
    """Return the sources in whole scopes. A file that no listing names is a scope of its own."""
    for source in sources:
        if source.holds_html:
            raise UsageError(
                f"{source.uri} holds HTML, and ccnet.enabled works on text. "
                "Give the crawl's WET files, or --set ccnet.enabled=false."
            )
    scopes: dict[_Scope | str, list[Source]] = defaultdict(list)
    for source in sources:
        scopes[_scope(source, ccnet) or source.key].append(source)
    for scope, members in scopes.items():
        if not isinstance(scope, str):
            members.sort(key=lambda source: source.listing_index or 0)
            _check_whole(members, scope[2], ccnet)
    if ccnet.dedup_lines and sum(isinstance(scope, str) for scope in scopes) > 1:
        log.warning(
            "Files that are not given by a listing have their lines deduplicated one file at a "
            "time. Give a *.paths.gz listing or a crawl id to use ccnet.shards."
        )
    return list(scopes.values())


def whole_scopes(
    chosen: Sequence[Source], every: Sequence[Source], ccnet: CCNetSettings
) -> list[Source]:
    """Add to `chosen`, such as the files that `--limit` picked, the rest of their scopes."""
    touched = {_scope(source, ccnet) or source.key for source in chosen}
    return [source for source in every if (_scope(source, ccnet) or source.key) in touched]


def _scope(source: Source, ccnet: CCNetSettings) -> _Scope | None:
    index, files = source.listing_index, source.listing_size
    if not ccnet.dedup_lines or index is None or files is None:
        return None
    # Shard s starts at file floor(s * files / shards).
    shard = ((index + 1) * ccnet.shards - 1) // files
    first = shard - shard % ccnet.shards_per_scope
    end = min(first + ccnet.shards_per_scope, ccnet.shards)
    return source.snapshot, files, range(first * files // ccnet.shards, end * files // ccnet.shards)


def _check_whole(members: list[Source], places: range, ccnet: CCNetSettings) -> None:
    if len(places) > ccnet.max_scope_files:
        raise UsageError(
            f"ccnet.shards ({ccnet.shards}) and ccnet.shards_per_scope ({ccnet.shards_per_scope}) "
            f"put {len(places):,} files in one scope, and one task takes at most "
            f"ccnet.max_scope_files ({ccnet.max_scope_files}). Raise ccnet.shards, or raise that "
            "limit if each task has 200 MB of local disk for each file."
        )
    if [source.listing_index for source in members] != list(places):
        raise UsageError(
            f"The scope of line dedup that holds {members[0].uri} is entries {places.start + 1} "
            f"to {places.stop} of its listing, but {len(members)} files were given for it. "
            "Give one whole listing at a time, or --set ccnet.dedup_lines=false."
        )
