"""From narrow bins to the bars of a chart, on a scale that shows both the data and thresholds."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

_BARS, _FEWEST_BARS = 40, 8
# The rarest values at each end join the outermost bar, so that one outlier cannot set the scale.
_TAIL = 0.005
# Values that span more than this ratio get a log scale.
_WIDE = 100


class Bin(NamedTuple):
    value: float
    passes: bool
    total: int


def histogram(bins: Sequence[Bin], thresholds: Sequence[float]) -> dict[str, Any]:
    """Return evenly spaced bars, with ticks and thresholds placed from 0 to 1 along them."""
    values, passes, totals = (np.array(column) for column in zip(*sorted(bins), strict=True))
    ranks = np.cumsum(totals) / totals.sum()
    first, median, last = values[np.searchsorted(ranks, [_TAIL, 0.5, 1 - _TAIL])].tolist()
    thresholds = [number for number in thresholds if math.isfinite(number)]
    low, high = min([first, *thresholds]), max([last, *thresholds])
    # A log scale starts at 1 for counts, which can be 0.
    is_count = bool((values == np.round(values)).all())
    floor = max(low, 1) if is_count else low
    is_log = low >= 0 and floor > 0 and high > _WIDE * floor and high > 10 * median
    bars = _BARS
    if is_log:
        start, end = float(math.floor(math.log10(floor))), math.log10(high) + 0.15
        ticks = [10.0**power for power in range(int(start), math.floor(end) + 1)]
        ticks = ticks[:: math.ceil(len(ticks) / 7)]
    else:
        span = high - low or abs(high) or 1
        start = 0 if 0 <= low <= span / 2 else low - span / 20
        end = max(high + span / 12, start + span)
        step = _round_step((end - start) / 6)
        step = max(step, 1) if is_count else step
        ticks = [n * step for n in range(math.ceil(start / step), math.floor(end / step) + 1)]
        if is_count:
            # Bars hold equally many whole numbers, or the chart would look like a comb.
            start, width = math.floor(start) - 0.5, math.ceil((end - start + 2) / _BARS)
            bars = max(math.ceil((end + 0.5 - start) / width), _FEWEST_BARS)
            end = start + bars * width

    def place(numbers: Any) -> Any:
        scaled = np.log10(np.maximum(numbers, 10.0**start)) if is_log else np.asarray(numbers)
        return np.clip((scaled - start) / (end - start), 0, 1)

    bar = np.minimum((place(values) * bars).astype(int), bars - 1)
    return {
        "scale": "log" if is_log else "linear",
        "passed": np.bincount(bar, totals * passes, bars).astype(int).tolist(),
        "failed": np.bincount(bar, totals * ~passes, bars).astype(int).tolist(),
        "ticks": [{"value": round(t, 12), "at": float(place(t))} for t in ticks],
        "thresholds": [{"value": t, "at": float(place(t))} for t in thresholds],
    }


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * 0.999)
