"""What a takedown reports: its pages, and the versions, releases and exports that hold them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from redpajama_spark import storage
from redpajama_spark.export.destination import MANIFEST, read_manifest
from redpajama_spark.lake.erasure import removed_pages
from redpajama_spark.lake.exports import ExportRecord, recorded_exports
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import Version
from redpajama_spark.upkeep.covered import EXAMPLES, Counts, Covered

# Fields of `results.Removal`.
Report = dict[str, Any]
# With any of these options, an export holds only a part of its version.
_SAMPLING = ("max_tokens", "weights", "sequence_length")


def report_on(lake: LakeStore, pages: Covered, exports: Sequence[ExportRecord]) -> Report:
    state, documents = lake.state, pages.documents
    versions = [Version(lake, build) for build in state.builds]
    versions += [Version(lake, release.build, name) for name, release in state.releases.items()]
    held: dict[str, Counts] = {version.name: Counter() for version in versions}
    held |= pages.held_by(versions) if documents and versions else {}
    return {
        "documents": documents.total(),
        "rejects": pages.counts.total() - documents.total(),
        "examples": pages.examples() if pages.counts else [],
        "versions": {v.name: held[v.name].total() for v in versions if not v.release},
        "releases": {v.name: held[v.name].total() for v in versions if v.release},
        "exports": list(_holding_exports(exports, documents, held)),
        "copies": pages.copies() if documents else [],
    }


def about_targets(asked: Takedowns, pages: Covered, interrupted: Report | None) -> Report:
    return {
        "targets": len(asked.targets),
        "unmatched": sorted(asked.targets - pages.matched),
        "erased_before": max(pages.earlier - (interrupted or {}).get("documents", 0), 0),
    }


def unreported(lake: LakeStore) -> Report | None:
    """Return the report of a takedown that was interrupted."""
    if lake.state.unreported or lake.state.erasing is None:
        return lake.state.unreported
    # The first release kept none, and which versions held the pages is no longer known.
    groups = removed_pages(lake).groupBy("snapshot", "language").count().collect()
    documents = Counts({(row[0], row[1], 0): row["count"] for row in groups if row.language})
    return {
        "documents": documents.total(),
        "rejects": sum(row["count"] for row in groups) - documents.total(),
        "examples": [],
        "versions": {},
        "releases": {},
        "exports": list(_holding_exports(recorded_exports(lake), documents, {})),
        "copies": [],
    }


def _holding_exports(
    exports: Sequence[ExportRecord], documents: Counts, by_version: Mapping[str, Counts]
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


def combined(earlier: Report | None, later: Report) -> Report:
    if earlier is None:
        return later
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
