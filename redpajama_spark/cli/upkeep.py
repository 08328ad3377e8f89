"""`release`, `remove` and `gc`."""

import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from redpajama_spark.cli.options import (
    ConfigFlag,
    DryRunFlag,
    JsonFlag,
    LakeFlag,
    SetFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.text.terminal import byte_size, emit, inert, plural, table


def release(
    name: Annotated[str, typer.Argument(help="A name that no release has yet.")],
    lake: LakeFlag,
    materialize: Annotated[
        bool, typer.Option("--materialize", help="Also keep a full copy, with its text.")
    ] = False,
    version: Annotated[
        str | None, typer.Option(help="The number of the version to pin, if not the latest.")
    ] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check the existing release against its digests.")
    ] = False,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Pin the corpus under a name, for good."""
    from redpajama_spark.upkeep import release as releases

    job = open_job(lake, work_dir, config, assignments)
    if not verify:
        emit(releases.release(job, name, materialize, version), as_json, _render_release)
        return
    result = releases.verify(job.lake, name)
    emit(result, as_json, _render_verified)
    if result["different"]:
        raise RedPajamaError(
            f"The release '{name}' no longer reads as it was pinned. Something else has changed "
            "`documents` or `releases`; restore them from a backup."
        )


def _render_release(result: Mapping[str, Any]) -> Iterator[str]:
    copy = ", with a full copy" if result["materialized"] else ""
    documents = plural(result["documents"], "document")
    yield f"Released version {result['version']} as '{result['release']}': {documents}{copy}."


def _render_verified(result: Mapping[str, Any]) -> Iterator[str]:
    matching = result["sources"] - result["different"]
    yield f"'{result['release']}': {matching:,} of {plural(result['sources'], 'source')} match."


def remove(
    lake: LakeFlag,
    urls: Annotated[list[str] | None, typer.Option("--url", help="One page.")] = None,
    domains: Annotated[
        list[str] | None, typer.Option("--domain", help="A site, with its subdomains.")
    ] = None,
    lists: Annotated[
        list[str] | None, typer.Option("--list", help="A file with a URL or domain on each line.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Why, for the table `removed`.")] = "takedown",
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase pages from every table, version and release, and keep them out."""
    from redpajama_spark.upkeep import remove as removal
    from redpajama_spark.upkeep.targets import read_targets

    takedowns = read_targets(urls or [], domains or [], lists or [])

    def agreed(preview: Mapping[str, Any]) -> bool:
        return not dry_run and (yes or _ask(preview))

    result = removal.remove(
        open_job(lake, work_dir, config, assignments), takedowns, reason, agreed
    )
    if not result["erased"] and not dry_run:
        raise RedPajamaError("Nothing was erased.")
    emit(result, as_json, _render_removal)


def _ask(preview: Mapping[str, Any]) -> bool:
    print(inert("\n".join(_render_removal({**preview, "erased": False}))), file=sys.stderr)
    print("\nThis cannot be undone. Erase? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        return input().strip().lower() in ("y", "yes")
    except (EOFError, OSError):
        print(file=sys.stderr)
        raise UsageError("Nothing was erased, as nobody answered. Add --yes to erase.") from None


def _render_removal(result: Mapping[str, Any]) -> Iterator[str]:
    counts = f"{plural(result['documents'], 'document')} and {plural(result['rejects'], 'reject')}"
    if result["erased"]:
        yield f"Erased {counts}. No later ingest will store these pages."
    else:
        yield f"This would erase {counts}, and keep these pages out of later ingests."
    yield from (f"  {url}" for url in result["examples"])
    for kind in ("version", "release"):
        for name, count in result[f"{kind}s"].items():
            if count:
                yield f"From {kind} {name}: {plural(count, 'document')}"
    for export in result["exports"]:
        count = ("" if export["exact"] else "up to ") + plural(export["documents"], "document")
        yield f"The export at {export['out']} still holds {count}. Delete it and export again."
    if result["copies"]:
        yield "Copies of this text at other addresses stay, unless you take them down too:"
        yield from (f"  {url}" for url in result["copies"])


def gc(
    lake: LakeFlag,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    dry_run: DryRunFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Merge small files, and delete old versions and scratch data."""
    from redpajama_spark.upkeep.gc import collect_garbage

    emit(
        collect_garbage(open_job(lake, work_dir, config, assignments), dry_run), as_json, _render_gc
    )


def _render_gc(result: Mapping[str, Any]) -> Iterator[str]:
    rows = [
        (name, byte_size(done["bytes"] or 0), done["files_merged"] or 0)
        for name, done in result["tables"].items()
        if done["bytes"] or done["files_merged"]
    ]
    if result["scratch_bytes"]:
        rows.append(("scratch data", byte_size(result["scratch_bytes"]), 0))
    if rows:
        yield from table([("", "Unused", "Files merged away"), *rows])
    yield f"{'Would free' if result['dry_run'] else 'Freed'} {byte_size(result['bytes_freed'])}."
    if any(done["bytes"] is None for done in result["tables"].values()):
        yield "Its tables are cleaned by OPTIMIZE and VACUUM, which go by age and are not counted."
