"""The results of `status`."""

from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.api.results.funnel import Funnel, render_funnel
from redpajama_spark.text.terminal import byte_size, plural, table


class Status(Funnel):
    writer: str | None
    """The process that is writing to the lake now, if any."""
    progress: Fields | None
    versions: list[Fields]
    releases: list[Fields]
    out_of_date: dict[str, list[str]]
    """For each stage that has work to do, the reasons."""
    troubled_sources: list[Fields]
    tokens: Fields | None = None
    """With a tokenizer: `low`, `expected` and `high`, in all and for each of `languages`."""

    def lines(self) -> Iterator[str]:
        return _render(vars(self))


class Lineage(Result):
    """All that one version or release of the corpus was made from."""

    lake: str
    release: str | None
    build: int
    built: str
    code_version: str
    recipe: Fields
    settings: Fields
    models: dict[str, str | None]
    table_versions: dict[str, int]
    snapshots: dict[str, int]
    """The last batch of each snapshot that it holds."""
    tokens: Fields | None = None

    def lines(self) -> Iterator[str]:
        import yaml

        yield yaml.safe_dump(vars(self), sort_keys=False, allow_unicode=True).rstrip()


def _render(status: Mapping[str, Any]) -> Iterator[str]:
    from redpajama_spark.job.display import describe
    from redpajama_spark.job.progress import Progress

    if status["writer"]:
        yield f"Running: {status['writer']}"
        if progress := status["progress"]:
            yield f"  {progress['stage']}: {describe(Progress(**progress))}"
        yield ""
    yield from render_funnel(status)
    versions = [_row(str(version["version"]), version) for version in status["versions"]]
    versions += [_row(f"{r['name']} ({r['version']})", r) for r in status["releases"]]
    if versions:
        yield ""
        header = ("Version", "Recipe", "Built (UTC)", "Documents", "Words", "Size")
        yield from table([header, *versions], left=3)
    if tokens := status.get("tokens"):
        yield ""
        yield from _render_tokens(tokens)
    if status["troubled_sources"]:
        yield ""
    for source in status["troubled_sources"]:
        yield f"{source['status'].title()}: {source['error'] or source['uri']}"
    yield ""
    yield "Out of date:" if status["out_of_date"] else "Every stage is up to date."
    for stage, reasons in status["out_of_date"].items():
        yield from (f"  {stage:<9} {reason}" for reason in reasons)


def _render_tokens(tokens: Mapping[str, Any]) -> Iterator[str]:
    def row(name: str, counts: Mapping[str, Any]) -> tuple[Any, ...]:
        is_exact = counts["low"] == counts["high"]
        return (
            name,
            counts["expected"],
            "exact" if is_exact else f"{counts['low']:,} to {counts['high']:,}",
        )

    sampled = plural(sum(one["sampled"] for one in tokens["languages"].values()), "document")
    yield f"Tokens of version {tokens['version']} by {tokens['tokenizer']}, from {sampled}:"
    rows = [row(*pair) for pair in tokens["languages"].items()]
    yield from table([("Language", "Tokens", "95% range"), *rows, row("All", tokens)])


def _row(name: str, version: Mapping[str, Any]) -> tuple[Any, ...]:
    built = version["time"][:16].replace("T", " ")
    sizes = version["documents"], version["words"], byte_size(version["bytes"])
    return name, version["recipe"], built, *sizes
