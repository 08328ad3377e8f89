import pytest

from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.export.arguments import pairs

KNOWN = ["date", "array_sort", "dclm_score", "gopher", "rps_doc_word_count", "dedup.threshold"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("dtae", "date"),
        ("GOFER", "gopher"),
        ("dclmscore", "dclm_score"),
        ("word_count", "rps_doc_word_count"),
        ("threshold", "dedup.threshold"),
    ],
)
def test_a_near_miss_gets_a_suggestion(typed, meant):
    assert did_you_mean(typed, KNOWN) == f" Did you mean '{meant}'?"


@pytest.mark.parametrize("typed", ["metadata", "my_score", "edu_score", "count", "dedup.mode", ""])
def test_another_word_gets_no_suggestion(typed):
    assert did_you_mean(typed, KNOWN) == ""


@pytest.mark.parametrize("given", ["my_score=2", "2", "5=1.5"])
def test_a_wrong_upsample_is_told_what_the_two_numbers_mean(given):
    with pytest.raises(UsageError, match="a cluster size, and a number of copies"):
        pairs("--upsample", [given], int, int)
