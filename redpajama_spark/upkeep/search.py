"""What a takedown covers: its pages, and the versions, releases and exports that hold them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

from redpajama_spark import storage
from redpajama_spark.export.destination import MANIFEST, read_manifest
from redpajama_spark.lake.erasure import removed_pages
from redpajama_spark.lake.exports import ExportRecord, recorded_exports
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.lake.schemas import DOCUMENTS, DUPLICATES, REJECTS
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of
from redpajama_spark.lake.versions import Version
from redpajama_spark.upkeep.matching import covered_by

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

EXAMPLES, _COPIES_LOOKED_UP = 10, 1000
# The fields of `results.Removal`.
Report = dict[str, Any]
# How many pages there are of each snapshot, language and batch. A reject's language is None.
_Counts = Counter[tuple[str, str | None, int]]
_GROUP = ("snapshot", "language", "batch")
# With any of these options, an export holds only a part of its version.
_SAMPLING = ("max_tokens", "weights", "sequence_length")


@dataclass(frozen=True)
class Found:
    # The documents and rejects that are still to erase.
    pages: "DataFrame"
    per_batch: Mapping[tuple[str, int], int]
    # About `pages` alone.
    own: Report
    # The same, with what an interrupted takedown has not reported yet.
    erasing: Report
    # The same, with what became of the targets.
    report: Report
    exports: list[ExportRecord]

    def is_behind_exports(self, lake: LakeStore) -> bool:
        return bool(self.per_batch) and recorded_exports(lake) != self.exports


def search(lake: LakeStore, asked: Takedowns, scratch: Scratch) -> Found:
    state = lake.state
    covered = scratch.keep(covered_by(asked, _every_page(lake)), "pages")
    summary = covered.groupBy(*_GROUP, "is_removed").count().collect()
    counts = _Counts({row[:3]: row["count"] for row in summary if not row.is_removed})
    pages = covered.where("NOT is_removed")
    versions = [Version(lake, build) for build in state.builds]
    versions += [Version(lake, release.build, name) for name, release in state.releases.items()]
    per_batch: Counter[tuple[str, int]] = Counter()
    for (snapshot, language, batch), count in counts.items():
        per_batch += {(snapshot, batch): count} if language else {}
    exports = recorded_exports(lake) if per_batch else []
    own = _describe(lake, pages, counts, versions, exports)
    earlier = unreported(lake)
    erasing = _added(earlier, own) if earlier else own
    matched = covered.selectExpr("explode(targets)").distinct().collect() if summary else []
    removed = sum(row["count"] for row in summary if row.is_removed and row.language)
    targets = {
        "targets": len(asked.targets),
        "unmatched": sorted(asked.targets.difference(row[0] for row in matched)),
        "erased_before": max(removed - (earlier or {}).get("documents", 0), 0),
    }
    return Found(pages, per_batch, own, erasing, targets | erasing, exports)


def unreported(lake: LakeStore) -> Report | None:
    """Return the report of a takedown that was interrupted."""
    state = lake.state
    if state.unreported or state.erasing is None:
        return state.unreported
    # The first release kept none, and which versions held the pages is no longer known.
    pages = removed_pages(lake).where(f"removal = {state.removals:d}").selectExpr("*", "0 AS batch")
    counts = _Counts({row[:3]: row["count"] for row in pages.groupBy(*_GROUP).count().collect()})
    return _describe(lake, pages, counts, [], recorded_exports(lake))


def _every_page(lake: LakeStore) -> "DataFrame":
    """Earlier takedowns' pages are among them, so that a repeated target is not called a miss."""
    keys = ["id", "url", "snapshot"]
    documents = lake.tables.read(DOCUMENTS.name).select(*keys, "batch", "language")
    rejects = lake.tables.read(REJECTS.name).select(*keys, "batch")
    stored = documents.unionByName(rejects, allowMissingColumns=True)
    stored = stored.selectExpr("*", "false AS is_removed")
    if not lake.state.removals:
        return stored
    removed = removed_pages(lake)
    if lake.state.erasing is not None:
        erasing = removed.where(f"removal = {lake.state.removals:d}")
        stored = stored.join(erasing, "id", "left_anti")
    removed = removed.selectExpr(*keys, "language", "true AS is_removed")
    return stored.unionByName(removed, allowMissingColumns=True)


def _describe(
    lake: LakeStore,
    pages: "DataFrame",
    counts: _Counts,
    versions: Sequence[Version],
    exports: Sequence[ExportRecord],
) -> Report:
    documents = _Counts({group: count for group, count in counts.items() if group[1]})
    snapshots = {snapshot for snapshot, _, _ in documents}
    holders = {version.name: version.members(snapshots) for version in versions if documents}
    if documents:
        # No version can have this name.
        holders[""] = lake.tables.read(DUPLICATES.name, snapshots=snapshots)
    held = _held_by(holders, pages)
    examples = pages.select("url").distinct().sort("url").take(EXAMPLES) if counts else []
    return {
        "documents": documents.total(),
        "rejects": counts.total() - documents.total(),
        "examples": [row.url for row in examples],
        "versions": {v.name: held[v.name].total() for v in versions if not v.release},
        "releases": {v.name: held[v.name].total() for v in versions if v.release},
        "exports": list(
            _holding_exports(exports, documents, {name: held[name] for name in holders})
        ),
        "copies": _copies_elsewhere(lake, pages, snapshots) if held[""] else [],
    }


def _held_by(holders: Mapping[str, "DataFrame"], pages: "DataFrame") -> dict[str, _Counts]:
    """Count the pages in each of `holders`, in one query."""
    from pyspark.sql import functions as F

    held: dict[str, _Counts] = defaultdict(Counter)
    if holders:
        named = (rows.select("id", F.lit(name).alias("holder")) for name, rows in holders.items())
        found = reduce(lambda one, other: one.union(other), named).join(pages, "id")
        for row in found.groupBy(*_GROUP, "holder").count().collect():
            held[row.holder][row[:3]] = row["count"]
    return held


def _holding_exports(
    exports: Sequence[ExportRecord], documents: _Counts, by_version: Mapping[str, _Counts]
) -> Iterator[dict[str, Any]]:
    """A count is an upper bound, unless the export is seen to hold all of a readable version."""
    by_place: dict[str, list[ExportRecord]] = defaultdict(list)
    for export in exports:
        by_place[export.out].append(export)

    def count(export: ExportRecord) -> int:
        return sum(
            pages
            for (snapshot, language, batch), pages in by_version.get(
                export.version, documents
            ).items()
            if batch <= export.through_batch.get(snapshot, -1)
            and (language in export.languages or not export.languages)
        )

    for out, records in by_place.items():
        # A folder takes a new export only when it is empty. The Hub keeps its history.
        is_hub = out.lower().startswith("hf:")
        export = max(records, key=count) if is_hub else records[-1]
        if held := count(export):
            is_exact = export.version in by_version and not is_hub and _is_whole(out)
            yield {"out": out, "format": export.format, "documents": held, "exact": is_exact}


def _is_whole(out: str) -> bool:
    # The export may be on another machine, or in a bucket that this job cannot read.
    with suppress(Exception):
        if manifest := read_manifest(storage.join(out, MANIFEST)):
            return not any(manifest["options"][option] for option in _SAMPLING)
    return False


def _copies_elsewhere(lake: LakeStore, pages: "DataFrame", snapshots: Collection[str]) -> list[str]:
    """Return some URLs that are not taken down, but have the same or nearly the same text."""
    own = lake.tables.read(DUPLICATES.name, snapshots=snapshots)
    clusters = own.join(pages, "id", "left_semi").select("cluster_id")
    members = lake.tables.read(DUPLICATES.name).join(clusters, "cluster_id", "left_semi")
    # Some are enough, and few ids let the look-up of their URLs skip most files.
    others = members.join(pages, "id", "left_anti").sort("id").take(_COPIES_LOOKED_UP)
    if not others:
        return []
    copies = lake.tables.read(DOCUMENTS.name, snapshots={row.snapshot for row in others})
    for column in ("language", "id"):
        copies = copies.where(one_of(column, {row[column] for row in others}))
    return sorted({row.url or row.id for row in copies.select("url", "id").collect()})[:EXAMPLES]


def _added(earlier: Report, later: Report) -> Report:
    exports = {export["out"]: export for export in earlier["exports"]}
    for export in later["exports"]:
        before = exports.get(export["out"], {"documents": 0, "exact": True})
        exports[export["out"]] = export | {
            "documents": before["documents"] + export["documents"],
            "exact": before["exact"] and export["exact"],
        }
    total: Report = {"exports": [exports[out] for out in sorted(exports)]}
    for key in ("documents", "rejects"):
        total[key] = earlier[key] + later[key]
    for key in ("examples", "copies"):
        total[key] = sorted({*earlier[key], *later[key]})[:EXAMPLES]
    for key in ("versions", "releases"):
        names = earlier[key] | later[key]
        total[key] = {name: earlier[key].get(name, 0) + later[key].get(name, 0) for name in names}
    return total
