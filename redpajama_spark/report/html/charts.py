"""The arithmetic behind the report's numbers, bars and histograms. The templates draw them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

# The plot area of a histogram, whose picture is 400 wide and 124 high.
LEFT, RIGHT, TOP, BASE = 14, 386, 20, 104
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


def bar_parts(
    parts: Iterable[tuple[str, float]], whole: float
) -> Iterator[tuple[str, float, float]]:
    """Turn each (class, amount) into a class, a left edge and a width, in percent of `whole`."""
    before = 0.0
    for kind, amount in parts:
        if amount > 0:
            width = min(100, max(100 * amount / whole, _THINNEST_PERCENT))
            yield kind, min(100 * before / whole, 100 - width), width
            before += amount


def x_at(share: float) -> float:
    return LEFT + share * (RIGHT - LEFT)


def columns(
    passed: Sequence[int], failed: Sequence[int]
) -> Iterator[tuple[bool, int, float, float, float, float]]:
    """Yield, for each part of a column: whether it passes, its count, x, y, width and height.

    Heights are square roots of counts, or the tail that a threshold cuts would not show.
    """
    width = (RIGHT - LEFT) / len(passed)
    most = max(map(sum, zip(passed, failed, strict=True)))
    for place, counts in enumerate(zip(passed, failed, strict=True)):
        height = (BASE - TOP - 4) * math.sqrt(sum(counts) / most)
        top = float(BASE)
        for passes, count in zip((True, False), counts, strict=True):
            if count:
                part = max(_LOWEST_BAR, height * count / sum(counts))
                top -= part
                yield passes, count, LEFT + place * width + 0.5, top, width - 1, part


def threshold_marks(thresholds: Iterable[Mapping[str, float]]) -> Iterator[tuple[float, ...]]:
    """Yield each threshold's value, its x, and an x for its label that overlaps no other."""
    label_x = -math.inf
    for threshold in sorted(thresholds, key=lambda threshold: threshold["at"]):
        x = x_at(threshold["at"])
        label_x = max(x, label_x + _LABEL_WIDTH)
        yield threshold["value"], x, label_x
