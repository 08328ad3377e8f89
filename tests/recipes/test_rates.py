import random

import numpy as np
import pytest

from redpajama_spark.recipes.rates import bin_rates, kept_bins, share_out


@pytest.mark.parametrize(
    ("factor", "expected"), [(1, [0.005, 0.726, 4.349, 5.764]), (2.5, [0.779, 4.040, 6.519, 7])]
)
def test_equal_bins_get_dolma_3s_rates(factor, expected):
    rates = bin_rates([100] * 20, factor * 2000, drop=0.4, most=7)

    assert [round(rates[n], 3) for n in (8, 13, 18, 19)] == expected
    assert rates[:8] == [0] * 8


@pytest.mark.parametrize("seed", range(20))
def test_any_bins_reach_the_target_with_rates_that_rise_and_keep_the_limit(seed):
    draw = random.Random(seed)
    tokens = [draw.choice([0, 1, draw.randrange(10**9)]) for _ in range(draw.randrange(20))] + [5]
    is_kept = kept_bins(tokens, 0.4)
    target = draw.choice([draw.random(), 0.999, 1]) * 7 * np.dot(tokens, is_kept)

    rates = np.array(bin_rates(tokens, target, 0.4, 7))

    assert rates @ tokens == pytest.approx(target, rel=1e-6)
    assert rates.max() <= 7 and (np.diff(rates[is_kept]) >= -1e-4).all()
    assert not rates[~is_kept].any()


def test_what_a_topic_cannot_supply_goes_to_the_others_by_their_shares():
    shares, limits = {"a": 2, "b": 1, "c": 3, "absent": 4}, {"a": 20, "b": 500, "c": 500, "d": 9}

    assert share_out(100, shares, limits) == {"a": 20, "b": 20, "c": 60, "d": 0}
    assert share_out(5000, shares, limits) == limits | {"d": 0}
