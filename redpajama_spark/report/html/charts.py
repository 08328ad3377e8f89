"""Bars and histograms as inline SVG. Colours come from the style sheet, by class."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from redpajama_spark.report.html.markup import Child, Markup, tag

_WIDTH, _HEIGHT = 400, 124
_MARGIN, _TOP, _BASE = 14, 20, 104
# Any count above zero must be visible.
_THINNEST_PERCENT = 0.5
_LOWEST_BAR = 2.0
_LABEL_WIDTH = 44


def number(value: float) -> str:
    """Return a measured value or a threshold in few characters."""
    if abs(value) >= 1000:
        return f"{value:,.0f}" if abs(value) < 1e12 else f"{value:.3g}"
    return f"{value:.4g}"


def compact(value: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return number(value)


def percent(part: float, whole: float) -> str:
    if not whole:
        return "–"
    return "<0.1%" if 0 < part < whole / 2000 else f"{part / whole:.1%}"


def bar(parts: Iterable[tuple[str, float]], whole: float, offset: float = 0) -> Markup:
    """Return a horizontal bar of (class, amount) parts, on a track that stands for `whole`."""
    rectangles = []
    for kind, amount in parts:
        if amount > 0:
            width = min(100, max(100 * amount / whole, _THINNEST_PERCENT))
            left = min(100 * offset / whole, 100 - width)
            rectangles.append(tag(f"rect.{kind}", x=left, width=width, height=1))
            offset += amount
    shape = {"viewBox": "0 0 100 1", "preserveAspectRatio": "none", "aria_hidden": "true"}
    return tag("svg.bar", rectangles, **shape)


def table(header: Sequence[str], rows: Iterable[Sequence[Child]], kind: str = "bars") -> Markup:
    """Return a table whose columns are a name, perhaps a bar, and numbers."""
    head = tag("thead", tag("tr", (tag("th", title) for title in header)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag(f"table.{kind}", head, body)


def legend(**meanings: str) -> Markup:
    return tag("p.legend", (tag(f"span.{kind}", text) for kind, text in meanings.items()))


def histogram_chart(histogram: Mapping[str, Any], title: str) -> Markup:
    span = _WIDTH - 2 * _MARGIN
    ticks = [
        tag("text.tick", compact(tick["value"]), x=_MARGIN + tick["at"] * span, y=_HEIGHT - 5)
        for tick in histogram["ticks"]
    ]
    return tag(
        "svg.histogram",
        tag("title", title),
        _columns(histogram["passed"], histogram["failed"]),
        tag("line.axis", x1=_MARGIN, x2=_WIDTH - _MARGIN, y1=_BASE + 0.5, y2=_BASE + 0.5),
        ticks,
        _thresholds(histogram["thresholds"]),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
    )


def _columns(passed: Sequence[int], failed: Sequence[int]) -> Iterator[Markup]:
    """Heights are square roots, or the tail that a threshold cuts would not show."""
    width = (_WIDTH - 2 * _MARGIN) / len(passed)
    most = max(map(sum, zip(passed, failed, strict=True)))
    for place, counts in enumerate(zip(passed, failed, strict=True)):
        height = (_BASE - _TOP - 4) * math.sqrt(sum(counts) / most)
        top = float(_BASE)
        for kind, verb, count in zip(("kept", "dropped"), ("pass", "fail"), counts, strict=True):
            if count:
                part = max(_LOWEST_BAR, height * count / sum(counts))
                top -= part
                box = {"x": _MARGIN + place * width + 0.5, "width": width - 1, "height": part}
                yield tag(f"rect.{kind}", tag("title", f"{count:,} {verb}"), y=top, rx=1, **box)


def _thresholds(thresholds: Sequence[Mapping[str, float]]) -> Iterator[Markup]:
    labelled = -math.inf
    for threshold in sorted(thresholds, key=lambda threshold: threshold["at"]):
        x = _MARGIN + threshold["at"] * (_WIDTH - 2 * _MARGIN)
        yield tag("line.threshold", x1=x, x2=x, y1=_TOP - 4, y2=_BASE + 4)
        labelled = max(x, labelled + _LABEL_WIDTH)
        yield tag("text.limit", number(threshold["value"]), x=labelled, y=_TOP - 8)
