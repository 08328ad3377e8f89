import random

import pytest

from redpajama_spark.report.histogram import Bin, histogram
from redpajama_spark.report.html.page import TEMPLATES


@pytest.mark.parametrize("seed", range(60))
def test_any_values_are_all_counted_and_fall_on_their_side_of_the_threshold(seed):
    draw = random.Random(seed)
    scale, shift = 10.0 ** draw.randint(-8, 12), draw.choice([0, 0, 1, -3])
    shape = draw.choice([float, round, lambda value: 0])
    spread = draw.choice([0.01, 1, 5])
    values = [shape(scale * (draw.lognormvariate(0, spread) + shift)) for _ in range(1 + seed * 3)]
    threshold = draw.choice([0, scale, draw.choice(values)])

    chart = histogram([Bin(float(v), v <= threshold, 3) for v in values], [threshold])

    assert sum(chart["passed"]) == 3 * sum(value <= threshold for value in values)
    assert sum(chart["failed"]) == 3 * sum(value > threshold for value in values)
    at = chart["thresholds"][0]["at"] * len(chart["passed"])
    assert not any(count for bar, count in enumerate(chart["passed"]) if bar > at)
    assert not any(count for bar, count in enumerate(chart["failed"]) if bar + 1 < at)
    assert 1 <= len(chart["ticks"]) <= 9
    assert "nan" not in TEMPLATES.get_template("parts.html").module.histogram(chart, "")


def test_one_outlier_does_not_set_the_scale():
    bins = [Bin(n / 100, True, 100) for n in range(100)] + [Bin(1e9, False, 1)]

    chart = histogram(bins, [1.0])

    assert chart["scale"] == "linear"
    assert sum(map(bool, chart["passed"])) > 30
    assert chart["failed"][-1] == 1


def test_counts_that_span_orders_of_magnitude_get_a_log_scale():
    chart = histogram([Bin(0, False, 1), Bin(300, True, 5), Bin(9000, True, 1)], [50, 100_000])

    assert chart["scale"] == "log"
    assert [tick["value"] for tick in chart["ticks"]] == [1, 10, 100, 1000, 10_000, 100_000]
