"""Dolma 3's rates: how often to repeat each bin of quality so as to reach a number of tokens."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

_POWERS = np.linspace(0.01, 2, 20)
_MOST_GROWTH = 2.0
_ROUNDING = 1e-9


def kept_bins(tokens: Sequence[float], drop: float) -> NDArray[np.bool_]:
    """Bins lie on [0, 1], worst first, as wide as their tokens. Those within `drop` get no copy."""
    ends = np.cumsum(tokens) / np.sum(tokens)
    return np.asarray((ends > drop + _ROUNDING) & (np.asarray(tokens) > 0))


def bin_rates(tokens: Sequence[float], target: float, drop: float, most: float) -> list[float]:
    """Return each bin's copies, such that the bins come to `target` tokens.

    Copies follow x^p * e^(growth * x) over the kept bins, on the steepest curve that leaves the
    best bin `most` copies. Where even the flattest passes that, every kept bin gets the same.
    """
    from scipy.optimize import brentq
    from scipy.special import hyp1f1

    is_kept = kept_bins(tokens, drop)
    sizes = np.asarray(tokens, float)[is_kept]
    edges = np.append(0, np.cumsum(sizes)) / np.sum(tokens)

    def rates(power: float, growth: float) -> NDArray[np.float64]:
        areas = edges ** (power + 1) * hyp1f1(power + 1, power + 2, growth * edges)
        return np.asarray(target * np.diff(areas) / areas[-1] / sizes)

    power = max((p for p in _POWERS if rates(p, 0)[-1] <= most), default=None)
    found = np.zeros(len(tokens))
    if power is None:
        found[is_kept] = min(target / sizes.sum(), most)
    elif rates(power, _MOST_GROWTH)[-1] <= most:
        found[is_kept] = rates(power, _MOST_GROWTH)
    else:
        growth = brentq(lambda growth: rates(power, growth)[-1] - most, 0, _MOST_GROWTH)
        found[is_kept] = np.minimum(rates(power, growth), most)
    return list(found.round(9).tolist())


def share_out(
    budget: float, shares: Mapping[str, float], limits: Mapping[str, float]
) -> dict[str, float]:
    """Give each topic its share of `budget`. What one cannot supply goes to the others."""
    targets = dict.fromkeys(limits, 0.0)
    waiting = sorted((t for t in limits if shares.get(t)), key=lambda t: (limits[t] / shares[t], t))
    for place, topic in enumerate(waiting):
        part = shares[topic] / sum(shares[other] for other in waiting[place:])
        targets[topic] = min(budget * part, limits[topic])
        budget -= targets[topic]
    return targets
