import shutil

import pytest

from tests.annotate.own_logic import KEPT, corpus_of, expected_corpus, write_files
from tests.platforms.platforms import connect, platforms_with_one_in_ci


@pytest.mark.parametrize("start", platforms_with_one_in_ci(connect))
def test_a_function_a_pattern_a_table_and_a_field_pick_what_plain_python_picks(start, tmp_path):
    with start(tmp_path) as platform:
        platform.command("run", *write_files(tmp_path / "mine"))
        shutil.rmtree(tmp_path / "mine")
        platform.command(
            "annotate", "--set", "scores.fields.half={path: id, type: string, sample: 50%}"
        )

        platform.command("release", "first")

        assert corpus_of(platform.stored()) == expected_corpus()
        assert 40 < len(platform.stored().rows("scores_half")) < 80
        assert platform.json("explain", KEPT)["scores"]["trust_rank"] >= 0.5
        [page] = platform.json("sample", "--where", f"url = '{KEPT}'")["pages"]
        assert page["text"] == expected_corpus()[KEPT]
        query = (
            "SELECT count(*) AS n FROM decisions JOIN signals USING (id) WHERE kept AND edu >= 2"
        )
        assert platform.json("sql", query)["rows"] == [{"n": len(expected_corpus())}]
