"""The result of `estimate`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.base import Result
from redpajama_spark.text.terminal import byte_size, duration, plural, table

# A figure's `low`, `expected` and `high` values.
Range = dict[str, float]


class Estimate(Result):
    files: int
    selection: dict[str, int] | None
    """With `where` or `site`: the chosen `files`, `records`, `bytes` and `requests`."""
    sample: dict[str, int]
    pages: Range
    documents: Range
    kept: Range
    words: Range
    fixed_cpu_seconds: float
    cpu_ms_per_page: dict[str, float]
    core_hours: Range
    table_bytes: dict[str, Range]
    storage_bytes: Range
    shuffle_bytes: Range
    cores: int
    wall_hours: Range
    price: float | None
    cost: Range | None
    bottleneck: str | None
    """What keeps ingest from using every core, if anything does."""

    def lines(self) -> Iterator[str]:
        return render_estimate(vars(self))


def render_estimate(result: Mapping[str, Any]) -> Iterator[str]:
    def row(label: str, figure: Mapping[str, float], show: Callable[[float], Any]) -> list[Any]:
        return [label, *(show(figure[key]) for key in ("expected", "low", "high"))]

    if result["selection"]:
        from redpajama_spark.inputs.selection import describe_totals

        yield f"{describe_totals(result['selection'])}."
    sample, cores = result["sample"], plural(result["cores"], "core")
    yield (
        f"{plural(result['files'], 'file')}, judged from {sample['files']:,} "
        f"with {plural(sample['pages'], 'page')}."
    )
    yield ""
    rows = [
        ["", "Expected", "Low", "High"],
        *(row(key.title(), result[key], round) for key in ("pages", "documents", "kept", "words")),
        row("Storage", result["storage_bytes"], byte_size),
        *(row(f"  {name}", size, byte_size) for name, size in result["table_bytes"].items()),
        row("Shuffle", result["shuffle_bytes"], byte_size),
        row("Core-hours", result["core_hours"], _amount),
        row(f"Time on {cores}", result["wall_hours"], lambda hours: duration(3600 * hours)),
    ]
    if result["cost"]:
        rows.append(row(f"Cost at {result['price']:g} a core-hour", result["cost"], _amount))
    yield from table(rows)
    yield ""
    stages = ", ".join(f"{stage} {ms:.2f}" for stage, ms in result["cpu_ms_per_page"].items())
    yield f"CPU: {duration(result['fixed_cpu_seconds'])} once, then in ms a page: {stages}."
    yield "Waiting for downloads, and the price of storage and transfer, are not included."
    if result["bottleneck"]:
        yield result["bottleneck"]


def _amount(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3f}" if number < 1 else f"{number:.2f}"
