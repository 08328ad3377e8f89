import pytest

from tests.paths import SAMPLE_WARC
from tests.platforms.platforms import PLATFORMS, assert_same_rows


@pytest.mark.slow
@pytest.mark.parametrize("start", PLATFORMS)
def test_a_run_gives_the_rows_of_a_local_one(start, tmp_path, sample_lake):
    with start(tmp_path) as platform:
        platform.command("run", "--input", SAMPLE_WARC)
        again = platform.json("run", "--input", SAMPLE_WARC)

        assert not any(again["work"].values())
        assert_same_rows(platform.stored(), sample_lake)
