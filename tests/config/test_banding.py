import pytest

from redpajama_spark.config.dedup import DedupSettings


@pytest.mark.parametrize(
    ("threshold", "banding"),
    [
        (0.01, (128, 1)),
        (0.5, (25, 5)),
        (0.97, (2, 64)),
        (0.98, (2, 64)),
        (0.981, (1, 86)),
        (0.983, (1, 97)),
        (0.985, (1, 110)),
        (0.99, (1, 128)),
        (1.0, (1, 128)),
    ],
)
def test_each_threshold_gets_the_bands_and_rows_of_the_first_release(threshold, banding):
    assert DedupSettings(threshold=threshold).banding() == banding
